package diff

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/manifest"
)

func objectsOf(t *testing.T, text string) []manifest.Object {
	t.Helper()
	docs, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifest.FromDocuments(docs, "test")
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %q}\n%s\n", kind, name, rest)
}

func compare(t *testing.T, before, after string, showSecrets bool) []Change {
	t.Helper()
	changes, err := Compare(objectsOf(t, before), objectsOf(t, after), showSecrets)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestTextGoesObjectByObject(t *testing.T) {
	same := object("Service", "same", "")
	changes := compare(t,
		same+object("ConfigMap", "edited", "data: {a: x}")+object("ConfigMap", "gone", ""),
		object("ConfigMap", "new", "")+object("ConfigMap", "edited", "data: {a: z}")+same, false)
	want := `ConfigMap edited (changed)
@@ -1,6 +1,6 @@
 apiVersion: v1
 data:
-  a: x
+  a: z
 kind: ConfigMap
 metadata:
   name: edited

ConfigMap gone (removed)
@@ -1,4 +0,0 @@
-apiVersion: v1
-kind: ConfigMap
-metadata:
-  name: gone

ConfigMap new (added)
@@ -0,0 +1,4 @@
+apiVersion: v1
+kind: ConfigMap
+metadata:
+  name: new

1 added, 1 changed, 1 removed.
`
	if got := Text(changes, false); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := Text(changes, true); !strings.Contains(got, "\x1b[31m-  a: x\x1b[0m\n\x1b[32m+  a: z\x1b[0m\n") {
		t.Errorf("got %q", got)
	}
	if got := Text(compare(t, same, same, false), true); got != "" {
		t.Errorf("no change gave %q", got)
	}
}

func TestSecretsShowOnlyWhichKeysChange(t *testing.T) {
	before := object("Secret", "db", "data: {kept: hunter1, edited: hunter2}\nstringData: {gone: hunter3}") + object("Secret", "odd", "data: hunter4")
	after := object("Secret", "db", "data: {kept: hunter1, edited: hunter5, new: [hunter6]}") + object("Secret", "odd", "data: {a: hunter7}") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: added, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter8}}, data: {a: hunter8}}"
	changes := compare(t, before, after, false)
	got := Text(changes, false) + Markdown(changes)
	for _, want := range []string{"-  edited: hidden before\n", "+  edited: hidden after\n", "   kept: hidden\n", "+  new: hidden\n", "-  gone: hidden\n"} {
		if !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Fatalf("want %q and no value in\n%s", want, got)
		}
	}
	if got := Text(compare(t, before, after, true), false); !strings.Contains(got, "+  edited: hunter5") {
		t.Errorf("asked to show them:\n%s", got)
	}
}

// chart draws a password, a certificate and a name, beside a setting that is its own.
func chart(t *testing.T, setting string) Render {
	return func(context.Context, bool) ([]manifest.Object, error) {
		file := fmt.Sprintf("password=%s\nsetting=%s\n-----BEGIN KEY-----\nsame\n%s-----END KEY-----\n", rand.Text(), setting, strings.Repeat(rand.Text()+"\n", 1+int(rand.Text()[0])%4))
		return objectsOf(t, object("Secret", "db", fmt.Sprintf("data: {password: %s, file: %s}", rand.Text()[:24], base64.StdEncoding.EncodeToString([]byte(file))))+
			object("ConfigMap", "app", fmt.Sprintf("data: {app.conf: %q}", file))+
			object("Pod", "migrate-"+rand.Text(), "")), nil
	}
}

func TestRandomValuesAreLeftOutAndRealChangesBesideThemAreNot(t *testing.T) {
	if changes, err := Run(t.Context(), chart(t, "a"), chart(t, "a"), false); err != nil || len(changes) > 0 {
		t.Errorf("the same chart differs: %v\n%s", err, Text(changes, false))
	}
	changes, err := Run(t.Context(), chart(t, "a"), chart(t, "b"), false)
	got := Text(changes, false)
	if err != nil || len(changes) != 2 || strings.Count(got, "\n+") != 2 || !strings.Contains(got, "+    setting=b\n") || !strings.Contains(got, "+  file: hidden after\n") {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestUnstableFieldsAreNamed(t *testing.T) {
	first, _ := chart(t, "a")(t.Context(), true)
	second, _ := chart(t, "a")(t.Context(), true)
	unstable, err := FindUnstable(first, second)
	var fields []string
	for _, u := range unstable {
		fields = append(fields, u.Fields...)
	}
	if want := []string{".data.file", ".data.password", `.data["app.conf"]`, ".metadata.name"}; err != nil || !slices.Equal(fields, want) {
		t.Errorf("got %q, %v", fields, err)
	}
}

func TestMarkdownKeepsTextAsTextAndFitsAComment(t *testing.T) {
	got := Markdown(compare(t, "", object("ConfigMap", "</summary>\n\n@all", `data: {a: "x\n`+"```"+`\nx"}`), false))
	if !strings.Contains(got, `&lt;/summary&gt;\n\n@all`) || !strings.Contains(got, "\n``````diff\n") {
		t.Errorf("got\n%s", got)
	}
	var many string
	for i := range 20 {
		many += object("ConfigMap", fmt.Sprint("a", i), fmt.Sprintf("data: {a: %q}", strings.Repeat("a line\n", 3000)))
	}
	got = Markdown(compare(t, object("Service", "last", ""), many, false))
	if len(got) > 65_536 || !strings.Contains(got, "Service last</code> removed") || !strings.Contains(got, "more lines\n") || !strings.Contains(got, "Left out for length: 15 of") {
		t.Errorf("got %d bytes, ending %q", len(got), got[len(got)-100:])
	}
}
