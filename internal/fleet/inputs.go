package fleet

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// inputs collects the digests by which two sides can tell whether a change reaches something that neither could see.
// It has only the side's own files, since all others are the same for the same manifest.
type inputs struct {
	top     *checkout.Tree
	digests map[string]string
	// outputs is set if Terraform's outputs may reach it too.
	outputs bool
	// hides is Failure.Hides, and valueFiles are the patterns of the files that it names as values.
	hides      bool
	valueFiles []string
	remedies   []Remedy
}

func (w *walk) inputsOf(manifest []byte) inputs {
	return inputs{top: w.top, digests: map[string]string{"": fmt.Sprintf("%x", sha256.Sum256(manifest))}}
}

func (in inputs) add(names ...string) inputs {
	for _, name := range names {
		in.digests[name] = in.top.Digest([]string{name}) + in.top.Missing[name]
	}
	return in
}

// wildcard matches a template's parameter, or a glob's star.
var wildcard = regexp.MustCompile(`{{.*?}}|[*?]+|\[.*?]`)

// addBelow adds the files at and below a path, which may have wildcards.
func (in inputs) addBelow(pattern string) inputs { return in.add(below(in.top, pattern)...) }

func below(tree *checkout.Tree, pattern string) []string {
	parts := wildcard.Split(strings.TrimPrefix(path.Clean("/"+wildcard.ReplaceAllString(pattern, "*")), "/"), -1)
	// A tree that cannot be listed has failed the run elsewhere.
	if len(parts) == 1 {
		names, _ := tree.Reached(path.Clean(parts[0]))
		return names
	}
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(strings.ToValidUTF8(part, ""))
	}
	matches := regexp.MustCompile("^" + strings.Join(parts, ".*") + "(/|$)")
	names, _ := tree.Reached(".")
	return slices.DeleteFunc(names, func(name string) bool { return !matches.MatchString(name) })
}

// addBases adds the paths above their own directory that its kustomizations and charts name, and then what those name.
// A render that failed may not have come to them.
func (in inputs) addBases() inputs {
	for queue := slices.Collect(maps.Keys(in.digests)); len(queue) > 0; queue = queue[1:] {
		file := queue[0]
		if name := path.Base(file); name != "Chart.yaml" && !slices.Contains(argocd.KustomizationNames, name) {
			continue
		}
		// A file that is missing or does not parse names nothing.
		text, _ := in.top.Read(file)
		docs, _ := manifest.Parse(text)
		manifest.EachText(docs, false, func(entry string) {
			// A generator's file may follow its key.
			entry = strings.TrimPrefix(entry[strings.LastIndex(entry, "=")+1:], "file://")
			if !strings.HasPrefix(path.Clean(entry), "../") {
				return
			}
			for _, name := range below(in.top, path.Join(path.Dir(file), entry)) {
				if _, known := in.digests[name]; !known {
					in.add(name)
					queue = append(queue, name)
				}
			}
		})
	}
	return in
}

// mayBeSide is false for a source that is surely not read from the side. A repository that would be fetched may be
// this one, as in the clone of a fork, unless the fleet names this one by the URL of a remote.
func (w *walk) mayBeSide(s gitSource) bool {
	dir := w.checkoutOf(s.url)
	return (dir == "" && !w.namesItself || dir == w.side.Root) &&
		(strings.Contains(s.revision, "{{") || w.follows(w.top.Clone, s))
}

// declaredPaths are those of the side that a source's manifest names, which a render that failed may not have come to.
// Fetched has the URLs that have proved to be of other repositories.
func (w *walk) declaredPaths(
	source manifest.Map, others []manifest.Map, pulls pulls, fetched []string,
) (dirs, valueFiles []string) {
	mayBeSide := func(source manifest.Map) bool {
		url, revision := manifest.String(source, "repoURL"), manifest.String(source, "targetRevision")
		return manifest.String(source, "chart") == "" && !strings.HasPrefix(url, "oci://") &&
			!slices.Contains(fetched, url) && w.mayBeSide(gitSource{url, revision, pulls})
	}
	dir, own := manifest.String(source, "path"), mayBeSide(source)
	if own && (dir != "" || source["ref"] == nil) {
		dirs = []string{dir}
	}
	manifest.EachText(manifest.Child(source, "helm")["valueFiles"], false, func(file string) {
		ref, rest := argocd.SplitRef(file)
		lends := func(other manifest.Map) bool { return other["ref"] == ref && mayBeSide(other) }
		if ref != "" && slices.ContainsFunc(others, lends) || ref == "" && own && path.IsAbs(rest) {
			valueFiles = append(valueFiles, rest)
		} else if ref == "" && own {
			valueFiles = append(valueFiles, path.Join(dir, rest))
		}
	})
	return dirs, valueFiles
}

// addDeclared adds the files at a source's declaredPaths.
func (w *walk) addDeclared(in *inputs, source manifest.Map, others []manifest.Map, pulls pulls, fetched []string) {
	dirs, valueFiles := w.declaredPaths(source, others, pulls, fetched)
	for _, pattern := range slices.Concat(dirs, valueFiles) {
		in.addBelow(pattern)
	}
	in.valueFiles = append(in.valueFiles, valueFiles...)
}

