package setup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

func parse(t *testing.T, text string) (all []manifest.Map) {
	docs, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, doc := range docs {
		all = append(all, doc.(manifest.Map))
	}
	return all
}

func TestNoCredentialReachesTheFacts(t *testing.T) {
	for spec, kept := range map[string]string{
		`{repoURL: "https://ci:hunter22@git.example.com/a"}`:                                      "//git.",
		`{repoURL: "ssh://git@git.example.com/a", note: "see known-hunter22"}`:                    "git@",
		`{valueFiles: ["https://example.com/v.yaml?ref=a&private_token=hunter22"]}`:               "ref=a",
		`{parameters: [{name: db.password, value: hunter22}, {name: a, value: kept}]}`:            "kept",
		`{valuesObject: {apiKey: hunter22, existingSecret: kept}}`:                                "kept",
		`{valuesObject: {password: 2222, secretName: kept}}`:                                      "kept",
		`{valuesObject: {token: "<tf:infra.token>", url: "pg://a:hunter22@db"}}`:                  "<tf:infra.token>",
		`{values: "auth:\n  password: >\n    hunter22\nsize: kept\n"}`:                            "kept",
		`{values: "{{ if .a }}\npassword: hunter22\n{{ end }}\ntoken: {{ .kept }}"}`:              ".kept",
		`{args: "--set a=kept,db.password=hunter22"}`:                                             "kept",
		`{extra: [{kind: Secret, data: {a: hunter22}, type: kept}]}`:                              "kept",
		`{pem: "kept\n-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----"}`: "kept",
	} {
		s := &scrubber{}
		s.learn("config", `{"tlsClientConfig": {"keyData": "known-hunter22"}}`)
		live := parse(t, "{apiVersion: a/v1, kind: Application, metadata: {name: a}, spec: "+spec+"}")
		object, err := s.declared(live[0])
		doc, _ := object.Document()
		got := fmt.Sprint(doc)
		if err != nil || strings.Contains(got, "22") || !strings.Contains(got, kept) || len(s.found) != 1 {
			t.Errorf("%s: got %s and %v", spec, got, err)
		}
	}
}

func TestOnlyWhatIsPublicLeavesAFreeField(t *testing.T) {
	public := vocabulary{}
	public.learn("envs/production/values.yaml\nhost: shop.example.com # replace\n")
	public.learnPlaces(parse(t, `{metadata: {name: storefront},
  spec: {source: {repoURL: "https://hunter22@git.example.com/a",
  helm: {values: hunter22}}}, status: {summary: {images: ["web:1.2-rc7"]}}}`)[0])
	for spec, kept := range map[string]string{
		`{parameters: [{name: a, value: hunter22}, {name: b, value: production}]}`:          "production",
		`{parameters: [{name: a, array: [hunter22, 1.2-rc7], map: {b: hunter22}}]}`:         "1.2-rc7",
		`{env: [{name: A, value: "production hunter22"}, {name: B, value: 500Mi}]}`:         "500Mi",
		`{valuesObject: {a: [{b: "h,u[n]t22"}], pin: 22446688, c: storefront}}`:             "storefront",
		`{values: "a: hunter22\nb: shop.example.com\n"}`:                                    "b: shop.example.com",
		`{values: "a: 3 # hunter22\n"}`:                                                     "a: 3",
		`{values: "a: '{{ .name }}.shop.example.com'\nb: |\n  hunter22\n# hunter22"}`:       "{{ .name }}.shop",
		`{values: "{{ if .a }}\nb: {{ default \"hunter22\" .b }}\n{{ end }}"}`:              "{{ if .a }}",
		`{patches: [{patch: "- {op: replace, path: /a, value: hunter22}"}]}`:                "op: replace",
		`{list: {elements: [{url: "https://git.example.com/a", hook: hunter22}]}}`:          "git.example.com/a",
		`{annotations: {a: hunter22, argocd.argoproj.io/sync-options: Prune=false}}`:        "Prune=false",
		`{valueFiles: ["https://example.com/v.yaml?k=hunter22"]}`:                           "v.yaml",
		`{matchExpressions: [{operator: In, values: [unheard-of]}], values: {a: hunter22}}`: "unheard-of",
	} {
		s := &scrubber{public: public}
		live := parse(t, "{apiVersion: a/v1, kind: Application, metadata: {name: a}, spec: "+spec+"}")
		object, err := s.declared(live[0])
		doc, _ := object.Document()
		if got := fmt.Sprint(doc); err != nil || strings.Contains(got, "22") || !strings.Contains(got, kept) {
			t.Errorf("%s: got %s and %v", spec, got, err)
		}
	}
}

func TestAKeyOrAQueryMayBeACredential(t *testing.T) {
	for spec, kept := range map[string]string{
		`{valueFiles: ["https://example.com/v.yaml?hunter22", "secrets://key.txt?private.yaml"]}`: "?private.yaml",
		`{valueFiles: ["https://example.com/v.yaml?ref=main&aHVudGVy22=="]}`:                      "ref=main",
		`{valuesObject: {users: {ghp_a1b2c3d4e22: ci, 0a1b2c3d22: cd}}}`:                          "redacted-2:ci",
		`{valuesObject: {KJWQXZRTPLMNBVCD: 1, topologySpreadConstraints: 2}}`:                     "Constraints:2",
		`{values: "a1b2c3d4e22: 1\nk8sServiceHost: 2"}`:                                           "k8sServiceHost",
		`{values: "{{ .a }}: 1\na1b2c3d4e22: {0a1b2c3d22: 2}"}`:                                   "{redacted: 2}",
		`{other: {"https://ci:hunter22@example.com": 1}}`:                                         "//example.com",
	} {
		s := &scrubber{}
		live := parse(t, "{apiVersion: a/v1, kind: Application, metadata: {name: a}, spec: "+spec+"}")
		object, err := s.declared(live[0])
		doc, _ := object.Document()
		got := fmt.Sprint(doc)
		if err != nil || strings.Contains(got, "22") || strings.Contains(got, "KJW") || !strings.Contains(got, kept) {
			t.Errorf("%s: got %s and %v", spec, got, err)
		}
	}
}

