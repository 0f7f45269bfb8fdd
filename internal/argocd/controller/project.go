package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/manifest"
)

// Project is an AppProject, with what Argo CD adds to it. A nil one is not known, and permits everything.
type Project struct {
	project v1alpha1.AppProject
	// allowed and denied are its cluster-scoped kinds, with the names that Argo CD 3.3 added.
	allowed, denied []namedKind
}

type namedKind struct{ Group, Kind, Name string }

// Scoped is what is scoped to projects, and so permitted there without being listed.
type Scoped struct {
	Clusters []Cluster
	// Repositories are by project.
	Repositories map[string][]string
}

// Projects reads AppProjects. Of two with one name, the later wins.
func (s *Settings) Projects(objects []manifest.Object, scoped Scoped) map[string]*Project {
	written, projects := map[string]*Project{}, map[string]*Project{}
	for _, o := range objects {
		written[o.Name], projects[o.Name] = readProject(o), readProject(o)
	}
	var globals []struct {
		ProjectName   string
		LabelSelector metav1.LabelSelector
	}
	_ = yaml.Unmarshal([]byte(s.config["globalProjects"]), &globals) // Argo CD then has none either.
	for name, p := range projects {
		spec := &p.project.Spec
		spec.SourceRepos = append(spec.SourceRepos, scoped.Repositories[name]...)
		for _, cluster := range scoped.Clusters {
			if cluster.Project != name {
				continue
			}
			if len(cluster.Namespaces) == 0 {
				cluster.Namespaces = []string{"*"}
			}
			for _, namespace := range cluster.Namespaces {
				spec.Destinations = append(spec.Destinations,
					v1alpha1.ApplicationDestination{Server: cluster.Server, Namespace: namespace})
			}
		}
		for _, global := range globals {
			selector, err := metav1.LabelSelectorAsSelector(&global.LabelSelector)
			if err != nil || global.ProjectName == name || !selector.Matches(labels.Set(p.project.Labels)) {
				continue
			} else if written[global.ProjectName] == nil {
				// It inherits what is not known.
				projects[name] = nil
				break
			}
			p.inherit(written[global.ProjectName])
		}
	}
	return projects
}

func readProject(o manifest.Object) *Project {
	var named struct {
		Spec struct{ ClusterResourceWhitelist, ClusterResourceBlacklist []namedKind }
	}
	p := &Project{}
	// A field of the wrong type stays empty.
	_, _ = json.Unmarshal(o.JSON, &p.project), json.Unmarshal(o.JSON, &named)
	p.allowed, p.denied = named.Spec.ClusterResourceWhitelist, named.Spec.ClusterResourceBlacklist
	p.project.Namespace = o.Namespace
	return p
}

func (p *Project) inherit(global *Project) {
	to, from := &p.project.Spec, global.project.Spec
	p.allowed, p.denied = append(p.allowed, global.allowed...), append(p.denied, global.denied...)
	to.NamespaceResourceWhitelist = append(to.NamespaceResourceWhitelist, from.NamespaceResourceWhitelist...)
	to.NamespaceResourceBlacklist = append(to.NamespaceResourceBlacklist, from.NamespaceResourceBlacklist...)
	to.SyncWindows = append(to.SyncWindows, from.SyncWindows...)
	to.SourceRepos = append(to.SourceRepos, from.SourceRepos...)
	to.Destinations = append(to.Destinations, from.Destinations...)
}

// Inheriting is what the project would be with a global project. It is nil if no label could bring that about.
func (p *Project) Inheriting(global *Project) *Project {
	if p == nil || global == nil || len(p.project.Labels) == 0 {
		return nil
	}
	heir := &Project{*p.project.DeepCopy(), slices.Clone(p.allowed), slices.Clone(p.denied)}
	heir.inherit(global)
	return heir
}

// Finalized reports whether its deletion waits until no Application uses it.
func (p *Project) Finalized() bool { return p != nil && p.project.HasFinalizer() }

// Objection is why Argo CD will not sync something, in its words, and how to mend that.
type Objection struct{ Field, Message, Fix string }

// Use is how an Application uses its project.
type Use struct {
	Name, Namespace string
	Repositories    []string
	Cluster         Cluster
	// Destination is the namespace that it deploys to.
	Destination string
}

