package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/native"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// StepOf can be taken again only if the Application has rendered.
func (f *Fleet) StepOf(app *Application) *Step {
	s := app.walk.newStep(Subject{ApplicationKind, app.Name}, app.Manifest, app.madeBy, app.Ancestors)
	r := &applicationStep{f: f, app: app}
	for _, source := range app.Sources {
		real := &engine.Original{Answer: source.answer.Answer}
		r.sources = append(r.sources, &triedSource{Source: source, original: real, charts: real.Reads.Charts})
	}
	if s.Objects, s.Repeater, s.App = app.Objects, r, app; app.ByHand && app.Err == nil {
		s.Objects = app.Sources[0].Objects()
	}
	return s
}

// Steps are those of a result's Applications, failed or not, and of all that yields Applications.
func (f *Fleet) Steps(r *Result) []*Step {
	steps, has := slices.Clone(r.makers), map[*Application]bool{}
	for _, maker := range steps {
		has[maker.App] = true
	}
	for _, app := range r.Applications {
		if !has[app] {
			steps = append(steps, f.StepOf(app))
		}
	}
	return steps
}

// Met names the subjects of a kind that the side has, selected or not.
func (r *Result) Met(kind string) (names []string) {
	for subject := range r.met {
		if subject.Kind == kind {
			names = append(names, subject.Name)
		}
	}
	return names
}

// MayReadUnseen reports whether a file may be read by something that has no Step, since it failed, was skipped or
// could not be seen.
func (r *Result) MayReadUnseen(name string) bool {
	reads := func(f Failure) bool { return f.Hides || f.Inputs[name] != "" }
	return slices.ContainsFunc(r.Failures, reads) || slices.ContainsFunc(r.Unseen, reads) ||
		len(r.Skipped) > 0 && slices.Contains(r.read, name)
}

// maker is the Step that yields an Application's children.
func (w *walk) maker(app *Application) *Step {
	if !w.Recursive && !app.ByHand || !slices.ContainsFunc(app.Objects, find.IsApplication) {
		return nil
	}
	w.result.makers = append(w.result.makers, w.StepOf(app))
	return w.result.makers[len(w.result.makers)-1]
}

// SameInputs reports whether two renders of an Application had the same manifest, files and charts.
func SameInputs(a, b *Application) bool {
	sameChart := func(a, b reads.Chart) bool { return a.Digest == b.Digest }
	byDigest := func(s *Source) []reads.Chart {
		all := slices.SortedFunc(slices.Values(s.answer.Reads.Charts), func(a, b reads.Chart) int {
			return cmp.Compare(a.Digest, b.Digest)
		})
		return slices.CompactFunc(all, sameChart)
	}
	sameSource := func(a, b *Source) bool {
		return a.checkouts().Digest(a.names()) == b.checkouts().Digest(b.names()) &&
			slices.EqualFunc(byDigest(a), byDigest(b), sameChart)
	}
	return bytes.Equal(a.Manifest.JSON, b.Manifest.JSON) && slices.EqualFunc(a.Sources, b.Sources, sameSource)
}

// names adds the source's override files to those that its render read.
func (s *Source) names() reads.Names {
	names := slices.Clone(s.answer.names)
	if len(names) > 0 && len(s.overrides) > 0 {
		names[0] = slices.Concat(names[0], s.overrides)
	}
	return names
}

type applicationStep struct {
	f       *Fleet
	app     *Application
	sources []*triedSource
}

type triedSource struct {
	*Source
	original *engine.Original
	// charts are those that the last render with no edits needed, and keys those of all the inputs listed so far.
	charts []reads.Chart
	keys   map[string]bool
}

func (r *applicationStep) Inputs(ctx context.Context) (all []Input) {
	for i, s := range r.sources {
		s.keys = map[string]bool{}
		for _, in := range slices.Concat(r.files(s), r.archives(ctx, s), r.downloads(ctx, s), r.given(s)) {
			if !s.keys[in.Key] {
				in.Slot = fmt.Sprint(i, " ", in.Slot)
				s.keys[in.Key], all = true, append(all, in)
			}
		}
	}
	return all
}

func (r *applicationStep) files(s *triedSource) (all []Input) {
	for i, names := range s.names() {
		url := s.RepoURL
		for _, other := range r.app.Application.Sources() {
			if i > 0 && s.request.Refs[other.Ref] == s.trees[i].Root {
				url = other.RepoURL
			}
		}
		for _, name := range names {
			in := inputOf(s.trees[i], r.app.walk.top, redact.URLs(url), name)
			if in.Slot = fmt.Sprint(i, " ", name); i == 0 && (s.Chart != "" || s.IsArtifact()) {
				in.Packaged = true
				in.From = fmt.Sprintf("the chart %s %s", cmp.Or(s.Chart, path.Base(s.RepoURL)), s.trees[i].Revision)
			}
			all = append(all, in)
		}
	}
	return all
}

