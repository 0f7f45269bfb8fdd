package inplace

import "go.yaml.in/yaml/v3"

// Bounds are the offsets of its own bytes, with its quotes or brackets and without its anchor.
func (v *Value) Bounds() (start, end int) { return v.start, v.end }

// Entry is the offset of its key or dash.
func (v *Value) Entry() int { return v.entry }

// InFlow reports whether it stands between brackets.
func (v *Value) InFlow() bool { return v.inFlow }

// IsMap reports whether it is a map, even an empty one.
func (v *Value) IsMap() bool { return v.node.Kind == yaml.MappingNode }

// IsList reports whether it is a list, even an empty one.
func (v *Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// Anchor is the name by which an alias could name it, if it has one.
func (v *Value) Anchor() string { return v.node.Anchor }
