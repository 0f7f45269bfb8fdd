// Package local is the host itself: the trusted side of a render, in the process that holds the
// credentials. It takes nothing that a render says on trust.
//
// It owns the cache directory, and reaches state, charts, remote files and secrets through the packages for each.
package local

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/charts"
	"github.com/bowline/bowline/internal/host/diskcache"
	"github.com/bowline/bowline/internal/host/remote"
	"github.com/bowline/bowline/internal/host/secrets"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Options configure New.
type Options struct {
	// CacheDir defaults to the user's cache directory or, where that cannot be written, a temporary one.
	CacheDir string
	// Downloads, if set, is a directory that gets a copy of each download, for when its server cannot be reached.
	Downloads string
	Log       *slog.Logger
}

// Shared is what the renders of a process have in common.
type Shared struct {
	cacheDir string
	build    string
	log      *slog.Logger
	sources  *sources.Reader
	broker   *access.Broker
	charts   *charts.Store
	copies   *copies
	// keepFailed keeps a full disk to one line of log until it has room again.
	keepFailed atomic.Bool
}

// New prepares the cache directory.
func New(options Options) (*Shared, error) {
	dir, err := prepareCacheDir(options.CacheDir)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	kept, err := newCopies(options.Downloads, log)
	if err != nil {
		return nil, err
	}
	return &Shared{
		cacheDir: dir, build: buildID(), log: log, sources: sources.NewReader(log), broker: access.NewBroker(),
		charts: charts.NewStore(), copies: kept,
	}, nil
}

// CacheDir is the directory in use, which no worker may read or write.
func (s *Shared) CacheDir() string { return s.cacheDir }

// Flush waits for the reports to the watcher. Call it before the process ends.
func (s *Shared) Flush() { s.sources.Flush() }

// KeepSeed returns the seed that the cache's answers for comparisons were drawn from, and otherwise keeps a new one.
// Nothing that is drawn from it is applied.
func (s *Shared) KeepSeed(op *config.Operator, seed []byte) []byte {
	cache := diskcache.New(filepath.Join(s.cacheDir, "releases"), op.Limits.RenderCacheBytes())
	key := diskcache.KeyOf("seed")
	if kept, found := cache.Get(key); found {
		return kept
	}
	_ = cache.Put(key, seed) // Without it, the next run draws again.
	return seed
}

// Render says whom a Host serves.
type Render struct {
	// If Scope is Confined, its Caller is not a Person. But the operator's sources and repositories serve it
	// whatever they allow, and charts come with the person's logins.
	sources.Scope
	// Fresh leaves the cache of rendered releases alone.
	Fresh    bool
	Progress host.Progress
}

// Host implements host.Host for one render.
type Host struct {
	*sources.Session
	host.Charts
	host.Files
	host.Secrets
	host.Progress

	shared   *Shared
	caller   config.Caller
	charts   *charts.Session
	releases *diskcache.Cache
	fresh    bool

	hits, misses atomic.Int64
}

var _ host.Host = (*Host)(nil)

// GrantOf is the part of a grant that a render must know. Grants add up, so with commands nothing is left out.
func GrantOf(g config.Grant) host.Grant {
	return host.Grant{
		Commands: g.Commands, Read: g.Read,
		SkipHooks: g.Hooks != "" && !g.Commands, IgnoreHelmBinary: g.HelmBinary != "" && !g.Commands,
	}
}

// Host starts a render under the operator's file as it is now.
func (s *Shared) Host(op *config.Operator, r Render) *Host {
	if r.Confined {
		op = openToAll(op)
	}
	network := s.broker.For(op, r.Caller)
	chartNetwork := network
	if r.Confined {
		chartNetwork = s.broker.For(op, config.Caller{Person: true})
	}
	downloads := diskcache.New(filepath.Join(s.cacheDir, "charts"), op.Limits.ChartCacheBytes())
	session := s.charts.Session(downloads, chartNetwork, r.Progress)
	h := &Host{
		Session:  s.sources.Session(op, r.Scope),
		Charts:   session,
		Files:    &remote.Fetcher{Cache: downloads, Network: network, Progress: r.Progress, Person: r.Caller.Person},
		Secrets:  secrets.New(op, r.Caller),
		Progress: r.Progress,
		shared:   s, caller: r.Caller, charts: session, fresh: r.Fresh,
		releases: diskcache.New(filepath.Join(s.cacheDir, "releases"), op.Limits.RenderCacheBytes()),
	}
	if s.copies != nil {
		copying := &copyingHost{copies: s.copies, charts: h.Charts, files: h.Files}
		h.Charts, h.Files = copying, copying
	}
	return h
}

// openToAll returns a copy of the operator's file whose sources and repositories serve every Application.
func openToAll(op *config.Operator) *config.Operator {
	open, all := *op, []string{"*"}
	open.Sources, open.Repositories = maps.Clone(op.Sources), slices.Clone(op.Repositories)
	for name, source := range open.Sources {
		source.Allow = &config.Allow{Projects: all, Workspaces: all, Namespaces: all, Stacks: all}
		open.Sources[name] = source
	}
	for i := range open.Repositories {
		open.Repositories[i].Allow = &config.Allow{Projects: all}
	}
	return &open
}

// Close ends the render, failed or not, and tells the watcher which outputs it used.
func (h *Host) Close() {
	h.Session.Close()
	h.charts.Close()
}

// Counts say how a render fared in the two caches.
type Counts struct {
	ChartHits, ChartMisses, ReleaseHits, ReleaseMisses int64
}

// Counts returns the figures so far.
func (h *Host) Counts() Counts {
	hits, misses := h.charts.Counts()
	return Counts{hits, misses, h.hits.Load(), h.misses.Load()}
}

func (h *Host) cacheKey(kind, key string) diskcache.Key {
	c := h.caller
	return diskcache.KeyOf(kind, h.shared.build, strconv.FormatBool(c.Person), c.Repo, c.Project, c.App, key)
}

// Cached returns what this Application kept under key, with this build of Bowline.
func (h *Host) Cached(_ context.Context, key string) ([]manifest.Object, bool) {
	if h.fresh {
		return nil, false
	}
	data, ok := h.releases.Get(h.cacheKey("release", key))
	objects, whole := manifest.Unpack(data, "")
	if ok = ok && whole; ok {
		h.hits.Add(1)
	} else {
		h.misses.Add(1)
	}
	return objects, ok
}

// Keep stores a rendered release if there is room.
func (h *Host) Keep(_ context.Context, key string, objects []manifest.Object) {
	if !h.fresh {
		h.put(h.cacheKey("release", key), manifest.PackPieces(objects)...)
	}
}

func (h *Host) put(key diskcache.Key, pieces ...[]byte) {
	err := h.releases.Put(key, pieces...)
	if failedBefore := h.shared.keepFailed.Swap(err != nil); err != nil && !failedBefore {
		h.shared.log.Warn("rendered releases are not being cached", "error", err)
	}
}

// Answer is Cached for the cache of answers, whose entries no render can name.
func (h *Host) Answer(key string) ([]byte, bool) { return h.releases.Get(h.cacheKey("answer", key)) }

// KeepAnswer stores an entry in the cache of answers if there is room.
func (h *Host) KeepAnswer(key string, pieces ...[]byte) { h.put(h.cacheKey("answer", key), pieces...) }
