package helm

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/render/inputs"
)

// Repositories gives the address and access of a dependency's repository, which may be "@name".
type Repositories func(repository string) (host.ChartRef, error)

// Anonymous knows no repository by name.
func Anonymous(repository string) (host.ChartRef, error) {
	if !strings.Contains(repository, "://") {
		return host.ChartRef{}, fmt.Errorf("the chart repository %q is not known; write its URL in Chart.yaml",
			repository)
	}
	return host.ChartRef{Repo: repository}, nil
}

// BuildDependencies does what `helm dependency build` would for the chart in dir, without writing
// to it. A vendored chart is used if its version fits; a file:// one is always read afresh. With
// trustVendored, whatever is vendored is used.
func (c *Chart) BuildDependencies(in *inputs.Inputs, dir string, repositories Repositories, trustVendored bool) error {
	return builder{in: in, repositories: repositories, above: []string{dir}}.build(c, dir, trustVendored)
}

// builder gathers the dependencies of one chart, and those of its file:// dependencies in turn.
type builder struct {
	in           *inputs.Inputs
	repositories Repositories
	// above are the directories of the chart and of those that depend on it.
	above []string
	// shallow leaves the dependencies of dependencies alone, as Helm does.
	shallow bool
}

func (b builder) build(c *Chart, dir string, trustVendored bool) error {
	metadata, err := c.metadata("")
	if err != nil {
		return err
	}
	var lock chart.Lock
	for _, name := range []string{"Chart.lock", "requirements.lock"} {
		if err := yaml.Unmarshal(c.file(name), &lock); err != nil {
			return fmt.Errorf("cannot read the chart's %s: %w", name, err)
		}
	}
	vendored, err := c.vendored()
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, dependency := range metadata.Dependencies {
		version := lockedVersion(&lock, dependency)
		localDir, isLocal := strings.CutPrefix(dependency.Repository, "file://")
		fits := slices.IndexFunc(vendored, func(v vendoredChart) bool {
			return v.name == dependency.Name &&
				(trustVendored || dependency.Repository == "" || !isLocal && satisfies(v.version, version))
		})
		var err error
		switch {
		case fits >= 0:
			wanted[vendored[fits].entry] = true
		case dependency.Repository == "":
			err = fmt.Errorf("the dependency %s has no repository and is not in charts/", dependency.Name)
		case isLocal:
			_, err = b.addSubchart(c, inputs.Join(dir, localDir), dependency.Version)
		default:
			var ref host.ChartRef
			if ref, err = b.repositories(dependency.Repository); err == nil {
				ref.Name, ref.Version = dependency.Name, version
				c.subcharts = append(c.subcharts, &archive{ref: ref})
			}
		}
		if err == nil {
			continue
		}
		err = fmt.Errorf("%w\n  in the dependencies of %s", err, b.in.Rel(dir))
		if len(b.above) == 1 {
			return err
		}
		c.unbuilt = append(c.unbuilt, err)
	}
	// An outdated copy would be rendered beside the new one.
	for _, v := range vendored {
		listed := slices.ContainsFunc(metadata.Dependencies, func(d *chart.Dependency) bool { return d.Name == v.name })
		if listed && !wanted[v.entry] && len(b.above) == 1 {
			c.files = slices.DeleteFunc(c.files, func(f file) bool {
				return strings.HasPrefix(f.name+"/", v.entry+"/")
			})
		}
	}
	return nil
}

func lockedVersion(lock *chart.Lock, dependency *chart.Dependency) string {
	for _, locked := range lock.Dependencies {
		if locked != nil && locked.Name == dependency.Name && satisfies(locked.Version, dependency.Version) {
			return locked.Version
		}
	}
	return dependency.Version
}

func satisfies(version, constraint string) bool {
	return constraint == "" || version == constraint || chartutil.IsCompatibleRange(constraint, version)
}

type vendoredChart struct{ entry, name, version string }

func (c *Chart) vendored() ([]vendoredChart, error) {
	var all []vendoredChart
	for _, dir := range c.subchartDirs("") {
		metadata, err := c.metadata(dir)
		if err != nil {
			return nil, err
		}
		all = append(all, vendoredChart{path.Clean(dir), metadata.Name, metadata.Version})
	}
	for _, f := range c.files {
		if path.Dir(f.name) != "charts" || path.Ext(f.name) != ".tgz" {
			continue
		}
		files, err := unpack(f.data)
		if err != nil {
			return nil, fmt.Errorf("%w\n  in %s", err, f.name)
		}
		metadata, err := (&Chart{files: files}).metadata("")
		if err != nil {
			return nil, err
		}
		all = append(all, vendoredChart{f.name, metadata.Name, metadata.Version})
	}
	return all, nil
}

