package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
)

func objectOf(t *testing.T, text string) *manifest.Object {
	t.Helper()
	if text == "" {
		return nil
	}
	docs, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifest.FromDocuments(docs, "test")
	if err != nil {
		t.Fatal(err)
	}
	return &objects[0]
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %q}\n%s\n", kind, name, rest)
}

// app takes each object before and after, of which one may be empty. Its namespace is shop.
func app(t *testing.T, name string, action predict.Action, versions ...string) predict.Application {
	t.Helper()
	destination := &application.Destination{Namespace: "shop"}
	a := predict.Application{Name: name, Action: action, From: destination, To: destination}
	for i := 0; i < len(versions); i += 2 {
		c := predict.Change{Action: predict.Changed, Old: objectOf(t, versions[i]), Now: objectOf(t, versions[i+1])}
		subject := c.Now
		if c.Old == nil {
			c.Action = predict.Added
		} else if c.Now == nil {
			c.Action, c.Pruned, subject = predict.Removed, true, c.Old
		}
		c.Place = fleet.Place{GroupKind: subject.GroupKind(), Namespace: "shop", Name: subject.Name}
		a.Changes = append(a.Changes, c)
	}
	return a
}

func reportOf(apps ...predict.Application) *Report {
	return New(&predict.Prediction{Applications: apps}, Options{})
}

// holds wants each text once, and none that starts with "!".
func holds(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if unwanted, not := strings.CutPrefix(want, "!"); not && strings.Contains(got, unwanted) ||
			!not && strings.Count(got, want) != 1 {
			t.Errorf("want %q in\n%.3000s", want, got)
		}
	}
}

func pod(image string) string {
	return object("Pod", "web", "spec: {containers: [{name: web, image: '"+image+"'}]}")
}

