// Package manifest holds rendered Kubernetes objects: reading, identity and writing.
package manifest

// Object is one rendered object, as final JSON with its identity beside it, so that a cached
// release is never parsed again.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// Origin is the file or release that the object came from, for errors.
	Origin string
	// JSON is one line, with sorted keys.
	JSON []byte
}
