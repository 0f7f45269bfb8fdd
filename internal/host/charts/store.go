// Package charts fetches Helm charts from repositories and registries into a store on disk.
//
// Archives are kept by digest and shared. What leads to one is kept under the URL and the identity
// of the credentials it was fetched with, and a render may read only the archives that it resolved,
// so the store gives nobody a chart that they could not have pulled.
//
// It is on the host's side. It uses the network only through package access, and the disk only through package
// diskcache.
package charts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
	"github.com/bowline/bowline/internal/support/flight"
	"github.com/bowline/bowline/internal/support/once"
)

const (
	maxArchiveSize = 64 << 20
	maxIndexSize   = 200 << 20
	// maxIndexTotal bounds the indexes that one render keeps in memory.
	maxIndexTotal = 2 * maxIndexSize
	maxNameLength = 256
	// What a render holds in memory because the disk would not take it.
	maxUnstored = 256 << 20
	// How long a render waits for another's download of an index before it starts its own.
	maxIndexWait = 15 * time.Second
)

// Store is what the renders of a process share.
type Store struct{ indexes flight.Group[*fetchedIndex] }

// NewStore returns a Store for the life of the process.
func NewStore() *Store {
	// A download that hangs must not hold up later renders too.
	return &Store{indexes: flight.Group[*fetchedIndex]{MaxWait: maxIndexWait}}
}

// Session implements host.Charts for one render.
type Session struct {
	store    *Store
	cache    *diskcache.Cache
	network  *access.Client
	progress host.Progress
	began    time.Time

	resolves, downloads, unstoredSize, indexSize atomic.Int64
	warnOfDisk                                   sync.Once

	indexes once.Map[diskcache.Key, *fetchedIndex]

	mu         sync.Mutex
	registries map[diskcache.Key]*registry
	resolved   map[string]origin
	unstored   map[string][]byte
	unverified map[diskcache.Key]origin
}

// origin is a resolved chart with the way to fetch it again, should the cache lose it.
type origin struct {
	host.Chart
	download func(context.Context) ([]byte, error)
	// records are the entries that lead to it, and are wrong if the server now has other bytes.
	records []diskcache.Key
	// unverified is set if the archive does not have the digest that its publisher gives.
	unverified bool
}

// Session starts a render.
func (s *Store) Session(cache *diskcache.Cache, network *access.Client, progress host.Progress) *Session {
	return &Session{
		store: s, cache: cache, network: network, progress: progress, began: time.Now(),
		registries: map[diskcache.Key]*registry{},
		resolved:   map[string]origin{},
		unstored:   map[string][]byte{},
		unverified: map[diskcache.Key]origin{},
	}
}

// Counts returns how many charts were found in the store, and how many were downloaded.
func (s *Session) Counts() (hits, misses int64) {
	misses = s.downloads.Load()
	return max(0, s.resolves.Load()-misses), misses
}

// ResolveChart picks the version, and downloads its archive unless the store has it.
func (s *Session) ResolveChart(ctx context.Context, ref host.ChartRef) (host.Chart, error) {
	if len(ref.Name) > maxNameLength || len(ref.Version) > maxNameLength {
		return host.Chart{}, fmt.Errorf("a chart's name or version is longer than %d bytes", maxNameLength)
	}
	found, err := s.resolve(ctx, ref)
	if err != nil {
		return host.Chart{}, fmt.Errorf("%s: %w", describe(ref), err)
	}
	s.resolves.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resolved[found.Digest] = found
	return found.Chart, nil
}

func (s *Session) resolve(ctx context.Context, ref host.ChartRef) (origin, error) {
	if ref.Version == "" && ref.Devel {
		ref.Version = anyVersion
	}
	repo, err := access.Parse(ref.Repo)
	switch {
	case err != nil:
		return origin{}, err
	case repo.Scheme == "oci":
		return s.resolveOCI(ctx, repo, ref)
	case repo.Scheme != "http" && repo.Scheme != "https":
		return origin{}, errors.New(
			"charts come from https://, http:// and oci:// repositories; Helm's downloader plugins are not supported")
	case ref.Name == "":
		return s.resolveArchiveURL(ctx, ref)
	}
	return s.resolveInRepository(ctx, repo, ref)
}

