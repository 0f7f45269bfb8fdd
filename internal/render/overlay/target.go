package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/settings"
)

// coreGroup is the pattern for the API group that has no name. An empty pattern would match every group.
const coreGroup = "^$"

// objectSet is the objects while they are patched. Its indexes keep a patch for each of many objects from
// looking at all of them.
type objectSet struct {
	all []*entry
	// byName and byLabel may also list objects that have since changed. A label is listed as KEY=VALUE.
	byName, byLabel map[string][]*entry
	clusterKinds    manifest.ClusterKinds
	destination     string
}

type entry struct {
	manifest.Object
	position int
	deleted  bool
	// labels and annotations are parsed when the first selector needs them.
	labels, annotations labels.Set
}

func newObjectSet(objects []manifest.Object, destination string) *objectSet {
	s := &objectSet{byName: map[string][]*entry{}, destination: destination}
	s.clusterKinds = manifest.ClusterKindsOf(objects)
	for i, object := range objects {
		e := &entry{Object: object, position: i}
		s.all, s.byName[e.Name] = append(s.all, e), append(s.byName[e.Name], e)
	}
	return s
}

func (s *objectSet) update(e *entry, patched manifest.Object, kept bool) {
	if patched.Name != e.Name {
		s.byName[patched.Name] = append(s.byName[patched.Name], e)
	}
	e.Object, e.deleted = patched, !kept
	if s.byLabel != nil {
		s.readMetadata(e)
	}
}

func (s *objectSet) remaining() []manifest.Object {
	var objects []manifest.Object
	for _, e := range s.all {
		if !e.deleted {
			objects = append(objects, e.Object)
		}
	}
	return objects
}

func (s *objectSet) readMetadata(e *entry) {
	doc, _ := e.Document() // An Object's JSON is always an object.
	read := func(field string) labels.Set {
		set := labels.Set{}
		for key, value := range manifest.Child(doc, "metadata", field) {
			set[key] = fmt.Sprint(value)
		}
		return set
	}
	before := e.labels
	e.labels, e.annotations = read("labels"), read("annotations")
	for key, value := range e.labels {
		if old, had := before[key]; !had || old != value {
			s.byLabel[key+"="+value] = append(s.byLabel[key+"="+value], e)
		}
	}
}

// selector is a target, compiled. A pattern is nil where the target has none.
type selector struct {
	group, version, kind, name, namespace *regexp.Regexp
	labels, annotations                   labels.Selector
}

func compile(t settings.Target) (selector, error) {
	var problems []error
	pattern := func(text string) *regexp.Regexp {
		if text == "" {
			return nil
		}
		compiled, err := regexp.Compile("^(?:" + text + ")$")
		problems = append(problems, err)
		return compiled
	}
	parse := func(text string) labels.Selector {
		parsed, err := labels.Parse(text)
		problems = append(problems, err)
		return parsed
	}
	compiled := selector{
		pattern(t.Group), pattern(t.Version), pattern(t.Kind), pattern(t.Name), pattern(t.Namespace),
		parse(t.LabelSelector), parse(t.AnnotationSelector),
	}
	return compiled, errors.Join(problems...)
}

// selectBy returns the objects that a target matches, in their order. With selfNamed, the target is the identity
// that a strategic merge patch gives itself.
func (s *objectSet) selectBy(target settings.Target, selfNamed bool) ([]*entry, error) {
	want, err := compile(target)
	if err != nil {
		return nil, err
	}
	fits := func(pattern *regexp.Regexp, text string) bool { return pattern == nil || pattern.MatchString(text) }
	var selected []*entry
	for _, e := range s.candidates(want) {
		if e.deleted || !fits(want.name, e.Name) || !fits(want.kind, e.Kind) || !fits(want.group, e.Group()) ||
			!fits(want.version, e.APIVersion[strings.IndexByte(e.APIVersion, '/')+1:]) ||
			!want.labels.Matches(e.labels) || !want.annotations.Matches(e.annotations) {
			continue
		}
		// An object of cluster scope is in no namespace, though a patch may name it with one.
		if s.clusterKinds[e.GroupKind()] {
			if selfNamed || fits(want.namespace, e.Namespace) {
				selected = append(selected, e)
			}
		} else if fits(want.namespace, cmp.Or(e.Namespace, s.destination, "default")) {
			selected = append(selected, e)
		}
	}
	slices.SortFunc(selected, func(a, b *entry) int { return a.position - b.position })
	selected = slices.Compact(selected)
	if selfNamed && want.namespace == nil {
		// Among namesakes, a patch without a namespace is for the one that has none either.
		bare := slices.DeleteFunc(slices.Clone(selected), func(e *entry) bool {
			return e.Namespace != "" && e.Namespace != "default"
		})
		if len(bare) > 0 {
			return bare, nil
		}
	}
	return selected, nil
}

// candidates returns the shortest list at hand that holds every match.
func (s *objectSet) candidates(want selector) []*entry {
	if s.byLabel == nil && (!want.labels.Empty() || !want.annotations.Empty()) {
		s.byLabel = map[string][]*entry{}
		for _, e := range s.all {
			s.readMetadata(e)
		}
	}
	shortest := s.all
	if want.name != nil {
		if name, isLiteral := want.name.LiteralPrefix(); isLiteral {
			shortest = s.byName[name]
		}
	}
	requirements, _ := want.labels.Requirements()
	for _, requirement := range requirements {
		value, exact := want.labels.RequiresExactMatch(requirement.Key())
		if labelled := s.byLabel[requirement.Key()+"="+value]; exact && len(labelled) < len(shortest) {
			shortest = labelled
		}
	}
	return shortest
}
