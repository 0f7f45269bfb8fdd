package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bowline/bowline/internal/fleet/predict"
)

func TestEditsAreTheSameOnlyInTheSamePlace(t *testing.T) {
	for _, c := range []struct{ kind, format string }{
		{"Thing", "spec: {env: [{name: A, value: %s}, {name: B, value: %s}]}"},
		{"Thing", "spec: {containers: [{name: a, tty: %s}, {name: b, tty: %s}]}"},
		{"Thing", `data: {a: "[a]\n\n\n\nx=%s\n\n\n\n[b]\n\n\n\nx=%s\n\n\n\n"}`},
		{"Thing", "rules: [{resources: [pods], verbs: [%s]}, {resources: [secrets], verbs: [%s]}]"},
		{"Thing", "spec: {a.b: {c: %s}, a: {b.c: %s}}"},
		{"Secret", "data: {a: %s%s}"},
	} {
		of := func(name string, values ...any) predict.Application {
			return app(t, name, predict.Changed, object(c.kind, name, fmt.Sprintf(c.format, "x", "x")),
				object(c.kind, name, fmt.Sprintf(c.format, values...)))
		}
		if b := reportOf(of("blog", "z", "x"), of("shop", "z", "x")).body(false); len(b.groups) != 1 {
			t.Errorf("%s: one change makes %d groups", c.format, len(b.groups))
		}
		b := reportOf(of("blog", "z", "x"), of("shop", "x", "z")).body(false)
		if len(b.groups) != 2 || b.shared != nil {
			t.Errorf("%s: two changes pass for one", c.format)
		}
	}
}

func TestEditsThatOnlyLookAlikeStayApart(t *testing.T) {
	const uses, used = "{name: A, value: $(B)}", "{name: B, value: b}"
	for _, versions := range [][3]string{
		{"env: [" + uses + "]", "env: [" + used + ", " + uses + "]", "env: [" + uses + ", " + used + "]"},
		{`file: "a\n"`, `file: "a\r\n"`, `file: "a\\r\n"`},
	} {
		of := func(name, now string) predict.Application {
			return app(t, name, predict.Changed, object("Thing", "a", versions[0]), object("Thing", "a", now))
		}
		r := reportOf(of("blog", versions[1]), of("shop", versions[2]))
		holds(t, r.Text(Layout{}), "Application blog", "Application shop", "!\r")
	}
}

func TestVersionsAndChecksumsTakeALine(t *testing.T) {
	labelled := func(name, version, rest string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Thing, metadata: {name: %s, labels: {helm.sh/chart: c-%s}, "+
			"annotations: {checksum/config: f%032x}}, spec: {%s}}", name, version, name+version, rest)
	}
	child := func(version string) string {
		return object("Application", "web", "spec: {sources: [{chart: c, targetRevision: "+version+"}]}")
	}
	r := reportOf(app(t, "root", predict.Changed, child("1.0.0"), child("1.0.1")), app(t, "web", predict.Changed,
		labelled("a", "1.0.0", ""), labelled("a", "1.0.1", ""),
		labelled("b", "1.0.0", "selector: {helm.sh/chart: old}"),
		labelled("b", "1.0.1", "selector: {helm.sh/chart: new}")))
	holds(t, r.Text(Layout{}), "label helm.sh/chart: c-1.0.0 -> c-1.0.1, in 2 objects of web\n", "checksum/config",
		"targetRevision of the Application web: 1.0.0 -> 1.0.1", "!Application root", "!Thing a",
		"Thing b (changed)\n@@ spec.selector @@\n-  helm.sh/chart: old\n+  helm.sh/chart: new\n")
	holds(t, r.Text(Layout{Full: true}), "Thing a (changed)", "Application root (changed)", "!Versions")
}

