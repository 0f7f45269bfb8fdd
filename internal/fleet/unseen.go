package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// Reason says why something could not be seen.
type Reason string

// The values of Reason.
const (
	FailedRender     Reason = "failed-render"
	SharedName       Reason = "shared-name"
	MissingRevision  Reason = "missing-revision"
	MissingSubmodule Reason = "missing-submodule"
	// UnknownOutput is for what hangs on how a plan turns out, or on the next lock.
	UnknownOutput Reason = "unknown-output"
	// UnknownAPI is for what hangs on whether a cluster has an API.
	UnknownAPI Reason = "unknown-api"
	// The others are no fault of the fleet's or of the clone's. They are things that Bowline cannot know.
	MissingClusters Reason = "missing-clusters"
	OtherPlugin     Reason = "other-plugin"
	OtherTool       Reason = "other-tool"
	// UnknownRoot is for a file that a root which is not in git may deploy.
	UnknownRoot Reason = "unknown-root"
	// Encrypted is for what only the key of an encrypted value could tell.
	Encrypted Reason = "encrypted"
	// Withheld is for what is made from a value that setup left out of the facts.
	Withheld Reason = "withheld"
)

// IsFailure reports whether a command that has to give all the objects fails for this reason.
func (r Reason) IsFailure() bool {
	return !slices.Contains([]Reason{MissingClusters, OtherPlugin, OtherTool, UnknownRoot, Encrypted, Withheld}, r)
}

type unseenError struct {
	reason Reason
	error
}

// ReasonOf takes the error of a Source or of an Application.
func ReasonOf(err error) Reason {
	if unseen, ok := errors.AsType[unseenError](err); ok {
		return unseen.reason
	}
	return FailedRender
}

// Failure is an Application, an ApplicationSet or a file that could not be seen, and why.
type Failure struct {
	Subject
	Reason Reason
	Err    error
	// Inputs has digests of all by which a change can reach it: of its manifest, under "", and of files, by name.
	Inputs map[string]string
	// Given has the outputs that the side was given, if it may read any.
	Given sources.Given
	// Seen names the files that the Applications which an ApplicationSet did make have read.
	Seen map[string]bool
	// Hides is set if it may read, or yield Applications that read, files which its Inputs lack.
	Hides bool
	// Remedies would let a run see it. Without any, Err says what would.
	Remedies []Remedy

	valueFiles []string
}

// Err joins the causes of the failures and the advice on them, or is nil.
func (r *Result) Err() error {
	causes, remedies := Causes(r.Failures), []Remedy(nil)
	for _, failure := range r.Failures {
		remedies = append(remedies, failure.Remedies...)
	}
	if len(remedies) > 0 {
		causes = append(causes, errors.New(Advice("", remedies)))
	}
	return errors.Join(causes...)
}

func (w *walk) fail(subject Subject, err error, in inputs) {
	// The sides are in different places, and their errors are compared.
	message := strings.ReplaceAll(err.Error(), w.top.Root, w.side.Root)
	failure := Failure{Subject: subject, Reason: ReasonOf(err), Err: errors.New(message), Inputs: in.digests}
	failure.Hides, failure.Remedies, failure.valueFiles = in.hides, in.remedies, in.valueFiles
	if in.outputs {
		failure.Given = w.side.Given
	}
	if len(w.Apps) == 0 || subject.Kind == ApplicationKind && w.selects(subject.Name) {
		w.result.add(failure)
	} else {
		w.unselected = append(w.unselected, failure)
	}
}

func (r *Result) add(failures ...Failure) {
	for _, failure := range failures {
		if failure.Reason.IsFailure() {
			r.Failures = append(r.Failures, failure)
		} else {
			r.Unseen = append(r.Unseen, failure)
		}
	}
}

// sourcesErr joins the errors of an Application's sources. It has the reason of the gravest.
func sourcesErr(app *Application) error {
	var all []error
	var reason Reason
	for _, s := range app.Sources {
		if s.Err == nil {
			continue
		} else if reason == "" || !reason.IsFailure() && ReasonOf(s.Err).IsFailure() {
			reason = ReasonOf(s.Err)
		}
		if all = append(all, s.Err); len(app.Spec.Sources) > 1 {
			all[len(all)-1] = fmt.Errorf("%w\n  in the source %s", s.Err, cmp.Or(s.Chart, s.Path))
		}
	}
	if all == nil {
		return nil
	}
	return unseenError{reason, errors.Join(all...)}
}

// checkSeen returns the source's error, or one of its own if the render seemed to succeed and may have missed objects.
// That also replaces an error which a missing submodule has caused.
func (s *Source) checkSeen() error {
	for i, tree := range s.trees {
		for _, name := range tree.Unstaged {
			if i < len(s.answer.names) && slices.Contains(s.answer.names[i], name) {
				return unseenError{MissingRevision, fmt.Errorf("git stores %s through a filter, which Bowline never "+
					"runs, and the file has been written since it was added; run git add %[1]s", name)}
			}
		}
		for _, module := range slices.Sorted(maps.Keys(tree.Missing)) {
			isInside := func(name string) bool { return checkout.IsWithin(name, module) }
			if i == 0 && isInside(path.Clean(s.Path)) ||
				i < len(s.answer.names) && slices.ContainsFunc(s.answer.names[i], isInside) {
				return missingSubmodule(module, tree)
			}
		}
	}
	if s.Err != nil || s.Tool != argocd.DirectoryTool || s.Directory != nil || len(s.Objects()) > 0 {
		return s.blameGitCrypt()
	}
	// Argo CD offers a source that names no tool to each of its plugins.
	names, err := s.trees[0].Below(path.Clean(s.Path))
	if i := slices.IndexFunc(names, isForAnotherTool); i >= 0 {
		return unseenError{OtherTool, fmt.Errorf("the directory %s has no manifest, but a plugin may render "+
			"its files, such as %s; leave it out with --skip", s.Path, path.Base(names[i]))}
	}
	return err
}

func missingSubmodule(name string, tree *checkout.Tree) error {
	return unseenError{MissingSubmodule, fmt.Errorf("the clone lacks the commit %.12s of the submodule %s; "+
		"run git submodule update --init --recursive, with its history", tree.Missing[name], name)}
}

func isHidden(name string) bool { return strings.Contains("/"+name, "/.") }

func isForAnotherTool(name string) bool {
	return !isHidden(name) && !slices.Contains([]string{"README", "LICENSE", "OWNERS"}, path.Base(name)) &&
		!slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".md"}, path.Ext(name))
}
