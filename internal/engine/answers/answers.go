// Package answers is the cache of whole answers. An answer is kept with all that its render read, and is given
// again only if the host finds all of that unchanged: files by their content, and outputs, charts and remote
// files by asking for them again, so that the operator's policy applies each time.
//
// It runs on the host's side, and reads only the checkout and the cache.
package answers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/reads"
)

// Store holds the entries of one Application, for one build of Bowline.
type Store interface {
	Answer(key string) ([]byte, bool)
	KeepAnswer(key string, data []byte)
}

// Slot is the place of one request's answer. It holds only the latest, so that commits do not fill the cache.
type Slot struct {
	store Store
	root  string
	// key names the slot, and request is the digest of all that the render is told.
	key, request string
}

// For returns the slot of a request, which is rendered with the given variables besides its own.
func For(store Store, req render.Request, variables map[string]string) (*Slot, error) {
	root, err := filepath.EvalSymlinks(req.Root)
	if err != nil {
		return nil, err
	}
	// A sidecar unpacks each request into a new directory.
	if !req.Policy.Person {
		req.Dir, req.Root = strings.TrimPrefix(req.Dir, req.Root), ""
	}
	// The revision changes with every commit. A render that reads it is not kept.
	req.Env, variables = withoutRevision(req.Env), withoutRevision(variables)
	return &Slot{
		store: store, root: root,
		key:     digestOf(req.Dir, req.Compat, req.Flags, req.Env[argocd.AppParameters]),
		request: digestOf(req, variables),
	}, nil
}

func withoutRevision(variables map[string]string) map[string]string {
	variables = maps.Clone(variables)
	maps.DeleteFunc(variables, func(name, _ string) bool { return argocd.IsRevision(name) })
	return variables
}

// digestOf takes plain data of any shape.
func digestOf(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// entry is what an answer was made from. The objects are kept apart, so that a miss does not read them.
type entry struct {
	Request string
	// Paths are named from the top of the checkout, and Files is the digest of what is there.
	Paths []string
	Files string
	Calls calls
	// Origins has one for each object.
	Origins []string
}

// Hit is an answer that still holds.
type Hit struct {
	Objects []manifest.Object
	// Paths are those that its render read.
	Paths []string
	// Releases is how many its render had.
	Releases int
}

// Find returns the slot's answer if nothing that it was made from has changed. It then tells h what the render
// told it, so the watcher and the log hear of a hit as they would of a render.
func (s *Slot) Find(ctx context.Context, h host.Host) (*Hit, bool) {
	var e entry
	encoded, found := s.store.Answer(s.key)
	if !found || json.Unmarshal(encoded, &e) != nil || e.Request != s.request ||
		e.Files != reads.NewCheckout(s.root).Digest(e.Paths) || !e.Calls.unchanged(ctx, h) {
		return nil, false
	}
	// Another process may have replaced one of the two entries and not yet the other.
	data, _ := s.store.Answer(s.key + " objects")
	packed, paired := bytes.CutPrefix(data, []byte(digestOf(encoded)))
	objects, whole := manifest.Unpack(packed, "")
	if !paired || !whole || len(objects) != len(e.Origins) {
		return nil, false
	}
	hit := &Hit{Objects: objects, Releases: e.Calls.Releases}
	for i := range objects {
		objects[i].Origin = e.Origins[i]
	}
	for _, name := range e.Paths {
		hit.Paths = append(hit.Paths, filepath.Join(s.root, name))
	}
	e.Calls.repeat(h)
	return hit, true
}

// Keep stores the answer of a render that has ended well, unless it read something that cannot be checked again.
// It reads the checkout at once. The function that it returns does the writing, and may be called later.
func (s *Slot) Keep(r *Recorder, read reads.Record, objects []manifest.Object) (write func()) {
	e := entry{Request: s.request, Paths: r.checkout.Relative(read.Paths), Calls: r.calls}
	e.Calls.Remote = r.remote.Record()
	if read.Incomplete || r.secret || len(e.Paths) != len(read.Paths) {
		return func() {}
	}
	if e.Files = r.checkout.Digest(e.Paths); r.checkout.Touched() || r.checkout.LeadsOutside() {
		return func() {}
	}
	// The caller may reorder its objects meanwhile.
	objects = slices.Clone(objects)
	return func() {
		for _, object := range objects {
			e.Origins = append(e.Origins, object.Origin)
		}
		if encoded, err := json.Marshal(e); err == nil {
			s.store.KeepAnswer(s.key+" objects", manifest.AppendPacked([]byte(digestOf(encoded)), objects))
			s.store.KeepAnswer(s.key, encoded)
		}
	}
}
