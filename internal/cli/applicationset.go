package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bowline/bowline/generator"
	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// applicationSetFlags say which of an ApplicationSet's Applications to make, and from what.
type applicationSetFlags struct {
	pr     int
	params string
	// all has the root's flags too, once they are parsed.
	all *pflag.FlagSet
}

func (f *applicationSetFlags) register(flags *pflag.FlagSet) {
	f.all = flags
	flags.Func("pr", "with an ApplicationSet, only the pull request with this `number`", func(text string) (err error) {
		if f.pr, err = strconv.Atoi(strings.TrimPrefix(text, "#")); err != nil || f.pr < 1 {
			return errors.New("it must be a pull request's number")
		}
		return nil
	})
	flags.StringVar(&f.params, "params", "", "with an ApplicationSet, take the generator's answer from this `file` and ask no forge")
}

// unused is the error for flags that were given without an ApplicationSet.
func (f *applicationSetFlags) unused() error {
	if f.pr != 0 || f.params != "" {
		return errors.New("--pr and --params need an ApplicationSet; give one with -f")
	}
	return nil
}

// applications is the file of -f, with each ApplicationSet in it replaced by its Applications.
func (f *renderFlags) applications(ctx context.Context, log *slog.Logger, job engine.Job) ([]byte, error) {
	data, err := readInput(f.file)
	if err != nil {
		return nil, err
	}
	sets, docs, err := appset.Split(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", f.file, err)
	}
	if len(sets) == 0 {
		return data, f.applicationSet.unused()
	}
	made, err := f.applicationSet.expand(ctx, log, sets, job.StandIns)
	if err != nil {
		return nil, err
	}
	for _, application := range made {
		docs = append(docs, application)
	}
	return json.Marshal(manifest.Map{"apiVersion": "v1", "kind": "List", "items": docs})
}

// warnOfOtherCommit says so if an Application names a commit, as a preview's does, that is not the one rendered.
func warnOfOtherCommit(log *slog.Logger, jobs []engine.Job) {
	for _, job := range jobs {
		want, have := job.Env[argocd.AppTarget], job.Env[argocd.AppRevision]
		if len(want) == len(have) && want != have {
			log.Warn(fmt.Sprintf("%s runs the commit %.8s, but this renders the checkout, which is at %.8s", job.Env[argocd.AppName], want, have))
			return
		}
	}
}

func (f *applicationSetFlags) expand(ctx context.Context, log *slog.Logger, sets []appset.Set, standIns map[string]string) (made []manifest.Map, err error) {
	dryRun := sync.OnceValues(func() (*generator.DryRun, error) {
		config, _ := f.all.GetString("config")
		return generator.NewDryRun(generator.Options{Config: config, Log: log}, standIns)
	})
	var reasons []string
	found := false
	plugin := func(name string, input json.RawMessage) ([]appset.Parameters, error) {
		answer, err := f.answer(ctx, dryRun, name, input)
		if err != nil {
			return nil, err
		}
		for _, pull := range answer.PullRequests {
			if pull.Number == f.pr && pull.Commit == "" {
				reasons = append(reasons, pull.Reason)
			}
		}
		var parameters []appset.Parameters
		if err := json.Unmarshal(answer.Parameters, &parameters); err != nil || slices.ContainsFunc(parameters, func(p appset.Parameters) bool { return p == nil }) {
			return nil, fmt.Errorf("%s must hold a list of parameter sets, as bowline previews -o params prints", f.params)
		}
		// Sets without a number, such as Terraform's in a matrix, are no pull request's.
		return slices.DeleteFunc(parameters, func(p appset.Parameters) bool {
			number, numbered := p["number"]
			wanted := fmt.Sprint(number) == strconv.Itoa(f.pr)
			found = found || wanted
			return f.pr != 0 && numbered && !wanted
		}), nil
	}
	for _, set := range sets {
		applications, err := set.Applications(plugin)
		if err != nil {
			return nil, err
		}
		made = append(made, applications...)
	}
	switch {
	case f.pr != 0 && !found && len(reasons) > 0:
		return nil, fmt.Errorf("pull request %d has no preview: %s; to render it anyway, give its parameters with --params", f.pr, reasons[0])
	case f.pr != 0 && !found:
		return nil, fmt.Errorf("there is no open pull request %d in the generator's answer; bowline previews lists them", f.pr)
	case len(made) == 0:
		return nil, errors.New("the ApplicationSet makes no Application now; bowline previews says why")
	}
	return made, nil
}

func (f *applicationSetFlags) answer(ctx context.Context, dryRun func() (*generator.DryRun, error), name string, input json.RawMessage) (generator.Answer, error) {
	if f.params != "" {
		parameters, err := readParameters(f.params)
		if err != nil {
			err = fmt.Errorf("cannot use the file given with --params: %w", err)
		}
		return generator.Answer{Parameters: parameters}, err
	}
	d, err := dryRun()
	if err != nil {
		return generator.Answer{}, err
	}
	return d.Answer(ctx, name, input)
}

// readParameters takes a list of parameter sets, one set, or the generator's whole answer.
func readParameters(path string) (json.RawMessage, error) {
	data, err := textfile.Read(path, maxInputSize)
	if err != nil {
		return nil, err
	}
	docs, err := manifest.Parse(data)
	if err != nil {
		return nil, err
	}
	var sets []any
	for _, doc := range docs {
		fields, _ := doc.(manifest.Map)
		if output, ok := fields["output"].(manifest.Map); ok && len(fields) == 1 {
			doc = output["parameters"]
		}
		if list, ok := doc.([]any); ok {
			sets = append(sets, list...)
		} else {
			sets = append(sets, doc)
		}
	}
	return json.Marshal(asText(sets))
}

// asText quotes the numbers and bools of a file written by hand, since the generator sends only strings.
func asText(value any) any {
	switch value := value.(type) {
	case manifest.Map:
		for key, item := range value {
			value[key] = asText(item)
		}
	case []any:
		for i, item := range value {
			value[i] = asText(item)
		}
	case json.Number, bool:
		return fmt.Sprint(value)
	}
	return value
}

func (f *renderFlags) printApplications(cmd *cobra.Command, log *slog.Logger, args []string, format string) error {
	if f.file == "" {
		return errors.New("--applications needs an ApplicationSet; give one with -f")
	}
	job, err := f.job(cmd.Context(), args)
	if err != nil {
		return err
	}
	data, err := f.applications(cmd.Context(), log, job)
	if err != nil {
		return err
	}
	docs, err := manifest.Parse(data)
	if err != nil {
		return err
	}
	objects, err := manifest.FromDocuments(docs, f.file)
	if err != nil {
		return err
	}
	return printObjects(cmd.OutOrStdout(), slices.DeleteFunc(objects, func(o manifest.Object) bool { return o.Kind != "Application" }), format)
}
