package charts

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
)

// fetchedIndex is an index known to be current. Its text is read from disk only if it is needed.
type fetchedIndex struct {
	digest string
	size   int
	load   func() (*index, error)
}

// revalidated is what is kept of a file that may change under its URL.
type revalidated struct {
	access.Validators
	host.Chart
	Size int
}

func (s *Session) resolveInRepository(ctx context.Context, repo *url.URL, ref host.ChartRef) (origin, error) {
	route, err := s.network.Route(repo.JoinPath("index.yaml").String(), ref.Access)
	if err != nil {
		return origin{}, err
	}
	pin := diskcache.KeyOf("pin", route.URL.String(), route.Identity, ref.Name, ref.Version)
	if found, ok := diskcache.GetJSON[release](s.cache, pin); ok {
		if from, err := s.fetchRelease(ctx, repo, ref, found, pin); err == nil || ctx.Err() != nil {
			return from, err
		}
		// The archive may have moved since the index was read.
	}
	found, err := s.findRelease(ctx, route, ref)
	if err != nil {
		return origin{}, err
	}
	from, err := s.fetchRelease(ctx, repo, ref, found, pin)
	if err == nil && isPinned(ref.Version) {
		diskcache.PutJSON(s.cache, pin, found)
	}
	return from, err
}

func (s *Session) findRelease(ctx context.Context, route *access.Route, ref host.ChartRef) (release, error) {
	fetched, err := s.index(ctx, route)
	if err != nil {
		return release{}, err
	}
	choice := diskcache.KeyOf("choice", fetched.digest, ref.Name, ref.Version)
	if found, ok := diskcache.GetJSON[release](s.cache, choice); ok {
		return found, nil
	}
	parsed, err := fetched.load()
	if err != nil {
		return release{}, err
	}
	found, err := parsed.find(ref.Name, ref.Version)
	if err == nil && !isPinned(ref.Version) {
		diskcache.PutJSON(s.cache, choice, found)
	}
	return found, err
}

func (s *Session) fetchRelease(ctx context.Context, repo *url.URL, ref host.ChartRef, found release, pin diskcache.Key) (origin, error) {
	target, err := archiveURL(repo, found.URL)
	if err != nil {
		return origin{}, err
	}
	own := ref.Access
	if !own.PassCredentials && !access.SameOrigin(repo, target) {
		own.Username, own.Password, own.Cert, own.Key = "", "", nil, nil
	}
	route, err := s.network.Route(target.String(), own)
	if err != nil {
		return origin{}, err
	}
	key := diskcache.KeyOf("download", route.URL.String(), route.Identity, found.Version, found.Digest)
	from := origin{Chart: host.Chart{Name: ref.Name, Version: found.Version}, download: downloader(route), records: []diskcache.Key{pin, key}}
	from.Digest, err = s.fetchOnce(ctx, key, from, "sha256:"+strings.TrimPrefix(found.Digest, "sha256:"))
	return from, err
}

// archiveURL follows Helm: a relative URL is below the repository, and takes over its query.
func archiveURL(repo *url.URL, listed string) (*url.URL, error) {
	target, err := url.Parse(listed)
	if err != nil {
		return nil, errors.New("the index gives a URL that is not valid")
	}
	if !target.IsAbs() {
		target = repo.JoinPath("/").ResolveReference(target)
		target.RawQuery = repo.RawQuery
	}
	if target.User == nil && access.SameOrigin(repo, target) {
		target.User = repo.User
	}
	return target, nil
}

func downloader(route *access.Route) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		download, err := route.Get(ctx, access.Request{Limit: maxArchiveSize})
		return download.Data, err
	}
}