func (r *applicationStep) archives(ctx context.Context, s *triedSource) (all []Input) {
	for _, chart := range s.charts {
		name := path.Base(cmp.Or(chart.Ref.Name, redact.URLs(chart.Ref.Repo))) + ".tgz"
		all = append(all, Input{
			Key: chart.Digest, Name: name, Slot: name, Digest: chart.Digest, Packaged: true,
			Read: func() ([]byte, error) { return r.f.Engine.Archive(ctx, s.Job, s.original, chart.Digest) },
		})
	}
	slices.SortStableFunc(all, func(a, b Input) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (r *applicationStep) downloads(ctx context.Context, s *triedSource) (all []Input) {
	for _, remote := range s.original.Reads.Remotes {
		address := redact.URLs(remote.Ref.URL)
		in := Input{
			Key: remote.Digest, From: address, Slot: address, Digest: remote.Digest, Packaged: true,
			Read: func() ([]byte, error) { return r.f.Engine.Download(ctx, s.Job, s.original, remote.Ref) },
		}
		if in.Tree = remote.Ref.Git; in.Tree {
			in.From += " at " + cmp.Or(remote.Ref.Revision, "HEAD")
		} else {
			in.From, in.Name = path.Split(address)
		}
		// A render may get over a download that fails.
		if remote.Digest != "" {
			all = append(all, in)
		}
	}
	slices.SortStableFunc(all, func(a, b Input) int { return cmp.Compare(a.Slot, b.Slot) })
	return all
}

func (r *applicationStep) given(s *triedSource) (all []Input) {
	for _, given := range s.original.Given() {
		var in Input
		if given.Use != nil {
			in = Input{Data: true, Uses: []sources.Use{*given.Use}, Sensitive: given.Sensitive}
			in.From = "the Terraform source " + given.Use.State()
		} else if names := s.trees[0].Relative([]string{filepath.Join(s.Job.Dir, given.Name)}); len(names) > 0 {
			in = inputOf(s.trees[0], r.app.walk.top, redact.URLs(s.RepoURL), names[0])
			in.Ciphertext, _ = in.Read() // Without it, the file is passed over.
		}
		if in.Data || in.Ciphertext != nil {
			in.Key, in.Slot, in.Read = given.Key, given.Key, func() ([]byte, error) { return given.Data, nil }
			all = append(all, in)
		}
	}
	return all
}

func (r *applicationStep) Try(ctx context.Context, change Change) ([]manifest.Object, error) {
	app := *r.app
	if change.Manifest != nil {
		parsed, err := application.Parse(change.Manifest.JSON)
		if err != nil {
			return nil, err
		}
		parsed.Metadata.Namespace, parsed.ControllerNamespace = app.Metadata.Namespace, app.ControllerNamespace
		app.Application = parsed
	}
	written := slices.DeleteFunc(app.Application.Sources(), func(s application.Source) bool { return !s.Renders() })
	if app.Manifest.JSON != nil && len(written) != len(r.sources) {
		return nil, errors.New("the Application has other sources")
	}
	var rendered [][]manifest.Object
	for i, s := range r.sources {
		without, matters := s.others(change.Only)
		if !matters {
			continue
		}
		again := *s.Source
		if app.Manifest.JSON != nil {
			if err := again.rewrite(&app, written[i], change.Edits); err != nil {
				return nil, err
			}
		}
		again.Job.Trial = &engine.Trial{
			Of: s.original, Edits: map[string][]byte{}, Without: without, Lenient: change.Only != nil,
		}
		for key, data := range change.Edits {
			if s.keys[key] {
				again.Job.Trial.Edits[key] = data
			}
		}
		again.Job.Flags.TraceSecrets = false
		got, err := r.f.answer(ctx, &again)
		if err != nil {
			return nil, app.Mask.Error(err)
		} else if change.Manifest == nil && len(change.Edits) == 0 {
			s.charts = got.Reads.Charts
		}
		rendered = append(rendered, got.Objects)
	}
	return app.join(rendered), nil
}

// others lists the origins of the source's objects, apart from that of one object. It reports whether the source
// yields that object at all.
func (s *Source) others(only *manifest.Object) (origins []string, yields bool) {
	if only == nil {
		return nil, true
	}
	for _, o := range s.Objects() {
		if o.Origin != only.Origin && !slices.Contains(origins, o.Origin) {
			origins = append(origins, o.Origin)
		}
		yields = yields || o.GroupKind() == only.GroupKind() && o.Name == only.Name
	}
	return origins, yields
}

// rewrite gives a prepared source the options that another manifest has for it. Its trees, its tool and its
// project stay.
func (s *Source) rewrite(app *Application, written application.Source, edits map[string][]byte) (err error) {
	real, env := s.Source, s.Job.Env
	if written.RepoURL != real.RepoURL || written.Path != real.Path || written.Chart != real.Chart ||
		written.TargetRevision != real.TargetRevision {
		return errors.New("the source is in another place")
	}
	s.Source = written
	for _, name := range s.overrides {
		data := edits[filepath.Join(s.trees[0].Root, name)]
		if data == nil {
			data, _ = s.trees[0].Read(name) // It was read a moment ago.
		}
		if s.Source, err = s.Override(data); err != nil {
			return err
		}
	}
	build := s.BuildEnv(s.trees[0].Revision)
	build[argocd.AppProject] = env[argocd.AppProject]
	if s.Job.Env, err = s.PluginEnv(build, env); err != nil {
		return err
	}
	if s.Plugin != nil && s.Tool != argocd.PluginTool {
		if err := s.replacePlugin(s.Tool); err != nil {
			return err
		}
	}
	s.request.Name, s.request.Namespace = app.Application.Name(), app.Spec.Destination.Namespace
	s.request.Source, err = native.ParseOptions(s.Expanded(build).Blocks())
	return err
}
