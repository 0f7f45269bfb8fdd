package tarfile

import (
	"errors"
	"path"
	"strings"
)

// Links maps the name of each symbolic link in an archive to its target.
type Links map[string]string

var (
	errOutside = errors.New("leads out of the repository")
	errLoop    = errors.New("leads round in a circle")
)

// No reader follows more links in one path: Linux stops at 40, and Go at this.
const maxHops = 255

// Resolve follows a name as the kernel would. Cleaning it would not do: with a link from a to ".",
// "a/.." looks like the top of the tree and is its parent.
func (l Links) Resolve(name string) (string, error) {
	at, hops := ".", 0
	for name != "" {
		var part string
		part, name, _ = strings.Cut(name, "/")
		if part == ".." && at == "." {
			return "", errOutside
		}
		next := path.Join(at, part)
		target, isLink := l[next]
		switch {
		case !isLink:
			at = next
		case path.IsAbs(target):
			return "", errOutside
		case hops == maxHops:
			return "", errLoop
		default:
			name, hops = target+"/"+name, hops+1
		}
	}
	return at, nil
}
