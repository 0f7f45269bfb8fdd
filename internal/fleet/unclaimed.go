package fleet

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/render/settings"
)

// PathKind is the kind of Subject for a changed file that no Application read.
const PathKind = "path"

// doubtOf says what may deploy a file that nothing read: what could not be seen or, where the roots were guessed, a
// root that is not in git. It reports whether anything may.
func doubtOf(guessed bool, programs []string, results []*Result) (doubt Failure, _ bool) {
	const setup = "run bowline setup --context NAME"
	var hiders []Failure
	for _, r := range results {
		for _, f := range slices.Concat(r.Failures, r.Unseen) {
			if f.Subject = f.In(r.ArgoCD); f.Hides {
				hiders = append(hiders, f)
			}
		}
	}
	if guessed && len(hiders) > 0 {
		// A root that is not in git is likelier than a child of what only shares Argo CD's namespace.
		candidates, _ := find.Search{Tree: results[len(results)-1].top}.Everywhere() // The run has made this search.
		hiders = slices.DeleteFunc(hiders, func(f Failure) bool { return !looksLikeAParent(f, candidates) })
	}
	for _, f := range hiders {
		doubt.Remedies = append(doubt.Remedies, f.Remedies...)
	}
	switch doubt.Reason = UnknownRoot; {
	case len(hiders) > 0:
		first := hiders[max(0, slices.IndexFunc(hiders, func(f Failure) bool { return len(f.Remedies) > 0 }))]
		otherwise := ""
		if guessed {
			otherwise = "\n  if its root is only in Argo CD instead, " + setup
		} else if first.Kind != FileKind {
			otherwise = "\n  if it does not, leave that out with --skip " + first.SkipName()
		}
		cause, _, _ := strings.Cut(first.Err.Error(), "\n")
		doubt.Reason, doubt.Hides = first.Reason, true
		doubt.Err = fmt.Errorf("nothing that was checked reads it, but the %s may lead to it: %s%s", first.Subject,
			cause, otherwise)
	case len(programs) > 0:
		doubt.Err = fmt.Errorf("no Application that Bowline found reads it, but %s may declare others, which it "+
			"cannot render; %s, and commit what that writes", some(programs, 1, ", "), setup)
	case results[0].Assumed.Directory:
		doubt.Err = errors.New("the top of the checkout was rendered as one directory, which does not read it, " +
			"but an Application may; to cover those, run bowline setup, or else pass . as the directory")
	default:
		doubt.Err = errors.New("no Application that Bowline found reads it, but one that is only in Argo CD may; " +
			setup + ", or bowline setup if there is none, and commit " + find.ConfigFile)
	}
	return doubt, guessed || doubt.Hides
}

func looksLikeAParent(f Failure, candidates []find.Candidate) bool {
	if f.Kind != ApplicationKind || len(f.Inputs) == 1 {
		return true
	}
	return slices.ContainsFunc(candidates, func(c find.Candidate) bool {
		isInput := func(marker string) bool { return f.Inputs[path.Join(c.Path, marker)] != "" }
		return c.Tool != "" && (isInput("") || isInput("Chart.yaml") ||
			slices.ContainsFunc(argocd.KustomizationNames, isInput))
	})
}

// Unclaimed returns the changed files that look meant for a cluster and that nothing read, if something may deploy them
// all the same.
func Unclaimed(changed []string, guessed bool, results ...*Result) (all []Failure) {
	unread := notRead(changed, results)
	if len(unread) == 0 {
		return nil
	}
	var programs []string
	if guessed {
		programs = notRead(find.Search{Tree: results[len(results)-1].top}.Programs(), results)
	}
	doubt, may := doubtOf(guessed, programs, results)
	if !may {
		return nil
	}
	// A file that an Application passes over in its own directory, or reads at another revision, is accounted for.
	dirs, pinned := map[string]bool{}, map[string]bool{}
	for _, r := range results {
		for _, app := range r.Applications {
			for _, s := range app.Sources {
				for i, tree := range s.trees {
					if tree.Clone != r.top.Clone || i >= len(s.answer.names) || s.Err != nil {
						continue
					}
					for _, name := range s.answer.names[i] {
						if pinned[name] = true; slices.Contains(argocd.KustomizationNames, path.Base(name)) {
							dirs[path.Dir(name)] = true
						}
					}
					dirs[path.Clean(s.Path)] = dirs[path.Clean(s.Path)] || i == 0
				}
			}
		}
	}
	// The sides of every Argo CD have the same files.
	sides := results[:min(2, len(results))]
	for _, name := range unread {
		isForACluster := func(r *Result) bool { return doubt.Hides && isManifest(name) || r.isForACluster(name) }
		if !isHidden(name) && !find.IsFixture(name) && !dirs[path.Dir(name)] && !pinned[name] &&
			(slices.Contains(programs, name) || slices.ContainsFunc(sides, isForACluster)) {
			one := doubt
			if revision := pinnedAt(name, results); revision != "" && guessed {
				one.Remedies = []Remedy{branchRemedy(revision)}
			}
			one.Subject = Subject{PathKind, name}
			all = append(all, one)
		}
	}
	return all
}

var objectField = regexp.MustCompile(`(?m)(^|[{,\s])["']?apiVersion["']?\s*:`)

// isForACluster reports whether a file is a manifest, values, Jsonnet, or a part of a chart or of a kustomization.
func (r *Result) isForACluster(name string) bool {
	switch extension := path.Ext(name); {
	case extension == ".md" || absent(filepath.Join(r.top.Root, name)):
		return false
	case extension == ".jsonnet" || extension == ".libsonnet":
		return true
	case isManifest(name):
		if text, _ := r.top.Read(name); objectField.Match(text) || strings.Contains(name, "values") {
			return true
		}
	}
	markers := slices.Concat(argocd.KustomizationNames, settings.HelmfileNames, []string{"Chart.yaml"})
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		isThere := func(marker string) bool { return !absent(filepath.Join(r.top.Root, dir, marker)) }
		if slices.ContainsFunc(markers, isThere) {
			return true
		}
	}
	return false
}
