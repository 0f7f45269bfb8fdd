// Package english, once imported, keeps kubectl's packages from loading their translations at start-up.
// Argo CD's types bring them in, Bowline shows none of their text, and loading it takes a fifth of a
// worker's start.
package english

import "k8s.io/kubectl/pkg/util/i18n"

// Packages whose imports are ready are initialised in the order of their paths, so this runs before
// the first of k8s.io that translates.
func init() {
	_ = i18n.SetLoadTranslationsFunc(func() error { return nil })
}