// maxDependencyDepth also ends a loop that goes through symbolic links.
const maxDependencyDepth = 16

// addSubchart puts a local chart in c's charts/, and returns its metadata. Helm would pack that chart as it
// is, and render without what its own charts/ lacks. Here that is gathered too.
func (b builder) addSubchart(c *Chart, location, constraint string) (*chart.Metadata, error) {
	in := b.in
	if slices.Contains(b.above, location) || len(b.above) > maxDependencyDepth {
		return nil, fmt.Errorf("the chart in %s depends on itself, or lies more than %d dependencies deep",
			in.Rel(location), maxDependencyDepth)
	}
	sub, err := Local(in, location)
	if err != nil {
		return nil, err
	}
	metadata, err := sub.metadata("")
	switch {
	case err != nil:
		return nil, err
	case metadata.Name == "":
		return nil, fmt.Errorf("%s is not a chart: it has no Chart.yaml with a name", in.Rel(location))
	case !satisfies(metadata.Version, constraint):
		return nil, fmt.Errorf("the chart in %s is version %s, which does not fit %s",
			in.Rel(location), metadata.Version, constraint)
	}
	// The name cannot be that of a vendored directory, and is the same for two aliases of one chart.
	dir := fmt.Sprintf("charts/%s@%s/", metadata.Name, metadata.Version)
	if c.file(dir+"Chart.yaml") != nil {
		return metadata, nil
	}
	if in.IsDir(location) && !b.shallow {
		b.above = append(slices.Clip(b.above), location)
		if err := b.build(sub, location, true); err != nil {
			return nil, err
		}
	}
	for _, f := range sub.files {
		c.files = append(c.files, file{dir + f.name, f.data})
	}
	for _, a := range sub.subcharts {
		a.parent = dir + a.parent
	}
	c.subcharts, c.unbuilt = append(c.subcharts, sub.subcharts...), append(c.unbuilt, sub.unbuilt...)
	return metadata, nil
}

// checkComplete refuses a chart in which an enabled dependency, at any depth, is missing: Helm looks only at the
// first level. A library chart serves the whole release, so one copy of it anywhere is enough.
func (c *Chart) checkComplete(top outline) error {
	all, libraries := []outline{top}, map[string]bool{}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].subcharts...)
		libraries[all[i].name] = libraries[all[i].name] || all[i].kind == "library"
	}
	for _, o := range all[1:] {
		for _, name := range o.requires {
			if libraries[name] || slices.ContainsFunc(o.subcharts, func(sub outline) bool { return sub.name == name }) {
				continue
			}
			missing := fmt.Errorf("the subchart %s depends on %s, which is not in its charts/ directory; "+
				"run `helm dependency build` for %[1]s, or turn %[2]s off by its condition", o.name, name)
			return errors.Join(append([]error{missing}, c.unbuilt...)...)
		}
	}
	return nil
}

// AddRemoteDependency adds a dependency that Chart.yaml does not list, as Helmfile's dependencies do.
func (c *Chart) AddRemoteDependency(ref host.ChartRef, alias string) {
	c.subcharts = append(c.subcharts, &archive{ref: ref})
	c.list(path.Base(ref.Name), ref.Version, alias)
}

// AddLocalDependency is AddRemoteDependency for a chart on disk.
func (c *Chart) AddLocalDependency(in *inputs.Inputs, location, version, alias string) error {
	metadata, err := builder{in: in, repositories: Anonymous, above: []string{""}}.addSubchart(c, location, version)
	if err == nil {
		c.list(metadata.Name, metadata.Version, alias)
	}
	return err
}

func (c *Chart) list(name, version, alias string) {
	c.added = append(c.added, &chart.Dependency{
		Name: name, Version: cmp.Or(version, "*"), Alias: alias, Condition: cmp.Or(alias, name) + ".enabled",
	})
}

// Empty is a chart with no templates, to hang dependencies on.
func Empty(name string) *Chart {
	return &Chart{files: []file{{"Chart.yaml", fmt.Appendf(nil, "{apiVersion: v2, name: %q, version: 1.0.0}", name)}}}
}
