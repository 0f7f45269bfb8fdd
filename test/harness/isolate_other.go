//go:build !linux

package harness

// Isolate does nothing where there are no network namespaces, so a test that needs Argo CD needs ISOLATE=no.
func Isolate() {}