func TestTheHashOfACommitIsNoChecksum(t *testing.T) {
	for key, isShown := range map[string]bool{
		"example.com/commit-hash": true, "gitHash": true, "image.digest": true,
		"git.example.com/config-hash": false, "checksum/image-pull-secret": false,
	} {
		hashed := func(digit string) string {
			return fmt.Sprintf("{apiVersion: v1, kind: Thing, metadata: {name: a, annotations: {%s: %s}}}",
				key, strings.Repeat(digit, 40))
		}
		got := reportOf(app(t, "web", predict.Changed, hashed("a"), hashed("b"))).Text(Layout{})
		if strings.Contains(got, "bbbb") != isShown {
			t.Errorf("got %s", got)
		}
	}
}

func TestRenamesAreOneChange(t *testing.T) {
	settings := func(name, level string) string {
		return object("ConfigMap", name, "data: {a: b, c: d, e: f, g: h, i: j, level: "+level+"}")
	}
	user := func(name, rest string) string {
		return object("Pod", "web", "spec: {envFrom: [{configMapRef: {name: "+name+"}}]"+rest+"}")
	}
	const old, now = "env-2222222222", "env-4444444444"
	r := reportOf(app(t, "web", predict.Changed, settings(old, "info"), "", "", settings(now, "debug"),
		user(old, ""), user(now, ", priority: 1")))
	holds(t, r.Text(Layout{}), "ConfigMap env (changed, new hash)", "+  level: debug", "!a: b", "+  priority: 1",
		"a new hash, in 1 object\n", "!"+old)

	r = reportOf(app(t, "web", predict.Changed, settings("before", "info"), "", "", settings("after", "debug"),
		object("Service", "a", "spec: {a: b}"), "", "", object("Service", "b", "spec: {c: d}")))
	holds(t, r.Text(Layout{}), "ConfigMap after (renamed from before)", "-  level: info", "!a: b\n   c",
		"Service a (removed)", "Service b (added)")

	r = reportOf(
		app(t, "after", predict.Added, "", settings("a", "info"), "", settings("b", "debug")),
		app(t, "before", predict.Removed, settings("a", "info"), "", settings("b", "info"), ""))
	holds(t, r.Text(Layout{}), "Application after (renamed from before)", "+  level: debug",
		"!ConfigMap a", "!(removed)")
}

func TestANewApplicationIsAList(t *testing.T) {
	r := reportOf(app(t, "web", predict.Added,
		"", pod("web:1"), "", object("Job", "a", ""), "", object("Job", "b", "")))
	holds(t, r.Markdown(Layout{}), "- `web`: `namespace \"shop\": Pod web; Job a, b`\n", "!image")
	holds(t, r.Markdown(Layout{Full: true}), "+  - image: web:1\n")
}

func TestADefinitionIsVersionsAndFields(t *testing.T) {
	definition := func(versions ...string) string {
		return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, " +
			"spec: {versions: [" + strings.Join(versions, ", ") + "]}}"
	}
	version := func(name string, served bool, fields string) string {
		return fmt.Sprintf(
			"{name: %s, served: %t, schema: {openAPIV3Schema: {properties: {spec: {properties: {%s}}}}}}",
			name, served, fields)
	}
	const text = "{type: string, description: Words}"
	r := reportOf(app(t, "web", predict.Changed,
		definition(version("v1beta1", true, "a: {description: Old, maximum: 1}, gone: "+text)),
		definition(version("v1", true, "a: "+text),
			version("v1beta1", false, "a: {description: New, maximum: 2}, description: "+text))))
	holds(t, r.Text(Layout{}), `
@@ versions @@
+  version v1, served
@@ version v1beta1 @@
-  served: true
+  served: false
+  field spec.description
-  field spec.gone
@@ version v1beta1, spec.a.maximum @@
-  maximum: 1
+  maximum: 2
@@ descriptions changed: 1 @@
`, "!Words")
}

func TestOneLineOfAnyFile(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", " \n", `\u003e` + "\n"} {
		file := func(last string) string {
			text := " first" + end + strings.Repeat("key=value"+end, 10) + "mode=" + last + end
			return object("ConfigMap", "a", fmt.Sprintf("data: {a: %q}", text))
		}
		holds(t, reportOf(app(t, "", predict.Changed, file("slow"), file("fast"))).Text(Layout{}),
			"+    mode=fast", "!first")
	}
}

