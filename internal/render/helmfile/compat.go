package helmfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/helmfile/helmfile/pkg/envvar"
	"github.com/helmfile/helmfile/pkg/maputil"
	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/compat"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/helmfile/templates"
	"github.com/bowline/bowline/internal/render/inputs"
)

// AsArgoCDHelmfile changes the options to what that plugin would run for the Application, and runs
// the Application's env file and init script.
func (o *Options) AsArgoCDHelmfile(ctx context.Context, in *inputs.Inputs, env argocd.Env) error {
	v := compat.VariablesOf(env)
	// Some of its variables are expanded, and may name the revision.
	for _, value := range v {
		templates.NoteExpansion(in.Reads, value)
	}
	// The plugin expands these before it reads the env file.
	flags := strings.Fields(v.Expanded("HELMFILE_GLOBAL_OPTIONS") + " " + v.Expanded("HELMFILE_TEMPLATE_OPTIONS"))
	helmFlags, script := v.Expanded("HELM_TEMPLATE_OPTIONS"), v.Expanded("HELMFILE_INIT_SCRIPT_FILE")
	if err := sourceEnvFile(ctx, in, v); err != nil {
		return err
	}
	if strings.HasSuffix(v["HELM_BINARY"], "v2") {
		return errors.New("HELM_BINARY asks for Helm 2, which Bowline does not have; " +
			"remove the variable to render with Helm 3")
	}
	for _, name := range []string{"HELM_BINARY", "HELMFILE_BINARY"} {
		if v[name] != "" {
			in.Warn("%s is not used: Helmfile and Helm are built in", name)
		}
	}
	// Its output went to Argo CD untouched, so writing namespaces now would move objects.
	o.Legacy, o.LeaveNamespaces, o.Template.IncludeCRDs, o.Template.SkipTests = true, true, false, false
	o.File = cmp.Or(o.File, v[envvar.FilePath])
	if !v.True("HELMFILE_USE_CONTEXT_NAMESPACE") {
		o.Namespace, o.SelectByNamespace = o.Destination, true
	}
	o.Destination = ""
	if in.KubeVersion != "" {
		o.Args = "--kube-version=" + in.KubeVersion
	}
	o.Args += " " + helmFlags
	if text, ok := v["HELMFILE_HELMFILE"]; ok {
		strategy := cmp.Or(v["HELMFILE_HELMFILE_STRATEGY"], "REPLACE")
		if strategy != "REPLACE" && strategy != "INCLUDE" {
			return errors.New("HELMFILE_HELMFILE_STRATEGY must be REPLACE or INCLUDE")
		}
		o.Inline, o.IncludeRepository = &text, strategy == "INCLUDE"
	}
	if err := o.parseFlags(flags); err != nil {
		return fmt.Errorf("%w\n  in HELMFILE_GLOBAL_OPTIONS or HELMFILE_TEMPLATE_OPTIONS", err)
	}
	if script == "" {
		return nil
	}
	_, err := bash(ctx, in, "the init script "+script, inputs.Join(in.Dir, script))
	return err
}

