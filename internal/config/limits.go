package config

// Limits bounds what renders may use.
type Limits struct{}

func (l Limits) validate() error { return nil }
