package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/compat"
)

// renderFlags say what to render, and as whom.
type renderFlags struct {
	file                         string
	repos, vars, outputs         []string
	environment                  string
	selectors                    []string
	kubeVersion, project, compat string
	apiVersions                  []string
	showSensitive                bool
	applicationSet               applicationSetFlags
}

func (f *renderFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.file, "file", "f", "", "render the Application or ApplicationSet in this `file`, from the checkout that DIR is in")
	flags.StringArrayVar(&f.repos, "repo", nil, "with -f, where a repository is checked out, as `URL=DIR`")
	flags.StringArrayVar(&f.vars, "var", nil, "a value for <var:NAME>, as `NAME=VALUE`")
	flags.StringArrayVar(&f.outputs, "outputs", nil, "read a file of state or outputs in place of a source, as `SOURCE=FILE`")
	flags.StringVarP(&f.environment, "environment", "e", "", "Helmfile `environment`")
	flags.StringArrayVarP(&f.selectors, "selector", "l", nil, "render only the Helmfile releases with these `labels`")
	flags.StringVar(&f.kubeVersion, "kube-version", "", "Kubernetes `version` that charts see (KUBE_VERSION)")
	flags.StringSliceVar(&f.apiVersions, "api-versions", nil, "API `versions` that charts see besides Kubernetes' own (KUBE_API_VERSIONS)")
	flags.StringVar(&f.project, "project", "", "apply the operator's policy as the sidecar would for this `project`")
	flags.BoolVar(&f.showSensitive, "show-sensitive", false, "print sensitive outputs instead of masking them")
	registerCompat(flags, &f.compat)
	f.applicationSet.register(flags)
}

func registerCompat(flags *pflag.FlagSet, mode *string) {
	flags.Func("compat", "behave as another `plugin`: "+compat.Name, func(value string) error {
		if *mode = value; value != compat.Name && value != "" {
			return errors.New("the only plugin that Bowline can stand in for is " + compat.Name)
		}
		return nil
	})
}

// underArgoCD reports whether this process is a plugin command.
func underArgoCD() bool { return os.Getenv(argocd.AppName) != "" }

// jobs is what the flags ask to be rendered: dir, or the sources of the Applications in the file.
func (f *renderFlags) jobs(ctx context.Context, log *slog.Logger, args []string) ([]engine.Job, error) {
	job, err := f.job(ctx, args)
	if err != nil || f.file == "" {
		return []engine.Job{job}, cmp.Or(err, f.applicationSet.unused())
	}
	data, err := f.applications(ctx, log, job)
	if err != nil {
		return nil, err
	}
	return f.applicationJobs(ctx, log, job, data)
}

// job renders the directory in args, or the current one.
func (f *renderFlags) job(ctx context.Context, args []string) (job engine.Job, err error) {
	job = engine.Job{
		Env: argocd.EnvFrom(os.Environ()), Compat: f.compat, Person: !underArgoCD() && f.project == "",
		Flags: render.Flags{Environment: f.environment, Selectors: f.selectors, MaskSensitive: !underArgoCD() && !f.showSensitive},
	}
	if job.Dir, err = realPath(append(args, ".")[0]); err != nil {
		return job, fmt.Errorf("cannot open the directory to render: %w", err)
	}
	if job.Flags.Vars, err = pairs("--var", "NAME=VALUE", f.vars); err != nil {
		return job, err
	}
	if job.StandIns, err = pairs("--outputs", "SOURCE=FILE", f.outputs); err != nil {
		return job, err
	}
	job.Flags.StandIns = slices.Sorted(maps.Keys(job.StandIns))
	for source, file := range job.StandIns {
		if job.StandIns[source], err = filepath.Abs(file); err != nil {
			return job, err
		}
	}
	for _, file := range append(slices.Collect(maps.Values(job.StandIns)), f.file, f.applicationSet.params) {
		if real, err := realPath(file); err == nil {
			job.Flags.NotManifests = append(job.Flags.NotManifests, real)
		}
	}
	job.Root = checkout.Root(job.Dir)
	if underArgoCD() {
		job.Root = checkout.PluginRoot(job.Dir, job.Env[argocd.AppPath])
	}
	if f.kubeVersion != "" {
		job.Env[argocd.KubeVersion] = f.kubeVersion
	}
	if len(f.apiVersions) > 0 {
		job.Env[argocd.KubeAPIVersions] = strings.Join(f.apiVersions, ",")
	}
	if f.project != "" {
		job.Env[argocd.AppProject] = f.project
		job.Env[argocd.AppRepoURL] = cmp.Or(job.Env[argocd.AppRepoURL], checkout.Origin(ctx, job.Root))
	}
	return job, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func pairs(flag, form string, given []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, pair := range given {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("%s needs an argument of the form %s", flag, form)
		}
		parsed[name] = value
	}
	return parsed, nil
}
