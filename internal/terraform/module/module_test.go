package module

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bowline/bowline/internal/terraform/outputs"
)

func TestLoad(t *testing.T) {
	block := func(kind, body string) string { return "terraform {\n  " + kind + " {\n" + body + "\n  }\n}\n" }
	s3 := block(`backend "s3"`, `key = "a"`)
	for name, c := range map[string]struct {
		files  map[string]string
		config []string
		want   string
	}{
		"no block": {files: map[string]string{"main.tf": `output "a" { value = var.b }`}, want: `local {}`},
		"BOM and CRLF": {files: map[string]string{"main.tf": "\xef\xbb\xbf" + strings.ReplaceAll(s3, "\n", "\r\n")},
			want: `s3 {"key":{"text":"a"}}`},
		"types": {
			files: map[string]string{"main.tf": block(`backend "s3"`,
				"encrypt = true\nn = 5\nnone = null\nfiles = [\"a\"]\nassume_role = { role_arn = \"r\" }")},
			want: `s3 {"assume_role":{"block":{"role_arn":{"text":"r"}}},` +
				`"encrypt":{"text":"true"},"files":{"list":["a"]},"n":{"text":"5"}}`,
		},
		"cloud": {files: map[string]string{"main.tf": block("cloud", `workspaces { name = "w" }`)},
			want: `cloud {"workspaces":{"block":{"name":{"text":"w"}}}}`},
		"JSON": {files: map[string]string{"main.tf.json": `{"terraform": {"backend": {"remote": {"workspaces": ` +
			`[{"name": "w"}]}}}}`}, want: `remote {"workspaces":{"block":{"name":{"text":"w"}}}}`},
		"override": {files: map[string]string{"z.tf": s3, "a_override.tf": block(`backend "pg"`, "")}, want: `pg {}`},
		"tofu":     {files: map[string]string{"main.tf": s3, "main.tofu": block(`backend "pg"`, "")}, want: `pg {}`},
		"partial": {
			files: map[string]string{"main.tf": block(`backend "s3"`, "key = var.key\nbucket = \"a\""),
				"prod.tfbackend": `bucket = "b"`},
			config: []string{"prod.tfbackend", "key=k=1"}, want: `s3 {"bucket":{"text":"b"},"key":{"text":"k=1"}}`,
		},
		"variable": {files: map[string]string{"main.tf": block(`backend "s3"`, `key = "${var.env}/a"`)},
			want: "key in main.tf:3 is not a plain value"},
		"JSON variable": {files: map[string]string{"main.tf.json": `{"terraform": {"backend": {"s3": {"key": ` +
			`"${var.env}"}}}}`}, want: "not a plain value"},
		"loop": {files: map[string]string{"main.tf": block(`backend "s3"`, `key = [for a in [1] : a]`)},
			want: "not a plain value"},
		"huge number": {files: map[string]string{"main.tf": block(`backend "s3"`, `key = 1e999999`)},
			want: "not a plain value"},
		"long sum": {files: map[string]string{"main.tf": block(`backend "s3"`,
			"key = 1"+strings.Repeat("+1", 20_000))}, want: "not a plain value"},
		"two blocks": {files: map[string]string{"a.tf": s3, "b.tf": s3}, want: "in a.tf and b.tf"},
		"syntax": {files: map[string]string{"main.tf": "\nbackend = \"hunter2"},
			want: "main.tf:2 is not valid Terraform"},
		"no files": {files: map[string]string{"README.md": ""}, want: "no .tf or .tofu files"},
		"no config": {files: map[string]string{"main.tf": s3}, config: []string{"absent.hcl"},
			want: "absent.hcl does not exist"},
		"deep": {files: map[string]string{"main.tf": "backend = " + strings.Repeat("(", 100_000)},
			want: "nests more deeply"},
		"deep operator": {files: map[string]string{"main.tf": "backend = " + strings.Repeat("!", 100_000)},
			want: "nests more deeply"},
		"deep JSON": {files: map[string]string{"main.tf.json": `{"backend": ` + strings.Repeat("[", 100_000)},
			want: "nests more deeply"},
		"large": {files: map[string]string{"main.tf": strings.Repeat(" ", maxFileSize+1)},
			want: "limit of 1 MiB"},
	} {
		files := fstest.MapFS{}
		for path, text := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(text)}
		}
		found, err := Load(files, ".", c.config)
		if err == nil {
			err = found.CheckResolved(func(string) bool { return true })
		}
		settings, _ := json.Marshal(found.Settings)
		got := found.Type + " " + string(settings)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestKeyring(t *testing.T) {
	want := outputs.Keyring{
		Passphrases:    []string{"a", "b"},
		Chains:         map[string]string{"key_provider.pbkdf2.next": "alias"},
		AdditionalData: [][]byte{{1, 255}},
	}
	const asJSON = ` {"key_provider": {"pbkdf2": {
		"new": {"passphrase": "a"}, "old": {"passphrase": "b", "encrypted_metadata_alias": "alias"},
		"next": {"chain": %q}}},
		"method": {"aes_gcm": {"m": {"aad": [1, 255]}}}}`
	for _, text := range []string{
		`key_provider "pbkdf2" "new" { passphrase = "a" }
		key_provider "pbkdf2" "next" { chain = key_provider.pbkdf2.old }
		key_provider "pbkdf2" "old" {
			passphrase = "b"
			encrypted_metadata_alias = "alias"
		}
		method "aes_gcm" "m" { aad = [1, 255] }`,
		fmt.Sprintf(asJSON, "${key_provider.pbkdf2.old}"),
		fmt.Sprintf(asJSON, "key_provider.pbkdf2.old"),
	} {
		if got := Keyring(text); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v from %s", got, text)
		}
	}
}
