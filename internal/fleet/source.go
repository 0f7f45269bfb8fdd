package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/native"
	"github.com/bowline/bowline/internal/render/secrecy"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Source is one source of an Application, with its overrides applied.
type Source struct {
	application.Source
	// Tool is empty if the source failed before that was known.
	Tool argocd.Tool
	// Job is what the engine is given for a plugin's source.
	Job engine.Job
	// Unclaimed is set if the source leaves the choice of plugin to discovery, which would not choose Bowline.
	Unclaimed bool
	// LikelyTool is, for another plugin's source, the one that Argo CD would pick for its directory.
	LikelyTool argocd.Tool
	Err        error

	// trees are the source's own, and then those that it names with $NAME.
	trees []*checkout.Tree
	// overrides are the .argocd-source files that it has.
	overrides []string
	// variables name those that the source sets for a plugin whose place a built-in tool takes.
	variables []string
	remedies  []Remedy
	request   native.Request
	answer    answer
}

// Objects are what the source renders.
func (s *Source) Objects() []manifest.Object { return s.answer.Objects }

// Uses lists the Terraform sources that the render asked for.
func (s *Source) Uses() []sources.Use { return s.answer.Uses }

// EachFile calls visit with the text of each file that the render read, and its name in its repository.
func (s *Source) EachFile(visit func(name string, text []byte)) {
	for i, names := range s.answer.names {
		for _, name := range names {
			if text, err := s.trees[i].Read(name); err == nil {
				visit(name, text)
			}
		}
	}
}

// directory renders the side's Dir as a plugin's source, whatever it holds.
func (w *walk) directory(ctx context.Context) {
	source := &Source{Tool: argocd.PluginTool, Job: w.jobFor("", "", ""), trees: []*checkout.Tree{w.top}}
	source.Job.Env, source.Path = w.Job.Env, append(w.top.Relative([]string{w.side.Dir}), "")[0]
	w.describeClusterOfDirectory(source)
	if source.Err = w.place(ctx, &source.Job, w.top, w.side.Dir); source.Err == nil {
		source.answer, source.Err = w.answer(ctx, source)
	}
	source.Err = source.checkSeen()
	app := &Application{Application: &application.Application{}, Sources: []*Source{source}, Err: source.Err, walk: w}
	app.noteSecrets(source)
	if w.result.Applications, w.result.met[Subject{}] = []*Application{app}, true; app.Err != nil {
		w.result.add(Failure{Reason: ReasonOf(app.Err), Err: app.Err})
	} else {
		app.Objects = source.Objects()
	}
}

func (w *walk) application(ctx context.Context, f *found) *Application {
	app := &Application{Name: f.Name, Manifest: f.Object, Ancestors: f.ancestors, Mask: f.mask, pulls: f.pulls}
	app.ByHand, app.Masked = f.byHand, f.masked && bytes.Contains(f.JSON, []byte(secrecy.Masked))
	app.walk, app.madeBy = w, f.madeBy
	parsed, err := w.parse(f)
	app.Application, app.Err = new(*parsed), f.hide(err)
	app.Metadata.Namespace = f.Namespace
	app.ControllerNamespace, app.Cluster = w.namespace, w.cluster(app.Spec.Destination)
	app.apisKnown = len(w.facts.clusters[app.Cluster].APIs) > 0
	if w.ListOnly && !w.Recursive && !f.byHand {
		app.Err = nil
		return app
	} else if app.Err != nil {
		return app
	}
	var rendered [][]manifest.Object
	// Only the plugin's sources have locks, and never in a downloaded chart.
	onlyLocks := w.Job.Flags.Relock == render.RelockApplications && !f.byHand
	for _, written := range app.Application.Sources() {
		if !written.Renders() || onlyLocks && written.Chart != "" {
			continue
		}
		source := &Source{Source: written}
		source.Err = w.prepare(ctx, app, source)
		if onlyLocks && source.Tool != "" && source.Tool != argocd.PluginTool {
			continue
		} else if source.Err == nil {
			source.answer, source.Err = w.answerWithOwnBases(ctx, source)
		}
		source.remedies = append(source.remedies, w.remediesFor(f.Object, source.Err, source.answer.Reads)...)
		source.Err = f.hide(cmp.Or(source.checkSeen(), source.checkVariables()))
		app.noteSecrets(source)
		app.Sources, rendered = append(app.Sources, source), append(rendered, source.Objects())
	}
	if app.Err = sourcesErr(app); app.Err == nil {
		app.Objects = app.join(rendered)
	}
	app.Err = f.blameParameters(app.Err)
	return app
}

