package outputs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustDecode(t *testing.T, data []byte, keys *Keyring) map[string]Output {
	t.Helper()
	set, err := Decode(bytes.NewReader(data), keys)
	if err != nil {
		t.Fatal(err)
	}
	return set.Outputs
}

func TestStateAndOutputJSONAgree(t *testing.T) {
	want := mustDecode(t, fixture(t, "outputs.json"), nil)
	for name, value := range map[string]string{"big": "9007199254740993", "account": `"012345678901"`,
		"subnets": `["a","b"]`, "password": `"hunter2"`} {
		if got := string(want[name].Value); got != value {
			t.Errorf("%s is %s, want %s", name, got, value)
		}
	}
	if _, found := want["nothing"]; found || !want["password"].Sensitive || want["big"].Sensitive {
		t.Errorf("a null output or a sensitive flag is wrong: %+v", want)
	}
	for _, name := range []string{"terraform.tfstate", "tofu.tfstate"} {
		if got := mustDecode(t, fixture(t, name), nil); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %s, want %s", name, mustJSON(got), mustJSON(want))
		}
	}
}

func mustJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := fixture(t, "outputs.json")
	want := mustDecode(t, clean, nil)
	crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) []byte {
		data, _ := unicode.UTF16(order, mark).NewEncoder().Bytes(crlf)
		return data
	}
	for name, data := range map[string][]byte{
		"CRLF": crlf, "BOM": append([]byte("\xef\xbb\xbf"), clean...),
		"blank lines": []byte("\n\n " + string(clean) + "\n\t\n"),
		"UTF-16LE":    utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":    utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		if got := mustDecode(t, data, nil); !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %s", name, mustJSON(got))
		}
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		_, err := Decode(bytes.NewReader(utf16(order, unicode.IgnoreBOM)), nil)
		if err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte order mark") {
			t.Errorf("UTF-16 without a mark gives %v", err)
		}
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "no state yet",
		" \n":                                    "no state yet",
		"PK\x03\x04":                             "saved plan",
		"\x1f\x8b":                               "compressed",
		"<!DOCTYPE html>":                        "HTML",
		`host = "hush"`:                          "without -json",
		`"hush"`:                                 "single value",
		"---\nhost: hush":                        "not JSON",
		"version https://git-lfs.x/1":            "Git LFS",
		"[command]/bin/terraform":                "terraform_wrapper",
		`{"host": "hush"}`:                       `"host" is not an output`,
		`{"a": {"value": hush}}`:                 "not valid JSON near byte",
		`{"a": {"value": 1},}`:                   "not valid JSON near byte",
		`{"a": {"value": 1}} hush`:               "more text follows",
		`{"a": {"value": "hush`:                  "cut short",
		"{\"a\": {\"value\": \"\xff\"}}":         "UTF-8",
		`{"a": {"value": 1}, "a": {"value": 2}}`: "given twice",
		`{"format_version": "1.0", "values": {}}`:                  "terraform show -json",
		`{"version": 3, "backend": {}, "modules": []}`:             "only points to a backend",
		`{"version": 3, "modules": []}`:                            "0.11",
		`{"version": 5, "outputs": {}}`:                            "only version 4",
		`{"version": 4}`:                                           "neither outputs nor a lineage",
		`{"version": 4, "outputs": []}`:                            "in the state's outputs",
		`{"a": {"value": "ENC[]"}, "sops": {"mac": "ENC[]"}}`:      "sops",
		`{"a": {"value": "` + strings.Repeat("x", MaxSize) + `"}}`: "limit of 16 MiB",
	} {
		_, err := Decode(strings.NewReader(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.40q: got %v, want %q and no value", text, err, want)
		}
	}
}

