package config

// Repository holds the credentials for charts, images and git under one URL prefix.
type Repository struct {
	URL          string `yaml:"url"`
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"passwordFile"`
	Allow        *Allow `yaml:"allow"`
}

// SopsKey is a key that decrypts repositories' secrets files.
type SopsKey struct {
	AgeKeyFile string `yaml:"ageKeyFile"`
	Allow      *Allow `yaml:"allow"`
}

// Network says where repositories may fetch from without credentials.
type Network struct {
	Anonymous []string `yaml:"anonymous"`
}

func (o *Operator) validateRepositories() error { return nil }
