package render_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Each of these keeps enough of its input for the secret to be read back.
var rewrites = []string{
	"upper", "lower", "swapcase", "b64enc", "b32enc", "b64enc | b64dec", "toJson", "urlquery", "quote", "squote",
	`printf "user:%s@db"`, `splitList "" | reverse | join ""`, `splitList "" | join "."`, "wrap 10", "indent 2",
	`printf "%x"`, `replace "o" "0"`, "list | toJson", "substr 2 200", "kebabcase",
}

var secrets = []string{
	"Tr0ub4dor-and-3-horses", `it's "qu0ted" & <odd>\zebra`, "9f86d081884c7d659a2feaa0c55ad015", "73920481657302",
	"walnut harbour pencil glacier trumpet velvet orchard lantern meadow copper thimble saddle quarry ribbon",
	"pg://shopuser:Xy7Kq2Lm9@dbhost.example/orders", "first l1ne\nk2: second\n", "c2VjcmV0LWtleS1tYXRlcmlhbA==",
}

type files map[string]string

// outcome is all that a render lets out.
type outcome struct {
	objects []manifest.Object
	err     error
	// said is its error and warnings, and written what it left in the cache or gave a hook to find.
	said, written string
}

func renderFiles(t *testing.T, secret string, dryRun bool, made files) outcome {
	root, cache := t.TempDir(), t.TempDir()
	encoded, _ := json.Marshal(secret)
	made["outputs.json"] = fmt.Sprintf(`{"secret": {"type": "string", "sensitive": true, "value": %s}}`, encoded)
	made["bowline.yaml"] += "\nrollout: true\nsources: {infra: {file: outputs.json, allowSensitive: true}}\n"
	for name, text := range made {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	hosts, err := local.New(local.Options{CacheDir: cache, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	var o outcome
	progress, caller := &scratchReader{}, config.Caller{Person: true}
	scope := sources.Scope{Caller: caller, Root: root, Dir: root}
	h := hosts.Host(&config.Operator{}, local.Render{Scope: scope, Progress: progress})
	defer h.Close()
	o.objects, o.err = render.Run(t.Context(), render.Request{
		Root: root, Dir: root, Env: argocd.Env{}, Flags: render.Flags{MaskSensitive: dryRun},
		Policy: render.Policy{Person: true},
	}, h)
	o.said = fmt.Sprint(o.err, progress.warnings)
	o.written = progress.seen + contentsOf(cache)
	return o
}

// scratchReader notes what is in Helmfile's temporary files whenever a step starts.
type scratchReader struct {
	result
	seen string
}

func (s *scratchReader) Step(kind, _ string) func() {
	if kind == "kustomize" {
		s.seen += contentsOf(os.Getenv("HELMFILE_TEMPDIR"))
	}
	return func() {}
}

func contentsOf(dir string) (all string) {
	if dir == "" {
		return ""
	}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		all += string(data)
		return nil
	})
	return all
}

var (
	longWord = regexp.MustCompile(`[[:alnum:]]{5,}`)
	escape   = regexp.MustCompile(`\\+[uU]00..`)
)

// shows reports whether text has a long word of the secret or of what was made from it.
func shows(text string, forms ...string) bool {
	for _, form := range forms {
		for _, word := range append(longWord.FindAllString(escape.ReplaceAllString(form, " "), -1),
			strings.TrimSpace(form)) {
			if strings.Contains(text, word) {
				return true
			}
		}
	}
	return false
}

func chainOf(random *rand.Rand) string {
	chain := ""
	for range random.IntN(4) {
		chain += " | " + rewrites[random.IntN(len(rewrites))]
	}
	return chain
}

func apply(t *testing.T, chain, text string) string {
	var out strings.Builder
	parsed := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse("{{ ." + chain + " }}"))
	if err := parsed.Execute(&out, text); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

const (
	chartYAML = "{apiVersion: v2, name: c, version: 1.0.0}"
	inSecret  = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {plain: public, key: %s}}\n---\n"
)

