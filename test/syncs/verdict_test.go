package syncs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// report is the JSON of `bowline diff`.
type report struct {
	Applications []struct {
		Name    string
		Objects []struct {
			Kind, Namespace, Name, Note string
			Pruned, Recreated           bool
		}
	}
	Findings []finding
	Warnings []string
	Unseen   []any
}

type finding struct{ Rule, Application, Object, Message, When string }

// The fates of an object, and the other things that are counted.
const (
	kept      = "kept"
	deleted   = "deleted"
	recreated = "recreated"
	refused   = "refused"
	ignored   = "never arrived"
	raced     = "in a race"
	waited    = "of those only after a person's sync"

	lostInRetry = "hooks that a failed retry did not create again"
)

// claim is what the report says of an object that does not stay.
type claim struct{ fate, text string }

func (c claim) isRace() bool { return strings.Contains(c.text, "which is a race") }

func (c claim) waits() bool {
	return strings.Contains(c.text, "at a sync") || strings.Contains(c.text, "at the next sync") ||
		strings.Contains(c.text, "once a person")
}

// claims reads the objects' marks, and the findings. Where both speak, they must agree.
func (r *report) claims(id string) (claims map[string]claim, faults []string) {
	claims, marked := map[string]claim{}, map[string]string{}
	// Two Applications speak of an object that moves.
	add := func(name string, c claim) {
		if !claims[name].isRace() {
			claims[name] = c
		}
	}
	for _, app := range r.Applications {
		for _, o := range app.Objects {
			if !strings.HasPrefix(app.Name, id) || !o.Pruned && !o.Recreated {
				continue
			}
			name, fate := nameOf(o.Kind, o.Namespace, o.Name),
				map[bool]string{true: deleted, false: recreated}[o.Pruned]
			marked[app.Name+name] = fate
			add(name, claim{fate, o.Note})
		}
	}
	lost := map[string]bool{}
	for _, f := range r.findings(id) {
		if f.Rule != "prune" && f.Rule != "data-loss" || strings.Contains(f.When, "no longer refused") {
			continue
		}
		fate := map[bool]string{true: recreated,
			false: deleted}[strings.HasPrefix(f.Message, "it is deleted and created")]
		if mark := marked[f.Application+f.Object]; mark != fate &&
			(mark != "" || f.Object != "Application argocd/"+f.Application) {
			faults = append(faults, fmt.Sprintf("%s is %s in a finding, and marked as %q", f.Object, fate, mark))
		}
		add(f.Object, claim{fate, f.Message + "; " + f.When})
		lost[f.Object] = f.Rule == "data-loss"
	}
	for name := range claims {
		if holdsData(name) != lost[name] {
			faults = append(faults, fmt.Sprintf("for %s, data-loss is %t", name, lost[name]))
		}
	}
	return claims, faults
}

func holdsData(name string) bool {
	kind, _, _ := strings.Cut(name, " ")
	return slices.Contains([]string{"PersistentVolumeClaim", "StatefulSet", "Namespace", "Widget"}, kind)
}

func (r *report) findings(id string) []finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f finding) bool {
		return !strings.HasPrefix(f.Application, id)
	})
}

// history is the cluster before the change, once Argo CD has done what it does unasked, and once a person has done the
// rest.
type history struct{ before, unasked, last snapshot }

func fateIn(s snapshot, name string, was doc) string {
	switch is := s[name]; {
	case is == nil || is.String("metadata", "deletionTimestamp") != "" && !strings.HasPrefix(name, "AppProject "):
		return deleted
	case is.String("metadata", "uid") != was.String("metadata", "uid"):
		return recreated
	}
	return kept
}

// endsInRetry reports whether the last sync of an object's Application failed, and was tried again.
func (s snapshot) endsInRetry(o doc) bool {
	name, _, _ := strings.Cut(o.String("metadata", "annotations", "argocd.argoproj.io/tracking-id"), ":")
	state := s[nameOf("Application", "argocd", name)].Object("status", "operationState")
	return state.String("phase") == "Failed" && state.String("retryCount") != ""
}

