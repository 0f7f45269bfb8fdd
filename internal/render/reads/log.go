// Package reads records what a render read, and tells whether another checkout would give it the same.
package reads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/render/mask"
)

// Record is what one render read. It is plain data, so a worker can send it and a cache can keep it.
type Record struct {
	// Paths were read, listed or looked for, whether or not they exist.
	Paths   []string `json:",omitzero"`
	Charts  []Chart  `json:",omitzero"`
	Remotes []Remote `json:",omitzero"`
	// Opened has the SecretID of each vals reference and sops file that the host was asked for.
	Opened []string `json:",omitzero"`
	// Questions are noted only for a request that traces them.
	Questions []Question `json:",omitzero"`
	// Incomplete is set if the render may also have read what could not be observed.
	Incomplete bool `json:",omitzero"`
	// Masked is set if the objects have secrecy.Masked in the place of a sensitive output.
	Masked bool `json:",omitzero"`
	// Secrets is what a report on the objects must mask. It comes only with Incomplete, so no cache keeps it.
	Secrets *mask.Secrets `json:",omitzero"`
}

// Question is what one release asked about its cluster's APIs, beyond those that it was given.
type Question struct {
	// ID is new at each render, so two records have the same only if one answer served for both.
	ID string
	// Release is the same in two renders only if the release is, and is empty where that cannot be told.
	Release string `json:",omitzero"`
	// APIs are those that it asked for, and that could be installed in a cluster.
	APIs []string `json:",omitzero"`
	// Listed is set if it may have read the whole list.
	Listed bool `json:",omitzero"`
}

// Chart is a chart that was resolved, with the digest of its archive.
type Chart struct {
	Ref    host.ChartRef
	Digest string
	// Failure may say why there is no digest.
	Failure host.Code `json:",omitzero"`
}

// Remote is a file or git tree that was fetched, with the digest of its bytes.
type Remote struct {
	Ref    host.RemoteRef
	Digest string
	// Failure may say why there is no digest.
	Failure host.Code `json:",omitzero"`
}

// Log collects a Record. It is safe for concurrent use, and a nil Log collects nothing.
type Log struct {
	mu     sync.Mutex
	paths  map[string]bool
	record Record
}

// Path notes a path.
func (l *Log) Path(path string) { l.Add(Record{Paths: []string{path}}) }

// Unobserved notes that the record is incomplete.
func (l *Log) Unobserved() { l.Add(Record{Incomplete: true}) }

// Add notes everything in another record.
func (l *Log) Add(r Record) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paths == nil {
		l.paths = map[string]bool{}
	}
	for _, path := range r.Paths {
		l.paths[path] = true
	}
	l.record.Charts = append(l.record.Charts, r.Charts...)
	l.record.Remotes = append(l.record.Remotes, r.Remotes...)
	l.record.Opened = append(l.record.Opened, r.Opened...)
	l.record.Questions = append(l.record.Questions, r.Questions...)
	l.record.Incomplete = l.record.Incomplete || r.Incomplete
	l.record.Masked = l.record.Masked || r.Masked
	l.record.Secrets = cmp.Or(r.Secrets, l.record.Secrets)
}

// Record returns what has been noted so far.
func (l *Log) Record() Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.record
	r.Paths, r.Charts, r.Remotes = slices.Sorted(maps.Keys(l.paths)), slices.Clone(r.Charts), slices.Clone(r.Remotes)
	r.Questions, r.Opened = slices.Clone(r.Questions), slices.Clone(r.Opened)
	return r
}

// Host returns a host that is h, and that also notes the charts, remote files and secrets that it gives.
func (l *Log) Host(h host.Host) host.Host { return loggedHost{h, l} }

type loggedHost struct {
	host.Host
	log *Log
}

func (h loggedHost) ResolveChart(ctx context.Context, ref host.ChartRef) (host.Chart, error) {
	chart, err := h.Host.ResolveChart(ctx, ref)
	h.log.Add(Record{Charts: []Chart{{ref, chart.Digest, host.CodeOf(err)}}})
	return chart, err
}

func (h loggedHost) Fetch(ctx context.Context, ref host.RemoteRef) (host.Remote, error) {
	remote, err := h.Host.Fetch(ctx, ref)
	h.log.Add(Record{Remotes: []Remote{{ref, digestOf(remote, err), host.CodeOf(err)}}})
	return remote, err
}

func (h loggedHost) Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	h.log.Add(Record{Opened: []string{SecretID(data)}})
	return h.Host.Decrypt(ctx, name, data)
}

func (h loggedHost) Lookup(ctx context.Context, reference string) ([]byte, error) {
	h.log.Add(Record{Opened: []string{SecretID([]byte(reference))}})
	return h.Host.Lookup(ctx, reference)
}

// SecretID is a digest of a vals reference, or of a sops file's ciphertext.
func SecretID(asked []byte) string { return fmt.Sprintf("%x", sha256.Sum256(asked)) }

// digestOf is empty for a failed fetch, which a render may get over: Kustomize tries a URL as a file, then as git.
func digestOf(remote host.Remote, err error) string {
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(remote.Data))
}

// Changed asks h again for the chart, and compares.
func (c Chart) Changed(ctx context.Context, h host.Host) bool {
	now, err := h.ResolveChart(ctx, c.Ref)
	return err != nil || now.Digest != c.Digest
}

// Changed asks h again for the file or tree, and compares.
func (r Remote) Changed(ctx context.Context, h host.Host) bool {
	return digestOf(h.Fetch(ctx, r.Ref)) != r.Digest
}
