// Package explain says why a field of a rendered object has its value. It changes what the render read, many values at
// a time, and looks at what becomes of the field. A file's text only decides what is tried first.
package explain

import (
	"context"
	"fmt"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Question names an object of an Application, as KIND/NAME or KIND/NAMESPACE/NAME, and perhaps a field of it.
type Question struct {
	Object, Field string
	ShowSecrets   bool
	// State reads the source that a mark names, and may be nil.
	State func(source string) (sources.Use, error)
}

// Explanation is the answer. Its secrets are masked.
type Explanation struct {
	Application string  `json:"application"`
	Object      string  `json:"object"`
	Fields      []Field `json:"fields"`
	// Renders counts those that it took.
	Renders int `json:"renders"`
}

// Field is one scalar of the object. It has several causes if its value has several parts.
type Field struct {
	Path   string  `json:"path"`
	Value  string  `json:"value"`
	Causes []Cause `json:"causes"`
}

// Effect is what a render has shown of a cause.
type Effect string

// The values of Effect, from the surest.
const (
	// Sets is for a value that lands in the field.
	Sets Effect = "sets"
	// Decides is for one that changes the field in some other way.
	Decides Effect = "decides"
	// MaySet is for one that has the field's text, and cannot be changed without the field or the render being lost.
	MaySet Effect = "may-set"
	// Writes is for the field's own key, where its value is none that the files hold.
	Writes Effect = "writes"
)

// Cause is a place that gives a field its value.
type Cause struct {
	Place
	Effect Effect `json:"effect"`
	// Through are the manifests that pass the value on, from the root down.
	Through   []Place  `json:"through,omitempty"`
	Terraform []Output `json:"terraform,omitempty"`
	// Beats has what would set the field without it, and then what would without that too.
	Beats []Place `json:"beats,omitempty"`
}

// Place is where a value is written.
type Place struct {
	// File is a path from the top of From, or of the checkout if that is empty. What is no file has only From.
	File   string `json:"file,omitempty"`
	From   string `json:"from,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Key    string `json:"key,omitempty"`
	Value  string `json:"value,omitempty"`
}

// Output is one of Terraform's.
type Output struct {
	Source string `json:"source"`
	Name   string `json:"output"`
	// Serial is the state's, where it is known.
	Serial int64 `json:"serial,omitempty"`
	// Locked is set if the value is that of bowline.lock, and Marked if it is written in a file, beside a mark.
	Locked bool `json:"locked,omitempty"`
	Marked bool `json:"marked,omitempty"`
}

// Explain takes an Application that has rendered. For one field it also finds what was beaten, and what only decides.
func Explain(ctx context.Context, f *fleet.Fleet, app *fleet.Application, q Question) (*Explanation, error) {
	object, err := findObject(app, q.Object)
	if err != nil {
		return nil, app.Mask.Error(err)
	}
	doc, err := object.Document()
	if err != nil {
		return nil, err
	}
	out := newWriter(app, object, q)
	paths, err := fieldsAt(doc, q.Field, out.key)
	if err != nil {
		return nil, app.Mask.Error(fmt.Errorf("%s %w", out.object(), err))
	}
	e := &Explanation{Application: app.Name, Object: out.object()}
	l, err := open(ctx, f.StepOf(app), object, &e.Renders)
	if err != nil {
		return nil, fmt.Errorf("cannot render %s again with changed values: %w", out.object(), err)
	}
	fields := make([]field, len(paths))
	for i, path := range paths {
		fields[i] = field{path: path}
	}
	for i, origins := range l.trace(fields, len(fields) == 1) {
		value, _ := newView(doc).read(fields[i], false)
		e.Fields = append(e.Fields, out.field(paths[i], value, origins))
	}
	return e, ctx.Err()
}

// Locate says where a value of a step is written. For one of its manifest, that takes renders of what yields it.
func Locate(ctx context.Context, step *fleet.Step, v *trials.Value) Place {
	l := &level{ctx: ctx, Bench: &trials.Bench{Step: step}, renders: new(int)}
	if lifted := l.lift([]origin{{value: v, effect: Sets}}, false)[0]; len(lifted) == 1 {
		v = lifted[0].value
	}
	return placeOf(v)
}
