package explain

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
)

// level is one object of one step. A value of the step's own manifest is a field of an object of the level above.
type level struct {
	ctx context.Context
	*trials.Bench
	// files are those that can be changed.
	files  []*trials.File
	object manifest.Object
	// only is nil if the object needs the others rendered too.
	only *manifest.Object
	// objects and real are from a render with no change.
	objects []manifest.Object
	real    *view
	renders *int

	above      *level
	triedAbove bool
}

// origin is a Cause before it is masked.
type origin struct {
	value   *trials.Value
	effect  Effect
	through []*trials.Value
	beats   []*trials.Value
	// output is the value of Terraform's that this one stands for, if any.
	output *trials.Value
}

func open(ctx context.Context, step *fleet.Step, object manifest.Object, renders *int) (l *level, err error) {
	l = &level{ctx: ctx, object: object, renders: renders}
	var again manifest.Object
	found := false
	for _, l.only = range []*manifest.Object{&object, nil} {
		*renders++
		l.objects, err = step.Try(ctx, fleet.Change{Only: l.only})
		if again, found = counterpart(object, nil, l.objects); found && bytes.Equal(again.JSON, object.JSON) {
			break
		}
	}
	if err == nil && !found {
		err = errors.New("the second render lacks it")
	}
	if err != nil {
		return nil, err
	}
	l.Bench = trials.Open(step, step.Inputs(ctx))
	l.files = slices.DeleteFunc(slices.Clone(l.Files), func(f *trials.File) bool {
		return f.IsProse() || f.IsEncrypted()
	})
	doc, err := again.Document()
	l.real = newView(doc)
	return l, err
}

// try is nil if the edits break the render, or leave the object out.
func (l *level) try(edits ...trials.Edit) *view {
	*l.renders++
	objects, _ := l.Try(l.ctx, l.only, edits...) // An error may quote a changed secret, and says nothing more.
	object, found := counterpart(l.object, l.objects, objects)
	if !found {
		return nil
	}
	doc, _ := object.Document() // An Object holds valid JSON.
	return newView(doc)
}

func (l *level) search(without []trials.Edit, quests ...*quest) *search {
	return &search{level: l, quests: quests, without: without, tried: map[trials.Spot]bool{}}
}

// trace returns the origins of each field. If it is thorough, there is one field.
func (l *level) trace(fields []field, thorough bool) [][]origin {
	quests := make([]*quest, len(fields))
	for i, f := range fields {
		text, found := l.real.read(f, false)
		isEncoded := found && mask.IsSecret(l.object.APIVersion, l.object.Kind) && f.path[0].Key == "data"
		if quests[i] = newQuest(f, text); isEncoded && len(l.equal(quests[i])) == 0 {
			f.isBase64 = true
			text, _ = l.real.read(f, false)
			quests[i] = newQuest(f, text)
		}
	}
	s := l.search(nil, quests...)
	s.copies()
	s.literals()
	if thorough {
		s.cuttings()
	}
	if s.actions(); thorough {
		s.influences()
	}
	var all []origin
	var owners []int
	for i, q := range quests {
		best := q.best()
		if thorough && isUnwritten(q) {
			best = append(best, l.keyOf(q.field)...)
		}
		for _, o := range best {
			o = l.withPlaceholder(q, o)
			if thorough && o.effect == Sets && !o.value.IsComputed() && len(best) <= maxParts {
				o.beats = l.beaten(q, o)
			}
			all, owners = append(all, o), append(owners, i)
		}
	}
	results := make([][]origin, len(fields))
	for i, lifted := range l.lift(all, thorough) {
		results[owners[i]] = append(results[owners[i]], lifted...)
	}
	return results
}

// keyOf finds where a field's key is written, which is all that there is to name for a value that the tool gives.
func (l *level) keyOf(f field) []origin {
	path := f.path
	for len(path) > 0 && path[len(path)-1].IsItem {
		path = path[:len(path)-1]
	}
	if f.isKey || len(path) == 0 {
		return nil
	}
	q := newQuest(field{path: path, isKey: true}, path.LastKey())
	l.search(nil, q).tier(func(q *quest) bool { return !q.has(Sets) }, func(q *quest) []*trials.Value {
		return l.occurrences(q, func(w *trials.Value) bool { return !w.File.IsManifest })
	})
	if !q.has(Sets) {
		return nil
	}
	return []origin{{value: q.best()[0].value, effect: Writes}}
}

// withPlaceholder moves the origin of an output to the placeholder that brings it to the field.
func (l *level) withPlaceholder(q *quest, o origin) origin {
	if !o.value.File.Data || len(o.value.File.Uses) == 0 {
		return o
	}
	o.output = o.value
	own := newQuest(q.field, q.text)
	l.search(nil, own).pointers(func(q *quest) bool { return !q.has(Sets) }, func(*quest) []*trials.Value {
		return l.placeholders(o.output.Path[0].Key)
	})
	if best := own.best(); len(best) == 1 || own.has(Sets) {
		o.value = best[0].value
	}
	return o
}
