package secrecy

import (
	"regexp"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// Masked is printed in place of a secret. It is not base64, so that a dry-run cannot be applied by mistake.
const Masked = "***"

var (
	word = regexp.MustCompile(`[\pL\pN]+`)
	// prose matches what messages are made of, and what an encoding seldom gives.
	prose       = regexp.MustCompile(`^(\d{1,4}|[A-Za-z][a-z]*([A-Z][a-z]{2,})*|YAML|JSON)$`)
	runsOfMasks = regexp.MustCompile(`\*\*\*([^\pL\pN\n]*\*\*\*)+`)
)

// MaskMessage takes the secrets out of an error or a warning. A word stays if the decoy's render said it too, in
// a message that starts the same. Without one, a word stays if it reads as prose and has nothing of a secret.
func MaskMessage(message string, decoyMessages []string, secrets []Secret) string {
	start, _, _ := strings.Cut(message, ": ")
	decoyMessage := ""
	for _, other := range decoyMessages {
		if strings.HasPrefix(other, start) {
			decoyMessage += other + "\n"
		}
	}
	public := map[string]bool{}
	for _, text := range word.FindAllString(decoyMessage, -1) {
		public[text] = true
	}
	var spellings Spellings
	pieces := map[string]bool{}
	for _, secret := range secrets {
		if decoyMessage == "" || len(secret.undecoyed()) > 0 {
			spellings = append(spellings, secret.spellings().WithoutBools()...)
		}
		manifest.EachText(secret.Value, false, func(text string) {
			for _, piece := range piecesOf(text) {
				pieces[piece] = true
			}
		})
	}
	message = word.ReplaceAllStringFunc(spellings.Mask(message), func(text string) string {
		stays := public[text]
		if decoyMessage == "" {
			stays = prose.MatchString(text)
			for _, piece := range piecesOf(text) {
				stays = stays && !pieces[piece]
			}
		}
		if stays {
			return text
		}
		return Masked
	})
	return runsOfMasks.ReplaceAllString(message, Masked)
}

// piecesOf lists each short word of text, and each run of four characters in the others, in lower case.
func piecesOf(text string) (pieces []string) {
	const length = 4
	for _, text := range word.FindAllString(strings.ToLower(text), -1) {
		for start := range max(len(text)-length, 0) + 1 {
			pieces = append(pieces, text[start:min(start+length, len(text))])
		}
	}
	return pieces
}

var (
	urlCredentials = regexp.MustCompile(`(://)[^/\s@"']+@`)
	urlSecrets     = regexp.MustCompile(`(?i)([?&][\w-]*(?:token|password|secret|key|signature|sig)=)[^&\s"']+`)
	// YAML libraries quote the first few characters of a value that they cannot decode.
	abridged = regexp.MustCompile("(?s)`[^`]{1,10}\\.\\.\\.`")
)

// Redact takes the hidden values, and the credentials in URLs, out of a message.
func Redact(message string, hidden Spellings) string {
	message = abridged.ReplaceAllString(hidden.Mask(message), Masked)
	message = urlCredentials.ReplaceAllString(message, "${1}"+Masked+"@")
	return urlSecrets.ReplaceAllString(message, "${1}"+Masked)
}
