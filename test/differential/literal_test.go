package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

// TestLiteralRule renders generated inputs twice: in Bowline with placeholders, and in the real program with the
// values written out. PAIRS says how many; a pair's number is its seed.
func TestLiteralRule(t *testing.T) {
	t.Parallel()
	asked, _ := strconv.Atoi(os.Getenv("PAIRS"))
	pairs := cmp.Or(asked, 80)
	var equal, exact, refused atomic.Int32
	t.Run("pairs", func(t *testing.T) {
		for seed := range pairs {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				p := newPair(rand.New(rand.NewPCG(uint64(seed), 1)))
				got := p.inBowline(t)
				if got.ExitCode != 0 {
					refused.Add(1)
					if !strings.Contains(got.Stderr, p.placeholder) {
						t.Errorf("the error does not name %s:\n%s%s", p.placeholder, got.Stderr, p)
					}
					t.Log(got.Stderr)
					return
				}
				if p.exact {
					exact.Add(1)
					if arrived := harness.ParseObjects(t, got.Stdout)[0].String("stringData",
						"out"); !sameJSON(arrived, p.value) {
						t.Errorf("%s arrived as %s%s", p.value, arrived, p)
					}
					return
				}
				equal.Add(1)
				want := p.inPeer(t)
				if want.ExitCode != 0 {
					t.Fatalf("%s failed:\n%s%s", p.program, want.Stderr, p)
				}
				if (comparison{}).require(t, parse(t, want.Stdout), parse(t, got.Stdout)); t.Failed() {
					t.Log(p)
				}
			})
		}
	})
	t.Logf("%d pairs: %d compared with the peer, %d with the exact value, %d refused by name",
		pairs, equal.Load(), exact.Load(), refused.Load())
	if int(refused.Load())*20 >= pairs {
		t.Errorf("%d of %d were refused", refused.Load(), pairs)
	}
}

func sameJSON(a, b string) bool {
	canonical := func(text string) string {
		var value any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return "invalid: " + text
		}
		return asJSON(value)
	}
	return canonical(a) == canonical(b)
}

func asJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(out.String())
}

// pair is one input. Its files say @V@ where the value goes, and @W@ for a second map to merge it with.
type pair struct {
	random  *rand.Rand
	program string
	files   harness.Files
	// peerArgs stand for what bowline.yaml's settings say.
	settings string
	peerArgs []string

	kind               valueKind
	value, placeholder string
	sensitive          bool
	// exact is set where one of the rule's exceptions wins over equality with the peer.
	exact bool
}

const secondMap = `{"id":"0042","own":{"b":2}}`

func (p *pair) String() string {
	return fmt.Sprintf("\n%s is %s, sensitive: %v\n%s\n%s",
		p.placeholder, p.value, p.sensitive, p.settings, asJSON(p.files))
}

func (p *pair) checkOut(t *testing.T, value, second string) string {
	files := harness.Files{}
	sources := "sources: {infra: {file: outputs.json, allowSensitive: true}}\n"
	files["outputs.json"] = fmt.Sprintf(`{"v": {"type": "dynamic", "sensitive": %v, "value": %s},
		"w": {"type": "dynamic", "value": %s}}`, p.sensitive, p.value, secondMap)
	replacer := strings.NewReplacer("@V@", value, "@W@", second)
	files["bowline.yaml"] = sources + replacer.Replace(p.settings)
	for name, text := range p.files {
		files[name] = replacer.Replace(text)
	}
	return checkOut(t, files)
}

func (p *pair) inBowline(t *testing.T) harness.Result {
	args := []string{"generate", "--show-sensitive", "--cache-dir", harness.TempDir(t)}
	if strings.HasPrefix(p.placeholder, "<var:") {
		var text string
		check(t, json.Unmarshal([]byte(p.value), &text))
		args = append(args, "--var", "v="+text)
	}
	dir := p.checkOut(t, strconv.Quote(p.placeholder), `"<tf:infra.w>"`)
	return harness.Try(t, harness.Command{Program: harness.Bowline(t), Args: args, Dir: dir})
}

func (p *pair) inPeer(t *testing.T) harness.Result {
	command := harness.Command{Program: p.program, Args: p.peerArgs, Dir: p.checkOut(t, p.value, secondMap)}
	command.Env = []string{"PATH=" + harness.Tools(string(helm3)) + string(os.PathListSeparator) + os.Getenv("PATH")}
	switch p.program {
	case "helmfile":
		command.Program = harness.Tools("reference", "helmfile")
	case "helm":
		command.Program = harness.Tools(string(helm3), "helm")
	}
	return harness.Try(t, command)
}
