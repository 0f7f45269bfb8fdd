package engine

import (
	"fmt"
	"runtime"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine/confine"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/support/wildcard"
)

// checkConfinement returns an error if the operator requires confinement and the kernel cannot provide it. Systems
// other than Linux are taken for people's machines, trying a policy out.
func (e *Engine) checkConfinement(operator *config.Operator) error {
	cause := confine.Check()
	if cause == nil {
		return nil
	}
	if operator.Confinement != config.BestEffort && len(operator.Files) > 0 && runtime.GOOS == "linux" {
		return fmt.Errorf("renders cannot be confined: %w. To run anyway, and let every repository read this "+
			"container's files, set confinement: best-effort in the operator's file", cause)
	}
	e.unconfined.Do(func() {
		e.options.Log.Warn("renders are not fully confined, "+
			"so repositories may be able to read any file that Bowline can", "cause", cause.Error())
	})
	return nil
}

// grantedEnv is the part of this process's environment that a worker gets.
func grantedEnv(grant config.Grant) map[string]string {
	env := map[string]string{}
	for name, value := range inputs.Environment() {
		// A worker's TMPDIR is the one place where it may write.
		if name != "TMPDIR" && wildcard.Matches(grant.Env, name) || name == "PATH" && grant.Commands {
			env[name] = value
		}
	}
	return env
}
