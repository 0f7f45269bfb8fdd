package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
)

// gateFlags choose the findings that fail a run.
type gateFlags struct{ failOn, accept []string }

func (f *gateFlags) register(set *pflag.FlagSet) {
	set.StringSliceVar(&f.failOn, "fail-on", nil,
		"also fail for the findings of a `rule`: "+strings.Join(check.Rules[1:], ", "))
	set.StringSliceVar(&f.accept, "accept", nil,
		"let this run pass though it has findings of a `rule`, such as refused")
}

func (f *gateFlags) validate() error {
	return errors.Join(check.CheckRules("--fail-on", f.failOn), check.CheckRules("--accept", f.accept))
}

// forSide adds the rules of the fleet's file to those of the flags.
func (f *gateFlags) forSide(side *fleet.Result) check.Gate {
	return check.Gate{FailOn: slices.Concat(f.failOn, side.Config.FailOn), Accept: f.accept}
}

func (f *gateFlags) judge(findings []check.Finding, side *fleet.Result) ([]check.Finding, error) {
	return f.forSide(side).Judge(findings), check.CheckRules("failOn in the fleet's file", side.Config.FailOn)
}

// failing is the error for the findings that fail a run, or nil.
func failing(findings []check.Finding) error {
	rules := check.Failing(findings)
	if len(rules) == 0 {
		return nil
	}
	return fmt.Errorf("these findings fail the check: %s; mend them, or let this run pass with --accept %s",
		strings.Join(rules, ", "), strings.Join(rules, ","))
}
