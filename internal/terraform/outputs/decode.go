package outputs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/bowline/bowline/internal/support/textfile"
)

const (
	// MaxSize bounds the outputs of one source, together.
	MaxSize = 16 << 20
	// MaxStateSize bounds a whole state, which is never held in memory.
	MaxStateSize = 2 << 30
	// maxEncryptedSize is lower because AES-GCM checks a message only as a whole.
	maxEncryptedSize = 128 << 20
	maxOutputs       = 100_000

	wanted = "give a state file or the result of `terraform output -json`"
)

// Decode reads a version 4 state or the result of `terraform output -json`, in UTF-8 or UTF-16. It
// reads to the end, so that a document that was cut short is an error. Keys may be nil.
func Decode(r io.Reader, keys *Keyring) (*Set, error) {
	doc, err := readPlainDocument(r, keys)
	if err != nil {
		return nil, err
	}
	return doc.outputs()
}

// DecodeState is Decode for a server's answer, which may come from a gateway and not from the backend.
// It refuses JSON that lacks the marks of Terraform's writing, such as {}.
func DecodeState(r io.Reader, keys *Keyring) (*Set, error) {
	doc, err := readPlainDocument(r, keys)
	if err != nil {
		return nil, err
	}
	if _, isState := doc.version(); !isState && !doc.isSops() && !doc.isOutputList() {
		return nil, errors.New("the answer is JSON, but not a Terraform state; " +
			"check the source's address, and any gateway in front of it")
	}
	return doc.outputs()
}

// readPlainDocument reads one JSON object, and decrypts it if it is an encrypted state.
func readPlainDocument(r io.Reader, keys *Keyring) (document, error) {
	s := &scanner{r: bufio.NewReaderSize(textfile.NewReader(&boundedReader{r: r, left: MaxStateSize}), 64<<10)}
	first, err := s.peek()
	start, _ := s.r.Peek(256)
	switch {
	case errors.Is(err, ErrCutShort):
		return nil, Errorf(ErrNoState, "it is empty")
	case err != nil:
		return nil, err
	case first != '{' || bytes.HasPrefix(start, []byte("{\x00")):
		return nil, fmt.Errorf("this is %s; %s", describe(start), wanted)
	}
	doc, err := readDocument(s)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("the outputs are larger than the limit of %d MiB", MaxSize>>20)
	case err != nil:
		return nil, err
	case doc.isText("encryption_version"):
		plain, err := keys.open(doc)
		if err != nil {
			return nil, err
		}
		return readPlainDocument(bytes.NewReader(plain), nil)
	}
	return doc, nil
}

// document is the top level of a JSON object, with each list left empty.
type document map[string]json.RawMessage

