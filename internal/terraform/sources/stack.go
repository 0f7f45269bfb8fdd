package sources

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/wildcard"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// ErrNoStack is for a source that covers many stacks, when none is chosen.
var ErrNoStack = errors.New("it depends on {stack}; choose one with stack: on the source in bowline.yaml")

// forStack returns a copy of the entry with {stack} filled in.
func forStack(entry config.Source, stack string, caller config.Caller) (config.Source, error) {
	entry, needed := fillIn(entry, config.StackVariable, stack)
	// With only plain elements, a stack cannot climb out of the path that the operator gave it.
	odd := func(element string) bool { return !plainName(element) }
	switch {
	case !needed && stack == "":
		return entry, nil
	case !needed:
		return entry, errors.New("stack goes only with a source that has {stack} in the operator's file")
	case stack == "":
		return entry, ErrNoStack
	case len(stack) > 1024 || slices.ContainsFunc(strings.Split(stack, "/"), odd):
		return entry, fmt.Errorf("%.80q is not a valid stack; use letters, digits, - and _, with / between names",
			stack)
	case !caller.Person && !wildcard.Matches(entry.Allow.Stacks, stack):
		return entry, outputs.Errorf(outputs.ErrDenied,
			"stack %q is not allowed; the operator can add it to allow.stacks", stack)
	}
	return entry, nil
}