func TestEncryptedState(t *testing.T) {
	sealed := fixture(t, "encrypted.tfstate")
	keys := &Keyring{Passphrases: []string{"not the right passphrase", "correct horse battery staple"}}
	want := mustDecode(t, fixture(t, "outputs.json"), nil)
	if got := mustDecode(t, sealed, keys); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", mustJSON(got))
	}
	envelope := func(meta string) []byte {
		return mustJSON(map[string]any{"encryption_version": "v0", "encrypted_data": "AAAA",
			"meta": map[string][]byte{"key_provider.aws_kms.main": []byte(meta)}})
	}
	for want, c := range map[string]struct {
		data []byte
		keys *Keyring
	}{
		"needs a passphrase":   {sealed, nil},
		"does not open it":     {sealed, &Keyring{Passphrases: keys.Passphrases[:1]}},
		"aws_kms.main) is not": {envelope(`{"ciphertext_blob": "AAAA"}`), keys},
		"limit of 5000000 iter": {envelope(`{"iterations": 2000000000, "hash_function": "sha512", "key_length": 32}`),
			keys},
	} {
		if _, err := Decode(bytes.NewReader(c.data), c.keys); !errors.Is(err, ErrEncrypted) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// repeated yields text n times without holding it n times.
func repeated(text string, n int) io.Reader {
	readers := make([]io.Reader, n)
	for i := range readers {
		readers[i] = strings.NewReader(text)
	}
	return io.MultiReader(readers...)
}

func TestLargeStateIsNotHeld(t *testing.T) {
	resource := `{"type": "t", "instances": [{"attributes": {"policy": "{\"a\": [\"]\"]}", "n": 1.5}}]},` + "\n"
	megabyte := strings.Repeat(resource, 1<<20/len(resource)+1)
	state := io.MultiReader(strings.NewReader(`{"version": 4, "resources": [`), repeated(megabyte, 200),
		strings.NewReader(`{}], "outputs": {"a": {"value": 1}}}`))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	set, err := Decode(state, nil)
	runtime.ReadMemStats(&after)
	if err != nil || string(set.Outputs["a"].Value) != "1" {
		t.Fatalf("got %v, %v", set, err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
		t.Errorf("reading 200 MB allocated %d bytes", allocated)
	}
}

func randomValue(r *rand.Rand, depth int) any {
	text := func() string {
		pieces := []string{`"`, `\`, "{", "}", "[", "]", ",", ":", "\n", "é", "😀", "<", "x", " ", `\"`}
		var s string
		for range r.IntN(6) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	switch kind := r.IntN(5); {
	case kind == 0:
		return json.Number(fmt.Sprint(r.Uint64()|1, "", r.Uint64()))
	case kind == 1:
		return r.IntN(2) == 0
	case kind == 2 || depth == 0:
		return text()
	case kind == 3:
		return []any{randomValue(r, depth-1), nil, randomValue(r, depth-1)}
	}
	return map[string]any{text(): randomValue(r, depth-1), "k": randomValue(r, depth-1)}
}

// Whatever the values and however the bytes arrive, outputs come back exactly, and no proper prefix reads as a whole.
func TestRandomStatesRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	names := []string{"version", "outputs", "resources", "backend", "encryption_version", "encrypted_data",
		"format_version", "sops", "db-host"}
	for range 300 {
		want := map[string]Output{}
		for range r.IntN(6) {
			want[names[r.IntN(len(names))]] = Output{Value: mustJSON(randomValue(r, 3)), Sensitive: r.IntN(3) == 0}
		}
		var doc any = want
		if r.IntN(2) == 0 {
			doc = map[string]any{"version": 4, "outputs": want, "check_results": []any{randomValue(r, 4)},
				"resources": []any{randomValue(r, 4)}}
		}
		data, _ := json.MarshalIndent(doc, "", strings.Repeat(" ", r.IntN(3)))
		set, err := Decode(iotest.OneByteReader(bytes.NewReader(data)), nil)
		if err != nil || !reflect.DeepEqual(set.Outputs, want) {
			t.Fatalf("%s\nread as %s, %v", data, mustJSON(set), err)
		}
		cut := data[:1+r.IntN(len(data)-1)]
		if _, err := Decode(bytes.NewReader(cut), nil); !errors.Is(err, ErrCutShort) {
			t.Fatalf("%s\nread with the error %v", cut, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"outputs.json", "tofu.tfstate", "encrypted.tfstate"} {
		f.Add(fixture(f, name))
	}
	f.Add([]byte(`{"version":4,"resources":[{"a":"]"}],"outputs":{"a":{"value":[1]}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := Decode(bytes.NewReader(data), nil)
		if err != nil {
			return
		}
		var written bytes.Buffer
		encoder := json.NewEncoder(&written)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(set.Outputs); err != nil {
			t.Fatal(err)
		}
		if again := mustDecode(t, written.Bytes(), nil); !reflect.DeepEqual(again, set.Outputs) {
			t.Fatalf("%s reads again as %s", &written, mustJSON(again))
		}
	})
}

func TestTableMasksAndNamesTypes(t *testing.T) {
	set := &Set{Outputs: mustDecode(t, fixture(t, "outputs.json"), nil)}
	var table strings.Builder
	if err := WriteTable(&table, map[string]*Set{"infra": set.Masked()}, true); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(table.String()), " ")
	for _, want := range []string{`infra.subnets list(string) ["a","b"]`, "infra.password string (sensitive)",
		`infra.text string "é <a> & \"b\"\n"`, "infra.db object {"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, &table)
		}
	}
	if set.Outputs["password"].Value == nil {
		t.Error("masking changed the original")
	}
}
