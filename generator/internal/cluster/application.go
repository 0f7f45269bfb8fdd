package cluster

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bowline/bowline/generator/internal/preview"
)

// sources is how an Application's spec, comparison and sync each name its sources. They stay untyped,
// so that fields which later versions of Argo CD add are compared too.
type sources struct {
	Source  any
	Sources []any
}

// within reports whether other has all that these sources set. Argo CD fills in only Sources if there are any.
func (s sources) within(other sources) bool {
	if len(s.Sources) > 0 {
		return within(s.Sources, other.Sources)
	}
	return within(s.Source, other.Source)
}

// within ignores what part leaves empty, since Argo CD drops empty fields when it copies a source.
func within(part, whole any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for key, value := range part {
			if !within(value, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return slices.EqualFunc(part, items, within)
	}
	return part == whole || part == nil || whole == nil && (part == "" || part == false)
}

type revisions struct {
	Revision  string
	Revisions []string
}

func (r revisions) list() []string {
	if len(r.Revisions) > 0 || r.Revision == "" {
		return r.Revisions
	}
	return []string{r.Revision}
}

type status struct {
	Health struct{ Status string }
	Sync   struct {
		Status     string
		ComparedTo sources
		revisions
	}
	Conditions     []struct{ Type string }
	OperationState struct {
		Phase      string
		SyncResult struct {
			sources
			revisions
		}
	}
}

func applicationOf(object *unstructured.Unstructured) preview.Application {
	spec := jsonOf(object, "spec")
	application := preview.Application{Name: object.GetName(), Spec: string(spec)}
	var wanted sources
	var current status
	// An Application whose fields have another shape is shown without a status.
	if json.Unmarshal(spec, &wanted) == nil && json.Unmarshal(jsonOf(object, "status"), &current) == nil {
		application.Status = current.of(wanted)
	}
	return application
}

func jsonOf(object *unstructured.Unstructured, field string) []byte {
	data, _ := json.Marshal(object.Object[field]) // It was decoded from JSON.
	return data
}

// of returns as much of the status as is about the wanted sources.
func (s status) of(wanted sources) preview.ApplicationStatus {
	has := func(condition string) bool {
		return slices.ContainsFunc(s.Conditions, func(c struct{ Type string }) bool { return c.Type == condition })
	}
	switch {
	case has("InvalidSpecError"):
		// Argo CD does not go on to compare such a spec.
		return preview.ApplicationStatus{RenderFailed: true}
	case !wanted.within(s.Sync.ComparedTo):
		return preview.ApplicationStatus{}
	}
	found := preview.ApplicationStatus{
		Sync: s.Sync.Status, Revisions: s.Sync.list(), RenderFailed: has("ComparisonError"),
	}
	phase, result := s.OperationState.Phase, s.OperationState.SyncResult
	tried := wanted.within(result.sources) && slices.Equal(result.list(), found.Revisions)
	found.SyncFailed = tried && (phase == "Failed" || phase == "Error")
	// Health is that of the live objects, which until a sync are those of the commit before.
	if found.Sync == "Synced" || tried && phase == "Succeeded" {
		found.Health = s.Health.Status
	}
	return found
}
