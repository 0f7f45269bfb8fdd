package config

// Forge is a connection to a code host.
type Forge struct {
	Type      string `yaml:"type"`
	API       string `yaml:"api"`
	TokenFile string `yaml:"tokenFile"`
	Allow     *Allow `yaml:"allow"`
}

func (o *Operator) validateForges() error { return nil }
