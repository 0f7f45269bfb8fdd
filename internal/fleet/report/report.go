// Package report writes a prediction for people and for programs: as text, Markdown, HTML or JSON. It masks secrets,
// puts what is risky first, and folds the text and the Markdown so that they show each change once.
package report

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/predict"
)

// Report is a prediction as it may be shown. Its JSON is for programs.
type Report struct {
	// Applications are those that differ, by name.
	Applications []Application `json:"applications"`
	Unchanged    int           `json:"unchanged"`
	// Findings are those of check.Rules, in order of risk. The others are among the Warnings.
	Findings []check.Finding `json:"findings"`
	// Schemaless counts the changed objects of which only the metadata could be checked.
	Schemaless int `json:"schemaless,omitempty"`
	// Unseen is all that was not checked. Failures repeats those of its failures that the change reaches.
	Unseen   []predict.Unseen  `json:"unseen"`
	Failures []predict.Failure `json:"failures"`
	// Advice is a command that would check what the change reaches, with a line for each thing to know first.
	Advice string `json:"advice,omitempty"`
	// Unread are the changed manifests and values that no Application read.
	Unread   []string `json:"unread"`
	Warnings []string `json:"warnings"`
	Skipped  []string `json:"skipped"`
	// Assumed says what the sides were rendered for. It is empty for a directory.
	Assumed string `json:"assumed,omitempty"`

	causes ordered[string, warning]
	// movesMarks is set for a change that only a warning tells of.
	movesMarks bool
}

// Application is what happens to one. A directory that is compared by itself has no name.
type Application struct {
	Name   string         `json:"name"`
	Action predict.Action `json:"action"`
	// From and To are its destinations before and after.
	From    *application.Destination `json:"from,omitempty"`
	To      *application.Destination `json:"to,omitempty"`
	Moved   bool                     `json:"destinationChanged,omitempty"`
	Changes []Change                 `json:"objects"`

	// was is its former name, once folding has found that it is renamed.
	was     string
	secrets hiding
}

// Options hold what a report says besides its prediction, and whether it masks secrets.
type Options struct {
	Warnings, Unread []string
	ShowSecrets      bool
	// Command is for fleet.Advice.
	Command string
}

// New makes the report.
func New(p *predict.Prediction, o Options) *Report {
	r := &Report{
		Applications: make([]Application, len(p.Applications)), Unchanged: p.Unchanged,
		Unseen: []predict.Unseen{}, Failures: []predict.Failure{}, Unread: append([]string{}, o.Unread...),
		Findings: []check.Finding{}, Warnings: []string{}, Skipped: []string{}, Schemaless: p.Schemaless,
	}
	r.Assumed = Assumed(p.Assumed[0], p.Assumed[1])
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, app := range p.Applications {
		group.Go(func() error {
			r.Applications[i] = newApplication(app, hiding{app.Mask, o.ShowSecrets})
			return nil
		})
	}
	_ = group.Wait() // Nothing fails.
	// One side may quote what is a secret on the other.
	for _, u := range p.Unseen {
		u.Name, u.Message = p.Mask.Message(u.Name), p.Mask.Message(u.Message)
		if r.Unseen = append(r.Unseen, u); u.Reached && u.Reason.IsFailure() {
			r.Failures = append(r.Failures, u.Failure)
		}
	}
	var remedies []fleet.Remedy
	for _, u := range r.Reached() {
		remedies = append(remedies, u.Remedies...)
	}
	r.Advice = p.Mask.Message(fleet.Advice(o.Command, remedies))
	for _, f := range p.Findings {
		for _, text := range []*string{&f.Application, &f.Object, &f.Path, &f.Field, &f.Message, &f.When} {
			*text = p.Mask.Message(*text)
		}
		if check.IsRule(f.Rule) {
			r.Findings = append(r.Findings, f)
		} else {
			r.warn(f)
		}
	}
	check.Sort(r.Findings)
	for _, text := range o.Warnings {
		r.warn(check.Finding{Message: text})
	}
	for _, name := range p.Skipped {
		r.Skipped = append(r.Skipped, p.Mask.Message(name))
	}
	return r
}

func newApplication(p predict.Application, secrets hiding) Application {
	app := Application{
		Name: secrets.Field("name", p.Name), Action: p.Action, Moved: p.Moved,
		From: secrets.destination(p.From), To: secrets.destination(p.To), Changes: []Change{}, secrets: secrets,
	}
	for _, predicted := range p.Changes {
		change := newChange(predicted, secrets)
		if app.Moved {
			change.Object = change.placed()
		}
		app.Changes = append(app.Changes, change)
	}
	return app
}
