package apiserver

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/bowline/bowline/internal/manifest"
)

// Unknown stands in a manifest for a value that only a Terraform apply will tell. No problem that it may cause is
// certain.
const Unknown = "(known after apply)"

// isUnknown also knows the text after a template has changed its case or punctuation, or encoded it.
func isUnknown(text string) bool {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		text += string(plain)
	}
	letters := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(text))
	return strings.Contains(letters, "knownafterapply")
}

// doubt says of each problem on what it hangs. It mostly finds out by writing again under another assumption.
func (a attempt) doubt(out *outcome) {
	a.markUpdates(out.refused)
	a.doubtUnknowns(out)
	problems := out.refused
	if !slices.ContainsFunc(problems, func(p Problem) bool { return p.Unless == "" }) {
		return
	}
	if _, isBuiltIn := a.kind.codec.(builtIn); !isBuiltIn {
		// The definition is taken as stored, so its cluster could compile it.
		unless(problems, "the cluster's CEL is newer than Bowline's", func(p Problem) bool {
			return strings.Contains(p.Message, "rule compile error")
		})
		if a.server.definition(a.kind.GroupKind()) == nil {
			// Every server checks the rest of the metadata, and that a name can stand in a URL.
			unless(problems, "the kind is an aggregated API's, with its own rules for names", func(p Problem) bool {
				return (p.Path == "metadata.name" || p.Path == "metadata.generateName") &&
					strings.Contains(p.Message, ": Invalid value") &&
					content.IsPathSegmentName(manifest.String(a.doc, strings.Split(p.Path, ".")...)) == nil
			})
		}
		return
	}
	if a.kind.Kind == "Service" {
		other := a
		other.anyNodePort = true
		unless(problems, "the cluster has another range of node ports", other.mends())
	}
	a.doubtAssigned(problems)
	if a.mayBeNewer() {
		a.doubtVersion(problems, out.dropped)
	}
}

// unless gives a reason for doubt to those of the certain problems that it fits.
func unless(problems []Problem, reason string, fits func(Problem) bool) {
	for i, problem := range problems {
		if problem.Unless == "" && fits(problem) {
			problems[i].Unless = reason
		}
	}
}

// mends runs an attempt, and tells the problems that it does not have.
func (a attempt) mends() func(Problem) bool {
	out := a.run()
	keys := keysOf(slices.Concat(out.refused, out.podsRefused))
	return func(p Problem) bool { return !keys[p.key()] }
}

// doubtUnknowns leaves a problem certain only if other values give the same one, and it is about none of them.
func (a attempt) doubtUnknowns(out *outcome) {
	if len(out.refused)+len(out.podsRefused) == 0 {
		return
	}
	var paths []string
	other, allAsBefore := a, a.live != nil
	other.doc = rewrite(a.doc, func(at *place, value any) (any, verdict) {
		text, _ := value.(string)
		if !isUnknown(text) && !isUnknown(at.key) {
			return value, descend
		}
		paths = append(paths, at.String())
		if a.live != nil && at.in(a.live.written.doc) != nil {
			return at.in(a.live.written.doc), keep
		}
		if allAsBefore = false; isUnknown(at.key) || slices.Contains(out.undecodable, at.String()) {
			return nil, remove
		}
		return "some", keep
	})
	if paths == nil {
		return
	}
	const reason = "the value that is known only after the apply allows it"
	mended := other.mends()
	_, isBuiltIn := a.kind.codec.(builtIn)
	unless(out.podsRefused, reason, mended)
	unless(out.refused, reason, func(p Problem) bool {
		// A field that must not change is changed by something else, if it still is with the values that it had.
		if p.Update && isBuiltIn && allAsBefore {
			return mended(p)
		}
		// What a reference does not find may have an unknown name.
		return mended(p) || holdsAny(p.Path, paths) || strings.Contains(p.Message, ": Not found") ||
			slices.ContainsFunc(paths, func(path string) bool { return holds(path, p.Path) })
	})
}

// doubtAssigned supposes that the cluster had chosen the very values that the manifest now spells out.
func (a attempt) doubtAssigned(problems []Problem) {
	if a.live == nil {
		return
	}
	named := manifest.Map{}
	var names []string
	for _, name := range assigned[a.kind.Kind] {
		was, is := manifest.Child(a.live.written.doc, "spec")[name], manifest.Child(a.doc, "spec")[name]
		if (was == nil || was == "" && name != "storageClassName") && is != nil && is != "" && is != "None" {
			named[name], names = is, append(names, "spec."+name)
		}
	}
	if names != nil {
		before := a.live.written
		before.doc = withSpec(before.doc, named)
		a.live = before.assume()
		unless(problems, fmt.Sprintf("the cluster chose that very %s", strings.Join(names, " and ")), a.mends())
	}
}

// mayBeNewer reports whether the cluster may have rules for the kind that the library lacks.
func (a attempt) mayBeNewer() bool {
	_, isBuiltIn := a.kind.codec.(builtIn)
	return isBuiltIn && a.server.minor > libraryMinor
}

// doubtVersion is for a cluster that may know more fields, have more features switched on, and have a newer CEL.
func (a attempt) doubtVersion(problems []Problem, dropped []string) {
	if len(dropped) > 0 {
		other := a
		other.doc = without(a.doc, dropped)
		mended := other.mends()
		unless(problems, a.server.newer("knows "+dropped[0]), func(p Problem) bool {
			// The field may be one more choice where one must be made.
			return mended(p) || !p.Update && p.Path != "" && holdsAny(p.Path, dropped)
		})
	}
	unless(problems, a.server.newer("has that function"), func(p Problem) bool {
		return strings.Contains(p.Message, "undeclared reference to")
	})
	a.gates.all = true
	unless(problems, a.server.newer("has switched on a feature that allows it"), a.mends())
}
