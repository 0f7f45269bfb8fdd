package doctor

import (
	"context"
	"fmt"

	"github.com/bowline/bowline/internal/fleet/diff"
	"github.com/bowline/bowline/internal/manifest"
)

// Directory checks what one directory renders.
type Directory struct {
	Subject string
	// AsPerson renders with no policy, and AsSidecar under the operator's. Neither may use cached releases.
	// AsSidecar is nil where there is nothing to compare: for a native source, and if AsPerson is under the policy.
	AsPerson, AsSidecar func(context.Context) ([]manifest.Object, error)
	Project             string
	// HasPolicy is unset when there is no operator's file, so that a refusal here may not be one there.
	HasPolicy bool
}

// Check renders the directory twice as a person, and twice more as the sidecar would.
func (d Directory) Check(ctx context.Context) []Finding {
	own, ownAgain, err := twice(ctx, d.AsPerson)
	if err != nil {
		return []Finding{Failed(d.Subject, err)}
	}
	findings := []Finding{found(OK, d.Subject, "objects rendered: %d", len(own))}
	unstable, err := diff.FindUnstable(own, ownAgain)
	if err != nil {
		return append(findings, Failed(d.Subject, err))
	}
	for _, u := range unstable {
		findings = append(findings, found(Warning, d.Subject,
			"%s (%s) differs on every render, so Argo CD will keep replacing it: %s; "+
				"set the value yourself, use an existing Secret, "+
				"or list it in ignoreDifferences as a jqPathExpression, with RespectIgnoreDifferences=true",
			u.Object, u.Object.Origin, some(u.Fields)))
	}
	if d.AsSidecar == nil {
		return findings
	}
	return append(findings, d.policy(ctx, own, ownAgain))
}

func twice(
	ctx context.Context, render func(context.Context) ([]manifest.Object, error),
) (first, second []manifest.Object, err error) {
	if first, err = render(ctx); err != nil {
		return nil, nil, err
	}
	diff.NextSecond(ctx)
	second, err = render(ctx)
	return first, second, err
}

func (d Directory) policy(ctx context.Context, own, ownAgain []manifest.Object) Finding {
	level, sidecar := Failure, fmt.Sprintf("the sidecar, for project %q,", d.Project)
	if !d.HasPolicy {
		level, sidecar = Warning, "a sidecar with no operator's file (see --config)"
	}
	theirs, theirsAgain, err := twice(ctx, d.AsSidecar)
	if err != nil {
		return found(level, d.Subject, "%s would refuse it: %v", sidecar, err)
	}
	first, second := [2][]manifest.Object{own, theirs}, [2][]manifest.Object{ownAgain, theirsAgain}
	changes, err := diff.CompareSteady(first, second, false)
	if err != nil {
		return Failed(d.Subject, err)
	}
	if len(changes) == 0 {
		return found(OK, d.Subject, "%s renders the same", sidecar)
	}
	var names []string
	for _, change := range changes {
		names = append(names, change.Object)
	}
	return found(Warning, d.Subject, "%s renders something else for %s; "+
		"it probably reads a variable of your environment, "+
		"which the sidecar hides: pass it in the Application's plugin.env, "+
		"or add it to the env of a grant", sidecar, some(names))
}
