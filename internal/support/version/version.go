// Package version says which build of Bowline is running.
package version

// Unknown is the Number of a program that was built without one.
const Unknown = "dev"

// Number is set by the linker for releases.
var Number = Unknown
