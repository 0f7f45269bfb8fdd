package access

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const maxURLLength = 8 << 10

var (
	defaultPorts = map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22", "git": "9418", "s3": ""}
	scpLike      = regexp.MustCompile(`^([\w.-]+@[\w.-]+):/?(.*)$`)
	hostName     = regexp.MustCompile(`^[a-z0-9_:][a-z0-9_.:-]*$`)
)

// Parse reads a URL that Bowline can fetch from, git's user@host:path included. Unlike url.Parse,
// it does not quote the URL in errors, since it may hold a password.
func Parse(raw string) (*url.URL, error) {
	if len(raw) > maxURLLength {
		return nil, fmt.Errorf("the URL is longer than %d bytes", maxURLLength)
	}
	u, err := url.Parse(scpLike.ReplaceAllString(raw, "ssh://$1/$2"))
	if err != nil {
		return nil, errors.New("the URL is not valid; write it as https://host/path, and escape any space or % in it")
	}
	if _, known := defaultPorts[u.Scheme]; !known {
		return nil, fmt.Errorf("the URL's scheme %q is not supported; use https, http, oci, ssh, git or s3", u.Scheme)
	}
	if !hostName.MatchString(hostOf(u)) {
		return nil, fmt.Errorf("the URL has no valid host; write it as %s://host/path", u.Scheme)
	}
	return u, nil
}

// Show is a URL without the parts that may be secret.
func Show(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func hostOf(u *url.URL) string {
	name := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if u.Scheme == "oci" && (name == "index.docker.io" || name == "registry-1.docker.io") {
		return "docker.io"
	}
	return name
}

func portOf(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// SameOrigin reports whether credentials meant for a may go to b.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && hostOf(a) == hostOf(b) && portOf(a) == portOf(b)
}

func segments(u *url.URL) []string {
	parts := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	for i := range parts {
		parts[i] = strings.TrimSuffix(parts[i], ".git")
	}
	return parts
}

// commonPrefix is the longest URL that covers both of two URLs on one server.
func commonPrefix(a, b *url.URL) *url.URL {
	prefix, others := &url.URL{Scheme: a.Scheme, Host: a.Host}, segments(b)
	for i, segment := range segments(a) {
		if i == len(others) || segment != others[i] {
			break
		}
		prefix.Path += "/" + segment
	}
	return prefix
}

// covers reports whether target is prefix or lies below it.
func covers(prefix, target *url.URL) bool {
	want, have := segments(prefix), segments(target)
	if !SameOrigin(prefix, target) || len(have) < len(want) || !slices.Equal(want, have[:len(want)]) {
		return false
	}
	// Servers differ in what they take for "..", which would lead out from under the prefix.
	path := strings.ToLower(target.Path)
	return len(want) == 0 || !slices.ContainsFunc([]string{"/..", `\`, "%2e", "%2f", "%5c"}, func(way string) bool {
		return strings.Contains(path, way)
	})
}
