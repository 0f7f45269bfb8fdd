package find

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/argocd/kubeapi"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/strictyaml"
)

// The names of Argo CD's ConfigMaps.
const (
	SettingsName = "argocd-cm"
	ParamsName   = "argocd-cmd-params-cm"
)

// Facts are what only a live Argo CD knows.
type Facts struct {
	// ID is the UID of its argocd-cm. It tells one Argo CD from another, whatever each person calls its context.
	ID        string
	Version   argocd.Version
	Namespace string
	// Settings has the keys of argocd-cm, and Params those of argocd-cmd-params-cm, that change a render or a sync.
	// They are nil only if there are no facts.
	Settings, Params map[string]string
	// Roots and Projects are the Applications, ApplicationSets and AppProjects that are not in git.
	Roots, Projects []manifest.Object
	Clusters        []Cluster
	// Keys are the only labels and annotations that Clusters has.
	Keys ClusterKeys
	// Withheld has the places in all of these where setup left a value out.
	Withheld []Withheld
}

// Cluster is one that an Argo CD deploys to.
type Cluster struct {
	appset.Cluster
	// WithoutSecret is set for Argo CD's own cluster if it has none, so that no selector finds it.
	WithoutSecret bool
	KubeVersion   string
	// APIs has each GROUP/VERSION and GROUP/VERSION/KIND that it serves. It is empty if they are not known.
	APIs []string
	// Definitions are the CustomResourceDefinitions of the kinds in use.
	Definitions []manifest.Object
}

// FactsHeader starts each file of facts, and tells it from one that a person wrote.
const FactsHeader = "# Written by bowline setup, which replaces this file.\n"

// The files of a directory of facts. It also has one for each definition, below the name of its cluster.
const (
	factsFile    = "argocd.yaml"
	rootsFile    = "roots.yaml"
	projectsFile = "projects.yaml"
	factsFormat  = 1
)

type storedFacts struct {
	Format    int               `yaml:"format"`
	ID        string            `yaml:"id,omitempty"`
	Version   argocd.Version    `yaml:"version,omitempty"`
	Namespace string            `yaml:"namespace"`
	Settings  map[string]string `yaml:"settings,omitempty"`
	Params    map[string]string `yaml:"params,omitempty"`
	Keys      ClusterKeys       `yaml:"clusterKeys,omitempty"`
	Clusters  []storedCluster   `yaml:"clusters"`
	Withheld  []Withheld        `yaml:"withheld,omitempty"`
}

type storedCluster struct {
	Name             string            `yaml:"name"`
	Server           string            `yaml:"server"`
	Project          string            `yaml:"project,omitempty"`
	Namespaces       []string          `yaml:"namespaces,omitempty"`
	ClusterResources bool              `yaml:"clusterResources,omitempty"`
	WithoutSecret    bool              `yaml:"withoutSecret,omitempty"`
	Labels           map[string]string `yaml:"labels,omitempty"`
	Annotations      map[string]string `yaml:"annotations,omitempty"`
	KubeVersion      string            `yaml:"kubeVersion,omitempty"`
	APIs             []string          `yaml:"apis,omitempty"`
	Definitions      []string          `yaml:"definitions,omitempty"`
}

// Files returns the text of each file of the facts, by its path in their directory. Equal facts give equal text.
func (f Facts) Files() (map[string][]byte, error) {
	files := map[string][]byte{}
	write := func(name string, objects ...manifest.Object) {
		for _, object := range objects {
			if files[name] == nil {
				files[name] = []byte(FactsHeader)
			}
			files[name] = object.AppendYAML(files[name])
		}
	}
	write(rootsFile, f.Roots...)
	write(projectsFile, f.Projects...)
	stored := storedFacts{factsFormat, f.ID, f.Version, f.Namespace, f.Settings, f.Params, f.Keys, nil, f.Withheld}
	var names []string
	for _, c := range f.Clusters {
		names = append(names, Slug(c.Name))
	}
	for i, dir := range shortNames(names) {
		c := f.Clusters[i]
		one := storedCluster{
			c.Name, c.Server, c.Project, c.Namespaces, c.ClusterResources, c.WithoutSecret, c.Labels, c.Annotations,
			c.KubeVersion, c.APIs, nil,
		}
		for _, definition := range c.Definitions {
			name := path.Join("definitions", dir, Slug(definition.Name)+".yaml")
			one.Definitions = append(one.Definitions, name)
			write(name, definition)
		}
		stored.Clusters = append(stored.Clusters, one)
	}
	text := bytes.NewBufferString(FactsHeader)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(stored), encoder.Close())
	files[factsFile] = text.Bytes()
	return files, err
}

