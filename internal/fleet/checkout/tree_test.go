package checkout

import "testing"

func TestSameRepository(t *testing.T) {
	for url, same := range map[string]bool{
		"https://git.example.com/Acme/Deploy.git":       true,
		"https://ci:token@git.example.com/acme/deploy/": true,
		"git@git.example.com:acme/deploy.git":           true,
		"git@git.example.com/acme/deploy":               true,
		"ssh://git@git.example.com/acme/deploy":         true,
		"https://git.example.com/acme/deploy-2":         false,
		"https://git.example.com:8443/acme/deploy":      false,
		"https://example.com/acme/deploy":               false,
	} {
		if SameRepository(url, "https://git.example.com/acme/deploy") != same {
			t.Errorf("%s: want %v", url, same)
		}
	}
}

func TestAnExportHasNoToken(t *testing.T) {
	if got := withoutLogin("https://ci:token@git.example.com/a.git"); got != "https://git.example.com/a.git" {
		t.Error(got)
	}
}
