package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeOperatorFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(dir, "config.d"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "config.yaml")
}

const localSource = "{backend: local, config: {path: /state}}"

func TestLoadJoinsTheDirectory(t *testing.T) {
	operator, err := Load(writeOperatorFiles(t, t.TempDir(), map[string]string{
		"config.yaml":           "\ufeffsources:\r\n  a: " + localSource + "\r\ngrants: [{env: [A]}]\r\n",
		"config.d/team.yml":     "{sources: {b: " + localSource + "}, grants: [{env: [B]}]}",
		"config.d/comment.yaml": "# Nothing yet.\n",
		"config.d/README.md":    "not: [configuration",
	}))
	if err != nil || len(operator.Sources) != 2 || len(operator.Grants) != 2 {
		t.Errorf("got %+v, %v", operator, err)
	}
}

func TestRelativePathsStartAtTheOperatorsFile(t *testing.T) {
	dir := t.TempDir()
	operator, err := Load(writeOperatorFiles(t, dir, map[string]string{
		"config.d/a.yaml": `{sources: {a: {backend: local, config: {path: a.tfstate}}}, ` +
			`sops: [{ageKeyFile: keys/age, pgpKeyFile: /pgp}]}`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	got := [3]string{
		operator.Sources["a"].Config.Text("path"), operator.Sops[0].AgeKeyFile, operator.Sops[0].PGPKeyFile,
	}
	if want := [3]string{dir + "/a.tfstate", dir + "/keys/age", "/pgp"}; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLoadNamesTheMistakeAndNoValue(t *testing.T) {
	for want, files := range map[string]map[string]string{
		`config.yaml: line 1: unknown key "source" (did you mean sources?)`: {"config.yaml": "source: {}"},
		"line 1: grants[0].commands must be true or false": {
			"config.yaml": "grants: [{commands: hunter2}]",
		},
		"confinement must be required or best-effort": {"config.yaml": "confinement: hunter2"},
		"a second YAML document":                      {"config.yaml": "grants: []\n---\ngrants: []"},
		"b.yaml: line 1: sources.a is already set": {
			"config.yaml":     "sources: {a: " + localSource + "}",
			"config.d/b.yaml": "sources: {a: {allowSensitive: true}}",
		},
		"check --config": {},
	} {
		_, err := Load(writeOperatorFiles(t, t.TempDir(), files))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReloaderKeepsTheLastGoodFile(t *testing.T) {
	dir := t.TempDir()
	var log strings.Builder
	reloader, err := NewReloader(writeOperatorFiles(t, dir, map[string]string{"config.yaml": "grants: [{}]"}),
		slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	first := reloader.Current()
	writeOperatorFiles(t, dir, map[string]string{"config.yaml": "grnts: []"})
	if reloader.Current() != first || reloader.Problem() == nil ||
		strings.Count(log.String(), "keeping the last good one") != 1 {
		t.Errorf("a bad edit must change nothing, and be reported once; the log is %s", &log)
	}
	writeOperatorFiles(t, dir, map[string]string{"config.yaml": "grants: [{}, {}]"})
	if len(reloader.Current().Grants) != 2 || reloader.Problem() != nil {
		t.Error("a good edit is not in force")
	}
}

func TestReloadErrorGoesWithItsCause(t *testing.T) {
	dir := t.TempDir()
	path := writeOperatorFiles(t, dir, map[string]string{"config.yaml": "grnts: []"})
	reloader := NewLazyReloader(path, slog.New(slog.DiscardHandler))
	if err := reloader.Loaded(); err == nil || !strings.Contains(err.Error(), "grnts") {
		t.Errorf("before any good file, Loaded gives %v", err)
	}
	good := map[string]string{"config.yaml": "grants: [{}]"}
	extra := filepath.Join(dir, "config.d", "extra.yaml")
	for name, spoil := range map[string]func(){
		"a bad edit":      func() { writeOperatorFiles(t, dir, map[string]string{"config.yaml": "grants: ["}) },
		"a bad new file":  func() { writeOperatorFiles(t, dir, map[string]string{"config.d/extra.yaml": "grnts: []"}) },
		"a vanished file": func() { _ = os.Remove(path) },
	} {
		writeOperatorFiles(t, dir, good)
		before := reloader.Current()
		if spoil(); reloader.Problem() == nil || reloader.Loaded() != nil {
			t.Errorf("%s: the problem is %v, and Loaded gives %v", name, reloader.Problem(), reloader.Loaded())
		}
		_ = os.Remove(extra)
		if writeOperatorFiles(t, dir, good); reloader.Problem() != nil || reloader.Current() != before {
			t.Errorf("%s, once undone, leaves the problem %v", name, reloader.Problem())
		}
	}
}

func TestAllow(t *testing.T) {
	acme := &Allow{Repos: []string{"https://git.example.com/acme/*"}}
	for _, c := range []struct {
		allow   *Allow
		caller  Caller
		refusal string
	}{
		{nil, Caller{Person: true}, ""},
		{nil, Caller{Project: "a"}, "serves no Application"},
		{&Allow{Outputs: []string{"*"}}, Caller{Project: "a"}, "serves no Application"},
		{&Allow{Projects: []string{}}, Caller{Project: "a"}, "allow.projects"},
		{&Allow{Projects: []string{"team-*"}}, Caller{Project: "team-a"}, ""},
		{&Allow{Projects: []string{"team-*"}}, Caller{Project: "my-team-a"}, "allow.projects"},
		{&Allow{Projects: []string{"team-*"}}, Caller{}, "only from 3.0 on"},
		{&Allow{Projects: []string{"*"}}, Caller{}, ""},
		{&Allow{Projects: []string{"*"}}, Caller{Generator: true}, "allow.generator"},
		{&Allow{Generator: true}, Caller{Generator: true}, ""},
		{&Allow{
			Projects: []string{"a"}, Repos: acme.Repos,
		}, Caller{Project: "a", Repo: "https://elsewhere/x"}, "allow.repos"},
		{acme, Caller{Repo: "https://ci:token@Git.Example.com/acme/shop.git"}, ""},
		{acme, Caller{Repo: "https://git.example.com/acme/../other/shop"}, "allow.repos"},
		{acme, Caller{Repo: "https://git.example.com/acme/%2e%2e/other/shop"}, "allow.repos"},
		{acme, Caller{Repo: "https://ci:token@git.example.com/acme-other/shop"}, "allow.repos"},
	} {
		err := c.allow.Check(c.caller)
		if (err == nil) != (c.refusal == "") ||
			err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "token")) {
			t.Errorf("%+v for %+v: got %v, want %q", c.allow, c.caller, err, c.refusal)
		}
	}
}
