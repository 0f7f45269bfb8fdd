package unused

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/trials"
)

// change is what happens to one Application or ApplicationSet. Working it out takes no render.
type change struct {
	// before is nil for a new one.
	before, after *side
	// argoCD is the name of the one that it belongs to, if the fleet has several.
	argoCD string
	// added are the settings that it did not have, and dropped those that a new chart may have stopped reading.
	added, dropped []*setting
	// copied are the added ones that are in a file which it did not read before, and so may be old.
	copied map[*setting]bool
	// shown are the added ones that are plainly used, or that it is no business of this check to judge.
	shown []*setting
	// mayShare reports whether something that the run lacks may read a file.
	mayShare func(name string) bool
	// charts is the same for two that have the same new charts.
	charts string

	leaves *leaves
}

// find compares the files that differ, and opens no other.
func (c *change) find() {
	old := map[string]*trials.File{}
	for i := 0; c.before != nil && i < len(c.before.bench.Files); i++ {
		old[c.before.bench.Files[i].Slot] = c.before.bench.Files[i]
	}
	isNewChart := c.hasNewChart()
	var fresh []*setting
	had := map[[3]string]*setting{}
	for _, f := range c.after.bench.Files {
		was := old[f.Slot]
		if was != nil && (c.isSame(was, f) || !mayAddKeys(was.Text(), f.Text())) {
			continue
		}
		for _, s := range c.after.settingsIn(f) {
			c.copied[s], fresh = was == nil, append(fresh, s)
		}
		if was != nil {
			for _, s := range c.before.settingsIn(was) {
				had[s.id()] = s
			}
		}
	}
	fresh = slices.DeleteFunc(fresh, func(s *setting) bool {
		defer delete(had, s.id())
		return had[s.id()] != nil
	})
	moved := map[[2]string]bool{}
	for _, gone := range had {
		moved[gone.pair()] = true
	}
	texts := map[string]int{}
	for _, s := range fresh {
		texts[s.values[0].Text]++
	}
	for _, s := range fresh {
		// A text that a new chart or another new value could have brought shows nothing.
		if moved[s.pair()] || s.isLent() || c.isShared(s) || (isNewChart || c.before == nil) && s.isOwnDefault() ||
			c.before != nil && !isNewChart && texts[s.values[0].Text] == 1 && c.compared().gains(s) {
			c.shown = append(c.shown, s)
		} else {
			c.added = append(c.added, s)
		}
	}
	if isNewChart {
		c.findDropped(old)
	}
}

// mayAddKeys is false if the lines that differ are each the same key with another plain scalar, which is what most
// changes are. It saves parsing a long file twice.
func mayAddKeys(before, after string) bool {
	return !slices.EqualFunc(strings.Split(before, "\n"), strings.Split(after, "\n"), func(a, b string) bool {
		keyA, valueA, _ := strings.Cut(a, ": ")
		keyB, valueB, _ := strings.Cut(b, ": ")
		// The name of a parameter is its key.
		return a == b || keyA == keyB && !strings.Contains(keyA, "name") &&
			!strings.ContainsAny(keyA+valueA+valueB, "{[*|>") && !strings.Contains(valueA+valueB, ": ")
	})
}

// isShared reports whether Applications that this run does not have may use the file that a setting is in. They are
// unlikely to use one in this Application's own directory.
func (c *change) isShared(s *setting) bool {
	app, f := c.after.step.App, s.file()
	return app != nil && !f.IsManifest && !slices.ContainsFunc(app.Sources, func(source *fleet.Source) bool {
		dir := path.Clean(source.Path)
		return dir == "." && source.Chart == "" || strings.HasPrefix(f.Name, dir+"/")
	}) && c.mayShare(f.Name)
}

// hasNewChart reports whether a chart's archive, version or templates differ.
func (c *change) hasNewChart() bool {
	if c.before == nil || c.after.step.Kind != fleet.ApplicationKind {
		return false
	}
	parts := func(s *side) (digests []string) {
		for _, f := range s.bench.Files {
			if f.IsTemplate || path.Base(f.Name) == "Chart.yaml" || f.Packaged && f.IsDefaults {
				digests = append(digests, f.Digest)
			}
		}
		for _, in := range s.inputs {
			if in.IsArchive() {
				digests = append(digests, in.Digest)
			}
		}
		return digests
	}
	c.charts = strings.Join(parts(c.after), " ")
	return c.charts != strings.Join(parts(c.before), " ")
}

// findDropped lists the settings that were there before, and that the new chart's objects or defaults cast doubt on.
func (c *change) findDropped(old map[string]*trials.File) {
	newDefaults := !slices.Equal(c.before.defaultsDigests(), c.after.defaultsDigests())
	isPackaged := slices.ContainsFunc(c.after.inputs, func(in fleet.Input) bool {
		return in.Packaged || in.IsArchive()
	})
	for _, f := range c.after.bench.Files {
		l, was := c.compared(), old[f.Slot]
		// Most new templates only add fields, and then few files need to be parsed.
		if was == nil || l.lost == "" && !newDefaults && (f.IsDefaults || !l.more) {
			continue
		}
		texts := map[[3]string]string{}
		if !c.isSame(was, f) {
			for _, s := range c.before.settingsIn(was) {
				texts[s.id()] = s.values[0].Text
			}
		}
		for _, s := range c.after.settingsIn(f) {
			isDoubtful := l.loses(s)
			if isDoubtful && s.isSwitch() && isPackaged {
				// Any new or missing field casts doubt on a switch, so a packaged chart's defaults are believed.
				isDoubtful = !slices.ContainsFunc(c.after.defaults()[s.key], func(d *setting) bool {
					return d.file().Packaged
				})
			}
			isDoubtful = isDoubtful ||
				newDefaults && !s.isOwnDefault() && !c.after.hasDefault(s) && c.before.hasDefault(s)
			if !c.isSame(was, f) {
				text, had := texts[s.id()]
				// The objects cannot tell a value that is edited from one that is dropped.
				isDoubtful = had && (isDoubtful || text != s.values[0].Text && !s.isOwnDefault())
			}
			if isDoubtful && !s.rule.isImage && !s.isLent() {
				c.dropped = append(c.dropped, s)
			}
		}
	}
}

func (c *change) isSame(was, now *trials.File) bool {
	if now.IsManifest {
		return bytes.Equal(c.before.step.Manifest.JSON, c.after.step.Manifest.JSON)
	}
	return was.Digest == now.Digest
}

func (s *side) defaultsDigests() (digests []string) {
	for _, in := range s.inputs {
		if in.IsArchive() || path.Base(in.Name) == "values.yaml" {
			digests = append(digests, in.Digest)
		}
	}
	return digests
}
