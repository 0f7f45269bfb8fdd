// Package version says which build of Bowline is running.
package version

// Number is set by the linker for releases.
var Number = "dev"
