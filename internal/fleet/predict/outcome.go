package predict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd/controller"
)

// fate is what becomes of an object in the cluster.
type fate int

const (
	// stays is also for an object that is not created.
	stays fate = iota
	applied
	recreated
	deleted
)

// outcome is a fate, with its reason and its conditions.
type outcome struct {
	fate fate
	// why is a clause about the object. Fix says how to prevent a deletion.
	why, fix    string
	when        conditions
	propagation controller.Propagation
}

func (o outcome) deletes() bool { return o.fate == recreated || o.fate == deleted }

func (o outcome) provided(more ...condition) outcome {
	for _, c := range more {
		if !slices.Contains(o.when, c) {
			o.when = append(slices.Clip(o.when), c)
		}
	}
	return o
}

// worsen keeps, of two outcomes, the deletion that is more certain, or else the one that lasts.
func (o *outcome) worsen(other outcome) {
	order := cmp.Or(cmp.Compare(o.when.doubt(), other.when.doubt()), cmp.Compare(other.fate, o.fate))
	if other.deletes() && (!o.deletes() || order > 0) {
		*o = other
	}
}

// doubt is how far a condition is from being met. With none, the outcome is certain.
type doubt int

const (
	// unknown hangs on a race, or on what only the cluster or the apply knows.
	unknown doubt = iota + 1
	// waiting is for a person or a later commit.
	waiting
	// blocked does not happen, unless a refusal is mended.
	blocked
)

// condition is one on which an outcome hangs. Where it is told of another Application than its own, that is named
// between its start and its end.
type condition struct {
	doubt                   doubt
	start, application, end string
}

type conditions []condition

func race(unless string) condition {
	return condition{doubt: unknown, start: "unless " + unless + " first, which is a race"}
}

func (r *run) nextSync() condition    { return condition{waiting, "at the next sync", r.name, ""} }
func (r *run) pruningSync() condition { return condition{waiting, "at a sync", r.name, " that prunes"} }

func (r *run) confirmation() condition {
	return condition{waiting, "once a person confirms the deletions", r.name, ""}
}

func (r *run) unrefused() condition {
	return condition{blocked, "once the sync", r.name, " is no longer refused"}
}

func (all conditions) doubt() (most doubt) {
	for _, c := range all {
		most = max(most, c.doubt)
	}
	return most
}

// text is for an object of the named Application.
func (all conditions) text(application string) string {
	var texts []string
	for _, c := range all {
		if c.application != "" && c.application != application {
			c.start += " of the Application " + c.application
		}
		texts = append(texts, c.start+c.end)
	}
	return strings.Join(texts, "; ")
}

// clauses joins those that are not empty.
func clauses(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(clause string) bool { return clause == "" }), "; ")
}
