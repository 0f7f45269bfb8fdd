package fleet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/find"
)

// What is made from a value that setup withheld is rendered with a stand-in, so it may differ from what is live in any
// way. This file says what that puts in doubt.

// noteWithheld lists an Application or an ApplicationSet as unseen if it was given a stand-in. It reports whether
// it or an ancestor lacks values.
func (w *walk) noteWithheld(f *found, in func() inputs) bool {
	err := w.lacking(f)
	if err != nil {
		w.result.withheld[f.subject()] = err
	} else if bytes.Contains(f.JSON, []byte(find.Redacted)) {
		// An ancestor has handed it on.
		err = w.result.withheldFrom(f.ancestors)
	}
	if err != nil {
		w.fail(f.subject(), err, in())
	}
	return w.result.withheldFrom(f.chain()) != nil
}

// lacking returns an error for a root of the facts that lacks values, and for an ApplicationSet that uses a label or an
// annotation that a cluster lacks.
func (w *walk) lacking(f *found) error {
	facts, dir := w.side.Facts, w.side.ArgoCD.Facts
	lack := func(paths []string, owner string) error {
		return unseenError{Withheld, fmt.Errorf("setup withheld %s of the %s, so the render may differ from the live "+
			"one; write in %s what is no secret, and a made-up value for what is", some(paths, 3, ", "), owner, dir)}
	}
	if len(facts.Withheld) == 0 {
		return nil
	} else if slices.Equal(f.ancestors, []Subject{{FileKind, find.RootsFile(dir)}}) {
		// No source is rendered from an Application's annotations.
		isNote := func(path string) bool { return strings.Contains(path, "template.metadata.annotations") }
		if paths := slices.DeleteFunc(facts.Lacking(f.String()), isNote); len(paths) > 0 {
			return lack(paths, f.String())
		}
	}
	if f.Kind != SetKind || w.side.Clusters != "" {
		return nil
	}
	used := find.ClusterKeysOf(f.Object)
	keys := map[string][]string{"labels": used.Labels, "annotations": used.Annotations}
	isUnused := func(path string) bool {
		field, _, _ := strings.Cut(path, ".")
		return !slices.ContainsFunc(keys[field], func(key string) bool {
			return key == find.AllKeys || path == field || path == find.PathTo(field, key)
		})
	}
	for _, cluster := range facts.Clusters {
		if paths := slices.DeleteFunc(facts.Lacking(cluster.Owner()), isUnused); len(paths) > 0 &&
			!w.isListed(cluster) {
			return lack(paths, cluster.Owner())
		}
	}
	return nil
}

// withheldFrom returns the error of the first of some subjects that lacks values, or nil.
func (r *Result) withheldFrom(subjects []Subject) error {
	for _, subject := range subjects {
		if err := r.withheld[subject]; err != nil {
			return err
		}
	}
	return nil
}

// WithheldChanges is for a change that shows nothing. It returns the Applications whose inputs it alters, and that come
// from a withheld value: an ancestor may have branched on that, which leaves no trace in their manifests.
func WithheldChanges(before, after *Result) (all []Failure) {
	old := map[identity]*Application{}
	for _, app := range before.fromWithheld {
		old[app.identity()] = app
	}
	for _, app := range after.fromWithheld {
		if was := old[app.identity()]; was != nil && !SameInputs(was, app) {
			subject := Subject{ApplicationKind, app.Manifest.Name}
			err := after.withheldFrom(append(slices.Clip(app.Ancestors), subject))
			all = append(all, Failure{Subject: subject, Reason: Withheld, Err: err})
		}
	}
	return all
}
