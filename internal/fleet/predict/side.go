package predict

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/once"
)

// side is a rendered side, with what its objects tell of Argo CD and of the clusters.
type side struct {
	*fleet.Result
	settings *controller.Settings
	projects map[string]*controller.Project
	// home has the names of Argo CD's own cluster.
	home map[string]bool
	// owners has the first Application that renders an object.
	owners map[fleet.Place]owner
	// clusters are those that Argo CD is known to have, by name and by address.
	clusters map[string]controller.Cluster
	// hidesScopes is set if an operator makes a Secret that may scope a repository or a cluster to a project.
	hidesScopes bool

	// These stay when a side no longer renders them, so the side after starts with those of the side before.
	config, params map[string]string
	appProjects    []manifest.Object
	// served has, by cluster, the objects that change what its API server accepts.
	served map[string][]manifest.Object

	scoped   controller.Scoped
	schemas  *apiserver.Schemas
	servers  once.Map[string, *apiserver.Server]
	policies once.Map[*fleet.Application, *controller.Policy]

	inUse     func() inUse
	kinds     func() []string
	overruled func() map[controller.Objection]bool
}

type owner struct {
	app    *fleet.Application
	object *manifest.Object
}

const (
	projectKind   = "argoproj.io/AppProject"
	namespaceKind = "/Namespace"
	secretKind    = "/Secret"
	configMapKind = "/ConfigMap"
)

// newSide reads what is rendered over what lies beside the roots, that over the facts, and all over the earlier side.
func newSide(result *fleet.Result, earlier *side, kinds manifest.ClusterKinds, schemas *apiserver.Schemas) *side {
	s := &side{
		Result: result, home: homeOf(result), owners: map[fleet.Place]owner{}, schemas: schemas,
		config: earlier.config, params: earlier.params, served: map[string][]manifest.Object{},
		appProjects: slices.Concat(earlier.appProjects, result.Facts.Projects),
		scoped:      controller.Scoped{Repositories: map[string][]string{}},
		clusters:    map[string]controller.Cluster{},
	}
	s.inUse, s.overruled = sync.OnceValue(s.findInUse), sync.OnceValue(s.findOverruled)
	s.kinds = sync.OnceValue(s.findKinds)
	if result.Facts.Settings != nil || result.Facts.Params != nil {
		s.config, s.params = result.Facts.Settings, result.Facts.Params
	}
	for cluster, objects := range earlier.served {
		// A class that is no longer rendered may be gone by the time that it would matter.
		s.served[cluster] = slices.DeleteFunc(slices.Clone(objects), apiserver.IsClass)
	}
	for _, c := range result.Listed {
		s.addCluster(controller.Cluster{Cluster: c})
	}
	for _, c := range result.Facts.Clusters {
		s.addCluster(controller.Cluster{Cluster: c.Cluster, Known: true})
	}
	for _, o := range result.Declared {
		s.readSetting(o)
	}
	for _, app := range result.Applications {
		s.readManagedNamespace(app)
	}
	for _, app := range result.Applications {
		s.read(app, kinds)
	}
	s.settings = controller.NewSettings(result.Assumed.ArgoCD.Version, s.config, s.params)
	s.projects = s.settings.Projects(s.appProjects, s.scoped)
	return s
}

// homeOf takes the cluster in which a root puts Applications for Argo CD's own, under whatever name.
func homeOf(result *fleet.Result) map[string]bool {
	home := map[string]bool{"": true, argocd.InClusterServer: true}
	for _, app := range result.Applications {
		if len(app.Ancestors) == 1 && slices.ContainsFunc(app.Objects, find.IsApplication) {
			home[app.Cluster] = true
		}
	}
	return home
}

func (s *side) read(app *fleet.Application, kinds manifest.ClusterKinds) {
	for i, place := range app.Places(app.Objects, kinds) {
		o := &app.Objects[i]
		// Of several with one name, Argo CD syncs the last.
		if first := s.owners[place].app; place.Name != "" && (first == nil || first == app) {
			s.owners[place] = owner{app, o}
		}
		switch {
		case place.GroupKind == namespaceKind || controller.IsDefinition(*o) || apiserver.IsClass(*o):
			if role := controller.Read(*o).Role(); role == controller.Regular || role == controller.Hook {
				s.served[app.Cluster] = append(s.served[app.Cluster], *o)
			}
		case app.Name == "" || !s.home[app.Cluster]:
		case place.Namespace == "" || place.Namespace == app.ControllerNamespace ||
			place.Namespace == app.Metadata.Namespace:
			placed := *o
			placed.Namespace = place.Namespace
			s.readSetting(placed)
		}
	}
}

