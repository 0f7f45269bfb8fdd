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
