// Package controller holds the rules by which Argo CD's controllers sync: their settings, sync options, hooks,
// projects and ignoreDifferences. It calls Argo CD's own code wherever that runs without a cluster.
package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/glob"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/manifest"
)

// Settings are those of one Argo CD.
type Settings struct {
	Version argocd.Version
	// config and params are the data of argocd-cm and of argocd-cmd-params-cm. Each is nil if it is not known.
	config, params         map[string]string
	exclusions, inclusions []filter
	overrides              map[string]v1alpha1.ResourceOverride
}

// filter is an entry of resource.exclusions or resource.inclusions. An empty list matches anything.
type filter struct{ APIGroups, Kinds, Clusters []string }

// alwaysExcluded are built into Argo CD. The manifests and the chart of Argo CD 3 add stockExclusions.
var (
	alwaysExcluded = []filter{
		{APIGroups: []string{"events.k8s.io", "metrics.k8s.io"}},
		{APIGroups: []string{""}, Kinds: []string{"Event"}},
		{APIGroups: []string{"coordination.k8s.io"}, Kinds: []string{"Lease"}},
	}
	stockExclusions = []filter{
		{APIGroups: []string{"", "discovery.k8s.io"}, Kinds: []string{"Endpoints", "EndpointSlice"}},
		{APIGroups: []string{"certificates.k8s.io"}, Kinds: []string{"CertificateSigningRequest"}},
		{APIGroups: []string{"cert-manager.io"}, Kinds: []string{"CertificateRequest"}},
		{APIGroups: []string{"cilium.io"}, Kinds: []string{"CiliumIdentity", "CiliumEndpoint", "CiliumEndpointSlice"}},
	}
)

// NewSettings takes the data of argocd-cm and of argocd-cmd-params-cm, or nil for one that is not known. A setting
// that cannot be read counts as absent.
func NewSettings(version argocd.Version, config, params map[string]string) *Settings {
	s := &Settings{Version: version, config: config, params: params}
	_ = yaml.Unmarshal([]byte(config["resource.exclusions"]), &s.exclusions)
	_ = yaml.Unmarshal([]byte(config["resource.inclusions"]), &s.inclusions)
	if config == nil && version.AtLeast(3, 0, 0) {
		s.exclusions = stockExclusions
	}
	if _ = yaml.Unmarshal([]byte(config["resource.customizations"]), &s.overrides); s.overrides == nil {
		s.overrides = map[string]v1alpha1.ResourceOverride{}
	}
	for key, text := range config {
		if kind, ok := strings.CutPrefix(key, "resource.customizations.ignoreDifferences."); ok {
			if kind = strings.Replace(kind, "_", "/", 1); kind == "all" {
				kind = "*/*"
			}
			var override v1alpha1.ResourceOverride
			_ = yaml.Unmarshal([]byte(text), &override.IgnoreDifferences)
			s.overrides[kind] = override
		}
	}
	return s
}

// Equal reports whether two Argo CDs sync alike.
func (s *Settings) Equal(other *Settings) bool {
	return s.Version == other.Version && (s.config == nil) == (other.config == nil) &&
		maps.Equal(s.config, other.config)
}

