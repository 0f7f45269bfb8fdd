package fleet

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/spf13/pflag"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/render/compat"
	"github.com/bowline/bowline/internal/render/settings"
)

// pluginVersion is what Argo CD adds to the name of a plugin that has a version.
var pluginVersion = regexp.MustCompile(`-v?\d[\w.+-]*$`)

func (w *walk) preparePlugin(s *Source, names []string, claimed bool) error {
	switch name := pluginVersion.ReplaceAllString(s.PluginName(), ""); {
	case name == "helmfile", s.Job.Compat != "" && strings.Contains(name, "helmfile"):
		s.Job.Compat = compat.Name
	case name == "" && !claimed:
		s.Unclaimed = true
	case name != "" && name != "bowline":
		s.LikelyTool = application.Discover(names)
		if err := new(*s).replacePlugin(s.LikelyTool); err != nil {
			return err
		}
		pair := shellescape.Quote(s.PluginName() + "=" + string(s.LikelyTool))
		s.remedies = []Remedy{{"--plugin " + pair, fmt.Sprintf("That is right if the plugin %s only wraps %s.",
			s.PluginName(), s.LikelyTool)}}
		return unseenError{OtherPlugin, fmt.Errorf("the source is for the plugin %s, which Bowline cannot run; "+
			"if it only wraps %s, give --plugin the value %s or say so under plugins in %s, "+
			"and else leave it out with --skip",
			s.PluginName(), s.LikelyTool, pair, find.ConfigFile)}
	}
	// Helmfile sets the process's variables, so only workers can run several at once.
	isHelmfile := slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(settings.HelmfileNames, name)
	})
	if s.Tool = argocd.PluginTool; s.Job.Trust == engine.PersonInWorker && !isHelmfile {
		s.Job.Trust = engine.Person
	}
	return nil
}

// toolFor returns the built-in tool that takes a plugin's place, if any does.
func (w *walk) toolFor(plugin string) argocd.Tool {
	if plugin == "" {
		return ""
	}
	unversioned, file := pluginVersion.ReplaceAllString(plugin, ""), w.side.ArgoCD.Plugins
	return cmp.Or(w.Plugins[plugin], w.Plugins[unversioned], file[plugin], file[unversioned])
}

// replacePlugin makes the source one of a built-in tool's. What it tells the plugin must not get lost on the way.
func (s *Source) replacePlugin(tool argocd.Tool) error {
	plugin, options := s.Plugin, &application.Helm{}
	lost := func(what string) error {
		return unseenError{OtherPlugin, fmt.Errorf("the source gives the plugin %s %s, which %s cannot take in its "+
			"place; leave it out with --skip", plugin.Name, what, tool)}
	}
	if len(plugin.Parameters) > 0 {
		return lost("the parameter " + plugin.Parameters[0].Name)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Job.Env)) {
		name, isOwn := strings.CutPrefix(key, argocd.EnvPrefix)
		switch value := s.Job.Env[key]; {
		// Those of argocd-vault-plugin say where its placeholders are filled from, and the placeholders stay.
		case !isOwn || strings.HasPrefix(name, "AVP_"):
		case tool != argocd.HelmTool:
			s.variables = append(s.variables, name)
		case !takeHelmVariable(options, strings.ToUpper(name), value):
			return lost("the variable " + name)
		}
	}
	if s.Plugin = nil; tool == argocd.HelmTool {
		s.Helm = options
	}
	return nil
}

// takeHelmVariable knows the variables of the usual wrappers of Helm.
func takeHelmVariable(options *application.Helm, name, value string) bool {
	switch name {
	case "HELM_VALUES":
		options.Values = value
	case "HELM_RELEASE_NAME", "RELEASE_NAME":
		options.ReleaseName = value
	case "HELM_ARGS":
		flags := pflag.NewFlagSet("helm", pflag.ContinueOnError)
		flags.Usage = func() {}
		flags.StringSliceVarP(&options.ValueFiles, "values", "f", nil, "")
		flags.StringVarP(&options.Namespace, "namespace", "n", "", "")
		flags.Bool("include-crds", true, "")
		for flag, isText := range map[string]bool{"set": false, "set-string": true} {
			flags.Func(flag, "", func(pairs string) error {
				for pair := range strings.SplitSeq(pairs, ",") {
					key, value, _ := strings.Cut(pair, "=")
					options.Parameters = append(options.Parameters,
						v1alpha1.HelmParameter{Name: key, Value: value, ForceString: isText})
				}
				return nil
			})
		}
		// Only the plugin's shell could say what these characters mean.
		return !strings.ContainsAny(value, "\"'`\\${}*") &&
			flags.Parse(strings.Fields(value)) == nil && flags.NArg() == 0
	default:
		return false
	}
	return true
}

// checkVariables returns an error if an object still names a variable that the plugin would have filled in.
func (s *Source) checkVariables() error {
	for _, name := range s.variables {
		uses := regexp.MustCompile(`\$[{(]?(` + argocd.EnvPrefix + `)?` + regexp.QuoteMeta(name) + `\b`)
		for _, object := range s.Objects() {
			if bytes.Contains(object.JSON, []byte(name)) && uses.Match(object.JSON) {
				return unseenError{OtherPlugin, fmt.Errorf("the %s uses the variable %s, which only the source's "+
					"plugin can fill in; leave it out with --skip", object, name)}
			}
		}
	}
	return nil
}
