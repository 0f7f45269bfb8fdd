package apiserver

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/bowline/bowline/internal/manifest"
)

// mergeAndPrune merges a manifest into the live object, and removes what the manifest before had and this one lacks.
// The server's updater allows for many managers, and takes longer than all else in a write. With one, it is needed only
// for some maps and lists that are empty.
func mergeAndPrune(live, before, config *typed.TypedValue) (*typed.TypedValue, error) {
	comparison, err := before.Compare(config)
	if err != nil || needsUpdater(before, config, comparison.Removed) {
		return update(live, before, config)
	}
	merged, err := live.Merge(config)
	if err != nil || comparison.Removed.Empty() {
		return merged, err
	}
	return merged.RemoveItems(comparison.Removed), nil
}

// needsUpdater holds where what is owned differs from what is written. An empty map is a field of its own. An empty
// list is none, so nobody owns it, or a map that has nothing else.
func needsUpdater(before, config *typed.TypedValue, dropped *fieldpath.Set) bool {
	if hasMap(config, func(fields, emptyLists int) bool { return emptyLists > 0 && emptyLists == fields }) {
		return true
	} else if dropped.Empty() {
		return false
	}
	hasEmptyList := func(_, emptyLists int) bool { return emptyLists > 0 }
	// RemoveItems makes null of an empty map or list on its way to a field.
	return !value.Equals(config.AsValue(), config.RemoveItems(dropped).AsValue()) ||
		hasMap(before, hasEmptyList) && hasMap(before.ExtractItems(dropped.Leaves()), hasEmptyList)
}

func hasMap(object *typed.TypedValue, fits func(fields, emptyLists int) bool) (found bool) {
	manifest.Visit(object.AsValue().Unstructured(), func(fields manifest.Map) {
		emptyLists := 0
		for _, field := range fields {
			if list, isList := field.([]any); isList && len(list) == 0 {
				emptyLists++
			}
		}
		found = found || fits(len(fields), emptyLists)
	})
	return found
}

// update is the server's own apply, for one manager.
func update(live, before, config *typed.TypedValue) (*typed.TypedValue, error) {
	const manager, version = "argocd-controller", "v1"
	applied, err := before.ToFieldSet()
	if err != nil {
		return nil, err
	}
	owners := fieldpath.ManagedFields{manager: fieldpath.NewVersionedSet(applied, version, true)}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	merged, _, err := updater.Apply(live, config, version, owners, manager, true)
	return merged, err
}

// oneVersion converts nothing, since all sides of a merge are in the manifest's version.
type oneVersion struct{}

func (oneVersion) Convert(object *typed.TypedValue, _ fieldpath.APIVersion) (*typed.TypedValue, error) {
	return object, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