// declaredSources finds those of an Application, or of all the templates of an ApplicationSet.
func declaredSources(o manifest.Object) (sources []manifest.Map) {
	doc, _ := o.Document() // An Object holds valid JSON.
	manifest.Visit(doc, func(fields manifest.Map) {
		spec := manifest.Child(fields, "spec")
		sources = append(sources, manifest.Items(spec, "sources")...)
		for _, one := range []manifest.Map{
			manifest.Child(spec, "source"), manifest.Child(spec, "sourceHydrator", "drySource"),
		} {
			if one != nil {
				sources = append(sources, one)
			}
		}
	})
	return sources
}

// applicationInputs are its manifest, the files under its paths and its manifest-generate-paths, and those it read.
func (w *walk) applicationInputs(app *Application) inputs {
	in, declared := w.inputsOf(app.Manifest.JSON), declaredSources(app.Manifest)
	var fetched []string
	for _, s := range app.Sources {
		if len(s.trees) > 0 && s.trees[0].Clone != w.top.Clone {
			fetched = append(fetched, s.RepoURL)
		}
	}
	for _, source := range declared {
		w.addDeclared(&in, source, declared, app.pulls, fetched)
	}
	if slices.ContainsFunc(app.Sources, func(s *Source) bool { return len(s.trees) > 0 && s.trees[0] == w.top }) {
		for _, pattern := range app.GeneratePaths() {
			in.addBelow(pattern)
		}
	}
	for _, s := range app.Sources {
		in.outputs = in.outputs || s.Tool == argocd.PluginTool
		in.remedies = append(in.remedies, hideRemedies(app.Mask, s.remedies)...)
		// This is for a source in a submodule that is named with --repo.
		if dir := w.top.Relative([]string{s.Job.Dir}); s.Job.Root != w.top.Root && len(dir) > 0 {
			in.addBelow(dir[0])
		}
	}
	// Argo CD's own chart goes to its namespace too, so a chart with no values from git counts only by its name.
	mayYield := len(in.digests) > 1 || slices.ContainsFunc(app.Sources, func(s *Source) bool {
		return s.Err != nil && find.IsAppsChart(s.Chart)
	})
	in.hides = w.Recursive && mayYield && (app.Spec.Destination.Namespace == w.namespace || w.holdsApplications(in))
	return in.add(readBy(w.top, app)...).addBases()
}

func (w *walk) holdsApplications(in inputs) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(in.digests)), func(name string) bool {
		return len(w.applicationsIn(name)) > 0
	})
}

func (w *walk) applicationsIn(name string) []manifest.Object {
	if !isManifest(name) {
		return nil
	}
	// A file that is missing or does not parse holds none.
	text, _ := w.top.Read(name)
	if !bytes.Contains(text, []byte(ApplicationKind)) {
		return nil
	}
	docs, _ := manifest.Parse(text)
	objects, _ := manifest.FromDocuments(docs, name)
	return slices.DeleteFunc(objects, func(o manifest.Object) bool { return !find.IsApplication(o) })
}

// declaredInputs are an ApplicationSet's manifest, the files under its template's paths, and those that its git
// generators choose from. They also serve for an Application that was not rendered.
func (w *walk) declaredInputs(set *found) inputs {
	in, declared := w.inputsOf(set.JSON), declaredSources(set.Object)
	for _, source := range declared {
		w.addDeclared(&in, source, declared, set.pulls, nil)
		in.outputs = in.outputs || source["plugin"] != nil
	}
	doc, _ := set.Document() // An Object holds valid JSON.
	annotations := manifest.Child(doc, "spec", "template", "metadata", "annotations")
	if len(in.digests) > 1 {
		var dirs []string
		for _, source := range declared {
			dirs = append(dirs, manifest.String(source, "path"))
		}
		written := manifest.String(annotations, application.GeneratePathsKey)
		for _, pattern := range application.GeneratePaths(written, dirs) {
			in.addBelow(pattern)
		}
	}
	// A patch is a template, so only running it would tell which files it names.
	in.hides = manifest.String(doc, "spec", "templatePatch") != ""
	eachGenerator(set.Object, "plugin", func(manifest.Map) { in.outputs = true })
	for _, pattern := range w.gitPatterns(set) {
		in.addBelow(pattern)
	}
	in.remedies = set.remedies
	return in.addBases()
}

// gitPatterns lists the paths of those of an ApplicationSet's git generators that may read the side.
func (w *walk) gitPatterns(set *found) (patterns []string) {
	eachGenerator(set.Object, "git", func(git manifest.Map) {
		if w.mayBeSide(gitSource{manifest.String(git, "repoURL"), manifest.String(git, "revision"), set.pulls}) {
			for _, item := range slices.Concat(manifest.Items(git, "directories"), manifest.Items(git, "files")) {
				if item["exclude"] != true {
					patterns = append(patterns, manifest.String(item, "path"))
				}
			}
		}
	})
	return patterns
}

// eachGenerator visits an ApplicationSet's generators of one kind, however deep they are.
func eachGenerator(set manifest.Object, kind string, visit func(manifest.Map)) {
	doc, _ := set.Document() // An Object holds valid JSON.
	manifest.Visit(doc["spec"], func(fields manifest.Map) {
		for _, generator := range manifest.Items(fields, "generators") {
			if _, is := generator[kind]; is {
				visit(manifest.Child(generator, kind))
			}
		}
	})
}

// readBy names the files of a tree that an Application's renders read or looked for.
func readBy(tree *checkout.Tree, app *Application) (names []string) {
	for _, s := range app.Sources {
		names = append(names, tree.Relative(s.checkouts().Absolute(s.answer.names))...)
	}
	return names
}
