package predict

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// Object names what is in a place, as a finding does.
func Object(place fleet.Place) string {
	_, kind, _ := strings.Cut(place.GroupKind, "/")
	return manifest.Object{Kind: kind, Namespace: place.Namespace, Name: place.Name}.String()
}

// describe turns a settled run into what a report shows.
func (c *comparison) describe(r *run) (Application, []check.Finding) {
	app := Application{Name: r.name, Action: Changed, Changes: c.settingsChange(r.old, r.now)}
	for side, destination := range []**application.Destination{&app.From, &app.To} {
		if rendered := [2]*fleet.Application{r.old, r.now}[side]; rendered == nil {
			app.Action = [2]Action{Added, Removed}[side]
		} else {
			*destination, app.Mask = &rendered.Spec.Destination, app.Mask.With(rendered.Mask...)
		}
	}
	app.Moved = app.Action == Changed && (r.old.Cluster != r.now.Cluster || app.From.Namespace != app.To.Namespace)
	findings := slices.Concat(refusalFindings(r.refusals, nil), r.remarks)
	if r.course.deletes() && holderOf(r.old.Ancestors).Kind == fleet.SetKind {
		f := deletion(r.course, r.name)
		f.Rule, f.Object = check.Prune, r.old.Manifest.String()
		findings = append(findings, f)
	}
	unborn := r.old == nil && !c.standing && r.course.when.doubt() == blocked
	for i := range r.tasks {
		t := &r.tasks[i]
		if !t.differs && !t.deletes() && len(t.refusals)+len(t.remarks) == 0 {
			continue
		}
		t.hideOddKeys()
		// Each sync creates its hooks anew, which is no news.
		usual := t.routine && !t.extra && t.Now != nil && !c.holdsData(t)
		if t.differs && !t.hidden || t.deletes() && !usual {
			change := t.change(r.name)
			if unborn && change.Refused != "" {
				change.When = r.course.when.text(r.name)
			}
			app.Changes = append(app.Changes, change)
		}
		for _, f := range c.findingsOf(r, t, usual) {
			// An Application that cannot be created has yet to try its objects.
			if f.Rule == check.Refused && f.When == "" && unborn {
				f.When = r.course.when.text(r.name)
			}
			f.Object = Object(t.Place)
			findings = append(findings, f)
		}
	}
	for i := range findings {
		f := &findings[i]
		f.Application, f.Level = r.name, check.Warning
		// A warning is printed without what it is about.
		if !check.IsRule(f.Rule) && !c.standing {
			f.Message = strings.TrimLeft(strings.TrimSpace(r.name+" "+f.Object)+": ", ": ") + f.Message
		}
	}
	return app, findings
}

// hideOddKeys keeps a Secret's invalid keys out of messages. Kustomize makes one of a whole line that lacks its =.
func (t *task) hideOddKeys() {
	if t.Place.GroupKind != secretKind || t.Now == nil {
		return
	}
	var stars []string
	for key := range manifest.Data(*t.Now) {
		if quoted := strconv.Quote(key); key != "" && len(validation.IsConfigMapKey(key)) > 0 {
			stars = append(stars, quoted, `"***"`, "["+key+"]", "[***]", "."+key, ".***")
		}
	}
	hide := strings.NewReplacer(stars...).Replace
	for i, r := range t.refusals {
		t.refusals[i].Field, t.refusals[i].Message = hide(r.Field), hide(r.Message)
	}
	for i, f := range t.remarks {
		t.remarks[i].Field, t.remarks[i].Message = hide(f.Field), hide(f.Message)
	}
	t.why = hide(t.why)
}

func (t *task) change(application string) Change {
	change, happens := t.Change, t.when.doubt() != blocked
	change.Pruned, change.Recreated = t.fate == deleted && happens, t.fate == recreated && happens
	change.Restarts = t.restartsPods()
	switch {
	case t.fate == deleted && t.Action == Removed:
		change.Note = t.when.text(application)
	case t.deletes():
		change.Note = clauses(t.why, t.when.text(application))
	default:
		change.Note = t.why
	}
	var messages []string
	for _, refusal := range t.refusals {
		if refusal.unless == "" {
			messages = append(messages, refusal.Message)
		}
		for _, field := range refusal.causes() {
			if refusal.update && !slices.Contains(change.Immutable, field) {
				change.Immutable = append(change.Immutable, field)
			}
		}
	}
	change.Refused, change.MayPass = strings.Join(messages, "; "), messages == nil && change.Immutable != nil
	return change
}

func (t *task) restartsPods() bool {
	return t.when.doubt() != blocked &&
		(t.Restarts && t.fate == applied || t.fate == recreated && isWorkload(t.Place.GroupKind))
}

func (c *comparison) findingsOf(r *run, t *task, usual bool) []check.Finding {
	findings := slices.Concat(refusalFindings(t.refusals, t.Now), t.remarks, c.lostPasswords(r, t), lostByScaling(r, t))
	switch lost := deletion(t.outcome, r.name); {
	case !t.deletes() || usual:
	case c.holdsData(t):
		lost.Rule = check.DataLoss
		findings = append(findings, lost)
	case t.fate == recreated && t.Place.GroupKind == "batch/Job", t.fate == deleted && r.isOldCopy(t):
	default:
		lost.Rule = check.Prune
		findings = append(findings, lost)
	}
	if t.restartsPods() && !usual {
		restart := check.Finding{Rule: check.Restart, When: t.when.text(r.name), Message: "its pods are replaced"}
		if t.Restarts {
			template := func(side int) any { return manifest.Child(t.stored[side].Document(), "spec")["template"] }
			restart.Field = firstDifference(template(0), template(1), "spec.template")
		}
		findings = append(findings, restart)
	}
	return findings
}

func deletion(o outcome, application string) check.Finding {
	what := "it is deleted, since "
	if o.fate == recreated {
		what = "it is deleted and created again, since "
	}
	return check.Finding{When: o.when.text(application), Message: clauses(what+o.why, o.fix)}
}

// refusalFindings has only a warning for what is not certain, and none where a plan's unknown is all that is wrong.
func refusalFindings(refusals []refusal, o *manifest.Object) (findings []check.Finding) {
	for _, r := range refusals {
		f := check.Finding{Rule: check.Refused, Field: strings.Join(r.causes(), ", "),
			Message: clauses(r.Message, r.Fix)}
		if strings.HasSuffix(r.Message, ".") {
			f.Message = strings.TrimSpace(r.Message + " " + r.Fix)
		}
		if r.unless != "" {
			if o != nil && holdsUnknown(o.JSON) || strings.Contains(r.unless, "the apply") {
				continue
			}
			f.Rule, f.Message = unsure, "it cannot be synced, "+r.unless+": "+f.Message
		}
		findings = append(findings, f)
	}
	return findings
}
