package config

import "go.yaml.in/yaml/v3"

// Source is where a set of Terraform outputs lives.
type Source struct {
	Backend        string    `yaml:"backend"`
	Config         yaml.Node `yaml:"config"`
	AllowSensitive bool      `yaml:"allowSensitive"`
	Allow          *Allow    `yaml:"allow"`
}

func (o *Operator) validateSources() error { return nil }
