package unused

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/explain"
)

// added reports a value only if no Application that gains it may use it.
func (c *checker) added() {
	for _, ch := range c.changes {
		c.clear(ch, ch.shown, nil)
	}
	for _, ch := range c.changes {
		doubted := slices.DeleteFunc(slices.Clone(ch.added), func(s *setting) bool {
			return c.isUsed(ch, s) || ch.copied[s] && c.wasAnywhere(s)
		})
		// One value takes one render to clear, which is less than unpacking the charts.
		isDocumented := func(s *setting) bool { return ch.after.declares(s) && len(ch.rivals(s)) == 0 }
		open := slices.Clone(doubted)
		if len(open) > 1 {
			open = slices.DeleteFunc(open, isDocumented)
		}
		ch.added = slices.DeleteFunc(ch.after.asItIs().dead(open), isDocumented)
		ch.after.untried = slices.DeleteFunc(ch.after.untried, isDocumented)
		c.clear(ch, doubted, slices.Concat(ch.added, ch.after.untried))
	}
	for _, ch := range c.changes {
		for _, s := range ch.after.untried {
			// It may be this one that uses it.
			c.judged[ch.written(s)] = true
		}
	}
	for _, ch := range c.changes {
		c.confirm(ch, slices.DeleteFunc(ch.added, func(s *setting) bool {
			return c.isUsed(ch, s) || c.judged[ch.written(s)] || !ch.after.takesAsValues(s)
		}))
	}
}

// confirm reports those of some dead settings for which there is no good reason.
func (c *checker) confirm(ch *change, dead []*setting) {
	var unread []*setting
	for _, s := range dead {
		c.judged[ch.written(s)] = true
		if rival := ch.overrider(s); rival != nil {
			c.report(ch, s, fmt.Sprintf("the change adds the value %s, which reaches no object, since %s "+
				"overrides it; change it there, or remove it", s.key,
				explain.Locate(c.ctx, ch.after.step, rival.values[0])))
		} else if !ch.after.declares(s) && !ch.isOverridden(s) {
			// A default that the same change overrides is there for the next Application.
			unread = append(unread, s)
		}
	}
	for _, s := range ch.certain(ch.after.outsideFeatures(unread)) {
		switch {
		case s.rule.isImage:
			c.report(ch, s, fmt.Sprintf(
				"the change sets the image %s, which no container has; correct its name, or remove it", s.key))
		case s.rule.isParameter:
			c.reportUnread(ch, s, "the change adds the parameter "+s.key+", which reaches no Application")
		default:
			c.reportUnread(ch, s, "the change adds the value "+s.key+", which reaches no object")
		}
	}
}

// certain returns some dead settings, unless an obstacle has cut short the search for a reason.
func (ch *change) certain(dead []*setting) []*setting {
	if ch.after.obstacle != "" {
		ch.after.untried = append(ch.after.untried, dead...)
		return nil
	}
	return dead
}

func (c *checker) clear(ch *change, used, except []*setting) {
	for _, s := range used {
		if !slices.Contains(except, s) {
			c.usedAnywhere[s.pair()], c.used[ch.written(s)] = true, true
		}
	}
}

// isUsed takes a setting that a template has written to be the same as any that looks the same.
func (c *checker) isUsed(ch *change, s *setting) bool {
	return c.used[ch.written(s)] || c.usedAnywhere[s.pair()] && s.file().IsManifest && ch.maker() != nil
}

// maker is the step whose templates or patches yield the manifest. It is nil if that is written by hand.
func (ch *change) maker() *fleet.Step {
	if app := ch.after.step.App; app != nil && app.Ancestors[len(app.Ancestors)-1].Kind == fleet.FileKind {
		return nil
	}
	parent := ch.after.step.Parent()
	isTool := func(s *fleet.Source) bool { return s.Tool != argocd.DirectoryTool }
	if parent == nil || parent.Kind == fleet.FileKind ||
		parent.App != nil && !slices.ContainsFunc(parent.App.Sources, isTool) {
		return nil
	}
	return parent
}

// written is the same for a setting that a shared file, an ApplicationSet or an app-of-apps gives to many Applications.
func (ch *change) written(s *setting) [3]string {
	holder := s.file().Key
	if s.file().IsManifest {
		holder = ch.argoCD + " " + ch.after.step.Manifest.String()
		if maker := ch.maker(); maker != nil {
			holder = ch.argoCD + " from " + maker.String()
		}
	}
	return [3]string{holder, s.under + " " + s.key, s.values[0].Text}
}

