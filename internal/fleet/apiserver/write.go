package apiserver

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/manifest"
)

// Write answers a request to write a manifest over live, which is nil for a create and may be another server's.
func (s *Server) Write(live *Stored, doc manifest.Map, how Method) Result {
	a := s.attempt(live, doc, how)
	var result Result
	if notServed := a.kind.notServed; notServed != nil {
		if result.Refused = []Problem{*notServed}; notServed.Unless == "" {
			return result
		}
	}
	out := a.run()
	isNew := func(p Problem) bool { return live == nil || !live.problems()[p.key()] }
	// To find what a problem hangs on takes more writes, which a standing one is not worth.
	if slices.ContainsFunc(slices.Concat(out.refused, out.podsRefused), isNew) {
		a.doubt(&out)
	}
	a.explain(out.refused)
	result.Stored, result.NoSchema = a.store(out), a.kind.noSchema
	result.Refused, result.PodsRefused = append(result.Refused, out.refused...), out.podsRefused
	for _, path := range out.dropped {
		problem := a.kind.unknownField(path)
		if a.mayBeNewer() {
			problem.Unless = s.newer("knows the field")
		}
		result.Dropped = append(result.Dropped, problem)
	}
	for _, problems := range [][]Problem{result.Refused, result.Dropped, result.PodsRefused} {
		for i, problem := range problems {
			problems[i].Standing = !problem.Update && !isNew(problem)
		}
	}
	if a.kind.Group == "" && a.kind.Kind == "Secret" {
		hideValues(result.Refused, a.doc)
	}
	return result
}

// Assume takes a manifest as stored, whatever is wrong with it. It is nil if its version is not served.
func (s *Server) Assume(doc manifest.Map, how Method) *Stored {
	a := s.attempt(nil, doc, how)
	if notServed := a.kind.notServed; notServed != nil && notServed.Unless == "" {
		return nil
	}
	return a.assume()
}

func (a attempt) assume() *Stored {
	a.assumed = true
	return a.store(a.run())
}

// attempt leaves the namespace only on kinds that have one, as Argo CD does.
func (s *Server) attempt(live *Stored, doc manifest.Map, how Method) attempt {
	doc = asReceived(doc)
	o := manifest.Object{APIVersion: manifest.String(doc, "apiVersion"), Kind: manifest.String(doc, "kind")}
	a := attempt{server: s, kind: s.kind(o), how: how, doc: doc, live: live, gates: gatesOf(s.minor)}
	if metadata := manifest.Ensure(doc, "metadata"); a.kind.strategy.NamespaceScoped() {
		metadata["namespace"] = cmp.Or(manifest.String(metadata, "namespace"), "default")
	} else {
		delete(metadata, "namespace")
	}
	return a
}

func (a attempt) store(out outcome) *Stored {
	if out.stored.json == nil {
		return nil
	}
	a.live, a.assumed = nil, false
	return &Stored{kind: a.kind, encoded: out.stored, lastApplied: out.lastApplied, applied: out.applied, written: a,
		unknownPaths: slices.Concat(out.dropped, out.undecodable),
		problems: sync.OnceValue(func() map[string]bool {
			created := a.run()
			keys := keysOf(slices.Concat(created.refused, created.podsRefused))
			if a.kind.notServed != nil {
				keys[a.kind.notServed.key()] = true
			}
			for _, path := range created.dropped {
				keys[a.kind.unknownField(path).key()] = true
			}
			return keys
		})}
}

var listIndex = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\d+\]`) })

// key is the same for a problem whose item has moved in its list.
func (p Problem) key() string { return listIndex().ReplaceAllString(p.Message, "[]") }

func keysOf(problems []Problem) map[string]bool {
	keys := map[string]bool{}
	for _, problem := range problems {
		keys[problem.key()] = true
	}
	return keys
}

// markUpdates finds the problems that a create would not have.
func (a attempt) markUpdates(problems []Problem) {
	if a.live == nil || len(problems) == 0 {
		return
	}
	a.live = nil
	created := a.run().refused
	for i, problem := range problems {
		// A few validators word the same fault differently in an update, and a failed patch names no field.
		problems[i].Update = !slices.ContainsFunc(created, func(other Problem) bool {
			return other.Message == problem.Message || other.Path == problem.Path || problem.Path == ""
		})
	}
}

// explain adds the fix where the server's message does not give it.
func (a attempt) explain(problems []Problem) {
	for i, problem := range problems {
		switch {
		case problem.Fix != "":
		case a.how == ServerSideApply && strings.HasSuffix(problem.Message, `: "null"`):
			problems[i].Fix = "leave the field out, since server-side apply takes it for null"
		case problem.Update && a.how == Replace:
			problems[i].Fix = "keep the value that the cluster has, which Replace=true clears if the manifest lacks it"
		case problem.Update && a.kind.Kind == "CustomResourceDefinition":
			problems[i].Fix = "keep the value as it was, since the stored objects of the kind rely on it"
		case problem.Update:
			problems[i].Fix = "keep the value as it was, or give the object a new name"
		case strings.HasSuffix(problem.Message, notDeclared):
			problems[i].Fix = a.kind.unknownField(problem.Path).Fix
		case problem.Path == "metadata.annotations" && a.how == Apply && strings.Contains(problem.Message, "Too long"):
			problems[i].Fix = "set the sync option ServerSideApply=true, which keeps no copy in an annotation"
		}
	}
}

// withSpec copies a manifest as far as needed to set fields of its spec.
func withSpec(doc, fields manifest.Map) manifest.Map {
	copied, spec := maps.Clone(doc), manifest.Map{}
	maps.Copy(spec, manifest.Child(doc, "spec"))
	maps.Copy(spec, fields)
	copied["spec"] = spec
	return copied
}
