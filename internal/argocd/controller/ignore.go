package controller

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"github.com/argoproj/argo-cd/v2/util/glob"
	"github.com/argoproj/gitops-engine/pkg/diff"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/bowline/bowline/internal/manifest"
)

// Ignored are the fields that Argo CD leaves out when it compares. A nil one has none.
type Ignored struct {
	rules      []v1alpha1.ResourceIgnoreDifferences
	normalizer diff.Normalizer
	sandbox    *Sandbox
}

// Ignored returns those of the Application's ignoreDifferences and of the settings. The error is for a jq path that
// cannot be read, which keeps Argo CD from comparing the Application.
func (p *Policy) Ignored(sandbox *Sandbox) (*Ignored, error) {
	rules := slices.Clone(p.ignored)
	for _, key := range slices.Sorted(maps.Keys(p.settings.overrides)) {
		group, kind := path.Split(key)
		fields := p.settings.overrides[key].IgnoreDifferences
		if len(fields.JSONPointers)+len(fields.JQPathExpressions) > 0 {
			rules = append(rules, v1alpha1.ResourceIgnoreDifferences{
				Group: strings.TrimSuffix(group, "/"), Kind: kind,
				JSONPointers: fields.JSONPointers, JQPathExpressions: fields.JQPathExpressions,
			})
		}
	}
	return newIgnored(rules, sandbox)
}

// Ignored returns those of ignoreApplicationDifferences.
func (s Set) Ignored(sandbox *Sandbox) (*Ignored, error) { return newIgnored(s.ignored, sandbox) }

func newIgnored(rules []v1alpha1.ResourceIgnoreDifferences, sandbox *Sandbox) (*Ignored, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	normalizer, err := normalizers.NewIgnoreNormalizer(rules, nil, normalizers.IgnoreNormalizerOpts{})
	if err != nil {
		return nil, err
	}
	return &Ignored{rules, normalizer, sandbox}, nil
}

// Same reports whether two documents differ only in ignored fields, if at all.
func (i *Ignored) Same(a, b manifest.Map) bool {
	return reflect.DeepEqual(a, b) || i != nil && reflect.DeepEqual(i.without(a), i.without(b))
}

// without changes nothing in doc, and may return it.
func (i *Ignored) without(doc manifest.Map) manifest.Map {
	object := asUnstructured(doc)
	if i.sandbox != nil && slices.ContainsFunc(i.rules, func(rule v1alpha1.ResourceIgnoreDifferences) bool {
		return len(rule.JQPathExpressions) > 0 && glob.Match(rule.Kind, object.GetKind())
	}) {
		return i.sandbox.without(i.rules, doc)
	}
	if i.normalizer.Normalize(object) != nil {
		return doc
	}
	return object.Object
}

// Respect returns target with the live values of the ignored fields, as RespectIgnoreDifferences=true syncs it. Only a
// built-in kind has keys for its lists, so in any other a list with an ignored field stays whole as it is live.
func (i *Ignored) Respect(live, target manifest.Map) manifest.Map {
	if i == nil || live == nil {
		return target
	}
	var texts [3][]byte
	for at, doc := range []manifest.Map{live, i.without(live), i.without(target)} {
		texts[at], _ = json.Marshal(doc) // It was decoded from JSON.
	}
	whole, rest, wanted := texts[0], texts[1], texts[2]
	var merged []byte
	typed, err := scheme.Scheme.New(asUnstructured(target).GroupVersionKind())
	if err == nil {
		keys, _ := strategicpatch.NewPatchMetaFromStruct(typed) // It is a struct.
		if merged, err = strategicpatch.CreateThreeWayMergePatch(whole, whole, rest, keys, true); err == nil {
			merged, err = strategicpatch.StrategicMergePatch(wanted, merged, typed)
		}
	} else if merged, err = jsonpatch.CreateMergePatch(rest, whole); err == nil {
		merged, err = jsonpatch.MergePatch(wanted, merged)
	}
	if err != nil {
		return target
	}
	respected, _ := manifest.Object{JSON: merged}.Document() // A patch makes an object of an object.
	return respected
}