// sourceEnvFile sets, in this process and in v, what the env file sets.
func sourceEnvFile(ctx context.Context, in *inputs.Inputs, v compat.Variables) error {
	name := cmp.Or(v.Expanded("HELMFILE_ENV_FILE"), ".argo-cd-helmfile-env")
	file := inputs.Join(in.Dir, name)
	if _, err := in.Stat(file); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	// Templates see only what the file exports, but the plugin's own settings need no export.
	const script = `. "$1" >&2; export ${!HELMFILE_*} >/dev/null; ` +
		`for name in $(compgen -e); do printf '%s=%s\0' "$name" "${!name}"; done`
	printed, err := bash(ctx, in, "the env file "+name, "-ec", script, "bash", file)
	if err != nil {
		return err
	}
	for pair := range strings.SplitSeq(strings.TrimSuffix(printed, "\x00"), "\x00") {
		if name, value, _ := strings.Cut(pair, "="); name != "" && os.Getenv(name) != value {
			v[name] = value
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func bash(ctx context.Context, in *inputs.Inputs, what string, args ...string) (string, error) {
	if err := in.MayRun(what); err != nil {
		return "", err
	}
	// A decoy's render is given what the script printed, and does not run it again.
	type script string
	return inputs.Once(in.Shared, script(what), func() (string, error) {
		defer in.Host.Step("hook", what)()
		cmd := exec.CommandContext(ctx, "bash", args...)
		var stderr bytes.Buffer
		cmd.Dir, cmd.Stderr = in.Dir, &stderr
		stdout, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("%s failed: %w\n%s", what, err, bytes.TrimSpace(stderr.Bytes()))
		}
		return string(stdout), nil
	})
}

// These flags of helmfile and `helmfile template` change nothing that is printed.
const (
	idleSwitches = "allow-no-matching-release color debug disable-force-update enable-live-output no-color " +
		"sequential-helmfiles " +
		"skip-cleanup skip-deps skip-refresh strip-args-values-on-exit-error"
	idleOptions = "concurrency kubeconfig log-level"
)

func (o *Options) parseFlags(args []string) error {
	set := pflag.NewFlagSet("helmfile template", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVarP(&o.File, "file", "f", o.File, "")
	set.StringVarP(&o.Environment, "environment", "e", o.Environment, "")
	set.StringVarP(&o.Namespace, "namespace", "n", o.Namespace, "")
	set.StringVarP(&o.Chart, "chart", "c", "", "")
	set.StringArrayVarP(&o.Selectors, "selector", "l", o.Selectors, "")
	set.StringVar(&o.KubeContext, "kube-context", "", "")
	t := &o.Template
	for name, text := range map[string]*string{
		"args": &o.Args, "kube-version": &t.KubeVersion, "post-renderer": &t.PostRenderer,
		"template-args": &t.TemplateArgs,
	} {
		set.StringVar(text, name, *text, "")
	}
	var stateFiles, stateSet, stateStrings []string
	for name, list := range map[string]*[]string{
		"set": &t.Set, "values": &o.Values, "show-only": &t.ShowOnly, "post-renderer-args": &t.PostRendererArgs,
		"state-values-file": &stateFiles, "state-values-set": &stateSet, "state-values-set-string": &stateStrings,
	} {
		set.StringArrayVar(list, name, nil, "")
	}
	for name, on := range map[string]*bool{
		"include-crds": &t.IncludeCRDs, "skip-tests": &t.SkipTests, "no-hooks": &t.NoHooks,
		"skip-schema-validation": &t.SkipSchemaValidation, "include-needs": &o.IncludeNeeds,
		"include-transitive-needs": &o.IncludeTransitiveNeeds,
	} {
		set.BoolVar(on, name, false, "")
	}
	skipNeeds := set.Bool("skip-needs", true, "")
	set.BoolP("quiet", "q", false, "")
	for name := range strings.FieldsSeq(idleSwitches) {
		set.Bool(name, false, "")
	}
	for name := range strings.FieldsSeq(idleOptions) {
		set.String(name, "", "")
	}
	err := set.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return fmt.Errorf("the Helmfile flag %s is not supported; remove it", helm.FlagName(unknown))
	} else if err != nil {
		return err
	} else if set.NArg() > 0 {
		return errors.New("a word that is not a flag; options are split at spaces, and quotes mean nothing")
	}
	o.RequireNeeds = !*skipNeeds
	o.SelectByNamespace = o.Namespace != ""
	for _, file := range stateFiles {
		o.StateValues = append(o.StateValues, file)
	}
	o.StateSet, err = parseStateValues(stateSet, stateStrings)
	return err
}

// textSetting ends a value at a comma, unless it is in quotes.
var textSetting = regexp.MustCompile(`(?:^|,)([^=\s]+)=(["'][^"']*["']|[^,]+)`)

// parseStateValues follows Helmfile, whose syntax and types are not those of Helm's --set.
func parseStateValues(typed, texts []string) (manifest.Map, error) {
	fromTexts, fromTyped := manifest.Map{}, manifest.Map{}
	for _, flag := range texts {
		for _, match := range textSetting.FindAllStringSubmatch(flag, -1) {
			maputil.Set(fromTexts, maputil.ParseKey(match[1]), match[2], true)
		}
	}
	for _, flag := range typed {
		for setting := range strings.SplitSeq(flag, ",") {
			key, value, valid := strings.Cut(setting, "=")
			if !valid || key == "" {
				return nil, errors.New("--state-values-set takes KEY=VALUE, or several with commas between them")
			}
			maputil.Set(fromTyped, maputil.ParseKey(key), value, false)
		}
	}
	return maputil.MergeMaps(fromTexts, fromTyped), nil
}