// Objections are those to an Application as a whole.
func (p *Project) Objections(app Use) (all []Objection) {
	if p == nil {
		return nil
	}
	name := p.project.Name
	object := func(field, list, format string, args ...any) {
		fix := fmt.Sprintf("add it to the %s of the AppProject %s, or use another project", list, name)
		all = append(all, Objection{field, fmt.Sprintf(format, args...), fix})
	}
	asked := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace}}
	if home := p.project.Namespace; home != "" && !p.project.IsAppNamespacePermitted(asked, home) {
		object("metadata.namespace", "sourceNamespaces",
			"application '%s' in namespace '%s' is not permitted to use project '%s'", app.Name, app.Namespace, name)
	}
	for _, url := range app.Repositories {
		if !p.project.IsSourcePermitted(v1alpha1.ApplicationSource{RepoURL: url}) {
			object("spec.source", "sourceRepos", "application repo %s is not permitted in project '%s'", url, name)
		}
	}
	if !p.permitsDestination(app.Cluster, app.Destination) {
		object("spec.destination", "destinations", "application destination server '%s' and namespace '%s' do not "+
			"match any of the allowed destinations in project '%s'",
			cmp.Or(app.Cluster.Server, app.Cluster.Name), app.Destination, name)
	}
	if _, err := p.windowsOf(app).CanSync(false); err != nil {
		all = append(all, Objection{"spec.project", err.Error(), "mend the syncWindows of the AppProject " + name})
	}
	return all
}

// HasWindows reports whether sync windows have a say in when the Application syncs.
func (p *Project) HasWindows(use Use) bool { return p != nil && p.windowsOf(use).HasWindows() }

func (p *Project) windowsOf(use Use) *v1alpha1.SyncWindows {
	var windows v1alpha1.SyncWindows
	for _, written := range p.project.Spec.SyncWindows {
		if written != nil {
			// Nothing here depends on the hour, and this machine may lack the zone.
			window := *written
			if window.TimeZone = ""; strings.Contains(window.Schedule, "TZ=") {
				window.Schedule = "* * * * *"
			}
			windows = append(windows, &window)
		}
	}
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Name: use.Name}}
	app.Spec.Destination = v1alpha1.ApplicationDestination{
		Name: use.Cluster.Name, Server: use.Cluster.Server, Namespace: use.Destination,
	}
	return windows.Matches(app)
}

// ObjectionTo is that to one object, or nil. Argo CD neither applies nor deletes such an object. The namespace is empty
// for a cluster-scoped one.
func (p *Project) ObjectionTo(o manifest.Object, cluster Cluster, namespace string) *Objection {
	if p == nil {
		return nil
	}
	name, kind := p.project.Name, schema.GroupKind{Group: o.Group(), Kind: o.Kind}
	// Argo CD's own check is given the entries that hold for this name.
	project, lists := p.project, "namespaceResourceWhitelist and namespaceResourceBlacklist"
	if namespace == "" {
		project.Spec.ClusterResourceWhitelist = kindsFor(p.allowed, o.Name)
		project.Spec.ClusterResourceBlacklist = kindsFor(p.denied, o.Name)
		lists = "clusterResourceWhitelist and clusterResourceBlacklist"
	}
	switch {
	case !project.IsGroupKindPermitted(kind, namespace != ""):
		return &Objection{"kind", fmt.Sprintf("resource %s:%s is not permitted in project %s", kind.Group, o.Kind,
			name),
			"permit the kind in the " + lists + " of the AppProject " + name}
	case namespace != "" && !p.permitsDestination(cluster, namespace):
		return &Objection{
			"metadata.namespace", fmt.Sprintf("namespace %s is not permitted in project '%s'", namespace, name),
			"add it to the destinations of the AppProject " + name,
		}
	}
	return nil
}

// MayPermitWithoutNamespace is for an object whose scope is not known. Whoever lists its kind by name in the
// namespaceResourceBlacklist knows that it has one.
func (p *Project) MayPermitWithoutNamespace(o manifest.Object) bool {
	return p.ObjectionTo(o, Cluster{}, "") == nil && !slices.ContainsFunc(p.project.Spec.NamespaceResourceBlacklist,
		func(listed metav1.GroupKind) bool { return listed.Kind == o.Kind })
}

func kindsFor(entries []namedKind, name string) (kinds []metav1.GroupKind) {
	for _, entry := range entries {
		if matches, _ := filepath.Match(cmp.Or(entry.Name, "*"), name); matches {
			kinds = append(kinds, metav1.GroupKind{Group: entry.Group, Kind: entry.Kind})
		}
	}
	return kinds
}

// permitsDestination gives the benefit of the doubt: a name or a server that is not known may be any that is listed.
func (p *Project) permitsDestination(cluster Cluster, namespace string) bool {
	scoped := func(project string) ([]*v1alpha1.Cluster, error) {
		if cluster.Known && cluster.Project != project {
			return nil, nil
		}
		return []*v1alpha1.Cluster{{Name: cluster.Name, Server: cluster.Server}}, nil
	}
	return slices.ContainsFunc(p.project.Spec.Destinations, func(listed v1alpha1.ApplicationDestination) bool {
		permitted, _ := p.project.IsDestinationPermitted(v1alpha1.ApplicationDestination{
			Name: cmp.Or(cluster.Name, listed.Name), Server: cmp.Or(cluster.Server, listed.Server),
			Namespace: namespace,
		}, scoped)
		return permitted
	})
}