// index asks the server once in a render, and once for all renders that ask at the same time.
func (s *Session) index(ctx context.Context, route *access.Route) (*fetchedIndex, error) {
	key := diskcache.KeyOf("index", route.URL.String(), route.Identity)
	s.mu.Lock()
	once, ok := s.indexes[key]
	if !ok {
		once = sync.OnceValues(func() (*fetchedIndex, error) {
			defer s.progress.Step("index", access.Show(route.URL))()
			// Other renders may be waiting for it, so it does not end with this one.
			shared := s.store.indexes.DoChan(string(key), func() (any, error) {
				return fetchIndex(context.WithoutCancel(ctx), s.cache, route, key)
			})
			select {
			case result := <-shared:
				fetched := result.Val.(*fetchedIndex)
				if result.Err == nil && s.indexSize.Add(int64(fetched.size)) > maxIndexTotal {
					return nil, fmt.Errorf("the indexes of this render's repositories are larger than the limit of %d MiB together", maxIndexTotal>>20)
				}
				return fetched, result.Err
			case <-ctx.Done():
				// A download that hangs must not hold up later renders too.
				s.store.indexes.Forget(string(key))
				return nil, context.Cause(ctx)
			}
		})
		s.indexes[key] = once
	}
	s.mu.Unlock()
	return once()
}

func fetchIndex(ctx context.Context, cache *diskcache.Cache, route *access.Route, key diskcache.Key) (*fetchedIndex, error) {
	textKey := func(digest string) diskcache.Key { return diskcache.KeyOf("index text", digest) }
	known, ok := diskcache.GetJSON[revalidated](cache, key)
	if !ok {
		// Whoever comes second then only has to revalidate.
		waiting, cancel := context.WithTimeout(ctx, maxIndexWait)
		defer cancel()
		if unlock, err := cache.Lock(waiting, key); err == nil {
			defer unlock()
		}
		known, _ = diskcache.GetJSON[revalidated](cache, key)
	}
	download, err := route.Get(ctx, access.Request{Limit: maxIndexSize, Known: known.Validators, Compress: true})
	if err != nil {
		return nil, err
	}
	if !download.NotModified {
		now := revalidated{Validators: download.Validators, Chart: host.Chart{Digest: digestOf(download.Data)}, Size: len(download.Data)}
		if known.Digest != now.Digest {
			cache.Delete(textKey(known.Digest))
		}
		if now.Validators != (access.Validators{}) && !cache.Has(textKey(now.Digest)) {
			_ = cache.Put(textKey(now.Digest), download.Data)
		}
		if now != known {
			diskcache.PutJSON(cache, key, now)
		}
		return &fetchedIndex{now.Digest, now.Size, sync.OnceValues(func() (*index, error) { return newIndex(download.Data), nil })}, nil
	}
	return &fetchedIndex{known.Digest, known.Size, sync.OnceValues(func() (*index, error) {
		if text, ok := cache.Get(textKey(known.Digest)); ok {
			return newIndex(text), nil
		}
		cache.Delete(key)
		download, err := route.Get(ctx, access.Request{Limit: maxIndexSize, Compress: true})
		if err == nil && digestOf(download.Data) != known.Digest {
			err = errors.New("the repository's index changed during the render; render again")
		}
		return newIndex(download.Data), err
	})}, nil
}

// resolveArchiveURL asks the server each time, since nothing says that the URL names a fixed version.
func (s *Session) resolveArchiveURL(ctx context.Context, ref host.ChartRef) (origin, error) {
	route, err := s.network.Route(ref.Repo, ref.Access)
	if err != nil {
		return origin{}, err
	}
	defer s.progress.Step("download", access.Show(route.URL))()
	key := diskcache.KeyOf("archive URL", route.URL.String(), route.Identity)
	unlock, err := s.cache.Lock(ctx, key)
	if err != nil {
		return origin{}, err
	}
	defer unlock()
	known, ok := diskcache.GetJSON[revalidated](s.cache, key)
	if !ok || !s.cache.Has(archiveKey(known.Digest)) {
		known = revalidated{}
	}
	download, err := route.Get(ctx, access.Request{Limit: maxArchiveSize, Known: known.Validators})
	if err != nil {
		return origin{}, err
	}
	if !download.NotModified {
		if known.Chart, err = inspect(download.Data); err != nil {
			return origin{}, err
		}
		known.Digest, known.Validators = digestOf(download.Data), download.Validators
		s.keep(known.Digest, download.Data)
		diskcache.PutJSON(s.cache, key, known)
	}
	return origin{Chart: known.Chart, download: downloader(route), records: []diskcache.Key{key}}, nil
}
