package config

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bowline/bowline/internal/support/textfile"
)

// FuzzParse checks that no pair of files crashes the loader or the policy, and that a file saved
// on Windows reads as the clean one does.
func FuzzParse(f *testing.F) {
	f.Add(`sources:
  infra: {backend: s3, config: {bucket: b, key: "{project}.tfstate", endpoints: {s3: x}}, allow: &all {projects: ["*"]}}
  db: {secret: {namespace: a, name: b, format: plain}, allow: {<<: *all, repos: ["https://*/a"]}}
repositories:
  - {url: "oci://r.example/a", username: ci, passwordFile: /p, allow: *all}
sops: [{kms: ["arn:aws:kms:*"]}]
grants: [{env: [A], vals: [vault], commands: true, allow: {projects: [shop]}}]
network: {anonymous: ["*.example.com"]}
`, "limits: {memory: 512Mi, timeout: 90s}\nforges: {hub: {type: github, allow: {repos: [a/*]}}}\ngrants: [{}]\n")
	f.Add("sources: &a {a: *a}", "sources: {a: ~}\n---\n")
	f.Add("limits: {workers: 1}", "limits: {workers: 2}")
	f.Fuzz(func(t *testing.T, main, extra string) {
		load := func(save func(string) string) (*Operator, error) {
			return parse([]file{
				{"config.yaml", textfile.Clean([]byte(save(main)))},
				{"config.d/a.yaml", textfile.Clean([]byte(save(extra)))},
			})
		}
		clean, err := load(func(text string) string { return text })
		if err != nil {
			if !strings.HasPrefix(err.Error(), "config.") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		clean.Granted(Caller{Project: "shop", Repo: extra})
		if both := main + extra; !utf8.ValidString(both) || strings.ContainsAny(both, "\r\x00\ufeff") {
			return
		}
		windows, err := load(func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") })
		if err != nil || !reflect.DeepEqual(windows, clean) {
			t.Fatalf("with CRLF and a BOM it reads differently: %v", err)
		}
	})
}