func TestTheRisksComeFirst(t *testing.T) {
	finding := func(rule, object, message string) check.Finding {
		return check.Finding{Rule: rule, Application: "web", Object: object, Message: message}
	}
	p := &predict.Prediction{
		Applications: []predict.Application{app(t, "web", predict.Changed, pod("web:1"), pod("web:2"))},
		Findings: []check.Finding{
			finding(check.Restart, "Pod shop/web", "its image changes"),
			finding(check.Prune, "Service shop/a", "it is gone"), finding(check.Prune, "Service shop/b", "it is gone"),
			finding(check.DataLoss, "Namespace shop", "it has a claim"), finding(check.Refused, "Job shop/a", "no"),
		},
		Unseen: []predict.Unseen{{Reason: fleet.FailedRender, Reached: true, Failure: predict.Failure{
			Subject: fleet.Subject{Kind: "Application", Name: "blog"}, Side: "after", Message: "it is broken",
		}}},
	}
	const want = `Fails: 1 refusal, 1 not checked, 1 loss of data, 2 prunes, 1 restart.

Would be refused:
  web: Job shop/a
    no

Not checked:
  Application blog, after the change

Would lose data:
  web: Namespace shop
    it has a claim

Would be pruned:
  web: Service shop/a
  web: Service shop/b
    it is gone

Would restart pods:
  web: Pod shop/web
    its image changes

Images:
  web  1 -> 2  web

Application web (changed)

Pod web (changed)
@@ -4,5 +4,5 @@
   name: web
 spec:
   containers:
-  - image: web:1
+  - image: web:2
     name: web

Applications: 0 added, 1 changed, 0 removed, 0 unchanged. Failures: 1.
0 added, 1 changed, 0 removed, and 1 not checked.
`
	r := New(p, Options{})
	if got := r.Text(Layout{}); got != want {
		t.Errorf("got\n%s", got)
	}
	holds(t, r.Text(Layout{Colour: true}), "\x1b[31m-  - image: web:1\x1b[0m\n\x1b[32m+  - image: web:2\x1b[0m\n")
	holds(t, r.Markdown(Layout{}), "| `web` | `1` | `2` | `web` |\n", "`: `it is broken`\n")

	p.Unseen, p.Applications = nil, nil
	for n, want := range map[int]string{
		0: "No changes.", 2: "Needs a look: 1 prune, 1 restart.",
	} {
		if got := New(&predict.Prediction{Findings: p.Findings[:n]}, Options{}).Verdict(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := reportOf().Text(Layout{}); got != "" {
		t.Errorf("no change gave %q", got)
	}
}

func htmlOf(t *testing.T, r *Report) string {
	t.Helper()
	var page strings.Builder
	if err := r.HTML(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestSecretsShowOnlyWhichKeysChange(t *testing.T) {
	a := app(t, "", predict.Changed,
		object("Secret", "db", "data: {kept: hunter1, edited: hunter2}\nstringData: {gone: hunter3}"),
		object("Secret", "db", "data: {kept: hunter1, edited: hunter5, new: [hunter6]}"),
		object("Secret", "odd", "data: hunter4"), object("Secret", "odd", "data: {a: hunter7}"),
		object("Secret", "env-2222222222", "data: {b: hunter9}"), "",
		"", object("Secret", "env-4444444444", "data: {b: hunter10}"),
		"", "{apiVersion: v1, kind: Secret, metadata: {name: added, "+
			"annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter8}}, data: {a: hunter8}}")
	r := reportOf(a)
	holds(t, r.Text(Layout{}), "-  edited: hidden before\n", "+  edited: hidden after\n", "   kept: hidden\n",
		"+  new: hidden\n", "-  gone: hidden\n", "+  b: hidden after\n", "!hunter")
	holds(t, r.Markdown(Layout{})+r.Markdown(Layout{Full: true})+htmlOf(t, r), "!hunter")
	shown := New(&predict.Prediction{Applications: []predict.Application{a}}, Options{ShowSecrets: true})
	holds(t, shown.Text(Layout{}), "+  edited: hunter5")
}

func TestAMistypedSecretIsMaskedToo(t *testing.T) {
	r := reportOf(app(t, "", predict.Changed,
		"", object("secret", "a", "data: {a: hunter1}"),
		"", "{apiVersion: core/v1, kind: Secret, metadata: {name: b}, data: {a: hunter2}}",
		"", "{apiVersion: v1, kind: Secret, metadata: {name: c, stringData: {a: hunter3}}}",
		"", "{apiVersion: cloud.example.com/v1, kind: Secret, metadata: {name: d}, spec: {region: shown}}"))
	holds(t, r.Text(Layout{}), "!hunter", "region: shown")
}

func TestHeldSecretsOfOneNameArePairedByNamespace(t *testing.T) {
	in := func(namespace, value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: " + namespace +
			"}, data: {a: " + value + "}}"
	}
	holding := func(secrets string) string { return object("Application", "a", "spec: {all: ["+secrets+"]}") }
	r := reportOf(app(t, "", predict.Changed, holding(in("a", "hunter1")),
		holding(in("b", "hunter2")+", "+in("a", "hunter1"))))
	holds(t, r.Text(Layout{}), "!hunter", "hidden", "!hidden after")
}

func TestASecretInsideAnotherObjectIsMasked(t *testing.T) {
	secret := func(name, value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {key: " + value + "}}"
	}
	holding := func(name string, items ...string) predict.Application {
		return app(t, name, predict.Changed,
			object("Application", "a", "spec: {extraObjects: ["+secret("db", "hunter1")+"]}"),
			object("Application", "a", "spec: {extraObjects: ["+strings.Join(items, ", ")+"]}"))
	}
	const reference = "{apiVersion: v1, kind: Secret, name: shown}"
	for _, a := range []predict.Application{
		holding("web", reference, secret("new", "hunter2"), secret("db", "hunter3")),
		holding("web", reference, secret("renamed", "hunter3")),
	} {
		holds(t, reportOf(a).Text(Layout{}), "!hunter", "name: shown", "key: hidden before", "key: hidden after")
	}
	r := reportOf(holding("blog", secret("db", "hunter2")), holding("shop", secret("db", "hunter3")))
	holds(t, r.Text(Layout{}), "Application blog", "Application shop")
}

func TestASecretInsideATextIsMasked(t *testing.T) {
	const manifest = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n" +
		"stringData:\n  key: VALUE\n  kept: hunter0\n"
	item := func(text string) string { return "extraObjects:\n  - " + strings.ReplaceAll(text, "\n", "\n    ") }
	template := strings.NewReplacer(": db", ": {{ .name }}-db", "  kept", "{{- if .a }}\n  kept").Replace(manifest)
	const asJSON = `{"apiVersion":"v1","data":{"key":"VALUE"},"kind":"Secret","metadata":{"name":"db"}}`
	for name, text := range map[string]string{
		"values":               item(manifest),
		"CRLF":                 strings.ReplaceAll(item(manifest), "\n", "\r\n"),
		"documents":            "a: b\n---\n" + manifest + "---",
		"a text in the text":   item("|\n" + manifest),
		"quoted in the text":   item(fmt.Sprintf("%q", manifest)),
		"a block as the value": item(strings.Replace(manifest, "VALUE", "|\n    VALUE\n    hunter9", 1)),
		"a template":           item(template),
		"a template in a text": item("|\n" + template),
		"another case":         item(strings.Replace(manifest, "Secret", "secret", 1)),
		"indented too far":     item(strings.ReplaceAll(strings.Replace(manifest, "str", "  str", 1), "  k", "    k")),
		"JSON":                 item(asJSON),
		"a script":             "cat <<END | kubectl apply -f -\n" + manifest + "END",
		"JSON in a script":     "echo '" + asJSON + "'",
		"an alias":             "a: &a VALUE\n" + item(strings.Replace(manifest, "VALUE", "*a", 1)),
		"an alias of the data": "a: &a {key: VALUE}\nb: &b {kind: Secret}\n" + item("{<<: *b, data: *a}"),
	} {
		t.Run(name, func(t *testing.T) {
			holding := func(value, size string) string {
				values := strings.Replace(text, "VALUE", value, 1) + "\nsize: " + size + "\n"
				return object("Application", "a", fmt.Sprintf("spec: {helm: {values: %q}}", values))
			}
			r := reportOf(app(t, "", predict.Changed, holding("hunter1", "small"), holding("hunter2", "large")))
			holds(t, r.Text(Layout{}), "hidden before", "hidden after", "size: small", "size: large")
			holds(t, r.Text(Layout{Full: true})+r.Markdown(Layout{})+htmlOf(t, r), "!hunter")
			r = reportOf(app(t, "", predict.Changed, holding("hunter1", "small"), holding("hunter1", "large"),
				"", strings.Replace(holding("hunter1", "small"), `"a"`, "b", 1)))
			holds(t, r.Text(Layout{Full: true}), "!hunter", "!hidden before")
		})
	}
}

func TestWhatOnlyNamesASecretIsShown(t *testing.T) {
	for _, text := range []string{
		"ref: {kind: Secret, name: shown}",
		"{apiVersion: cloud.example.com/v1, kind: Secret, metadata: {name: a}, data: {a: shown}}",
		"name: {{ .a }}-a\nref:\n  kind: Secret\ndata:\n  a: shown",
		"kind: Secret\nname: {{ .a }}-a\ndata:\n  a: hunter1\n---\nkind: ConfigMap\ndata:\n  a: shown",
	} {
		r := reportOf(app(t, "", predict.Changed, "", object("Thing", "a", fmt.Sprintf("values: %q", text))))
		holds(t, r.Text(Layout{}), "shown", "!hunter")
	}
}

func TestOtherSecretsAreMaskedBesideASecretInAText(t *testing.T) {
	const text = "before: hunter1\nheld: {kind: Secret, data: {a: hunter1, b: hunter2}}\nafter: hunter1\n"
	a := app(t, "", predict.Changed, "", object("Thing", "a", fmt.Sprintf("values: %q", text)))
	a.Mask = mask.Mask{{Values: []string{"hunter1"}}}
	holds(t, reportOf(a).Text(Layout{}), "before: (hidden 1)", "{a: hidden, b: hidden}", "after: (hidden 1)")
}

func TestWhatIsPrunedLaterIsNotAlsoLeftBehind(t *testing.T) {
	a := app(t, "web", predict.Changed, object("Job", "later", ""), "", object("Job", "kept", ""), "")
	a.Changes[0].Pruned, a.Changes[1].Pruned = false, false
	r := New(&predict.Prediction{Applications: []predict.Application{a}, Findings: []check.Finding{
		{Rule: check.Prune, Application: "web", Object: "Job shop/later", When: "once it syncs"},
	}}, Options{})
	holds(t, r.Text(Layout{}), "not pruned:\n  web: Job shop/kept\n\n", "Job shop/later")
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const name = "</summary>\n\n@all `x`"
	r := New(&predict.Prediction{
		Applications: []predict.Application{app(t, name, predict.Changed,
			"", object("ConfigMap", name, `data: {a: "x\n`+"```"+`\nx"}`), pod("a|b"), pod("`c`"))},
		Findings: []check.Finding{{Rule: check.Refused, Application: name, Message: "no\n/merge"}},
	}, Options{})
	holds(t, r.Markdown(Layout{}), `<code>&#34;ConfigMap &lt;/summary&gt;\n\n@all`, "\n````diff\n", "\n  /merge\n",
		"### `` \"</summary>\\n\\n@all `x`\" `` changed\n", "| `` `c` `` | `a\\x7cb` |", "!\n@all")
	holds(t, r.Markdown(Layout{NoTags: true}), "!<details", "!<code", "\n````diff\n")
}

func TestALongCommentKeepsItsVerdictFailuresAndPrunes(t *testing.T) {
	p := &predict.Prediction{}
	for i := range 400 {
		name := fmt.Sprint("app-", i)
		long := object("ConfigMap", "a", fmt.Sprintf("data: {a: %q}", strings.Repeat(name+"\n", 2000>>min(2*i, 4))))
		p.Applications = append(p.Applications, app(t, name, predict.Changed, object("ConfigMap", "a", ""), long))
		p.Findings = append(p.Findings, check.Finding{Rule: check.Prune, Application: name, Object: "Job a"})
		p.Unseen = append(p.Unseen, predict.Unseen{Reason: fleet.FailedRender, Reached: true, Failure: predict.Failure{
			Subject: fleet.Subject{Kind: "Application", Name: "bad-" + name}, Side: "after",
			Message: name + strings.Repeat("`", 4000),
		}})
	}
	r := New(p, Options{})
	got := r.Markdown(Layout{Limit: CommentLimit})
	holds(t, got, "**Fails: 400 not checked, 400 prunes.**", "bad-app-0,", "bad-app-399,", "app-99: Job a",
		"more lines\n", "Left out for length")
	for _, limit := range []int{CommentLimit, 32_768} {
		if got := Comment(r, strings.Repeat("a", 500), Layout{Limit: limit}); len(got) > limit {
			t.Errorf("got %d bytes for %d", len(got), limit)
		}
	}
	holds(t, r.Markdown(Layout{Full: true}), "!Left out", "!more lines")
}

func TestALongCommentCutsWhatIsHarmlessFirst(t *testing.T) {
	p, wants := &predict.Prediction{}, []string{"+  size: refused", "+  z: after a long line"}
	for i := range 1200 {
		name := fmt.Sprintf("application-%04d", i)
		p.Applications = append(p.Applications,
			app(t, name, predict.Changed, object("Thing", "a", ""), object("Thing", "a", "size: "+name)))
		p.Findings = append(p.Findings, check.Finding{Rule: check.Restart, Application: name, Object: "Thing a"})
		if i < 700 {
			claim := fmt.Sprintf("PersistentVolumeClaim data-%04d", i)
			p.Findings = append(p.Findings, check.Finding{Rule: check.DataLoss, Application: name, Object: claim})
			wants = append(wants, name+": "+claim)
		}
	}
	last := app(t, "last", predict.Changed, object("Thing", "a", ""), object("Thing", "a",
		"spec: {long: "+strings.Repeat("x", 20_000)+", size: refused, z: after a long line}"))
	last.Changes[0].Refused = "no"
	p.Applications = append(p.Applications, last)
	got := New(p, Options{}).Markdown(Layout{Limit: CommentLimit})
	if holds(t, got, wants...); len(got) > CommentLimit || !strings.Contains(got, "Left out") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestOneCauseIsGivenOnce(t *testing.T) {
	p := &predict.Prediction{}
	for _, name := range []string{"a", "b", "c"} {
		p.Unseen = append(p.Unseen, predict.Unseen{Reason: fleet.FailedRender, Reached: true, Failure: predict.Failure{
			Subject: fleet.Subject{Kind: "Application", Name: name}, Side: "after", Message: "no chart",
		}})
	}
	p.Unseen[1].Message = "no values"
	r := New(p, Options{})
	holds(t, r.Markdown(Layout{}), "### Not checked (3)",
		"`Applications a, c, after the change`: `no chart`", "no values")
	p.Unseen[2].Message += "\n  in release c"
	holds(t, New(p, Options{}).Markdown(Layout{}), "no chart", "in the Application c, in release c\n")
	holds(t, r.Err([2]string{"", "HEAD"}).Error(), "no chart\n  in the Applications a, c\n  after the change, in HEAD")
}

func TestOneCauseOfManyWarningsIsGivenOnce(t *testing.T) {
	p := &predict.Prediction{}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		p.Findings = append(p.Findings, check.Finding{Application: "hub/" + name, Message: name + ": no cluster"})
	}
	p.Findings[1].Message = "b: no project"
	r := New(p, Options{Warnings: []string{"an unknown"}})
	holds(t, r.Markdown(Layout{}), "Warnings (6)", "no cluster", "in hub/a, hub/c, hub/d, hub/e", "`b: no project`",
		"`an unknown`")
	holds(t, r.Markdown(Layout{Full: true}), "`a: no cluster`", "`e: no cluster`")
}
