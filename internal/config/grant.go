package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Grant lets repositories do more than render.
type Grant struct {
	// Env names the variables of Bowline's own environment that templates may read.
	Env []string `yaml:"env"`
	// Vals names the vals providers that ref+ references may use.
	Vals []string `yaml:"vals"`
	// Commands allows exec, hooks and post-renderers, and so trusts the repository as the sidecar itself is trusted.
	Commands bool `yaml:"commands"`
	// Hooks may be "skip", and HelmBinary "ignore", to render without what only Commands would run.
	Hooks      string `yaml:"hooks"`
	HelmBinary string `yaml:"helmBinary"`
	// Read names files and directories outside the checkout that a render may read.
	Read  []string `yaml:"read"`
	Allow *Allow   `yaml:"allow"`
}

func (o *Operator) validateGrants() error {
	var problems []error
	notAPath := func(path string) bool { return path == "" || strings.Contains(path, "*") }
	for i, grant := range o.Grants {
		switch {
		case grant.Hooks != "" && grant.Hooks != "skip":
			problems = append(problems, fmt.Errorf("grants[%d]: hooks must be skip; commands: true runs them", i))
		case grant.HelmBinary != "" && grant.HelmBinary != "ignore":
			problems = append(problems, fmt.Errorf("grants[%d]: helmBinary must be ignore; commands: true runs it", i))
		case slices.ContainsFunc(grant.Read, notAPath):
			problems = append(problems, fmt.Errorf("grants[%d]: read takes files and directories, without *", i))
		}
	}
	return errors.Join(problems...)
}

// Granted adds up every grant that admits the caller. A person has them all.
func (o *Operator) Granted(c Caller) Grant {
	if c.Person {
		return Grant{Env: []string{"*"}, Vals: []string{"*"}, Commands: true}
	}
	var sum Grant
	for _, grant := range o.Grants {
		if grant.Allow.Check(c) == nil {
			sum.Env = append(sum.Env, grant.Env...)
			sum.Vals = append(sum.Vals, grant.Vals...)
			sum.Read = append(sum.Read, grant.Read...)
			sum.Hooks, sum.HelmBinary = cmp.Or(sum.Hooks, grant.Hooks), cmp.Or(sum.HelmBinary, grant.HelmBinary)
			sum.Commands = sum.Commands || grant.Commands
		}
	}
	return sum
}
