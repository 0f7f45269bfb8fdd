package access

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/secret"
	"github.com/bowline/bowline/internal/support/textfile"
)

const maxCredentialSize = secret.MaxSize

// entry is one URL prefix of the operator's. A registry config or a directory of Secrets makes many.
type entry struct {
	name   string
	prefix *url.URL
	// denied is why the caller may not use it.
	denied      error
	credentials func() (Credentials, error)
}

func entriesOf(repositories []config.Repository, caller config.Caller) []entry {
	var entries []entry
	for i, repository := range repositories {
		name := fmt.Sprintf("repositories[%d] in the operator's file", i)
		within, _ := Parse(repository.URL)
		found, err := expand(repository, within, caller)
		if err != nil {
			// It may have held the credentials that a server will ask for, so it is kept as a reason.
			found = []entry{{prefix: within, denied: err}}
		}
		for _, e := range found {
			switch {
			case within == nil || covers(within, e.prefix):
			case covers(e.prefix, within):
				e.prefix = within
			default:
				continue
			}
			if e.name, e.denied = name, cmp.Or(repository.Allow.Check(caller), e.denied); e.denied != nil {
				e.denied = fmt.Errorf("%s was not used: %w", name, e.denied)
			}
			entries = append(entries, e)
		}
	}
	return entries
}

func expand(repository config.Repository, within *url.URL, caller config.Caller) ([]entry, error) {
	credentials := sync.OnceValues(func() (Credentials, error) { return load(repository) })
	switch {
	case repository.ArgoCDSecretsDir != "":
		return argoCDEntries(repository.ArgoCDSecretsDir, credentials, caller)
	case within != nil:
		return []entry{{prefix: within, credentials: credentials}}, nil
	case repository.RegistryConfigFile == "":
		return nil, errors.New("its url is not valid")
	}
	file, err := readRegistryConfig(repository.RegistryConfigFile)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, prefix := range prefixesIn(file) {
		entries = append(entries, entry{prefix: prefix, credentials: credentials})
	}
	return entries, nil
}

// longest returns the most specific entry that the caller may use or, without one, why not.
func longest(entries []entry, target *url.URL) (best *entry, denied error) {
	for i, e := range entries {
		switch {
		case e.prefix == nil:
			denied = cmp.Or(denied, e.denied)
		case !covers(e.prefix, target):
		case e.denied != nil:
			denied = e.denied
		case best == nil || len(segments(e.prefix)) > len(segments(best.prefix)):
			best = &entries[i]
		}
	}
	return best, denied
}

// closest returns the entry on the target's server that shares most of its path, among those the caller may use.
func closest(entries []entry, target *url.URL) (best *entry) {
	shared := func(e *entry) int { return len(commonPrefix(e.prefix, target).Path) }
	for i := range entries {
		e := &entries[i]
		if e.prefix != nil && e.denied == nil && SameOrigin(e.prefix, target) &&
			(best == nil || shared(e) > shared(best)) {
			best = e
		}
	}
	return best
}

// Routes reads every file that an entry names, and returns a route to each prefix that it serves,
// whatever its allow says. It is for checking the operator's file.
func (b *Broker) Routes(repository config.Repository) ([]*Route, error) {
	if repository.RegistryConfigFile != "" {
		if _, err := readRegistryConfig(repository.RegistryConfigFile); err != nil {
			return nil, err
		}
	}
	var routes []*Route
	for _, e := range entriesOf([]config.Repository{repository}, config.Caller{Person: true}) {
		if e.denied != nil {
			return nil, errors.Unwrap(e.denied)
		}
		e.name = "this entry"
		route := &Route{URL: e.prefix, client: b.For(&config.Operator{}, config.Caller{})}
		if err := cmp.Or(checkHost(hostOf(e.prefix)), route.adopt(&e)); err != nil {
			return nil, err
		}
		if _, err := tlsConfig(route.Credentials); err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

func load(r config.Repository) (Credentials, error) {
	var files credentialFiles
	c := Credentials{
		Username: r.Username, Password: strings.TrimRight(string(files.read(r.PasswordFile)), "\n"),
		CA: files.read(r.CAFile), Cert: files.read(r.CertFile), Key: files.read(r.KeyFile),
		SkipTLSVerify: r.InsecureSkipVerify, PlainHTTP: r.PlainHTTP,
		SSHKey: files.read(r.SSHKeyFile), KnownHostsFile: r.KnownHostsFile,
		RegistryConfigFile: r.RegistryConfigFile,
		Cloud:              r.Cloud, Region: r.Region, Endpoint: r.Endpoint,
	}
	return c, files.err
}

// credentialFiles reads files one after another and keeps the first error.
type credentialFiles struct{ err error }

func (f *credentialFiles) read(path string) []byte {
	if path == "" {
		return nil
	}
	data, err := textfile.Read(path, maxCredentialSize)
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	f.err = cmp.Or(f.err, err)
	return data
}
