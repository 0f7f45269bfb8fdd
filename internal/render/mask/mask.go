// Package mask keeps secrets out of reports and errors. The secret rule refuses a sensitive output outside a Secret's
// data, but a value from sops or vals may go anywhere, and an error may quote what the repository wrote for a Secret.
package mask

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/secrecy"
)

// Secrets is what one render learnt of its secrets. It holds them in the clear, so it may cross from a worker, and
// must never be stored.
type Secrets struct {
	// Parts says which parts of a text are made from a secret, by what partKey makes of the text.
	Parts map[string][]Span `json:",omitzero"`
	// Values are searched for in every text.
	Values []string `json:",omitzero"`

	once                sync.Once
	inFields, inMessage *search
}

// Span is the start and the end of a part of a text, in bytes.
type Span [2]int

// partKey tells equal texts apart by the key that they stand under, so that a password which happens to be a
// container's name does not hide that name. A key stands under nothing.
func partKey(under, text string) string { return under + "\x00" + text }

func (s *Secrets) prepare() {
	s.once.Do(func() {
		known := slices.Clone(s.Values)
		for key, spans := range s.Parts {
			_, text, _ := strings.Cut(key, "\x00")
			for _, span := range within(text, spans) {
				known = append(known, text[span[0]:span[1]])
			}
		}
		known = slices.DeleteFunc(known, func(text string) bool { return len(text) < distinctive })
		s.inFields, s.inMessage = newSearch(s.Values), newSearch(known)
	})
}

// Mask hides the secrets of several renders. The zero value hides nothing.
type Mask []*Secrets

// With returns a mask that also hides the given secrets, of which any may be nil.
func (m Mask) With(more ...*Secrets) Mask {
	for _, secrets := range more {
		if secrets != nil && !slices.Contains(m, secrets) {
			m = append(slices.Clip(m), secrets)
		}
	}
	return m
}

func (m Mask) spans(under, text string) (spans []Span) {
	for _, secrets := range m {
		secrets.prepare()
		spans = slices.Concat(spans, within(text, secrets.Parts[partKey(under, text)]), secrets.inFields.in(text))
	}
	return spans
}

// within drops the spans that text does not have. A worker is not trusted to send none.
func within(text string, spans []Span) []Span {
	return slices.DeleteFunc(slices.Clone(spans), func(s Span) bool {
		return s[0] < 0 || s[0] >= s[1] || s[1] > len(text)
	})
}

// Field masks a text that an object has under a key, such as its name.
func (m Mask) Field(under, text string) string { return replace(text, m.spans(under, text), stars) }

// Message masks an error or a warning.
func (m Mask) Message(text string) string {
	var spans []Span
	for _, secrets := range m {
		secrets.prepare()
		spans = append(spans, secrets.inMessage.in(text)...)
	}
	return replace(text, spans, stars)
}

// Error is Message for an error, which may be nil.
func (m Mask) Error(err error) error {
	if err != nil {
		if masked := m.Message(err.Error()); masked != err.Error() {
			return errors.New(masked)
		}
	}
	return err
}

// Documents returns an object before and after a change as it may be shown, or nil where there is none. A Secret's
// value says only whether it changes. Any other secret becomes "(hidden N)", with one number for each text. So the
// two differ exactly where the versions do.
func (m Mask) Documents(old, now *Data) (shown [2]manifest.Map) {
	if odd := slices.Concat(old.oddKeys, now.oddKeys); len(odd) > 0 {
		m = m.With(&Secrets{Values: odd})
	}
	labelChanges(old.secrets, now.secrets)
	numbers := map[string]int{}
	label := func(secret string) string {
		if numbers[secret] == 0 {
			numbers[secret] = len(numbers) + 1
		}
		return fmt.Sprintf("(hidden %d)", numbers[secret])
	}
	for i, d := range []*Data{old, now} {
		if shown[i] = d.marked; d.marked != nil && (len(m) > 0 || d.Any()) {
			shown[i], _ = m.value("", d.marked, label).(manifest.Map)
		}
	}
	return shown
}

func (m Mask) value(under string, data any, label func(string) string) any {
	switch data := data.(type) {
	case *datum:
		return data.label
	case holder:
		return data.masked(m.spans(under, data.text), label)
	case manifest.Map:
		masked := make(manifest.Map, len(data))
		for _, key := range slices.Sorted(maps.Keys(data)) {
			name := replace(key, m.spans("", key), label)
			masked[name] = m.value(key, data[key], label)
		}
		return masked
	case []any:
		masked := make([]any, len(data))
		for i, item := range data {
			masked[i] = m.value(under, item, label)
		}
		return masked
	}
	text, _ := manifest.ScalarText(data)
	if spans := m.spans(under, text); len(spans) > 0 {
		return replace(text, spans, label)
	}
	return data
}

// masked also hides what some spans have of the text between the data.
func (h holder) masked(spans []Span, label func(string) string) string {
	var out strings.Builder
	done := 0
	writeUpTo := func(end int) {
		var clipped []Span
		for _, span := range spans {
			clipped = append(clipped, Span{max(span[0], done) - done, min(span[1], end) - done})
		}
		out.WriteString(replace(h.text[done:end], within(h.text[done:end], clipped), label))
	}
	for _, d := range h.data {
		// An alias brings the bytes of its anchor again.
		if d.span[0] >= done {
			writeUpTo(d.span[0])
			out.WriteString(d.label)
		}
		done = max(done, d.span[1])
	}
	writeUpTo(len(h.text))
	return out.String()
}

func stars(string) string { return secrecy.Masked }

// replace takes spans that overlap or touch for one.
func replace(text string, spans []Span, label func(string) string) string {
	slices.SortFunc(spans, func(a, b Span) int { return a[0] - b[0] })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		start, end := spans[i][0], spans[i][1]
		for i++; i < len(spans) && spans[i][0] <= end; i++ {
			end = max(end, spans[i][1])
		}
		out.WriteString(text[done:start] + label(text[start:end]))
		done = end
	}
	return out.String() + text[done:]
}