// sinks are the places, other than a Secret's data, where a chart may put a text.
var sinks = []string{
	"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: {{ toJson $s }}}}",
	"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: { {{ toJson $s }}: x}}",
	"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  file: |\n    {{- dict \"key\" $s | toYaml | " +
		"nindent 4 }}",
	"{apiVersion: v1, kind: Secret, metadata: {name: other, annotations: {key: {{ toJson $s }}}}}",
	"{apiVersion: example.com/v1, kind: Secret, metadata: {name: other}, data: {key: {{ toJson $s }}}}",
	"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ toJson $s }}}}",
	"{apiVersion: v1, kind: Pod, metadata: {name: p}, " +
		"spec: {containers: [{args: [{{ printf \"%s%s\" (randAlpha 4) $s | toJson }}]}]}}",
	`{{ fail (printf "the password %s is weak" $s) }}`,
	`{{ if eq .Values.given .Values.given }}{{ include $s . }}{{ end }}`,
}

const (
	copying = "{source: {kind: Secret, name: s, fieldPath: stringData.key}, " +
		"targets: [{select: {kind: ConfigMap}, fieldPaths: [data.key]}]}"
	target = "{apiVersion: v1, kind: ConfigMap, metadata: {name: target}, data: {key: unset}}"
)

// moves take a value out of the Secret after the chart has put it there.
var moves = []string{
	"transformers: [{apiVersion: builtin, kind: ReplacementTransformer, metadata: {name: r}, " +
		"replacements: [" + copying + "]}]",
	"jsonPatches: [{target: {version: v1, kind: Secret, name: s}, patch: [{op: copy, from: /stringData, " +
		"path: /metadata/labels}]}]",
	"jsonPatches: [{target: {version: v1, kind: Secret, name: s}, patch: [{op: move, from: /stringData/key, " +
		"path: /type}]}]",
}

// secretCase passes the secret through a chain in Helmfile's template, and another in the chart.
func secretCase(first, chart, releaseFields string) files {
	return files{
		"helmfile.yaml.gotmpl": "values: [{secret: <tf:infra.secret>}]\n---\nreleases:\n" +
			"- {name: app, chart: ./c, values: [values.yaml.gotmpl], " + releaseFields + "}\n" +
			"- {name: k, chart: ./k, values: [values.yaml.gotmpl]}\n",
		"values.yaml.gotmpl":   "given: {{ .Values.secret" + first + " | toJson }}\n",
		"c/Chart.yaml":         chartYAML,
		"c/templates/all.yaml": chart,
		"k/kustomization.yaml": "configMapGenerator: [{name: bystander}]",
	}
}

// TestSecretRule passes secrets through chains of functions. CHAINS says how many; a chain's number is its seed.
func TestSecretRule(t *testing.T) {
	asked, _ := strconv.Atoi(os.Getenv("CHAINS"))
	for seed := range cmp.Or(asked, 80) {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		secret, first, second := secrets[random.IntN(len(secrets))], chainOf(random), chainOf(random)
		given := apply(t, first, secret)
		final := apply(t, second, given)
		kept := "{{ $s := .Values.given" + second + " }}" + fmt.Sprintf(inSecret, "{{ toJson $s }}")
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Logf("%q%s, then%s", secret, first, second)
			leaking := secretCase(first, kept+sinks[random.IntN(len(sinks))], "")
			if random.IntN(4) == 0 {
				leaking = secretCase(first, kept+target, moves[random.IntN(len(moves))])
			}
			o := renderFiles(t, secret, false, leaking)
			if o.err == nil || shows(o.said+o.written, secret, given, final) {
				t.Errorf("it was not refused, or it shows: %s\n%s", o.said, leaking["c/templates/all.yaml"])
			}

			o = renderFiles(t, secret, false, secretCase(first, kept, ""))
			if o.err != nil || shows(o.said+o.written, secret, given, final) {
				t.Fatalf("in a Secret it was refused, or it shows: %s\n%s", o.said, o.written)
			}
			if doc, _ := o.objects[0].Document(); manifest.String(doc, "stringData", "key") != final {
				t.Errorf("the Secret is %s, and should hold %q", o.objects[0].JSON, final)
			}

			o = renderFiles(t, secret, true, secretCase(first, kept, ""))
			if o.err != nil || !strings.Contains(string(o.objects[0].JSON),
				`"stringData":{"key":"***","plain":"public"}`) {
				t.Errorf("the dry-run gives %s, %v", o.objects, o.err)
			}
		})
	}
}

