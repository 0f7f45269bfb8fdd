package upstream

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/bowline/bowline/internal/support/lru"
)

const (
	cacheSize = 48 << 20
	blockSize = 128 << 10
)

// Cache holds answers with their ETags. Every use is validated by the forge, which checks the
// caller's credentials as it does so; that makes it safe to share between connections.
type Cache struct{ answers *lru.Cache[answer] }

// An answer is kept compressed, since a page of GitHub's pull requests is 2 MB of repeated URLs. It is
// in blocks, so that a poll can read it without holding all of it at once.
type answer struct {
	header http.Header
	blocks [][]byte
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{lru.New[answer](cacheSize)} }

type uncached struct{}

// WithoutCache marks requests that no poll repeats, so that their answers take no memory.
func WithoutCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncached{}, true)
}

func (c *Cache) remember(key string, header http.Header, body []byte) {
	kept, size := answer{header: http.Header{}}, 512
	for _, name := range []string{"Etag", "Link", "X-Next-Page", "X-Ms-Continuationtoken"} {
		if values := header[name]; values != nil {
			kept.header[name] = values
		}
	}
	var packed []byte
	for block := range slices.Chunk(body, blockSize) {
		packed = s2.Encode(packed, block)
		kept.blocks, size = append(kept.blocks, bytes.Clone(packed)), size+len(packed)
	}
	c.answers.Put(key, kept, size)
}

// restore turns a 304 into the answer that it confirms. Headers that came with the 304 are newer and win.
func (a answer) restore(resp *http.Response) {
	resp.StatusCode, resp.ContentLength = http.StatusOK, -1
	resp.Body = io.NopCloser(&blockReader{blocks: a.blocks})
	for name, values := range a.header {
		if resp.Header[name] == nil {
			resp.Header[name] = values
		}
	}
}

type blockReader struct {
	blocks [][]byte
	// unread is the end of buffer, which holds the last block that was unpacked.
	buffer, unread []byte
}

func (r *blockReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if len(r.blocks) == 0 {
			return 0, io.EOF
		}
		r.buffer, err = s2.Decode(r.buffer, r.blocks[0])
		r.unread, r.blocks = r.buffer, r.blocks[1:]
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}