func TestALongLineShowsWhereItChanges(t *testing.T) {
	for _, filler := range []string{`{"a":1},`, "é€", "key=value\r"} {
		rest := strings.Repeat(filler, 5000)
		file := func(mode string) string {
			return object("ConfigMap", "a", fmt.Sprintf("data: {a: %q, b: %q}", rest+mode+rest, rest))
		}
		r := reportOf(app(t, "", predict.Changed, file("è slow è"), file("é fast é")))
		for _, got := range []string{r.Text(Layout{}), r.Markdown(Layout{Limit: CommentLimit})} {
			if holds(t, got, "è slow è", "é fast é"); len(got) > 1500 || !utf8.ValidString(got) {
				t.Errorf("got %d bytes: %.2000s", len(got), got)
			}
		}
		holds(t, r.Text(Layout{Full: true}), "!unchanged ...")
	}
}

func TestALongLineShowsEachOfItsEdits(t *testing.T) {
	for _, filler := range []string{`{"a":1},`, "é€"} {
		rest := strings.Repeat(filler, 5000)
		file := func(parts ...string) string {
			return object("ConfigMap", "a", fmt.Sprintf("data: {a: %q}", rest+strings.Join(parts, rest)+rest))
		}
		r := reportOf(app(t, "", predict.Changed, file("slow", "", "gone", "è"), file("much faster", "new", "", "ê")))
		for _, got := range []string{r.Text(Layout{}), r.Markdown(Layout{Limit: CommentLimit})} {
			holds(t, got, "slow", "much faster", "new", "gone", "è", "ê", "!left out")
			if len(got) > 3000 || !utf8.ValidString(got) {
				t.Errorf("got %d bytes: %.3000s", len(got), got)
			}
		}
	}
}

func TestALineThatIsCutSaysThatItMayHoldMore(t *testing.T) {
	file := func(edit string) string {
		return object("ConfigMap", "a", fmt.Sprintf("data: {a: %s}", strings.Repeat("unchanged-"+edit, 5000)))
	}
	got := reportOf(app(t, "", predict.Changed, file("a"), file("b"))).Markdown(Layout{Limit: CommentLimit})
	if strings.Count(got, "which may hold more changes]\n") != 2 || len(got) > CommentLimit/5 {
		t.Errorf("got %d bytes: %.3000s", len(got), got)
	}
}

func TestObjectsNamedAfterTheirApplicationsShareALine(t *testing.T) {
	var apps []predict.Application
	for i, name := range []string{"blog", "mail", "news", "shop"} {
		labelled := func(version string, size int) string {
			return fmt.Sprintf("{apiVersion: v1, kind: Thing, metadata: {name: %s-web, labels: {chart: %[1]s-%s}}, "+
				"spec: {common: %[2]s, size: %d}}", name, version, size)
		}
		apps = append(apps, app(t, name, predict.Changed, labelled("1.0.0", 9), labelled("1.0.1", i)))
	}
	holds(t, reportOf(apps...).Text(Layout{}), "chart: *-1.0.0 -> *-1.0.1, in 4 objects of blog, mail, news, shop\n",
		"  blog, mail, news, shop: Thing {app}-web\n", `+  common: "1.0.1"`, "+  size: 3")
}

func TestANewOrderIsAnEditOfItsOwn(t *testing.T) {
	edits := editsOf(documentOf(objectOf(t, object("Thing", "a", "steps: [{name: a, size: 1}, {name: b}]"))),
		documentOf(objectOf(t, object("Thing", "a", "steps: [{name: b}, {name: c}, {name: a, size: 2}]"))))
	holds(t, show(edits), "@@ the order of steps @@\n", "@@ steps, before a @@\n+  - name: c\n",
		"@@ steps[a] @@\n-  size: 1\n+  size: 2\n")
}