// Excludes reports whether Argo CD leaves a kind alone in a cluster, and whether that is only true of a stock Argo CD.
func (s *Settings) Excludes(group, kind, server string) (excluded, assumed bool) {
	anyMatches := func(patterns []string, text string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			// Compiling a pattern costs far more than this.
			return pattern == text || strings.ContainsAny(pattern, `*?[{\`) && glob.Match(pattern, text)
		})
	}
	inCluster := func(f filter) bool { return anyMatches(f.Clusters, server) }
	matches := func(f filter) bool {
		return (len(f.Kinds) == 0 || slices.Contains(f.Kinds, kind) || slices.Contains(f.Kinds, "*")) &&
			anyMatches(f.APIGroups, group) && inCluster(f)
	}
	switch {
	case slices.ContainsFunc(alwaysExcluded, matches):
		return true, false
	case slices.ContainsFunc(s.exclusions, matches):
		return true, s.config == nil
	}
	return slices.ContainsFunc(s.inclusions, inCluster) && !slices.ContainsFunc(s.inclusions, matches), false
}

// SetPolicy is what the controller may do to the Applications of an ApplicationSet that asks for a policy. It is
// assumed if the controller may have one of its own, which would win.
func (s *Settings) SetPolicy(own v1alpha1.ApplicationsSyncPolicy) (_ v1alpha1.ApplicationsSyncPolicy, assumed bool) {
	policy := v1alpha1.ApplicationsSyncPolicy(s.params["applicationsetcontroller.policy"])
	overrides, err := strconv.ParseBool(s.params["applicationsetcontroller.enable.policy.override"])
	if own != "" && (overrides || err != nil && policy == "") {
		return own, s.params == nil
	}
	return cmp.Or(policy, v1alpha1.ApplicationsSyncPolicySync), false
}

// Watches reports whether Argo CD is known to look for Applications in a namespace besides its own.
func (s *Settings) Watches(namespace string) bool {
	patterns := strings.Split(strings.ReplaceAll(s.params["application.namespaces"], " ", ""), ",")
	// Argo CD's code panics on a lone slash.
	return !slices.Contains(patterns, "/") && glob.MatchStringInList(patterns, namespace, glob.REGEXP)
}

// BuildOptions are the flags that Argo CD gives to kustomize build.
func (s *Settings) BuildOptions() (options string, known bool) {
	return s.config["kustomize.buildOptions"], s.config != nil
}

// Track marks a document as the repo-server does, for the Application of that name and destination. The error is the
// repo-server's, and fails the whole Application.
func (s *Settings) Track(o manifest.Object, doc manifest.Map, application, namespace string) error {
	if IsDefinition(o) {
		return nil
	}
	method := s.trackingMethod()
	if method != "label" {
		id := fmt.Sprintf("%s:%s:%s/%s", application, o.GroupKind(), cmp.Or(o.Namespace, namespace), o.Name)
		if err := mark(doc, "annotations", "argocd.argoproj.io/tracking-id", id); err != nil {
			return err
		}
	}
	if method == "annotation+label" {
		application = strings.TrimRight(application[:min(len(application), 63)], "-_.")
	} else if method != "label" {
		return nil
	}
	return mark(doc, "labels", s.instanceLabel(), application)
}

func (s *Settings) trackingMethod() string {
	if method := s.config["application.resourceTrackingMethod"]; method != "" || s.Version.AtLeast(3, 0, 0) {
		return method
	}
	return "label"
}

func (s *Settings) instanceLabel() string {
	return cmp.Or(s.config["application.instanceLabelKey"], "app.kubernetes.io/instance")
}

// TracksDefinition reports whether an object is a CustomResourceDefinition that brings the Application's tracking label
// by itself, as many charts' do.
func (s *Settings) TracksDefinition(o manifest.Object, application string) bool {
	if !IsDefinition(o) || s.trackingMethod() != "label" || application == "" {
		return false
	}
	doc, _ := o.Document() // An Object holds valid JSON.
	return manifest.String(doc, "metadata", "labels", s.instanceLabel()) == application
}

func mark(doc manifest.Map, field, key, value string) error {
	metadata := manifest.Ensure(doc, "metadata")
	if _, isMap := metadata[field].(manifest.Map); !isMap && metadata[field] != nil {
		return fmt.Errorf("metadata.%s is not a map", field)
	}
	marks := manifest.Ensure(metadata, field)
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		if _, isText := marks[name].(string); !isText {
			return fmt.Errorf("metadata.%s contains a non-string value under the key %q", field, name)
		}
	}
	marks[key] = value
	return nil
}

// IsDefinition reports whether an object is a CustomResourceDefinition, on which Argo CD puts no tracking mark.
func IsDefinition(o manifest.Object) bool {
	return o.Kind == "CustomResourceDefinition" && o.Group() == "apiextensions.k8s.io"
}

func asUnstructured(doc manifest.Map) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: doc}
}
