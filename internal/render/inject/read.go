package inject

import "github.com/bowline/bowline/internal/terraform/outputs"

// Read returns all that placeholders could get from a source, for a person who wants to list it.
func (in *Injector) Read(name string) (*outputs.Set, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.source(name)
	return s.set, s.err
}