// readSetting takes any object of Argo CD's namespace.
func (s *side) readSetting(o manifest.Object) {
	switch kind := o.GroupKind(); {
	case kind == projectKind:
		s.appProjects = append(s.appProjects, o)
	case kind == configMapKind && o.Name == "argocd-cm":
		s.config = manifest.Data(o)
	case kind == configMapKind && o.Name == "argocd-cmd-params-cm":
		s.params = manifest.Data(o)
	case !bytes.Contains(o.JSON, []byte(secretType)):
	case kind != secretKind:
		if strings.HasSuffix(kind, "Secret") && bytes.Contains(o.JSON, []byte(`"project"`)) {
			s.hidesScopes = true
		}
	case bytes.Contains(o.JSON, []byte(secretType+`"cluster"`)):
		data := manifest.Data(o)
		text := func(key string) string { return data[key] }
		s.addCluster(controller.Cluster{Cluster: appset.ClusterOf(text, nil, nil), Known: true})
	case bytes.Contains(o.JSON, []byte(secretType+`"repository"`)):
		data := manifest.Data(o)
		s.scoped.Repositories[data["project"]] = append(s.scoped.Repositories[data["project"]], data["url"])
	}
}

const secretType = `"argocd.argoproj.io/secret-type":`

func (s *side) addCluster(cluster controller.Cluster) {
	// Labels and annotations have no say in a sync, and would make two sides' clusters differ.
	cluster.Server, cluster.Labels, cluster.Annotations = strings.TrimRight(cluster.Server, "/"), nil, nil
	s.scoped.Clusters = append(s.scoped.Clusters, cluster)
	s.clusters[cluster.Name], s.clusters[cluster.Server] = cluster, cluster
	delete(s.clusters, "")
}

// readManagedNamespace makes the Namespace that managedNamespaceMetadata asks for, whose labels may set Pod Security.
func (s *side) readManagedNamespace(app *fleet.Application) {
	if !bytes.Contains(app.Manifest.JSON, []byte(`"managedNamespaceMetadata"`)) {
		return
	}
	policy := new(controller.Settings).Policy(app.Manifest)
	if policy.Namespace != nil && policy.Has(createNamespace) {
		s.served[app.Cluster] = append(s.served[app.Cluster], namespaceFor(app, policy.Namespace.Labels))
	}
}

// namespaceFor is the Namespace that CreateNamespace=true writes.
func namespaceFor(app *fleet.Application, labels map[string]string) manifest.Object {
	namespace, _ := manifest.New(manifest.Map{ // It has all that an object needs.
		"apiVersion": "v1", "kind": "Namespace",
		"metadata": manifest.Map{"name": app.Spec.Destination.Namespace, "labels": labels},
	}, "")
	return namespace
}

const createNamespace = "CreateNamespace=true"

func (s *side) server(cluster string) *apiserver.Server {
	server, _ := s.servers.Do(cluster, func() (*apiserver.Server, error) {
		known := s.Cluster(cluster)
		var own []manifest.Object
		if s.home[cluster] {
			own = s.settings.Definitions()
		}
		return apiserver.New(apiserver.Cluster{
			Version: known.KubeVersion, APIs: known.APIs,
			Objects: slices.Concat(own, known.Definitions, s.served[cluster]),
		}, s.schemas), nil
	})
	return server
}

// project is nil for one that is not known, and for a root that no Application syncs.
func (s *side) project(app *fleet.Application) *controller.Project {
	if app.ByHand {
		return nil
	}
	return s.projects[app.Spec.Project]
}

func (s *side) policy(app *fleet.Application) *controller.Policy {
	policy, _ := s.policies.Do(app, func() (*controller.Policy, error) { return s.settings.Policy(app.Manifest), nil })
	return policy
}

// destination is an Application's cluster, by all the names that are known for it.
func (s *side) destination(app *fleet.Application) controller.Cluster {
	if strings.HasSuffix(app.Cluster, fleet.StarterDomain) || holdsUnknown([]byte(app.Cluster)) {
		// It is made up or not known yet, and stands for any.
		return controller.Cluster{}
	}
	cluster, written := s.clusters[app.Cluster], app.Spec.Destination
	if cluster.Name = cmp.Or(written.Name, cluster.Name); written.Server != "" || app.Cluster != written.Name {
		cluster.Server = app.Cluster
	}
	return cluster
}

// excludes reports whether Argo CD leaves the object alone, and whether that is only true of a stock Argo CD.
func (s *side) excludes(o *manifest.Object, place fleet.Place) (excluded, assumed bool) {
	return s.settings.Excludes(o.Group(), o.Kind, place.Cluster)
}

// prepare returns an object as Argo CD sends it to the cluster. The error is the repo-server's.
func (s *side) prepare(app *fleet.Application, o manifest.Object, place fleet.Place) (doc manifest.Map, err error) {
	doc, _ = o.Document() // An Object holds valid JSON.
	// A directory by itself is for no Application, and no namespace in particular.
	err = s.settings.Track(o, doc, cmp.Or(app.InstanceName(), "application"), app.Spec.Destination.Namespace)
	setNamespace(doc, cmp.Or(place.Namespace, "default"))
	return doc, err
}
