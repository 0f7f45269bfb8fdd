package setup

import (
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
)

// The keys of argocd-cmd-params-cm that let Applications and ApplicationSets be in other namespaces than Argo CD's.
const (
	applicationNamespaces = "application.namespaces"
	setNamespaces         = "applicationsetcontroller.namespaces"
)

// param is a key of argocd-cmd-params-cm that changes a render or a sync. A controller's own variable beats the key,
// and its flag beats both.
type param struct {
	key, variable, flag string
	isBool              bool
}

const ofSets = "ARGOCD_APPLICATIONSET_CONTROLLER_"

var params = []param{
	{applicationNamespaces, "ARGOCD_APPLICATION_NAMESPACES", "--application-namespaces", false},
	{setNamespaces, ofSets + "NAMESPACES", "--applicationset-namespaces", false},
	{"applicationsetcontroller.policy", ofSets + "POLICY", "--policy", false},
	{
		"applicationsetcontroller.enable.policy.override", ofSets + "ENABLE_POLICY_OVERRIDE",
		"--enable-policy-override", true,
	},
	{
		"applicationsetcontroller.enable.new.git.file.globbing", ofSets + "ENABLE_NEW_GIT_FILE_GLOBBING",
		"--enable-new-git-file-globbing", true,
	},
	{
		"applicationsetcontroller.enable.progressive.syncs", ofSets + "ENABLE_PROGRESSIVE_SYNCS",
		"--enable-progressive-syncs", true,
	},
	{
		"controller.diff.server.side", "ARGOCD_APPLICATION_CONTROLLER_SERVER_SIDE_DIFF",
		"--server-side-diff-enabled", true,
	},
	{
		"reposerver.include.hidden.directories", "ARGOCD_REPO_SERVER_INCLUDE_HIDDEN_DIRECTORIES",
		"--include-hidden-directories", true,
	},
	{"reposerver.allow.oob.symlinks", "ARGOCD_REPO_SERVER_ALLOW_OUT_OF_BOUNDS_SYMLINKS", "--allow-oob-symlinks", true},
}

// paramsOf takes argocd-cmd-params-cm, if there is one, and the workloads of Argo CD's namespace.
func paramsOf(configMaps, workloads []manifest.Map) map[string]string {
	values := map[string]string{}
	set := func(p param, value string) {
		if value != "" {
			values[p.key] = value
		}
	}
	for _, p := range params {
		for _, configMap := range configMaps {
			set(p, manifest.String(configMap, "data", p.key))
		}
		for _, workload := range workloads {
			pod := manifest.Child(workload, "spec", "template", "spec")
			for _, container := range manifest.Items(pod, "containers") {
				var words []string
				manifest.EachText([]any{container["command"], container["args"]}, false, func(text string) {
					words = append(words, strings.Fields(text)...)
				})
				for _, variable := range manifest.Items(container, "env") {
					if variable["name"] == p.variable {
						set(p, manifest.String(variable, "value"))
					}
				}
				// Another program in the namespace may have a flag of the same name.
				isArgoCD := func(word string) bool { return strings.Contains(word, "argocd") }
				if slices.ContainsFunc(append(words, manifest.String(container, "image")), isArgoCD) {
					set(p, p.in(words))
				}
			}
		}
	}
	return values
}

// in returns the value that a command line gives the flag, or "".
func (p param) in(words []string) (value string) {
	for i, word := range words {
		switch name, given, hasValue := strings.Cut(word, "="); {
		case name != p.flag:
		case hasValue:
			value = given
		case p.isBool:
			value = "true"
		case i+1 < len(words):
			value = words[i+1]
		}
	}
	return value
}