// parse does its work once, since the sides of a diff have most manifests in common, and some are large.
func (w *walk) parse(f *found) (*application.Application, error) {
	parse := func() (*application.Application, error) { return application.Parse(f.JSON) }
	return w.manifests.Do(string(f.JSON), parse)
}

func (a *Application) noteSecrets(s *Source) {
	a.Mask, a.Masked = a.Mask.With(s.answer.Reads.Secrets), a.Masked || s.answer.Reads.Masked
}

// join puts the objects of the sources together. As in Argo CD, a later source's object replaces an earlier one's.
func (a *Application) join(rendered [][]manifest.Object) []manifest.Object {
	if len(rendered) == 1 {
		return rendered[0]
	}
	objects, _ := manifest.Unique(slices.Concat(rendered...), a.Spec.Destination.Namespace, true)
	return objects
}

// prepare does what the repo-server does before it renders: it finds the files, applies overrides and picks the tool.
func (w *walk) prepare(ctx context.Context, app *Application, s *Source) error {
	s.Job = w.jobFor(app.InstanceName(), app.Spec.Project, s.RepoURL)
	tree, dir, err := w.locate(ctx, s.Job, s.Source, app.pulls)
	if err != nil {
		return err
	}
	s.trees = []*checkout.Tree{tree}
	if err := w.place(ctx, &s.Job, tree, filepath.Join(tree.Root, dir)); err != nil {
		return err
	}
	names, err := s.entries(dir)
	if err != nil {
		return err
	}
	if err := s.applyOverrides(dir, names); err != nil {
		return err
	}
	tool, err := s.Source.Tool()
	if err != nil {
		return err
	}
	build := s.BuildEnv(tree.Revision)
	build[argocd.AppProject] = s.Job.Env[argocd.AppProject]
	if s.Job.Env, err = s.PluginEnv(build, w.describeCluster(app, s)); err != nil {
		return err
	}
	if builtIn := w.toolFor(s.PluginName()); builtIn != "" {
		if err := s.replacePlugin(builtIn); err != nil {
			return err
		}
		tool = builtIn
	}
	claimed := render.Claims(names, s.Job.Env, s.Job.Compat)
	if tool == argocd.PluginTool || tool == "" && claimed {
		return w.preparePlugin(s, names, claimed)
	}
	s.Tool = cmp.Or(tool, application.Discover(names))
	options, err := native.ParseOptions(s.Expanded(build).Blocks())
	if err != nil {
		return err
	}
	s.request = native.Request{
		Root: tree.Root, Refs: map[string]string{}, Tool: s.Tool, Source: options, Dir: dir,
		Name: app.Application.Name(), Namespace: app.Spec.Destination.Namespace,
	}
	if s.Tool != argocd.DirectoryTool {
		s.request.HelmMajor, s.request.Guess = w.facts.ArgoCD.Version.HelmMajor(), s.Job.Flags.Guess
		s.request.KubeVersion, s.request.APIVersions = s.Job.Env[argocd.KubeVersion], s.Job.Env.APIVersions()
	}
	return w.locateRefs(ctx, s, app.pulls)
}

func (s *Source) applyOverrides(dir string, names []string) error {
	for _, name := range s.OverrideFiles() {
		if !slices.Contains(names, name) {
			continue
		}
		s.overrides = append(s.overrides, filepath.Join(dir, name))
		data, err := s.trees[0].Read(filepath.Join(dir, name))
		if err == nil {
			s.Source, err = s.Override(data)
		}
		if err != nil {
			return fmt.Errorf("%w\n  in %s", err, name)
		}
	}
	return nil
}

func (w *walk) locateRefs(ctx context.Context, s *Source, pulls pulls) error {
	refs, err := s.Refs()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		tree, _, err := w.locate(ctx, s.Job, refs[name], pulls)
		if err != nil {
			return err
		}
		s.trees, s.request.Refs[name] = append(s.trees, tree), tree.Root
	}
	return nil
}

// Again renders a source once more, with nothing from a cache of renders.
func (f *Fleet) Again(ctx context.Context, source *Source) ([]manifest.Object, error) {
	fresh := *source
	fresh.Job.Fresh = true
	answer, err := f.answer(ctx, &fresh)
	return answer.Objects, err
}