func TestSecretRuleRaisesNoFalseAlarm(t *testing.T) {
	const harmless = `{{ $ca := genCA "ca" 1 }}{{ $token := randAlphaNum 20 }}
{apiVersion: v1, kind: Secret, metadata: {name: s},
  stringData: {key: {{ quote .Values.given }}, hashed: {{ sha256sum .Values.given }}, token: {{ $token }}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: admin-{{ sha256sum .Values.given | trunc 6 }}
  labels: {user: admin, role: postgres, id: {{ uuidv4 }},
    strength: {{ if eq .Values.given "admin" }}weak{{ else }}fair{{ end }}}
  annotations: {ca: {{ b64enc $ca.Cert }}, at: {{ now | quote }},
    keys: {{ keys .Values.many | join "." }}, crypt: {{ bcrypt .Values.given }}}
spec:
  template:
    metadata: {annotations: {checksum/secret: {{ print .Values.given $token | sha256sum }}}}
    spec: {containers: [{name: admin, envFrom: [{secretRef: {name: s}}]}]}
{{- if hasPrefix "post" .Values.given }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: only-for-some}}
{{- end }}`
	for _, secret := range []string{"admin", "postgres", "Tr0ub4dor-and-3-horses"} {
		chart := files{"Chart.yaml": chartYAML, "templates/all.yaml": harmless,
			"values.yaml": "{given: <tf:infra.secret>, many: {a: 1, b: 2, c: 3, d: 4, e: 5}}"}
		o := renderFiles(t, secret, true, chart)
		if o.err != nil || strings.Contains(o.said, "decoy") {
			t.Fatalf("%s: %s", secret, o.said)
		}
		doc, _ := o.objects[0].Document()
		if data := manifest.Child(doc, "stringData"); data["key"] != "***" || data["hashed"] != "***" ||
			data["token"] == "***" {
			t.Errorf("%s: the dry-run's Secret has %v", secret, data)
		}

		o = renderFiles(t, secret, false, files{
			"kustomization.yaml": "resources: [pod.yaml]\nsecretGenerator: [{name: admin, " +
				"literals: [key=<tf:infra.secret>]}]",
			"pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: postgres}, " +
				"spec: {volumes: [{secret: {secretName: admin}}]}}",
		})
		if o.err != nil {
			t.Errorf("%s in a kustomization: %v", secret, o.err)
		}
	}
}

func TestSecretRuleWhereOnlyOneRenderFails(t *testing.T) {
	const secret = "Tr0ub4dor's-3-horses"
	only := func(then string) files {
		return files{"Chart.yaml": chartYAML, "values.yaml": "given: <tf:infra.secret>", "templates/all.yaml": then}
	}
	isReal := `hasPrefix "Tr0" .Values.given`
	o := renderFiles(t, secret, false, only("{{ if "+isReal+
		` }}{{ fail (printf "too weak: %s %s" (upper .Values.given) (b32enc .Values.given)) }}{{ end }}`))
	if !strings.Contains(o.said, "too weak: ***") ||
		shows(o.said, strings.ToUpper(secret), apply(t, " | b32enc", secret)) {
		t.Errorf("the real render's error is: %s", o.said)
	}

	failsForDecoy := "{{ if not (" + isReal + `) }}{{ fail "unknown" }}{{ end }}`
	o = renderFiles(t, secret, true, only(failsForDecoy+fmt.Sprintf(inSecret, "{{ b32enc .Values.given }}")))
	if o.err != nil || !strings.Contains(o.said, "only searched") ||
		!strings.Contains(string(o.objects[0].JSON), `"key":"***"`) {
		t.Errorf("without a decoy: %s, %s", o.objects, o.said)
	}
	o = renderFiles(t, secret, false, only(failsForDecoy+"{{ $s := upper .Values.given }}"+sinks[0]))
	if o.err == nil || shows(o.said, strings.ToUpper(secret)) {
		t.Errorf("the search gives: %s", o.said)
	}
}
