// Package secrecy holds the secret rule: no sensitive output can be read back from anything outside a
// Secret's data. A chart can fold, decode or split a value, so searching for it is not enough. The render is
// made again with decoys in place of the secrets, and whatever differs depends on them.
package secrecy

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bowline/bowline/internal/manifest"
)

// Secret is a sensitive output that a render has used.
type Secret struct {
	// Name is its placeholder.
	Name string
	// Value is the output, and Filtered what the placeholder's filters made of it.
	Value, Filtered any
}

func (s Secret) spellings() Spellings { return SpellingsOf([]any{s.Value, s.Filtered}) }

// Decoy returns a value of the same type, length, kinds of character and encoding as data. Decoys 1 and 2
// differ from data, and from each other, in every letter and digit that is not structure. Those of wordDecoy
// differ in one word.
func Decoy(data any, number int) any {
	return manifest.MapScalars(data, func(scalar any) any {
		switch scalar := scalar.(type) {
		case string:
			return decoyText(scalar, number)
		case json.Number:
			return json.Number(decoyText(scalar.String(), number))
		}
		return scalar
	})
}

// wordDecoy numbers the first of two decoys that change only the latter half of a word. The second is the next.
func wordDecoy(word string) int { return 3 + 2*int(crc32.ChecksumIEEE([]byte(word))>>3) }

// wordDecoys lists those for the secrets' longest words, which are the likeliest to be a password.
func wordDecoys(secrets []Secret) (numbers []int) {
	const most, shortest = 6, 4
	var words Spellings
	for _, secret := range secrets {
		manifest.EachText(secret.Value, false, func(text string) {
			if plain := Decoded(text); isEncoded(text, plain) {
				text = plain
			}
			// A key is of use only as a whole.
			if !strings.Contains(text, "-----BEGIN ") {
				words = append(words, word.FindAllString(structure.ReplaceAllString(text, " "), -1)...)
			}
		})
	}
	for _, text := range words.sorted() {
		if len(text) >= shortest && len(numbers) < most {
			numbers = append(numbers, wordDecoy(text))
		}
	}
	return numbers
}

var (
	// structure matches what templates take text apart by: a URL's scheme and escapes, and PEM's armour.
	structure = regexp.MustCompile(`^[a-z][a-z0-9+:]*://|%[0-9A-F]{2}|-----[A-Z0-9 ]+-----`)
	// linesStructure adds the keys of YAML, or of an env file.
	linesStructure = regexp.MustCompile(structure.String() + `|(?m)^[ -]*[\w.-]+(:\s|=[^=\n])`)
	// jsonStructure matches keys, escapes, words and exponents.
	jsonStructure = regexp.MustCompile(`"[^"\\]*"\s*:|\\u....|\\.|[:,\[]\s*(true|false|null)\b|[eE][-+]\d+`)
	decimal       = regexp.MustCompile(`^-?[\d.]+([eE][-+]?\d+)?$`)
	exponent      = regexp.MustCompile(`[eE].*`)
	hexadecimal   = regexp.MustCompile(`^[0-9a-fA-F-]{8,}$`)
)

func decoyText(text string, number int) string {
	kept := structure
	switch plain := Decoded(text); {
	case text == "true" || text == "false":
		return text
	case isEncoded(text, plain):
		return base64.StdEncoding.EncodeToString([]byte(decoyText(plain, number)))
	case decimal.MatchString(text):
		kept = exponent
	case strings.ContainsAny(text, "{[") && json.Valid([]byte(text)):
		kept = jsonStructure
	case strings.Contains(strings.TrimSpace(text), "\n"):
		kept = linesStructure
	}
	s := scrambler{rand.New(rand.NewChaCha8(sha256.Sum256([]byte(text)))), number, 26}
	if hexadecimal.MatchString(text) {
		s.letters = 6
	}
	var out strings.Builder
	done := 0
	for _, match := range kept.FindAllStringIndex(text, -1) {
		out.WriteString(s.scramble(text[done:match[0]]) + text[match[0]:match[1]])
		done = match[1]
	}
	return out.String() + s.scramble(text[done:])
}

func isEncoded(text, plain string) bool {
	return len(text) >= 8 && isText(plain) && base64.StdEncoding.EncodeToString([]byte(plain)) == text
}

func isText(text string) bool {
	isBinary := func(r rune) bool { return r >= utf8.RuneSelf || !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return text != "" && !strings.ContainsFunc(text, isBinary)
}

type scrambler struct {
	random  *rand.Rand
	number  int
	letters rune
}

func (s scrambler) scramble(text string) string {
	if s.number <= 2 {
		return s.scrambleAll(text)
	}
	return word.ReplaceAllStringFunc(text, func(text string) string {
		if first := wordDecoy(text); s.number != first && s.number != first+1 {
			return text
		}
		runes := []rune(text)
		return string(runes[:len(runes)/2]) + s.scrambleAll(string(runes[len(runes)/2:]))
	})
}

func (s scrambler) scrambleAll(text string) string {
	turn := rune(2 - s.number%2)
	shift := func(r, first, count rune) rune {
		return first + (r-first+s.random.Int32N(count-2)+turn)%count
	}
	var previous rune
	return strings.Map(func(r rune) rune {
		startsNumber := !unicode.IsLetter(previous) && !unicode.IsDigit(previous)
		previous = r
		switch {
		// A leading zero decides how YAML and JSON read a number, so none comes or goes.
		case r == '0' && startsNumber:
			return r
		case r >= '1' && r <= '9' && startsNumber:
			return shift(r, '1', 9)
		case r >= '0' && r <= '9':
			return shift(r, '0', 10)
		case r >= 'a' && r <= 'z':
			return shift(r, 'a', s.letters)
		case r >= 'A' && r <= 'Z':
			return shift(r, 'A', s.letters)
		case r >= utf8.RuneSelf && unicode.IsLetter(r):
			return r ^ turn
		}
		return r
	}, text)
}
