package inject

import (
	"fmt"
	"math/rand/v2"
	"testing"

	yaml11 "go.yaml.in/yaml/v2"
	yaml12 "go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/strvals"
)

func TestPrintableTextReadsBackWhereverItIsPrinted(t *testing.T) {
	pieces := []string{"a", "é", "0", "1", "e", "x", "_", "/", " ", ".", ":", "@", "=", "+", "?", "&", "%", "~", "-",
		",", "#", "'", "no", "tRue", "null", "2024-01-02"}
	random, printable := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		text := ""
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		if !printableText(text) {
			continue
		}
		printable++
		for _, place := range []string{"k: %s", `k: "%s"`, "k: '%s'", "k: |-\n  %s", "{k: %s, z: 1}"} {
			for _, unmarshal := range []func([]byte, any) error{yaml11.Unmarshal, yaml12.Unmarshal} {
				var read map[string]any
				if err := unmarshal(fmt.Appendf(nil, place, text), &read); err != nil || read["k"] != text {
					t.Errorf("%q in %q reads as %#v, %v", text, place, read["k"], err)
				}
			}
		}
		if read, err := strvals.Parse("k=" + text); err != nil || read["k"] != text {
			t.Errorf("%q in --set reads as %#v, %v", text, read["k"], err)
		}
	}
	if printable < 500 {
		t.Errorf("only %d texts were printable", printable)
	}
}