func readDocument(s *scanner) (document, error) {
	doc, left := document{}, MaxSize
	err := s.members(func(key string, first byte) (err error) {
		// An output may have any name, but its entry is always an object.
		switch {
		case first == '[':
			doc[key], err = json.RawMessage("[]"), s.skip()
		case first == '"' && key == "format_version":
			err = fmt.Errorf("this is the result of `terraform show -json`; %s", wanted)
		case first == '"' && key == "encrypted_data":
			if doc[key], err = s.value(maxEncryptedSize); errors.Is(err, errTooLarge) {
				err = fmt.Errorf("the encrypted state is larger than the limit of %d MiB; read it with exec: tofu",
					maxEncryptedSize>>20)
			}
		default:
			doc[key], err = s.value(left)
			left -= len(key) + len(doc[key])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	switch _, err := s.peek(); {
	case err == nil:
		return nil, fmt.Errorf("more text follows the JSON at byte %d; %s", s.offset, wanted)
	case !errors.Is(err, ErrCutShort):
		return nil, err
	}
	return doc, nil
}

func (d document) isText(key string) bool { return bytes.HasPrefix(d[key], []byte(`"`)) }

func (d document) isSops() bool {
	var sops struct{ MAC string }
	return json.Unmarshal(d["sops"], &sops) == nil && sops.MAC != ""
}

// version returns a state's format version. In a list of outputs, "version" would be an object.
func (d document) version() (version int, isState bool) {
	err := json.Unmarshal(d["version"], &version)
	return version, err == nil
}

// isOutputList reports whether d has outputs, each marked as `terraform output -json` marks them.
func (d document) isOutputList() bool {
	for _, raw := range d {
		var entry struct {
			Value, Type json.RawMessage
			Sensitive   *bool
		}
		if json.Unmarshal(raw, &entry) != nil || entry.Type == nil && (entry.Sensitive == nil || entry.Value == nil) {
			return false
		}
	}
	return len(d) > 0
}

func (d document) outputs() (*Set, error) {
	if d.isSops() {
		return nil, Errorf(ErrEncrypted, "this is a sops file; decrypt it first")
	}
	version, isState := d.version()
	if !isState {
		return decodeEntries(d)
	}
	switch {
	case d["backend"] != nil:
		return nil, errors.New("this is the .terraform/terraform.tfstate that `terraform init` writes, " +
			"which only points to a backend; use module: with the root module's directory")
	case version < 4 && d["modules"] != nil:
		return nil, fmt.Errorf("this is version %d state, from Terraform 0.11 or older; "+
			"give the result of `terraform output -json`", version)
	case version != 4:
		return nil, fmt.Errorf("this has version %d, and only version 4 state can be read; "+
			"give the result of `terraform output -json`", version)
	case (d["outputs"] == nil || isNull(d["outputs"])) && d["lineage"] == nil:
		return nil, fmt.Errorf("this JSON has neither outputs nor a lineage; %s", wanted)
	}
	entries := document{}
	if raw := d["outputs"]; raw != nil && !isNull(raw) {
		s := &scanner{r: bufio.NewReader(bytes.NewReader(raw))}
		err := s.members(func(name string, _ byte) (err error) {
			entries[name], err = s.value(MaxSize)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("in the state's outputs: %w", err)
		}
	}
	set, err := decodeEntries(entries)
	if err == nil {
		_ = json.Unmarshal(d["serial"], &set.Serial) // Nothing depends on it.
	}
	return set, err
}

func decodeEntries(entries document) (*Set, error) {
	set := &Set{Outputs: make(map[string]Output, len(entries))}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var output Output
		switch raw := entries[name]; {
		case json.Unmarshal(raw, &output) != nil || output.Value == nil && !output.Sensitive:
			return nil, fmt.Errorf(`%q is not an output, which looks like {"value": ..., "sensitive": false}; %s`,
				name, wanted)
		case !utf8.Valid(raw):
			return nil, fmt.Errorf("output %q is not valid UTF-8; save the file as UTF-8", name)
		case !isNull(output.Value): // Terraform leaves a null output out, too.
			output.Value, output.Type = Compact(output.Value), Compact(output.Type)
			set.Outputs[name] = output
		}
	}
	return set, nil
}

func isNull(raw json.RawMessage) bool { return string(bytes.TrimSpace(raw)) == "null" }

// Compact removes the white space from JSON, so that equal values are equal text. It returns nil
// for anything that is not JSON.
func Compact(raw []byte) json.RawMessage {
	var compact bytes.Buffer
	if json.Compact(&compact, raw) != nil {
		return nil
	}
	return compact.Bytes()
}

var lookalikes = []struct {
	start *regexp.Regexp
	is    string
}{
	{regexp.MustCompile(`^PK\x03\x04`), "a zip archive, such as a saved plan"},
	{regexp.MustCompile(`^\x1f`), "a compressed file"},
	{regexp.MustCompile(`^.?\x00`), "UTF-16 without a byte order mark (save it as UTF-8)"},
	{regexp.MustCompile(`^version https://git-lfs`), "a Git LFS pointer, not the file it points to"},
	{regexp.MustCompile(`^\[command\]`), "the log of setup-terraform's wrapper (set terraform_wrapper: false)"},
	{regexp.MustCompile(`^<`), "an HTML or XML page"},
	{regexp.MustCompile(`^[\w-]+ += `), "a tfvars file, or the result of `terraform output` without -json"},
	{regexp.MustCompile(`^(["\[\d-]|true|false|null)`), "a single value, as `terraform output -json NAME` prints"},
}

func describe(start []byte) string {
	for _, l := range lookalikes {
		if l.start.Match(start) && !bytes.HasPrefix(start, []byte("---")) {
			return l.is
		}
	}
	return "not JSON"
}

type boundedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (b *boundedReader) Read(p []byte) (n int, err error) {
	if b.err == nil {
		n, b.err = b.r.Read(p)
		if b.left -= int64(n); b.left < 0 {
			b.err = fmt.Errorf("the state is larger than the limit of %d GiB", MaxStateSize>>30)
		}
	}
	return n, b.err
}