// rivals set the same key elsewhere, and did before the change.
func (ch *change) rivals(s *setting) []*setting {
	if ch.before == nil || s.file().IsDefaults {
		return nil
	}
	return slices.DeleteFunc(ch.after.settings(), func(other *setting) bool {
		isIt := func(old *setting) bool { return old.id() == other.id() }
		return other.key != s.key || other == s || other.file().IsDefaults ||
			other.file() == s.file() && !s.file().IsManifest || !slices.ContainsFunc(ch.before.settings(), isIt)
	})
}

// overrider is the rival that the chart reads in place of a setting, if any.
func (ch *change) overrider(s *setting) *setting {
	for _, rival := range ch.rivals(s) {
		if !s.rule.isImage && !s.rule.isParameter && ch.after.takesAsValues(rival) && ch.after.reads(rival) {
			return rival
		}
	}
	return nil
}

// dropped reports a value that reached an object with the old chart, and reaches none with the new one.
func (c *checker) dropped() {
	// Nearly any new template casts doubt on a switch, so each is tried in only one Application of a chart.
	cleared := map[[3]string]bool{}
	for _, ch := range c.changes {
		id := func(s *setting) [3]string { return [3]string{ch.charts, s.key, s.values[0].Text} }
		doubted := slices.DeleteFunc(ch.dropped, func(s *setting) bool {
			return cleared[id(s)] || c.judged[ch.written(s)]
		})
		for _, s := range doubted {
			cleared[id(s)] = s.isSwitch()
		}
		dead := slices.DeleteFunc(slices.Clone(ch.after.asItIs().dead(doubted)), func(s *setting) bool {
			old := ch.before.settings()
			i := slices.IndexFunc(old, func(old *setting) bool { return old.id() == s.id() })
			isCleared := i < 0 || !ch.before.reads(old[i]) || !ch.after.takesAsValues(s) || ch.isOverridden(s)
			ch.after.obstacle = cmp.Or(ch.after.obstacle, ch.before.obstacle)
			return isCleared && ch.after.obstacle == ""
		})
		for _, s := range ch.certain(ch.after.outsideFeatures(dead)) {
			cleared[id(s)] = false
			c.reportUnread(ch, s, "the new chart stops reading the value "+s.key+", which reached an object before")
		}
	}
}

// untried has a warning for each obstacle.
func (c *checker) untried() (warnings []check.Finding) {
	for _, cause := range []obstacle{outOfRenders, unrepeatable, unreachable} {
		var names []string
		met := map[[3]string]bool{}
		for _, ch := range c.changes {
			doubted := map[obstacle][]*setting{ch.after.obstacle: ch.after.untried, unreachable: ch.after.unreached}
			for _, s := range doubted[cause] {
				if !met[ch.written(s)] && !c.isUsed(ch, s) {
					met[ch.written(s)] = true
					names = append(names, s.key+" in "+cmp.Or(s.file().Name, s.file().From))
				}
			}
		}
		if len(names) > 0 {
			warnings = append(warnings, check.Finding{Level: check.Warning, Message: fmt.Sprintf(
				"these values may be unused, and were not checked: %s; %s", check.Some(names), cause)})
		}
	}
	return warnings
}

// isOverridden reports whether the chart does read the key, from another place.
func (ch *change) isOverridden(s *setting) bool {
	return slices.ContainsFunc(ch.after.settings(), func(other *setting) bool {
		return other != s && other.key == s.key && (other.file() != s.file() || s.file().IsManifest) &&
			ch.after.reads(other)
	})
}

// reportUnread leaves the end of the message for when the verdicts are in, so that advice takes no render from them.
func (c *checker) reportUnread(ch *change, s *setting, message string) {
	c.unadvised = append(c.unadvised, unadvised{len(c.findings), ch, s})
	c.report(ch, s, message)
}

func (c *checker) report(ch *change, s *setting, message string) {
	c.judged[ch.written(s)] = true
	step := ch.after.step
	f := check.Finding{Rule: check.UnusedValue, Level: check.Warning, Field: s.key, Message: message}
	if step.App == nil {
		f.Object = step.Manifest.String()
	} else {
		f.Application = fleet.Qualified(ch.argoCD, step.App.Name)
	}
	parent := step.Parent()
	if !s.file().IsManifest || parent == nil || parent.App == nil || len(c.findings) < maxTraced {
		f.Path = explain.Locate(c.ctx, step, s.values[0]).String()
	}
	c.findings = append(c.findings, f)
}
