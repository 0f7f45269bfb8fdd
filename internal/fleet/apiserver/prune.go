package apiserver

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// mergeAndPrune merges a manifest into the live object, and removes the fields that were applied and no longer are.
// The server's updater allows for many managers, and takes as long as all else in a write. With one, it is needed only
// for a map or a list that was empty, or is left so.
func mergeAndPrune(live, config *typed.TypedValue, applied *fieldpath.Set) (*typed.TypedValue, error) {
	kept := fieldsOf(config)
	dropped := applied.Difference(kept)
	if empties(dropped, kept) || !dropped.Empty() && stillHas(config, dropped) {
		return update(live, config, applied)
	}
	merged, err := live.Merge(config)
	if err != nil || dropped.Empty() {
		return merged, err
	}
	return merged.RemoveItems(dropped), nil
}

func fieldsOf(object *typed.TypedValue) *fieldpath.Set {
	fields, _ := object.ToFieldSet() // It has been validated.
	return fields
}

// stillHas holds for a map or a list that was empty, which made it a field of its own.
func stillHas(config *typed.TypedValue, dropped *fieldpath.Set) bool {
	return !value.Equals(config.AsValue(), config.RemoveItems(dropped).AsValue())
}

// empties reports whether some map or list keeps none of its fields, and is not itself dropped.
func empties(dropped, kept *fieldpath.Set) bool {
	found := kept.Empty()
	dropped.Children.Iterate(func(child fieldpath.PathElement) {
		found = found || !dropped.Members.Has(child) && empties(dropped.WithPrefix(child), kept.WithPrefix(child))
	})
	return found
}

// update is the server's own apply, for one manager.
func update(live, config *typed.TypedValue, applied *fieldpath.Set) (*typed.TypedValue, error) {
	const manager, version = "argocd-controller", "v1"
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
