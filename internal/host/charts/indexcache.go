package charts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
)

// fetchedIndex is an index known to be current. Its text is read from disk only if it is needed.
type fetchedIndex struct {
	digest string
	size   int
	// endsInLine is set if the text may have been cut in the middle of a line, such as that of a version.
	endsInLine bool
	load       func() (*index, error)
}

// index returns a repository's index, and asks the server once in a render. Renders that began before a request
// share its answer.
func (s *Session) index(ctx context.Context, route *access.Route) (*fetchedIndex, error) {
	key := diskcache.KeyOf("whole index", route.URL.String(), route.Identity)
	return s.indexes.Do(key, func() (*fetchedIndex, error) {
		defer s.progress.Step("index", access.Show(route.URL))()
		fetched, err := s.store.indexes.Do(ctx, string(key), s.began, func() (*fetchedIndex, error) {
			// Other renders may be waiting for it, so it does not end with this one.
			return fetchIndex(context.WithoutCancel(ctx), s.cache, route, key)
		})
		if err == nil && s.indexSize.Add(int64(fetched.size)) > maxIndexTotal {
			return nil, fmt.Errorf("the indexes of this render's repositories are larger than the limit of %d MiB "+
				"together", maxIndexTotal>>20)
		}
		return fetched, err
	})
}

func textKey(digest string) diskcache.Key { return diskcache.KeyOf("index text", digest) }

func fetchIndex(
	ctx context.Context, cache *diskcache.Cache, route *access.Route, key diskcache.Key,
) (*fetchedIndex, error) {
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
	if download.NotModified {
		load := func() (*index, error) { return loadIndex(ctx, cache, route, key, known.Digest) }
		return &fetchedIndex{digest: known.Digest, size: known.Size, load: sync.OnceValues(load)}, nil
	}
	text, whole := download.Data, isWhole(download.Data)
	now := revalidated{Validators: download.Validators, Chart: host.Chart{Digest: digestOf(text)}, Size: len(text)}
	if whole && now != known {
		if known.Digest != now.Digest {
			cache.Delete(textKey(known.Digest))
		}
		if now.Validators != (access.Validators{}) && !cache.Has(textKey(now.Digest)) {
			_ = cache.Put(textKey(now.Digest), text)
		}
		diskcache.PutJSON(cache, key, now)
	}
	return &fetchedIndex{
		digest: now.Digest, size: now.Size, endsInLine: !whole && !bytes.HasSuffix(text, []byte("\n")),
		load: sync.OnceValues(func() (*index, error) { return newIndex(text), nil }),
	}, nil
}

// loadIndex reads the text that the server has just confirmed, and downloads it again if the cache has lost it.
func loadIndex(
	ctx context.Context, cache *diskcache.Cache, route *access.Route, key diskcache.Key, digest string,
) (*index, error) {
	if text, ok := cache.Get(textKey(digest)); ok {
		return newIndex(text), nil
	}
	cache.Delete(key)
	download, err := route.Get(ctx, access.Request{Limit: maxIndexSize, Compress: true})
	if err == nil && digestOf(download.Data) != digest {
		err = errors.New("the repository's index changed during the render; render again")
	}
	return newIndex(download.Data), err
}

// isWhole reports whether an index is known to have all its entries. Half of a YAML file is still YAML, so the proof
// is the key generated, which Helm and the servers of charts write after them.
func isWhole(text []byte) bool {
	if json.Valid(text) {
		return bytes.Contains(text, []byte(`"entries"`))
	}
	end := bytes.LastIndex(text, []byte("\ngenerated:"))
	return end >= 0 && (bytes.HasPrefix(text, []byte("entries:")) || bytes.Contains(text[:end], []byte("\nentries:")))
}
