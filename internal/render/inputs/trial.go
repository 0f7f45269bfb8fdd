package inputs

import "errors"

// Trial marks a render of what would be if some inputs were otherwise. It runs no command, since that would get
// changed arguments, and skips the charts' schemas, which would refuse most changed values.
type Trial struct {
	// Files holds, by absolute path, what is read in place of a file.
	Files map[string][]byte `json:",omitzero"`
	// EditsCharts is set if the host gives a changed archive under the digest of the real one.
	EditsCharts bool `json:",omitzero"`
	// Lenient leaves out what yields no object and only refuses values: each NOTES.txt, and a helmfile's needs of a
	// release that it does not have.
	Lenient bool `json:",omitzero"`
	// Without has the origins of the releases of a helmfile that need not be rendered.
	Without []string `json:",omitzero"`
}

// ErrCommandInTrial refuses a command, or a look-up of a host's name.
var ErrCommandInTrial = errors.New("a command is never run with changed values")

// Try makes the render a trial, unless that is nil.
func (in *Inputs) Try(trial *Trial) {
	if in.Trial = trial; trial != nil {
		// The real render has run the hooks, and left what they make.
		in.Edited, in.Grant.Commands, in.Grant.SkipHooks = trial.Files, false, true
	}
}
