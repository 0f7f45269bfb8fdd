package lock

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/support/wildcard"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Need is what renders with live outputs took from one state.
type Need struct {
	State State
	Live  *outputs.Set
	// Names were looked up, found or not. All is set if a template went through the whole source.
	Names []string
	All   bool
}

// Change is a difference in one output. Old and New are JSON, or one of the words below.
type Change struct {
	State          State
	Name, Old, New string
	// Unasked is set if none of the renders used the output, which is then there for another Application.
	Unasked bool
}

// What a Change shows in place of a value.
const (
	Unlocked  = "(not locked)"
	Missing   = "(missing)"
	Sensitive = "(sensitive)"
	// The Name everyOutput is for a change of Entry.All.
	everyOutput = "(every output)"
	locked      = "(locked)"
)

// Update refreshes every name in the entry for the need's state, and adds those that it lacks. With prune, it keeps
// only the names of the need. An entry whose values are current stays as it is, serial and all.
func (f *File) Update(need Need, prune bool) []Change {
	old := cmp.Or(f.Find(need.State), &Entry{})
	live := need.Live
	next := Entry{
		State: need.State, Serial: live.Serial, All: need.All || old.All && !prune, IgnoreCase: live.FoldCase,
		Outputs: Values{},
	}
	names := slices.Clone(need.Names)
	if !prune {
		names = append(names, old.names()...)
	}
	if next.All {
		names = slices.AppendSeq(names, maps.Keys(live.Outputs))
	}
	before := old.shown()
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		now := Missing
		switch output, found := live.Outputs[name]; {
		case found && output.Sensitive:
			now = Sensitive
		case found:
			now = outputs.Canonical(output.Value)
		case live.Allowed != nil && !wildcard.Matches(live.Allowed, name) && before[name] != "":
			// Policy hides it from this run, which therefore cannot say that it is gone.
			now = before[name]
		}
		next.put(name, now)
	}
	changes := differences(need.State, before, next.shown())
	asked := slices.Sorted(slices.Values(need.Names))
	for i := range changes {
		_, found := slices.BinarySearch(asked, changes[i].Name)
		changes[i].Unasked = !found && !need.All
	}
	if len(changes) > 0 {
		f.Sources = slices.DeleteFunc(f.Sources, func(e Entry) bool { return e.ID() == need.State.ID() })
		f.Sources = append(f.Sources, next)
	}
	return changes
}

// Drop removes the entries for the states that unwanted picks.
func (f *File) Drop(unwanted func(State) bool) (changes []Change) {
	f.Sources = slices.DeleteFunc(f.Sources, func(e Entry) bool {
		drop := unwanted(e.State)
		if drop {
			changes = append(changes, differences(e.State, e.shown(), nil)...)
		}
		return drop
	})
	return changes
}

func (e *Entry) put(name, shown string) {
	switch shown {
	case Missing:
		e.Missing = append(e.Missing, name)
	case Sensitive:
		e.Sensitive = append(e.Sensitive, name)
	default:
		e.Outputs[name] = shown
	}
}

// shown holds what a Change would show for each name.
func (e *Entry) shown() map[string]string {
	shown := map[string]string{}
	maps.Copy(shown, e.Outputs)
	for _, name := range e.Missing {
		shown[name] = Missing
	}
	for _, name := range e.Sensitive {
		shown[name] = Sensitive
	}
	if e.All {
		shown[everyOutput] = locked
	}
	return shown
}

func differences(state State, before, after map[string]string) (changes []Change) {
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		change := Change{State: state, Name: name}
		change.Old, change.New = cmp.Or(before[name], Unlocked), cmp.Or(after[name], Unlocked)
		// A value that has turned out to be a secret is not repeated in a log.
		if change.New == Sensitive && change.Old != Sensitive && change.Old != Unlocked && change.Old != Missing {
			change.Old = "(a value)"
		}
		if change.Old != change.New {
			changes = append(changes, change)
		}
	}
	return changes
}
