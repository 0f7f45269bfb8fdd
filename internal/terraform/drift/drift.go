// Package drift asks Terraform what it would change. It plans without a lock, and never applies.
package drift

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/scratch"
	"github.com/bowline/bowline/internal/terraform"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/module"
	"github.com/bowline/bowline/internal/terraform/outputs"
	"github.com/bowline/bowline/internal/terraform/sources"
)

const lockFile = ".terraform.lock.hcl"

// Options say what to plan. As with `terraform -chdir`, paths are relative to Module.
type Options struct {
	Module string
	// Program is chosen from the module's files and what is installed, if it is empty.
	Program string
	// Workspace is by default the one that the program would use.
	Workspace                     string
	BackendConfig, Vars, VarFiles []string
	Log                           *slog.Logger
}

// Check plans a root module and leaves its directory as it was. It sets variables in this process
// while it runs, because terraform-exec passes TF_VAR_ variables on only in an inherited environment.
func Check(ctx context.Context, o Options) (*Result, error) {
	selected, _ := os.ReadFile(filepath.Join(o.Module, ".terraform", "environment"))
	o.Workspace = cmp.Or(o.Workspace, os.Getenv("TF_WORKSPACE"),
		strings.TrimSpace(string(selected)), backend.DefaultWorkspace)
	if err := o.checkState(ctx); err != nil {
		return nil, err
	}
	program := cmp.Or(o.Program, chooseProgram(o.Module))
	tf, err := terraform.New(program, o.Module)
	if err != nil {
		return nil, fmt.Errorf("%w; install it, or name another with --program", err)
	}
	failed := func(command string, err error) error {
		return fmt.Errorf("%s %s failed in %s: %s", filepath.Base(program), command, o.Module, terraform.Summary(err))
	}

	dataDir, err := scratch.Dir("bowline-drift-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dataDir) }()
	defer setenv("TF_DATA_DIR", dataDir)()
	defer keep(filepath.Join(o.Module, lockFile))()
	// Selected before init, a workspace that does not exist is an error, and the default one is never opened.
	if err := os.WriteFile(filepath.Join(dataDir, "environment"), []byte(o.Workspace), 0o600); err != nil {
		return nil, err
	}
	defer o.passVariables("init")()
	initOptions := []tfexec.InitOption{tfexec.ForceCopy(false)}
	for _, item := range o.BackendConfig {
		initOptions = append(initOptions, tfexec.BackendConfig(item))
	}
	o.Log.Debug("initialising", "program", program, "workspace", o.Workspace)
	if err := tf.Init(ctx, initOptions...); err != nil {
		return nil, failed("init", err)
	}

	saved := filepath.Join(dataDir, "plan")
	planOptions := []tfexec.PlanOption{tfexec.Lock(false), tfexec.Out(saved)}
	for _, file := range o.VarFiles {
		planOptions = append(planOptions, tfexec.VarFile(file))
	}
	for _, assignment := range o.Vars {
		planOptions = append(planOptions, tfexec.Var(assignment))
	}
	o.Log.Debug("planning")
	drifted, err := tf.Plan(ctx, planOptions...)
	if err != nil {
		return nil, failed("plan", err)
	}
	plan, err := tf.ShowPlanFile(ctx, saved, tfexec.JSONNumber(true))
	// Older versions of show refuse variables, so it gets them only if it fails without.
	if err != nil && len(o.Vars)+len(o.VarFiles) > 0 {
		defer o.passVariables("show")()
		plan, err = tf.ShowPlanFile(ctx, saved, tfexec.JSONNumber(true))
	}
	if err != nil {
		return nil, failed("show", err)
	}
	result := summarise(plan)
	result.Module, result.Workspace, result.Drifted = o.Module, o.Workspace, drifted
	return result, nil
}

// passVariables gives the variables to a command for which terraform-exec has no such option. They are
// needed wherever a backend block, a module's source or the state's encryption uses one.
func (o Options) passVariables(command string) (restore func()) {
	name := "TF_CLI_ARGS_" + command
	words := []string{os.Getenv(name)}
	// The program splits this variable as a shell would.
	for _, file := range o.VarFiles {
		words = append(words, shellescape.Quote("-var-file="+file))
	}
	for _, assignment := range o.Vars {
		words = append(words, shellescape.Quote("-var="+assignment))
	}
	return setenv(name, strings.TrimSpace(strings.Join(words, " ")))
}

// checkState stops before init if there is no state, because init would create one in several backends.
// What else keeps Bowline from reading the state may be no obstacle to the program.
func (o Options) checkState(ctx context.Context) error {
	scope := sources.Scope{Caller: config.Caller{Person: true}, Dir: o.Module}
	session := sources.NewReader(o.Log).Session(nil, scope)
	defer session.Close()
	_, err := session.Outputs(ctx, outputs.Ref{Module: ".", Workspace: o.Workspace, BackendConfig: o.BackendConfig})
	if errors.Is(err, outputs.ErrNoState) || errors.Is(err, module.ErrNoModule) {
		return fmt.Errorf("cannot check %s for drift: %w", o.Module, errors.Unwrap(err))
	}
	return nil
}

func chooseProgram(dir string) string {
	locked, _ := os.ReadFile(filepath.Join(dir, lockFile))
	own, _ := fs.Glob(os.DirFS(dir), "*.tofu")
	_, noTerraform := exec.LookPath("terraform")
	_, noTofu := exec.LookPath("tofu")
	if len(own) > 0 || bytes.Contains(locked, []byte("tofu init")) || os.Getenv("TF_ENCRYPTION") != "" ||
		noTerraform != nil && noTofu == nil {
		return "tofu"
	}
	return "terraform"
}

func setenv(name, value string) (restore func()) {
	before, was := os.LookupEnv(name)
	_ = os.Setenv(name, value)
	return func() {
		if _ = os.Unsetenv(name); was {
			_ = os.Setenv(name, before)
		}
	}
}

// keep returns a function that puts a file back as it is now, or removes it if there is none.
func keep(path string) (restore func()) {
	before, err := os.ReadFile(path)
	return func() {
		after, _ := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(path)
		} else if err == nil && !bytes.Equal(before, after) {
			_ = os.WriteFile(path, before, 0o644)
		}
	}
}