// judge compares one scenario's part of the report with what happened, and counts what it has compared.
func (h history) judge(s scenario, r *report, counts map[string]int) (faults []string) {
	id := s.before.id
	claims, faults := r.claims(id)
	for name := range claims {
		if h.before[name] == nil {
			faults = append(faults, name+" is said to be deleted, and was never there")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.before)) {
		was := h.before[name]
		if scenarioOf(was)+"-" != id {
			continue
		}
		c, isClaimed := claims[name]
		early, late := fateIn(h.unasked, name, was), fateIn(h.last, name, was)
		isHook := strings.Contains(was.String("metadata", "annotations"), `/hook"`)
		if isHook && late == deleted && c.fate != deleted && h.last.endsInRetry(was) {
			// A retry deletes the hook to make room for the next, and may then fail by the results of the try before.
			late = recreated
			counts[lostInRetry]++
		}
		agrees := early != kept != c.waits() && late == c.fate
		switch {
		case c.isRace():
			counts[raced]++
			continue
		case !isClaimed:
			// That each sync creates its hooks anew is said only of those that hold data.
			agrees = late == kept || late == recreated && isHook && !holdsData(name)
		case isHook && c.waits() && late == kept:
			// An edit to a hook puts nothing out of sync, so nobody has synced it.
			agrees = true
		case strings.Contains(c.text, "its Namespace"):
			// A later sync may bring back the Namespace, and what is still rendered.
			agrees = early != kept != c.waits() && late != kept
		case name == "AppProject "+was.Namespace()+"/"+was.Name() && was.String("metadata", "finalizers") != "":
			agrees = late == deleted || h.last[name].String("metadata", "deletionTimestamp") != ""
		}
		if counts[late]++; late != kept && early == kept {
			counts[waited]++
		}
		if !agrees {
			faults = append(faults, fmt.Sprintf("%s was %s, and %s after a person's sync; the report says %v", name,
				early, late, c))
		}
	}
	return slices.Concat(faults, h.judgeRefusals(s, r, counts), h.judgeValues(id, r, counts))
}

func (h history) judgeRefusals(s scenario, r *report, counts map[string]int) (faults []string) {
	said, happened := map[string]finding{}, map[string]string{}
	for _, f := range r.findings(s.before.id) {
		if f.Rule == refused && !strings.Contains(f.When, "no longer refused") {
			said[f.Application] = f
		}
	}
	// No scenario has the project or the cluster that a warning hopes for.
	for _, warning := range r.Warnings {
		name, _, ok := strings.Cut(warning, ": it cannot be synced, unless Argo CD has")
		if ok && strings.HasPrefix(name, s.before.id) {
			said[name] = finding{Rule: refused, Message: warning}
		}
	}
	for _, app := range h.last.ofKind("Application") {
		if why := refusal(app); why != "" && scenarioOf(app)+"-" == s.before.id {
			happened[app.Name()] = why
		}
	}
	// An Application that is refused a place in the cluster shows only in its ApplicationSet.
	for _, a := range s.after.apps {
		name := s.after.id + a.name
		why := setError(h.last[nameOf("ApplicationSet", "argocd", s.after.id+a.holder)])
		// One that another ApplicationSet still owns may be told of as the parent's refusal, or as never arriving.
		isTold := func(f finding) bool { return strings.Contains(f.Message, "owned by") }
		wasTold := strings.Contains(why, "already owned") && slices.ContainsFunc(r.findings(s.before.id), isTold)
		if strings.Contains(why, name) && !wasTold {
			happened[name] = why
		}
	}
	for name, why := range happened {
		if counts[refused]++; said[name].Rule == "" {
			faults = append(faults, fmt.Sprintf("%s is refused, and the report does not say so: %s", name, why))
		}
	}
	for name, f := range said {
		// Nobody here syncs an Application that is in sync, or makes a sync fail for the sake of a hook.
		isUntried := f.When == "at the next sync" || f.When == "if a sync fails"
		if happened[name] == "" && !(claim{text: f.When}).isRace() && !isUntried {
			faults = append(faults, fmt.Sprintf("%s is not refused; the report says %v", name, f))
		}
	}
	return faults
}

// judgeValues looks at the objects whose change is said never to arrive.
func (h history) judgeValues(id string, r *report, counts map[string]int) (faults []string) {
	for _, f := range r.findings(id) {
		was, is := h.before[f.Object], h.last[f.Object]
		if f.When != "" {
			is = h.unasked[f.Object]
		}
		if f.Rule != "never-arrives" || was == nil || is == nil {
			continue
		}
		if counts[ignored]++; was.String("metadata", "labels") != is.String("metadata", "labels") ||
			was.Kind() == "Widget" && was.String("spec") != is.String("spec") {
			faults = append(faults, fmt.Sprintf("%s has changed; the report says %v", f.Object, f))
		}
	}
	return faults
}
