// Package hugepages is imported for its effect: on Linux, the start of the heap is backed by transparent huge pages.
// A worker lives for one render, so it would otherwise spend a seventh of its time on page faults. Servers do not
// import it, because a huge page is not given back while any of it is in use.
//
// It touches only the process's own memory.
package hugepages
