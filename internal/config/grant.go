package config

// Grant lets repositories do more than render.
type Grant struct {
	// Env names the variables of Bowline's own environment that templates may read.
	Env []string `yaml:"env"`
	// Vals names the vals providers that ref+ references may use.
	Vals []string `yaml:"vals"`
	// Commands allows exec, hooks and post-renderers, and so trusts the repository as the sidecar itself is trusted.
	Commands bool   `yaml:"commands"`
	Allow    *Allow `yaml:"allow"`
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
			sum.Commands = sum.Commands || grant.Commands
		}
	}
	return sum
}
