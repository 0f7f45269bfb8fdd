package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/local"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/native"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// answer is a source's objects, with what is needed to tell whether they hold for another side or another run.
type answer struct {
	// Paths holds what the render read in each of the source's trees, and Digest covers their content.
	Paths  [][]string
	Digest string
	// Remote has the rest of the record of what it read.
	Remote reads.Record
	Varies native.Variation

	objects []manifest.Object
	uses    []local.Use
	// from is the source that was rendered. It is nil for an answer from the disk.
	from *Source
}

// slot holds the answers for one key. Whoever renders holds its lock, so the other side of a diff waits to share.
type slot struct {
	sync.Mutex
	answers []answer
}

// answer renders a source, unless another side has rendered it from the same inputs.
func (f *Fleet) answer(ctx context.Context, s *Source) (answer, error) {
	stored, _ := f.answers.LoadOrStore(s.key(), &slot{})
	earlier := stored.(*slot)
	earlier.Lock()
	defer earlier.Unlock()
	for _, a := range earlier.answers {
		if a.Digest == s.digest(a.Paths) && (s.Tool != application.PluginTool || f.sameOutputs(a, s)) {
			return a, nil
		}
	}
	a, err := f.render(ctx, s)
	if a.from = s; err == nil {
		earlier.answers = append(earlier.answers, a)
	}
	return a, err
}

// key covers all that a render is told. The revision is left out: a native source has it filled in where it is
// used, and a plugin's can read it only in a render whose record is incomplete.
func (s *Source) key() string {
	hash, env := sha256.New(), maps.Clone(s.Job.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return argocd.IsRevision(name) })
	_ = json.NewEncoder(hash).Encode(struct { // It is all plain data.
		Env     argocd.Env
		Compat  string
		Dir     []string
		Request native.Request
	}{env, s.Job.Compat, s.trees[0].Relative([]string{s.Job.Dir}), s.request})
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (s *Source) digest(paths [][]string) (digest string) {
	for i := range min(len(paths), len(s.trees)) {
		digest += s.trees[i].Digest(paths[i])
	}
	return digest
}

// note completes an answer from the record of its render.
func (s *Source) note(a answer, record reads.Record) answer {
	for _, tree := range s.trees {
		a.Paths = append(a.Paths, tree.Relative(record.Paths))
	}
	record.Paths = nil
	a.Remote, a.Digest = record, s.digest(a.Paths)
	return a
}

// sameOutputs reports whether a plugin's answer for one side holds for another, whose files are the same.
func (f *Fleet) sameOutputs(a answer, s *Source) bool {
	if a.Remote.Incomplete && a.from.trees[0] != s.trees[0] {
		return false
	}
	was, now := a.from.Job.StandIns, s.Job.StandIns
	return !slices.ContainsFunc(a.uses, func(use local.Use) bool {
		first, second := was[use.StandIn(was)], now[use.StandIn(now)]
		if first == second {
			return false
		}
		before, after := f.outputsIn(first), f.outputsIn(second)
		differs := func(name string) bool { return !reflect.DeepEqual(before[name], after[name]) }
		return before == nil || after == nil || slices.ContainsFunc(use.Names, differs) ||
			use.Whole && !reflect.DeepEqual(before, after)
	})
}

// outputsIn is nil for a file that cannot be read without more ado.
func (f *Fleet) outputsIn(standIn string) map[string]outputs.Output {
	set, err := once(&f.standIns, standIn, func() (*outputs.Set, error) {
		file, err := os.Open(standIn)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return outputs.Decode(file, nil)
	})
	if err != nil {
		return nil
	}
	return set.Outputs
}

func (f *Fleet) render(ctx context.Context, s *Source) (answer, error) {
	if s.Tool == application.PluginTool {
		got, err := f.Engine.Observe(ctx, s.Job)
		if err != nil && s.Job.Confined && strings.Contains(err.Error(), "grants") {
			err = fmt.Errorf("%w\n  here no grant applies without --project; if you trust the content, pass --trust", err)
		}
		return s.note(answer{objects: got.Objects, uses: got.Uses, Varies: native.WithTime}, got.Reads), err
	}
	return withHost(ctx, f, s.Job, func(ctx context.Context, h host.Host) (answer, error) {
		key := "native " + s.key()
		kept := keptAnswers(ctx, h, key)
		for _, a := range kept {
			if a.Digest != s.digest(a.Paths) || !a.Remote.RemoteUnchanged(ctx, h) {
				continue
			}
			if packed, ok := h.Cached(ctx, a.objectsKey(key)); ok {
				if a.objects, ok = manifest.Unpack(packed, s.request.Dir); ok {
					return a, nil
				}
			}
		}
		got, err := f.native.Render(ctx, s.request, h)
		a := s.note(answer{objects: got.Objects, Varies: got.Varies}, got.Reads)
		if err == nil && a.Varies != native.WithTime && !slices.ContainsFunc(s.trees, (*checkout.Tree).Touched) {
			keep(ctx, h, key, a, kept)
		}
		return a, err
	})
}

// maxKept is how many answers the disk holds for one key: enough for both sides of a few pull requests.
const maxKept = 6

// keptAnswers returns the answers of earlier runs, newest first and without their objects.
func keptAnswers(ctx context.Context, cache host.Cache, key string) (kept []answer) {
	if data, ok := cache.Cached(ctx, key); !ok || json.Unmarshal(data, &kept) != nil {
		return nil
	}
	return kept
}

func keep(ctx context.Context, cache host.Cache, key string, a answer, kept []answer) {
	cache.Keep(ctx, a.objectsKey(key), manifest.Pack(a.objects))
	list, _ := json.Marshal(append([]answer{a}, kept[:min(len(kept), maxKept-1)]...)) // It is all plain data.
	cache.Keep(ctx, key, list)
}

func (a answer) objectsKey(key string) string {
	remote, _ := json.Marshal(a.Remote) // It is all plain data.
	return key + a.Digest + string(remote)
}
