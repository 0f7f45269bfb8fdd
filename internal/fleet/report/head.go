package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/predict"
)

// wording has, for each rule, its heading and what the verdict calls one and several of its findings.
var wording = map[string][3]string{
	check.Refused:         {"Would be refused", "refusal", "refusals"},
	check.DataLoss:        {"Would lose data", "loss of data", "losses of data"},
	check.Prune:           {"Would be pruned", "prune", "prunes"},
	check.BrokenReference: {"Would break a reference", "broken reference", "broken references"},
	check.UnknownField:    {"Unknown fields", "unknown field", "unknown fields"},
	check.NeverArrives:    {"Would not reach the cluster", "change that never arrives", "changes that never arrive"},
	check.StaleValue:      {"Stale values", "stale value", "stale values"},
	check.UnusedValue:     {"Unused values", "unused value", "unused values"},
	check.Restart:         {"Would restart pods", "restart", "restarts"},
}

const noChanges = "No changes."

// The outcomes with which a verdict starts.
const (
	fails     = "Fails"
	needsLook = "Needs a look"
	noRisks   = "No risks found"
)

// Verdict is one line. It starts with "Fails" if the run does.
func (r *Report) Verdict() string {
	counts, reached := map[string]int{}, len(r.Reached())
	for _, f := range r.Findings {
		counts[f.Rule]++
	}
	outcome := noRisks
	var parts []string
	switch {
	case reached > 0 || len(check.Failing(r.Findings)) > 0:
		outcome = fails
	case len(r.Findings) > counts[check.Restart], r.HasChanges() && len(r.Warnings) > 0:
		outcome = needsLook
	case !r.HasChanges():
		return noChanges
	default:
		parts = []string{r.extent()}
	}
	for _, rule := range check.Rules {
		if counts[rule] > 0 {
			parts = append(parts, count(counts[rule], wording[rule][1], wording[rule][2]))
		}
		if rule == check.Refused && reached > 0 {
			parts = append(parts, fmt.Sprint(reached, " not checked"))
		}
	}
	if len(r.Warnings) > 0 {
		parts = append(parts, count(len(r.Warnings), "warning", "warnings"))
	}
	return outcome + ": " + strings.Join(parts, ", ") + "."
}

// extent says how much changes.
func (r *Report) extent() string {
	switch {
	case len(r.Applications) == 0:
		return "nothing that could be compared changes"
	case r.Applications[0].Name == "":
		return count(len(r.Applications[0].Changes), "object changes", "objects change")
	}
	return count(len(r.Applications), "Application changes", "Applications change")
}

// Summary counts the Applications in one line, which is empty for a directory, and the objects in another.
func (r *Report) Summary() (applications, objects string) {
	apps, changes, named := map[predict.Action]int{}, map[predict.Action]int{}, r.Unchanged > 1
	for _, u := range r.Unseen {
		named = named || u.Kind != ""
	}
	for _, app := range r.Applications {
		apps[app.Action]++
		named = named || app.Name != ""
		for _, change := range app.Changes {
			changes[change.Action]++
		}
	}
	count := func(n map[predict.Action]int) string {
		return fmt.Sprintf("%d added, %d changed, %d removed", n[predict.Added], n[predict.Changed], n[predict.Removed])
	}
	if named {
		applications = fmt.Sprintf("Applications: %s, %d unchanged.", count(apps), r.Unchanged)
	}
	if len(r.Failures) > 0 {
		applications += fmt.Sprintf(" Failures: %d.", len(r.Failures))
	}
	switch reached := len(r.Reached()); {
	case reached > 0:
		return applications, fmt.Sprintf("%s, and %d not checked.", count(changes), reached)
	case !r.HasChanges():
		return applications, noChanges
	}
	return applications, count(changes) + "."
}

// counts is the summary in one line.
func (r *Report) counts() string {
	applications, objects := r.Summary()
	if objects == noChanges {
		return applications
	}
	return strings.TrimSpace(applications + " Objects: " + objects)
}

// head has what a reader must know before the changes, in order of risk. A failure's cause gets causeRoom bytes.
func (r *Report) head(full bool, causeRoom int) (lists []list) {
	for _, rule := range check.Rules {
		lists = append(lists, r.findings(rule, full))
		switch rule {
		case check.Refused:
			lists = append(lists, r.notChecked(full, causeRoom))
		case check.Prune:
			lists = append(lists, r.leftBehind(full))
		}
	}
	lists = append(lists, plainList("Changed, but read by no Application", r.Unread))
	if r.Schemaless > 0 {
		lists = append(lists, plainList("No known schema", []string{count(r.Schemaless, "object", "objects") +
			" of a kind that neither the fleet nor its facts define, so only the metadata was checked"}))
	}
	return slices.DeleteFunc(lists, func(l list) bool { return l.count == 0 })
}

func (r *Report) findings(rule string, full bool) list {
	var byMessage ordered[string, member]
	l := list{heading: wording[rule][0], rule: rule}
	for _, f := range r.Findings {
		if f.Rule != rule {
			continue
		}
		// The changes say why pods restart.
		if rule == check.Restart && !full {
			f.Field = ""
		}
		message := f.Message
		for _, place := range []string{f.Field, f.Path} {
			if !strings.Contains(message, place) {
				message = place + ": " + message
			}
		}
		if !strings.Contains(message, f.When) {
			message += " (" + f.When + ")"
		}
		byMessage.add(message, member{f.Application, f.Object})
		l.fails = l.fails || f.Level == check.Failure
	}
	r.fill(&l, byMessage, full)
	return l
}

// leftBehind lists the objects that are no longer rendered, and that Argo CD would not delete.
func (r *Report) leftBehind(full bool) list {
	// One that goes only after a refusal is mended has a finding that says so.
	goes := map[member]bool{}
	for _, f := range r.Findings {
		if f.Rule == check.Prune || f.Rule == check.DataLoss {
			goes[member{f.Application, f.Object}] = true
		}
	}
	var byMessage ordered[string, member]
	for _, app := range r.Applications {
		for _, c := range app.Changes {
			m := member{app.Name, c.placed()}
			if c.Action == predict.Removed && !c.Pruned && !goes[m] && withoutHash(c.Kind, c.Name) == c.Name {
				byMessage.add(strings.Trim(c.Note+"; "+c.When, "; "), m)
			}
		}
	}
	l := list{heading: "No longer rendered, but not pruned"}
	r.fill(&l, byMessage, full)
	return l
}

// fill gives each message once. A few members have a line each, and many share their lines.
func (r *Report) fill(l *list, byMessage ordered[string, member], full bool) {
	few := 10
	if l.rule == check.Restart {
		few = 3
	}
	namespaces := map[string]string{}
	for _, app := range r.Applications {
		namespaces[app.Name] = app.namespace()
	}
	for message, members := range byMessage.all() {
		var rows []string
		for i, m := range members {
			rows = append(rows, cmp.Or(rowsOf([]member{m}, 1)[0], "The directory"))
			members[i].object = strings.Replace(m.object, " "+namespaces[m.application]+"/", " ", 1)
		}
		if !full && len(members) > few {
			rows = rowsOf(members, few)
		}
		l.addAll(rows, len(members), message)
	}
}