func TestATemplateKeepsItsActionsAndItsShape(t *testing.T) {
	for _, c := range [][2]string{
		{`{{ if eq .env "hunter22" }}a: 1{{ end }}`, `{{ if eq .env "redacted" }}a: 1{{ end }}`},
		{"{{ if .a }}hook: hunter22\n{{ end }}", "{{ if .a }}hook: redacted\n{{ end }}"},
		{`a: {{ dig "autoSync" "hunter}}22" . }}`, `a: {{ dig "autoSync" "redacted" . }}`},
		{`a: {{ printf "token=%s-hunter22" .a }}`, `a: {{ printf "redacted%s" .a }}`},
		{`{"a": "hunter,22", "pwd": "x", "b": {{ .b }}}`, `{"a": "redacted", "pwd": "redacted", "b": {{ .b }}}`},
		{"a: [{{ .a }}, hunter22,\n  hunter22]", "a: [{{ .a }}, redacted,\n  redacted]"},
		{"a: 1 # hunter22 {{ end }}", "a: 1 #{{ end }}"},
		{`{{- /* it's hunter22 */ -}}`, `{{- /* */ -}}`},
		{`a: 'https://{{ if .a }}hunter22@{{ end }}{{ .b }}'`, `a: 'redacted{{ if .a }}redacted{{ end }}{{ .b }}'`},
	} {
		live := parse(t, "{apiVersion: a/v1, kind: ApplicationSet, metadata: {name: a}, spec: {}}")[0]
		manifest.Child(live, "spec")["templatePatch"] = c[0]
		object, err := new(scrubber).declared(live)
		doc, _ := object.Document()
		if got := manifest.String(doc, "spec", "templatePatch"); got != c[1] || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, c[1])
		}
	}
}

func TestAWrittenValueFollowsItsItem(t *testing.T) {
	s := &scrubber{}
	s.old = []find.Withheld{{
		Of: "ApplicationSet a", Path: "spec.elements[0].colour", Wrote: find.Digest(redacted), Value: "crimson",
	}}
	object, err := s.declared(parse(t, `{apiVersion: a/v1, kind: ApplicationSet, metadata: {name: a},
  spec: {elements: [{colour: hunter22}, {colour: crimson}]}}`)[0])
	const want = `[{"colour":"redacted"},{"colour":"crimson"}]`
	if !strings.Contains(string(object.JSON), want) || err != nil || len(s.places) != 2 || s.differing != nil {
		t.Errorf("got %s, %v and %v", object.JSON, s.ledger, err)
	}
}

func TestTheCommitIsReadOnlyForAnUnknownWord(t *testing.T) {
	v, reads := &vocabulary{}, 0
	v.learn("storefront")
	v.learnMore = func() {
		reads++
		v.learn("production")
	}
	if v.withhold("", manifest.Map{"replicaCount": "3", "name": "storefront"}); reads != 0 {
		t.Error("it was read for known words")
	}
	got := fmt.Sprint(v.withhold("", []any{"production", "hunter22"}))
	if got != "[production redacted]" || reads != 1 {
		t.Errorf("got %s after %d reads", got, reads)
	}
}

func TestTheLiveRoots(t *testing.T) {
	holds := func(name, child string) string {
		return fmt.Sprintf("---\n{kind: Application, metadata: {name: %s, namespace: argocd}, status: {resources: "+
			"[{group: argoproj.io, kind: Application, namespace: argocd, name: %s}]}}\n", name, child)
	}
	live := liveArgoCD{facts: find.Facts{Namespace: "argocd"}, applications: parse(t,
		holds("child", "none")+holds("first", "second")+holds("root", "child")+
			holds("second", "first")+holds("self", "self")+`
---
{kind: ApplicationSet, metadata: {name: set, namespace: argocd,
  annotations: {argocd.argoproj.io/tracking-id: "root:argoproj.io/ApplicationSet:argocd/set"}}}
---
{kind: Application, metadata: {name: made, namespace: argocd, ownerReferences: [{kind: ApplicationSet, name: set}]}}
---
{kind: Application, metadata: {name: copy, namespace: argocd,
  annotations: {argocd.argoproj.io/tracking-id: "root:argoproj.io/Application:argocd/child"}}}
`)}
	var got []string
	for _, doc := range live.tops() {
		got = append(got, nameOf(doc))
	}
	if want := "first root self copy"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestFactsAreAddedToAFileWithoutChangingALine(t *testing.T) {
	added := []find.ArgoCD{{Name: "1.0", Roots: []find.Root{{Path: "a, b: #c"}}}}
	const entry = "- name: \"1.0\"\n  roots:\n    - 'a, b: #c'\n"
	for text, want := range map[string]string{
		"# ours\nargocd:\n- roots: [a] # why\nfailOn: []": "# ours\nargocd:\n- roots: [a] # why\n  facts: f\n" +
			entry + "failOn: []\n",
		"argocd:\r\n- roots:\r\n  - a\r\n": strings.ReplaceAll(
			"argocd:\n- roots:\n  - a\n  facts: f\n"+entry, "\n", "\r\n"),
		"argocd: [{roots: [a]}]\n": "",
	} {
		if got := withFacts([]byte(text), map[int]string{0: "f"}, added); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
