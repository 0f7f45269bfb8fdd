package sources

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// query is everything that decides what a read finds, credentials included.
type query struct {
	Backend   string
	Settings  backend.Settings
	Workspace string
	Sensitive bool
	Keys      outputs.Keyring
	// Secrets are texts that no error may hold.
	Secrets []string
}

func (q query) key() string {
	text, _ := json.Marshal(q) // It holds only strings and bools.
	sum := sha256.Sum256(text)
	return string(sum[:])
}

func (q query) clientKey() string { return query{Backend: q.Backend, Settings: q.Settings}.key() }

func (q query) open(ctx context.Context) (backend.Backend, error) {
	kind, ok := backend.Lookup(q.Backend)
	if !ok {
		return nil, needsExec(q.Backend)
	}
	return kind.Connect(ctx, q.Settings)
}

func needsExec(backendType string) error {
	return fmt.Errorf("the %.40q backend needs Terraform's help; add a source with exec: terraform or exec: tofu "+
		"to the operator's file, and name that with from", backendType)
}

// scrub keeps an error's kind and drops from its text whatever a library may have quoted: anyone
// who can see an Application can read its errors.
func (q query) scrub(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, secret := range slices.Concat(q.Secrets, q.Keys.Passphrases) {
		// Hiding a very short one would garble the text and, by the gaps, show it.
		if len(secret) >= 6 {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return &scrubbed{text: redact.Clip(redact.URLs(text), 1000), kind: outputs.KindOf(err)}
}

type scrubbed struct {
	text string
	kind error
}

func (e *scrubbed) Error() string { return e.text }
func (e *scrubbed) Unwrap() error { return e.kind }
