// Package cluster is the generator's side of Kubernetes: Argo CD's objects, and ConfigMaps for the record.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/bowline/bowline/generator/internal/preview"
	"github.com/bowline/bowline/internal/support/kube"
)

// listFor is how long one list of Applications serves.
const listFor = 3 * time.Second

var applicationSets = schema.GroupVersionResource{
	Group: "argoproj.io", Version: "v1alpha1", Resource: "applicationsets",
}

// Cluster reads Argo CD's objects in some namespaces.
type Cluster struct {
	client     dynamic.Interface
	core       coreclient.ConfigMapsGetter
	namespaces []string

	mu     sync.Mutex
	listed time.Time
	list   []preview.Application
}

// New makes no request. The namespace * stands for all.
func New(config *rest.Config, namespaces []string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.Timeout = 100, 400, 20*time.Second
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if slices.Contains(namespaces, "*") {
		namespaces = []string{meta.NamespaceAll}
	}
	return &Cluster{client: client, core: core, namespaces: namespaces}, err
}

func (c *Cluster) each(
	ctx context.Context, resource schema.GroupVersionResource, selector string,
	visit func(*unstructured.Unstructured) error,
) error {
	for _, namespace := range c.namespaces {
		for options := (meta.ListOptions{FieldSelector: selector, Limit: 100}); ; {
			page, err := c.client.Resource(resource).Namespace(namespace).List(ctx, options)
			if err != nil {
				return fmt.Errorf("cannot list Argo CD's %s: %w", resource.Resource, err)
			}
			for i := range page.Items {
				if err := visit(&page.Items[i]); err != nil {
					return err
				}
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				break
			}
		}
	}
	return nil
}

func named(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }

// ApplicationSet adds up all that have the name, since a request names no namespace.
func (c *Cluster) ApplicationSet(ctx context.Context, name string) (found preview.ApplicationSet, err error) {
	err = c.each(ctx, applicationSets, named(name), func(set *unstructured.Unstructured) error {
		found.Generation += set.GetGeneration()
		var spec generators
		err := json.Unmarshal(jsonOf(set, "spec"), &spec)
		spec.addInputs(&found)
		return err
	})
	return found, err
}

// generators is an ApplicationSet's spec, or a generator that combines others.
type generators struct {
	Generators []struct {
		Plugin *struct {
			Input struct{ Parameters json.RawMessage }
		}
		Matrix, Merge generators
	}
}

func (g generators) addInputs(set *preview.ApplicationSet) {
	for _, generator := range g.Generators {
		if generator.Plugin != nil {
			set.AddInput(generator.Plugin.Input.Parameters)
		}
		generator.Matrix.addInputs(set)
		generator.Merge.addInputs(set)
	}
}

// Refresh makes Argo CD call the generator for an ApplicationSet now.
func (c *Cluster) Refresh(ctx context.Context, name string) error {
	// Argo CD leaves its own annotation in place after an error, so the time is what makes this a change.
	const annotations = `{"argocd.argoproj.io/application-set-refresh":"true","bowline/refreshed":%q}`
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":`+annotations+`}}`, time.Now().UTC().Format(time.RFC3339Nano))
	return c.each(ctx, applicationSets, named(name), func(set *unstructured.Unstructured) error {
		_, err := c.client.Resource(applicationSets).
			Namespace(set.GetNamespace()).
			Patch(ctx, name, types.MergePatchType, patch, meta.PatchOptions{FieldManager: "bowline"})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// Applications lists those that ApplicationSets own and are not deleting, by name.
func (c *Cluster) Applications(ctx context.Context) ([]preview.Application, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.listed) < listFor {
		return c.list, nil
	}
	var list []preview.Application
	err := c.each(ctx, kube.Applications, "", func(object *unstructured.Unstructured) error {
		owner := meta.GetControllerOf(object)
		if owner == nil || owner.Kind != "ApplicationSet" || object.GetDeletionTimestamp() != nil {
			return nil
		}
		application := applicationOf(object)
		application.Owner = owner.Name
		list = append(list, application)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list, func(a, b preview.Application) int { return strings.Compare(a.Name, b.Name) })
	c.list, c.listed = list, time.Now()
	return list, nil
}
