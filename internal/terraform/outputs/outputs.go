// Package outputs is Terraform's outputs as the rest of Bowline sees them, and their decoder.
package outputs

import "encoding/json"

// Output is one root-module output. Its value stays JSON text, so that no digit is lost.
type Output struct {
	// Value is absent from a sensitive output that the caller may not have.
	Value     json.RawMessage `json:"value,omitempty"`
	Type      json.RawMessage `json:"type,omitempty"`
	Sensitive bool            `json:"sensitive"`
}

// Set is what one caller may see of one source.
type Set struct {
	Outputs map[string]Output `json:"outputs"`
	// Allowed, if not nil, holds the allow.outputs patterns. A name outside them is denied, not missing.
	Allowed []string `json:"allowed"`
	// FoldCase is set for a source that does not keep the case of names.
	FoldCase bool `json:"foldCase,omitempty"`
}

// Ref names a source as a repository does: an entry of bowline.yaml with its vars filled in, or the
// bare name of one of the operator's sources.
type Ref struct {
	// Name is the SOURCE of a placeholder.
	Name string `json:"name" yaml:"-"`

	From      string `json:"from,omitempty" yaml:"from"`
	Workspace string `json:"workspace,omitempty" yaml:"workspace"`
	Namespace string `json:"namespace,omitempty" yaml:"namespace"`

	// File, Module and BackendConfig are relative to the Application's directory.
	File          string   `json:"file,omitempty" yaml:"file"`
	Module        string   `json:"module,omitempty" yaml:"module"`
	BackendConfig []string `json:"backendConfig,omitempty" yaml:"backendConfig"`

	// AllowSensitive counts only where the operator has no say: for File, and on a person's machine.
	AllowSensitive bool `json:"allowSensitive,omitempty" yaml:"allowSensitive"`
}