// ErrFilledIn ends the error of facts that must not be written again, since a person may have put values into them.
var ErrFilledIn = errors.New("mend that, or remove the facts with what you wrote there")

// ReadFacts reads a directory of facts.
func ReadFacts(tree *checkout.Tree, dir string) (Facts, error) {
	var stored storedFacts
	text, err := tree.Read(path.Join(dir, factsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Facts{}, fmt.Errorf("git has no facts in %s; run bowline setup --context NAME, and commit them", dir)
	} else if err == nil {
		err = strictyaml.Unmarshal(text, &stored)
	}
	if err == nil {
		err = stored.check()
	}
	if err != nil && bytes.Contains(text, []byte("\nwithheld:")) {
		return Facts{}, fmt.Errorf("%w\n  in %s; %w", err, path.Join(dir, factsFile), ErrFilledIn)
	} else if err != nil {
		return Facts{}, fmt.Errorf("%w\n  in %s; bowline setup --context NAME writes it again", err,
			path.Join(dir, factsFile))
	}
	f := Facts{
		ID: stored.ID, Version: stored.Version, Namespace: stored.Namespace,
		Settings: map[string]string{}, Params: map[string]string{}, Keys: stored.Keys, Withheld: stored.Withheld,
	}
	maps.Copy(f.Settings, stored.Settings)
	maps.Copy(f.Params, stored.Params)
	var problems []error
	read := func(name string) []manifest.Object {
		objects, err := readObjects(tree, path.Join(dir, name))
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || name != rootsFile && name != projectsFile) {
			problems = append(problems, fmt.Errorf("%w\n  in %s", err, path.Join(dir, name)))
		}
		return objects
	}
	f.Roots = slices.DeleteFunc(read(rootsFile), func(o manifest.Object) bool { return !IsApplication(o) })
	f.Projects = read(projectsFile)
	for _, c := range stored.Clusters {
		cluster := Cluster{WithoutSecret: c.WithoutSecret, KubeVersion: c.KubeVersion, APIs: kubeapi.Union(c.APIs)}
		cluster.Cluster = appset.Cluster{
			Name: c.Name, Server: c.Server, Project: c.Project, Labels: c.Labels, Annotations: c.Annotations,
			Namespaces: c.Namespaces, ClusterResources: c.ClusterResources,
		}
		for _, name := range c.Definitions {
			cluster.Definitions = append(cluster.Definitions, read(name)...)
		}
		f.Clusters = append(f.Clusters, cluster)
	}
	f.readWithheld()
	if err = errors.Join(problems...); err != nil && len(f.Withheld) > 0 {
		err = fmt.Errorf("%w; %w", err, ErrFilledIn)
	}
	return f, err
}

// RootsFile is the file of a directory of facts that has the roots.
func RootsFile(dir string) string { return path.Join(dir, rootsFile) }

func (s *storedFacts) check() (err error) {
	if s.Format != factsFormat {
		return fmt.Errorf("it has the format %d, and this Bowline reads %d", s.Format, factsFormat)
	}
	if s.Version != "" {
		s.Version, err = argocd.ParseVersion(string(s.Version))
	}
	for _, c := range s.Clusters {
		if c.KubeVersion != "" && err == nil {
			_, err = kubeapi.ParseVersion(c.KubeVersion)
		}
	}
	return err
}

func readObjects(tree *checkout.Tree, name string) ([]manifest.Object, error) {
	text, err := tree.Read(name)
	if err != nil {
		return nil, err
	}
	docs, err := manifest.Parse(text)
	if err != nil {
		return nil, err
	}
	return manifest.FromDocuments(docs, name)
}
