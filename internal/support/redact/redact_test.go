package redact

import "testing"

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://ci:p@ss@host/a?sig=x": EOF`:       `Get "https://host/a": EOF`,
		"postgres://u:p@db/x and oci://r/a?token=b too": "postgres://db/x and oci://r/a too",
		"is git@host:path there? https://host/a@b":      "is git@host:path there? https://host/a@b",
	} {
		if got := URLs(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestClipSplitsNoCharacter(t *testing.T) {
	for text, want := range map[string]string{"abcdef": "abcdef", "abcdefg": "abc...", "ééééé": "é..."} {
		if got := Clip(text, 6); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