func describe(ref host.ChartRef) string {
	text := strings.Join(strings.Fields("chart "+ref.Name+" "+ref.Version), " ")
	if repo, err := access.Parse(ref.Repo); err == nil {
		text += " from " + access.Show(repo)
	}
	return text
}

// ChartArchive returns the archive of a chart that this session resolved.
func (s *Session) ChartArchive(ctx context.Context, digest string) ([]byte, error) {
	s.mu.Lock()
	from, ok := s.resolved[digest]
	data := s.unstored[digest]
	s.mu.Unlock()
	if !ok {
		return nil, errors.New("a chart was asked for that this render did not resolve")
	}
	if data != nil {
		return data, nil
	}
	if data, ok := s.cache.Get(archiveKey(digest)); ok {
		return data, nil
	}
	defer s.progress.Step("download", from.Name)()
	data, err := from.download(ctx)
	if err != nil {
		return nil, fmt.Errorf("chart %s %s: %w", from.Name, from.Version, err)
	}
	if digestOf(data) != digest {
		for _, key := range from.records {
			s.cache.Delete(key)
		}
		return nil, fmt.Errorf("chart %s %s was published again with other content; render again to use it",
			from.Name, from.Version)
	}
	if !from.unverified {
		s.keep(digest, data)
	}
	return data, nil
}

func archiveKey(digest string) diskcache.Key { return diskcache.KeyOf("archive", digest) }

// keep stores a downloaded archive. A full disk costs speed, not the render.
func (s *Session) keep(digest string, data []byte) {
	s.downloads.Add(1)
	err := s.cache.Put(archiveKey(digest), data)
	if err == nil {
		return
	}
	s.warnOfDisk.Do(func() { s.progress.Warn("charts are not being cached: " + err.Error()) })
	s.hold(digest, data)
}

// hold keeps an archive for this render alone, if there is room.
func (s *Session) hold(digest string, data []byte) {
	if s.unstoredSize.Add(int64(len(data))) <= maxUnstored {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unstored[digest] = data
	}
}

// fetchOnce completes from with the digest of the archive that key stands for, and downloads it unless the
// store has it or is about to. On the way in, from's digest is the one that its publisher gives, if any.
func (s *Session) fetchOnce(ctx context.Context, key diskcache.Key, from origin) (origin, error) {
	if found, ok := s.fetched(key, from); ok {
		return found, nil
	}
	defer s.progress.Step("download", from.Name)()
	unlock, err := s.cache.Lock(ctx, key)
	if err != nil {
		return origin{}, err
	}
	defer unlock()
	if found, ok := s.fetched(key, from); ok {
		return found, nil
	}
	data, err := from.download(ctx)
	if err != nil {
		return origin{}, err
	}
	published := from.Digest
	if from.Digest = digestOf(data); from.Digest != published {
		if _, err := inspect(data); err != nil {
			return origin{}, err
		}
	}
	if from.unverified = published != "" && from.Digest != published; !from.unverified {
		s.keep(from.Digest, data)
		_ = s.cache.Put(key, []byte(from.Digest))
		return from, nil
	}
	// Helm accepts an archive that does not match its index, and repositories have come to rely on it.
	s.progress.Warn(fmt.Sprintf("chart %s %s does not have the digest that its repository's index gives, "+
		"so it is downloaded for every render", from.Name, from.Version))
	s.downloads.Add(1)
	s.hold(from.Digest, data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unverified[key] = from
	return from, nil
}

// fetched is fetchOnce for an archive that the store or this render already has.
func (s *Session) fetched(key diskcache.Key, from origin) (origin, bool) {
	digest, ok := s.cache.Get(key)
	if ok && (from.Digest == "" || from.Digest == string(digest)) && s.cache.Has(archiveKey(string(digest))) {
		from.Digest = string(digest)
		return from, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from, ok = s.unverified[key]
	return from, ok
}

// Close forgets what the session resolved, and whatever it held in memory.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.indexes.Clear()
	clear(s.resolved)
	clear(s.unstored)
	clear(s.unverified)
}
