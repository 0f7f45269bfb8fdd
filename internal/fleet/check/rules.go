package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The rules of what a change does.
const (
	Refused         = "refused"
	DataLoss        = "data-loss"
	Prune           = "prune"
	BrokenReference = "broken-reference"
	UnknownField    = "unknown-field"
	NeverArrives    = "never-arrives"
	StaleValue      = "stale-value"
	UnusedValue     = "unused-value"
	Restart         = "restart"
)

// MarkedValue is the warning that a plan changes marked values, in a run that cannot show their update.
const MarkedValue = "marked-value"

// Rules are those that --fail-on and --accept take, in order of risk.
var Rules = []string{
	Refused, DataLoss, Prune, BrokenReference, UnknownField, NeverArrives, StaleValue, UnusedValue, Restart,
}

// IsRule reports whether name is one of Rules.
func IsRule(name string) bool { return slices.Contains(Rules, name) }

// CheckRules refuses a name that is not one of Rules. Setting is the flag or the key that gave the names.
func CheckRules(setting string, names []string) error {
	for _, name := range names {
		if !IsRule(name) {
			return fmt.Errorf("%s has %q, which is no rule; use %s", setting, name, strings.Join(Rules, ", "))
		}
	}
	return nil
}

// Sort orders findings by risk, Application and object. Those of other checks come last, in the order that they had.
func Sort(findings []Finding) {
	risk := func(f Finding) uint { return uint(slices.Index(Rules, f.Rule)) }
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if !IsRule(a.Rule) || a.Rule != b.Rule {
			return cmp.Compare(risk(a), risk(b))
		}
		return cmp.Or(cmp.Compare(a.Application, b.Application), cmp.Compare(a.Object, b.Object))
	})
}

// Gate decides which findings fail a run.
type Gate struct{ FailOn, Accept []string }

// Judge returns the findings with their levels. A refusal fails by itself only if it is certain, since a gate that
// raises false alarms gets turned off.
func (g Gate) Judge(findings []Finding) []Finding {
	judged := slices.Clone(findings)
	for i, f := range judged {
		switch {
		case !IsRule(f.Rule):
		case slices.Contains(g.Accept, f.Rule):
			judged[i].Level = Warning
		case slices.Contains(g.FailOn, f.Rule), f.Rule == Refused && f.When == "":
			judged[i].Level = Failure
		}
	}
	return judged
}

// Failing lists the rules of the findings that fail the run, in order of risk.
func Failing(findings []Finding) []string {
	return slices.DeleteFunc(slices.Clone(Rules), func(rule string) bool {
		return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == rule && f.Level == Failure })
	})
}
