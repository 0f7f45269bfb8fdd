package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/support/kube"
	"github.com/bowline/bowline/internal/watch"
)

const (
	refreshAnnotation = "argocd.argoproj.io/refresh"
	pathsAnnotation   = "argocd.argoproj.io/manifest-generate-paths"
)

// Applications follows Argo CD's Applications, keeping only the few fields that the watcher needs.
type Applications struct {
	resource dynamic.NamespaceableResourceInterface
	events   coreclient.EventsGetter
	stores   []cache.Store
	log      *slog.Logger
}

// FollowApplications returns once it has listed the Applications in Argo CD's namespace and the
// others. Among those, "*" stands for all.
func FollowApplications(
	ctx context.Context, config *rest.Config, argoNamespace string, others []string, log *slog.Logger,
) (*Applications, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	a := &Applications{resource: client.Resource(kube.Applications), log: log}
	if a.events, err = coreclient.NewForConfig(withTimeout(config)); err != nil {
		return nil, err
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(append([]string{argoNamespace}, others...))))
	if slices.Contains(others, "*") {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		resource := a.resource.Namespace(namespace)
		// An informer would retry a refusal for ever.
		if _, err := resource.List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return nil, fmt.Errorf("cannot list Argo CD's Applications: %w; check --namespace and the watcher's RBAC",
				err)
		}
		informer := cache.NewSharedInformer(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				return resource.List(ctx, o)
			},
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (apiwatch.Interface, error) {
				return resource.Watch(ctx, o)
			},
		}, &unstructured.Unstructured{}, 0)
		transform := func(object any) (any, error) { return trim(object, argoNamespace), nil }
		if err := informer.SetTransform(transform); err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
		if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return nil, ctx.Err()
		}
		a.stores = append(a.stores, informer.GetStore())
	}
	return a, nil
}

// List implements watch.Applications.
func (a *Applications) List() []watch.Application {
	var apps []watch.Application
	for _, store := range a.stores {
		for _, object := range store.List() {
			if t, ok := object.(*trimmed); ok {
				apps = append(apps, t.app)
			}
		}
	}
	return apps
}

// Refresh implements watch.Applications.
func (a *Applications) Refresh(ctx context.Context, app watch.Application, reason, message string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "hard"}}}`, refreshAnnotation)
	applications, options := a.resource.Namespace(app.Namespace), metav1.PatchOptions{FieldManager: name}
	if _, err := applications.Patch(ctx, app.Name, types.MergePatchType, patch, options); err != nil {
		return err
	}
	a.Tell(ctx, app, reason, message)
	return nil
}

// Tell implements watch.Applications.
func (a *Applications) Tell(ctx context.Context, app watch.Application, reason, message string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	event := kube.Event{Namespace: app.Namespace, Name: app.Name, UID: app.UID, Reason: reason, Message: message}
	if err := event.Record(ctx, a.events, name); err != nil {
		a.log.Warn("cannot leave an Event", "application", app.ID, "error", err)
	}
}

// trimmed is what an informer keeps in place of an Application.
type trimmed struct {
	metav1.ObjectMeta
	app watch.Application
}

// application has the fields of Argo CD's type that matter here, across its versions.
type application struct {
	Spec struct {
		Source     *source
		Sources    []source
		SyncPolicy struct {
			Automated *struct {
				Enabled  *bool
				SelfHeal bool
			}
		}
	}
	Status struct {
		SourceType  string
		SourceTypes []string
		Sync        struct {
			Status, Revision string
			Revisions        []string
		}
		OperationState struct {
			Phase      string
			SyncResult struct {
				Revision  string
				Revisions []string
			}
		}
	}
}

type source struct {
	RepoURL, Path string
	Plugin        *struct {
		Name       string
		Env        []struct{ Name, Value string }
		Parameters json.RawMessage
	}
}

func trim(object any, argoNamespace string) any {
	u, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object
	}
	var full application
	if data, err := u.MarshalJSON(); err == nil {
		_ = json.Unmarshal(data, &full) // A field of another shape is left empty.
	}
	sync, automated := full.Status.Sync, full.Spec.SyncPolicy.Automated
	enabled := automated != nil && (automated.Enabled == nil || *automated.Enabled)
	phase, last := full.Status.OperationState.Phase, full.Status.OperationState.SyncResult
	sameRevision := last.Revision == sync.Revision && slices.Equal(last.Revisions, sync.Revisions)
	app := watch.Application{
		ID: u.GetName(), Namespace: u.GetNamespace(), Name: u.GetName(), UID: string(u.GetUID()),
		Automated:    enabled,
		SelfHeal:     enabled && automated.SelfHeal,
		SyncFailed:   sameRevision && (phase == "Failed" || phase == "Error"),
		Refreshing:   u.GetAnnotations()[refreshAnnotation] != "",
		SkipsCommits: u.GetAnnotations()[pathsAnnotation] != "",
		Reconciled:   sync.Status != "",
		Rendered:     sync.Status == "Synced" || sync.Status == "OutOfSync",
	}
	if app.Namespace != argoNamespace {
		app.ID = app.Namespace + "_" + app.Name
	}
	sources, kinds, revisions := full.Spec.Sources, full.Status.SourceTypes, sync.Revisions
	if len(sources) == 0 && full.Spec.Source != nil {
		sources = []source{*full.Spec.Source}
		kinds, revisions = []string{full.Status.SourceType}, []string{sync.Revision}
	}
	for i, s := range sources {
		// A failed render leaves the type of a discovered source empty.
		kind := at(kinds, i)
		native := s.Plugin == nil && kind != "Plugin" && (kind != "" || app.Rendered)
		if native || u.GetDeletionTimestamp() != nil {
			continue
		}
		one := watch.Source{Repo: s.RepoURL, Path: s.Path, Revision: at(revisions, i)}
		if s.Plugin != nil {
			one.Plugin = s.Plugin.Name
			if len(s.Plugin.Env)+len(s.Plugin.Parameters) > 0 {
				one.Inputs = argocd.Env{argocd.AppParameters: string(s.Plugin.Parameters)}
			}
			for _, entry := range s.Plugin.Env {
				one.Inputs[argocd.EnvPrefix+entry.Name] = entry.Value
			}
		}
		app.Sources = append(app.Sources, one)
	}
	return &trimmed{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: app.Namespace, Name: app.Name, ResourceVersion: u.GetResourceVersion(),
		},
		app: app,
	}
}

func at(list []string, i int) string {
	if i < len(list) {
		return list[i]
	}
	return ""
}
