package fleet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// admit reports whether something is met for the first time, and is not skipped.
func (w *walk) admit(next *found) bool {
	subject := next.subject()
	for _, earlier := range w.known[subject] {
		if earlier.Namespace != next.Namespace && earlier.Namespace != "" && next.Namespace != "" {
			continue
		}
		if !MatchesAny(w.Skip, next.Name) && !isRepeat(earlier, next) {
			clash := fmt.Errorf("two different %ss have this name, from the %s and from the %s; rename one or, "+
				"if they are for different Argo CDs, give each an entry in "+find.ConfigFile,
				next.Kind, earlier.ancestors[len(earlier.ancestors)-1], next.ancestors[len(next.ancestors)-1])
			w.fail(subject, unseenError{SharedName, clash}, w.declaredInputs(next))
		}
		return false
	}
	w.known[subject], w.result.met[subject] = append(w.known[subject], next), true
	if MatchesAny(w.Skip, next.Name) {
		w.result.Skipped = append(w.result.Skipped, next.Name)
		w.noteSkipped(next)
		return false
	}
	return true
}

// isRepeat tells a second copy from a clash of names. An Application that manages itself is often started from a
// shorter manifest than the one that it renders, so in a cycle only what decides the render counts.
func isRepeat(earlier, next *found) bool {
	if next.Kind == ApplicationKind && slices.Contains(next.ancestors, next.subject()) {
		a, _ := application.Parse(earlier.JSON)
		b, _ := application.Parse(next.JSON)
		return a.DeploysTheSame(b)
	}
	a, _ := earlier.Document()
	b, _ := next.Document()
	return reflect.DeepEqual(a["spec"], b["spec"])
}

// nameCount counts the new Applications that a generation yields, while it is still running.
type nameCount struct {
	known map[Subject][]*found
	mu    sync.Mutex
	names map[string]bool
}

func (c *nameCount) add(objects []manifest.Object) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, object := range objects {
		if find.IsApplication(object) && c.known[Subject{object.Kind, object.Name}] == nil {
			c.names[object.String()] = true
		}
	}
	return len(c.names)
}

// Names names each Application of the results. It puts the namespace before a name that is in more than one.
func Names(results ...*Result) map[*Application]string {
	names, first, shared := map[*Application]string{}, map[string]string{}, map[string]bool{}
	for _, result := range results {
		for _, app := range result.Applications {
			name, namespace := app.Manifest.Name, app.Manifest.Namespace
			if names[app] = name; namespace != "" {
				first[name] = cmp.Or(first[name], namespace)
				shared[name] = shared[name] || first[name] != namespace
			}
		}
	}
	for app, name := range names {
		if shared[name] && app.Manifest.Namespace != "" {
			names[app] = app.Manifest.Namespace + "_" + name
		}
	}
	return names
}
