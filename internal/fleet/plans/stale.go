package plans

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/marks"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/secrecy"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// search looks for what one plan retires in one side. It goes through each object and each file at most once.
type search struct {
	retired  marks.Identifiers[retired]
	arriving marks.Identifiers[struct{}]
	side     *fleet.Result
	apps     map[fleet.Subject]*fleet.Application
	inFile   map[fleet.File]contents
	// inFilesOf has the identifiers in the files of an Application, an ApplicationSet or a file of roots.
	inFilesOf map[fleet.Subject]map[spelling]*places
}

// stale finds the identifiers that the plan retires, and that a side holds as unmarked text.
func (p Plan) stale(key string, given sources.Given, side *fleet.Result) (findings []check.Finding) {
	if len(p.retired) == 0 {
		return nil
	}
	s := &search{
		side: side, apps: map[fleet.Subject]*fleet.Application{},
		inFile: map[fleet.File]contents{}, inFilesOf: map[fleet.Subject]map[spelling]*places{},
	}
	for _, r := range p.retired {
		s.retired.Add(r.text, r)
		// A URL may hold it as a parameter.
		if escaped := url.QueryEscape(r.text); escaped != r.text {
			r.text = escaped
			s.retired.Add(escaped, r)
		}
	}
	for _, text := range p.arriving {
		s.arriving.Add(text, struct{}{})
	}
	for _, app := range side.Applications {
		s.apps[subjectOf(app.Name)] = app
	}
	// What the plan's own source gave is new on this side. Any other may give the old value, which is then no paste.
	readsOthers, reads := map[fleet.Subject]bool{}, map[fleet.Subject]bool{}
	for _, reach := range side.Reaches() {
		isOther := func(use sources.Use) bool { return key == "" || given.KeyFor(use) != key }
		readsOthers[reach.Subject], reads[reach.Subject] = slices.ContainsFunc(reach.Uses, isOther), len(reach.Uses) > 0
	}
	kinds := fleet.ClusterKinds(side)
	for _, app := range side.Applications {
		subject := subjectOf(app.Name)
		for i, place := range app.Places(app.Objects, kinds) {
			object := app.Objects[i]
			for _, held := range s.heldBy(object) {
				mayBeOutput := readsOthers[subject] || reads[subject] && held.stillOutput()
				if finding, is := s.judge(app, object, held, mayBeOutput); is {
					object.Namespace = place.Namespace
					finding.Application, finding.Object = app.Name, object.String()
					findings = append(findings, finding)
				}
			}
		}
	}
	return append(findings, s.inUnseen()...)
}

// held is an identifier in a field.
type held struct {
	// text is all that the field holds, as a manifest would have it.
	field, text string
	about       []retired
	// encoded is set in a Secret's data, which a file may have either way.
	encoded bool
}

func (h held) stillOutput() bool { return h.about[0].stillOutput }

// heldBy takes the longest of the identifiers that start at one place, and names the others with it.
func (s *search) heldBy(object manifest.Object) (all []held) {
	doc, _ := object.Document() // An Object holds valid JSON.
	var visit func(value any, field string, isName bool)
	visit = func(value any, field string, isName bool) {
		switch value := value.(type) {
		case manifest.Map:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit(value[key], field+"."+key, isName || slices.Contains(nameFields, key))
			}
			return
		case []any:
			for i, item := range value {
				visit(item, fmt.Sprintf("%s[%d]", field, i), isName)
			}
			return
		}
		text, _ := manifest.ScalarText(value)
		written, encoded := text, object.Kind == "Secret" && strings.HasPrefix(field, ".data.")
		if encoded {
			text = secrecy.Decoded(text)
		}
		end := 0
		for _, match := range slices.SortedStableFunc(s.retired.In(text), longestFirst) {
			switch {
			case s.isInNewValue(text, match):
			case isName && strings.Trim(strings.ToLower(match.About[0].text), "abcdefghijklmnopqrstuvwxyz-_") == "":
			case match.End <= end:
				last := &all[len(all)-1]
				last.about = slices.Concat(last.about, match.About)
			default:
				all, end = append(all, held{field[1:], written, match.About, encoded}), match.End
			}
		}
	}
	visit(doc, "", false)
	return all
}

