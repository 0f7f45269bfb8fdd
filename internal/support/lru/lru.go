// Package lru is a cache bounded by the bytes it holds, not by its number of entries. The list and its eviction are
// those of HashiCorp's golang-lru, which counts only entries. It does no I/O.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is about what an entry costs beyond its key and value.
const overhead = 200

// Cache is safe for concurrent use.
type Cache[V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, entry[V]]
	free    int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns a cache of about the given number of bytes.
func New[V any](bytes int) *Cache[V] {
	c := &Cache[V]{free: bytes}
	// NewLRU fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e entry[V]) { c.free += e.size })
	return c
}

// Get returns the value under key, if it is still there.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Put stores a value of the given size, and drops the least recently used to make room.
func (c *Cache[V]) Put(key string, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size += len(key) + overhead
	c.entries.Remove(key)
	c.entries.Add(key, entry[V]{value, size})
	for c.free -= size; c.free < 0; {
		c.entries.RemoveOldest()
	}
}
