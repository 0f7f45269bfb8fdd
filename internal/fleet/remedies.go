package fleet

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
	"github.com/bowline/bowline/internal/render/reads"
	"github.com/bowline/bowline/internal/support/redact"
)

// Remedy is a flag with which a run would see what this one could not, and what to know before passing it.
type Remedy struct{ Flag, Note string }

// Advice gives one command with all the remedies, and then a line for each note. The command is empty if the caller's
// has arguments, which may be secret. So is the result if there is no remedy.
func Advice(command string, remedies []Remedy) string {
	var flags, notes []string
	for _, remedy := range remedies {
		flags, notes = append(flags, remedy.Flag), append(notes, remedy.Note)
	}
	if len(remedies) == 0 {
		return ""
	} else if command == "" {
		command = "this again with"
	}
	distinct := func(all []string) []string { return slices.Compact(slices.Sorted(slices.Values(all))) }
	return fmt.Sprintf("To check that, run %s %s\n%s", command, strings.Join(distinct(flags), " "),
		strings.Join(distinct(notes), "\n"))
}

func hideRemedies(m mask.Mask, remedies []Remedy) (hidden []Remedy) {
	for _, remedy := range remedies {
		hidden = append(hidden, Remedy{m.Message(remedy.Flag), m.Message(remedy.Note)})
	}
	return hidden
}

// unfetchedError is for a git repository that no checkout has, and that could not be fetched.
type unfetchedError struct {
	url string
	error
}

func (e unfetchedError) Unwrap() error { return e.error }

// remediesFor takes the failure of an Application's source, with what its render read, or that of an ApplicationSet.
func (w *walk) remediesFor(of manifest.Object, err error, read reads.Record) []Remedy {
	if err == nil {
		return nil
	}
	unreachable := host.CodeOf(err) == host.Unreachable ||
		slices.ContainsFunc(read.Charts, func(c reads.Chart) bool { return c.Failure == host.Unreachable }) ||
		slices.ContainsFunc(read.Remotes, func(r reads.Remote) bool { return r.Failure == host.Unreachable })
	if unfetched, is := errors.AsType[unfetchedError](err); is && host.CodeOf(err) != host.NoSuchRevision {
		url := redact.URLs(unfetched.url)
		repo := func(dir string) string { return "--repo " + shellescape.Quote(url+"="+dir) }
		if w.hasPathsOf(of, unfetched.url) {
			return []Remedy{{repo("."), url + " could not be fetched, and this checkout has its paths. " +
				"The flag says that it is this repository."}}
		} else if !unreachable || !strings.HasPrefix(url, "http") {
			// Confined content has no login, and a person's own git has.
			dir := "../" + strings.TrimSuffix(path.Base(strings.ReplaceAll(url, ":", "/")), ".git")
			note := "First run: " + shellescape.QuoteCommand([]string{"git", "clone", "--", url, dir})
			if unreachable {
				note = "The network is the cause, so clone where the server can be reached. " + note
			}
			return []Remedy{{repo(dir), note}}
		}
	}
	if !unreachable {
		return nil
	}
	dir := w.Engine.Downloads()
	if dir == "" {
		dir = "../downloads"
	}
	return []Remedy{{"--downloads " + shellescape.Quote(dir), "The network is the cause: a download's server " +
		"cannot be reached from here. Run that where it can. With a copy of " + dir + ", it then works here too."}}
}

// hasPathsOf reports whether the side has something that a manifest takes from a repository, as it has if that is a
// mirror of the checkout's, its former name, or what it was forked from.
func (w *walk) hasPathsOf(o manifest.Object, url string) bool {
	var patterns []string
	sources := declaredSources(o)
	for _, source := range sources {
		if source["repoURL"] == url {
			patterns = append(patterns, manifest.String(source, "path"))
		}
		manifest.EachText(manifest.Child(source, "helm")["valueFiles"], false, func(file string) {
			ref, rest := argocd.SplitRef(file)
			lends := func(other manifest.Map) bool { return other["ref"] == ref && other["repoURL"] == url }
			if slices.ContainsFunc(sources, lends) {
				patterns = append(patterns, rest)
			}
		})
	}
	eachGenerator(o, "git", func(git manifest.Map) {
		for _, item := range slices.Concat(manifest.Items(git, "directories"), manifest.Items(git, "files")) {
			if git["repoURL"] == url {
				patterns = append(patterns, manifest.String(item, "path"))
			}
		}
	})
	// Every repository has a top.
	return w.top.Clone.HasNamesake(url) || slices.ContainsFunc(patterns, func(pattern string) bool {
		return strings.Trim(wildcard.ReplaceAllString(pattern, ""), "./") != "" && len(below(w.top, pattern)) > 0
	})
}