// isInNewValue is for an output that only grows, as from db.internal to eu.db.internal.
func (s *search) isInNewValue(text string, old marks.Match[retired]) bool {
	for match := range s.arriving.In(text) {
		if match.Start <= old.Start && old.End <= match.End && match.End-match.Start > old.End-old.Start {
			return true
		}
	}
	return false
}

// nameFields are Kubernetes' own, where a name such as shop-db is that of a cloud's resource only by chance.
var nameFields = []string{"name", "namespace", "labels", "matchLabels", "selector", "serviceName", "serviceAccountName"}

func longestFirst(a, b marks.Match[retired]) int { return cmp.Or(a.Start-b.Start, b.End-a.End) }

// judge looks for the identifier in the Application's files, and then in those that yield it.
func (s *search) judge(
	app *fleet.Application, object manifest.Object, h held, mayBeOutput bool,
) (_ check.Finding, isStale bool) {
	var pinned *marks.Place
	field := marks.Field{Kind: object.Kind, Name: object.Name, Path: h.field, Text: h.text}
	holder, marked := app.Manifest.Name, false
	for _, subject := range slices.Backward(append(slices.Clip(app.Ancestors), subjectOf(app.Name))) {
		all, text := s.placesIn(subject), h.about[0].text
		if found := cmp.Or(all[spelling{text, h.encoded}], all[spelling{text, false}]); found != nil &&
			len(found.unmarked) > 0 {
			at := found.likeliest(field, object.Origin, holder)
			return h.finding(at[0].File, "in "+somePlaces(at)+"; "+markIt), true
		} else if found != nil {
			pinned, marked = cmp.Or(pinned, found.pinned), true
		}
		if parent := s.apps[subject]; parent != nil {
			holder = parent.Manifest.Name
		}
	}
	if pinned != nil && !h.stillOutput() {
		return h.finding(pinned.File, "in "+pinned.String()+", at a revision that no update reaches; "+
			"move its targetRevision after the update"), true
	}
	return h.finding(object.Origin, "in "+cmp.Or(object.Origin, "its source")+", which puts it together; "+
		"mark what it is made from, or change that with the apply"), !marked && !mayBeOutput
}

const markIt = "mark it, as `bowline update --adopt` does, or change it with the apply"

func somePlaces(all []marks.Place) string {
	const shown = 3
	var names []string
	for _, place := range all[:min(shown, len(all))] {
		names = append(names, place.String())
	}
	if len(all) > shown {
		names = append(names, fmt.Sprint(len(all)-shown, " other places"))
	}
	return strings.Join(names, " or ")
}

func (h held) finding(file, where string) check.Finding {
	const shown = 3
	var causes []string
	mayStay := true
	for _, r := range h.about {
		if mayStay = mayStay && r.mayStay; len(causes) < shown && !slices.Contains(causes, r.what) {
			causes = append(causes, r.what)
		}
	}
	finding := check.Finding{Rule: check.StaleValue, Path: file, Field: h.field}
	if mayStay {
		finding.When = "unless the apply gives the same value again"
	}
	return finding.With(check.Warning, "it holds the value of %s. That value is written %s",
		strings.Join(causes, ", and of "), where)
}

// inUnseen goes by files alone, for what could not be rendered.
func (s *search) inUnseen() (findings []check.Finding) {
	for _, unseen := range slices.Concat(s.side.Failures, s.side.Unseen) {
		for _, name := range slices.Sorted(maps.Keys(unseen.Inputs)) {
			all := s.read(s.side.File(name)).occurrences
			i := slices.IndexFunc(all, func(o marks.Occurrence) bool { return !o.Marked })
			if i < 0 || unseen.Seen[name] {
				continue
			}
			longest := slices.SortedFunc(s.retired.In(all[i].Text), longestFirst)[0]
			finding := held{about: longest.About}.finding(name, "in "+all[i].String()+"; "+markIt)
			finding.Application, finding.When = unseen.Name, "if it uses that file, which was not checked"
			findings = append(findings, finding)
		}
	}
	return findings
}
