package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/predict"
)

// routine gathers the edits that follow from others, and that take one line however many objects have them.
type routine struct {
	// lines are by what they have in common, which for the labels of several charts is their versions.
	lines ordered[string, routineLine]
	// versions are the new ones in the labels of charts.
	versions map[string]bool
}

type routineLine struct{ text, application string }

var (
	versionLabels = []string{step("helm.sh/chart"), "chart", step("app.kubernetes.io/version")}
	checksumKey   = regexp.MustCompile(`(?i)checksum|hash|digest`)
	// The hash of a commit or of an image says what runs, and follows from no other edit.
	namesVersion = regexp.MustCompile(`(?i)(commit|\bgit|image|revision)[^/]*(hash|digest)[^/]*$`)
	checksum     = regexp.MustCompile(`^(sha\d+:)?[0-9a-f]{32,}$`)
	chartVersion = regexp.MustCompile(`-v?(\d+\.\d+\.\d+.*)$`)
)

// texts gives an edit that replaces one line of text by another, with the last three steps of its path.
func (e edit) texts() (tail []string, old, now string, ok bool) {
	old, _ = e.old.(string)
	now, _ = e.now.(string)
	if len(e.path) < 3 || old == "" || now == "" || strings.Contains(old+now, "\n") {
		return nil, "", "", false
	}
	return e.path[len(e.path)-3:], old, now, true
}

func newRoutine(apps []Application) *routine {
	r := &routine{versions: map[string]bool{}}
	for _, app := range apps {
		for _, c := range app.Changes {
			for _, e := range c.edits {
				if tail, _, now, ok := e.texts(); ok && slices.Contains(versionLabels[:2], tail[2]) {
					if m := chartVersion.FindStringSubmatch(now); m != nil {
						r.versions[m[1]] = true
					}
				}
			}
		}
	}
	return r
}

// line is empty for an edit that is not routine. A selector's labels are not under metadata, and so never are.
func (r *routine) line(c Change, e edit) string {
	tail, old, now, ok := e.texts()
	if !ok {
		return ""
	}
	key := strings.Trim(tail[2], `"`)
	switch under := tail[0] + "." + tail[1]; {
	case under == "metadata.labels" && slices.Contains(versionLabels, tail[2]):
		return fmt.Sprintf("label %s: %s -> %s", key, old, now)
	case under == "metadata.annotations" && checksumKey.MatchString(key) && !namesVersion.MatchString(key) &&
		checksum.MatchString(old) && checksum.MatchString(now):
		return "annotation " + key + ": a new checksum"
	case c.Kind == "Application" && key == "targetRevision" && r.versions[strings.TrimPrefix(now, "v")]:
		return fmt.Sprintf("%s of the Application %s: %s -> %s", key, c.Name, old, now)
	}
	return ""
}

// take removes the routine edits from an Application's objects.
func (r *routine) take(app *Application) {
	app.Changes = slices.Clone(app.Changes)
	for i := range app.Changes {
		c := &app.Changes[i]
		if c.Action != predict.Changed || !c.isPlain() {
			continue
		}
		taken := map[string]bool{}
		c.drop(func(e edit) bool {
			line := r.line(*c, e)
			if line != "" && !taken[line] {
				taken[line] = true
				when := strings.TrimSuffix(", "+c.When, ", ")
				r.lines.add(withoutChartName(line, e)+when, routineLine{line + when, app.Name})
			}
			return line != ""
		})
	}
}

// withoutChartName puts a star for the name in a label that has the same name, and another version, on each side.
func withoutChartName(line string, e edit) string {
	_, old, now, _ := e.texts()
	name := chartVersion.ReplaceAllString(now, "")
	if name == now || name != chartVersion.ReplaceAllString(old, "") {
		return line
	}
	return strings.Replace(line, old+" -> "+now, "*"+old[len(name):]+" -> *"+now[len(name):], 1)
}

// list takes how many objects follow the new hash of a generated name.
func (r *routine) list(followers int) list {
	l := list{heading: "Versions and checksums"}
	for common, all := range r.lines.all() {
		line, apps := all[0].text, []string{}
		for _, one := range all {
			if apps = append(apps, one.application); one.text != line {
				line = common
			}
		}
		where := cmp.Or(strings.Join(slices.Compact(apps), ", "), "the directory")
		l.add(oneLine(fmt.Sprintf("%s, in %s of %s", line, count(len(all), "object", "objects"), where)), "")
	}
	if followers > 0 {
		l.add("references to generated names: a new hash, in "+count(followers, "object", "objects"), "")
	}
	return l
}
