package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
	"github.com/bowline/bowline/internal/support/tarfile"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Chart is a chart before Helm has parsed it. A cached release needs only its digest, so archives
// are named here and read when the release is rendered.
type Chart struct {
	// archive is the chart itself if it comes from a repository, and files are it otherwise.
	archive *archive
	files   []file
	// subcharts go in charts/.
	subcharts []*archive
	// added are dependencies that Chart.yaml does not list.
	added []*chart.Dependency
	// own is a chart of the repository being rendered, whose values may hold placeholders.
	own bool
	// defaults are the filled values of each values.yaml that has placeholders, by the file's content.
	defaults map[string]manifest.Map
	// unbuilt says why dependencies of subcharts could not be had. That matters only if they are enabled.
	unbuilt []error
}

type file struct {
	name string
	data []byte
}

type archive struct {
	ref      host.ChartRef
	resolved host.Chart
	// parent is the directory of the subchart that depends on it, or empty for the chart itself.
	parent string
}

// Remote names a chart in a repository or registry.
func Remote(ref host.ChartRef) *Chart { return &Chart{archive: &archive{ref: ref}} }

// maxChartSize is Helm's own limit on an unpacked chart.
const maxChartSize = 100 << 20

// Local reads a chart's directory or .tgz, without its dependencies.
func Local(in *inputs.Inputs, location string) (*Chart, error) {
	if !in.IsDir(location) {
		data, err := in.ReadBytes(location)
		if err != nil {
			return nil, fmt.Errorf("cannot read the chart: %w", err)
		}
		files, err := unpack(data)
		return &Chart{files: files}, err
	}
	rules, err := IgnoreRules(in, location)
	if err != nil {
		return nil, err
	}
	c := &Chart{own: !strings.HasPrefix(location, in.Scratch) && !in.Inject.Verbatim()}
	size := 0
	err = in.Walk(location, func(name string, info fs.FileInfo) error {
		if rules.Ignore(name, info) || info.IsDir() && info.Name() == ".git" {
			return fs.SkipDir
		} else if info.IsDir() {
			return nil
		}
		data, err := in.ReadBytes(filepath.Join(location, name))
		if size += len(data); size > maxChartSize {
			return fmt.Errorf("the chart in %s is larger than the limit of %d MiB; "+
				"list what it does not need in .helmignore", in.Rel(location), maxChartSize>>20)
		}
		if data = cleanChartFile(name, data); err == nil && c.own && metadataFile.MatchString(name) {
			data, err = fillMetadata(in, in.Rel(filepath.Join(location, name)), data)
		}
		c.files = append(c.files, file{name, data})
		return err
	})
	return c, err
}

// parsedByHelm matches the files of a chart or subchart that Helm reads as text.
var parsedByHelm = regexp.MustCompile(
	`^(charts/[^/]+/)*((Chart|requirements)\.(yaml|lock)$|values\.(yaml|schema\.json)$|templates/|crds/)`)

// cleanChartFile cleans what Helm parses. Other files reach templates byte for byte.
func cleanChartFile(name string, data []byte) []byte {
	if parsedByHelm.MatchString(name) {
		return textfile.Decode(data)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// IgnoreRules are those of the .helmignore in dir, and Helm's own.
func IgnoreRules(in *inputs.Inputs, dir string) (*ignore.Rules, error) {
	rules := ignore.Empty()
	if in.Has(dir, ignore.HelmIgnore) {
		data, err := in.ReadText(filepath.Join(dir, ignore.HelmIgnore))
		if err == nil {
			rules, err = ignore.Parse(bytes.NewReader(data))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", in.Rel(filepath.Join(dir, ignore.HelmIgnore)), err)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

func unpack(data []byte) ([]file, error) {
	unpacked, err := loader.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the chart is not a valid archive: %w", err)
	}
	files := make([]file, len(unpacked))
	for i, f := range unpacked {
		files[i] = file{f.Name, f.Data}
	}
	if slices.ContainsFunc(files, func(f file) bool { return len(f.data) == 0 && parsedByHelm.MatchString(f.name) }) {
		return files, refuseLinks(data)
	}
	return files, nil
}

// refuseLinks looks for a template or the like that the tar program stored as a link. Helm would take it for an
// empty file, and render without it.
func refuseLinks(data []byte) error {
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return tarfile.Walk(context.Background(), plain, func(header *tar.Header, _ io.Reader) error {
		if _, name, _ := strings.Cut(header.Name, "/"); header.Linkname != "" && parsedByHelm.MatchString(name) {
			return fmt.Errorf("the chart's archive has %s as a link, which Helm reads as an empty file; "+
				"pack the chart with `helm package`", name)
		}
		return nil
	})
}

func (c *Chart) file(name string) []byte {
	if i := slices.IndexFunc(c.files, func(f file) bool { return f.name == name }); i >= 0 {
		return c.files[i].data
	}
	return nil
}

// metadata is the Chart.yaml under dir, with the dependencies of an older requirements.yaml.
func (c *Chart) metadata(dir string) (*chart.Metadata, error) {
	metadata := &chart.Metadata{}
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		if err := yaml.Unmarshal(c.file(dir+name), metadata); err != nil {
			return nil, fmt.Errorf("cannot read the chart's %s%s: %w", dir, name, err)
		}
	}
	metadata.Dependencies = slices.DeleteFunc(metadata.Dependencies, func(d *chart.Dependency) bool { return d == nil })
	return metadata, nil
}

// subchartDirs lists the unpacked charts in dir's charts/, each ending in a slash.
func (c *Chart) subchartDirs(dir string) []string {
	var dirs []string
	for _, f := range c.files {
		if subdir, name := path.Split(f.name); name == "Chart.yaml" && path.Dir(path.Clean(subdir)) == dir+"charts" {
			dirs = append(dirs, subdir)
		}
	}
	return dirs
}

func (c *Chart) archives() []*archive {
	if c.archive == nil {
		return c.subcharts
	}
	return append([]*archive{c.archive}, c.subcharts...)
}

func (c *Chart) resolve(ctx context.Context, in *inputs.Inputs) (err error) {
	for _, a := range c.archives() {
		if a.resolved, err = in.Host.ResolveChart(ctx, a.ref); err != nil && a.parent == "" {
			return err
		} else if err != nil {
			c.unbuilt, a.resolved = append(c.unbuilt, err), host.Chart{}
		}
	}
	c.subcharts = slices.DeleteFunc(c.subcharts, func(a *archive) bool { return a.resolved.Digest == "" })
	return nil
}

func (c *Chart) digest() string {
	hash := sha256.New()
	for _, a := range c.archives() {
		_, _ = fmt.Fprintln(hash, a.parent+a.resolved.Digest)
	}
	for _, f := range c.files {
		_, _ = fmt.Fprintf(hash, "%q %d\n%s", f.name, len(f.data), f.data)
	}
	for _, d := range c.added {
		_, _ = fmt.Fprintf(hash, "%q %q %q\n", d.Name, d.Alias, d.Version)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// assemble returns the chart's files as `helm dependency build` would leave them.
func (c *Chart) assemble(ctx context.Context, in *inputs.Inputs) ([]file, error) {
	whole := &Chart{files: slices.Clone(c.files)}
	for _, a := range c.archives() {
		data, err := in.Host.ChartArchive(ctx, a.resolved.Digest)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%scharts/%s-%s.tgz", a.parent, a.resolved.Name, a.resolved.Version)
		if a == c.archive {
			files, err := unpack(data)
			if err != nil {
				return nil, err
			}
			whole.files = append(files, whole.files...)
		} else if whole.file(name) == nil {
			whole.files = append(whole.files, file{name, data})
		}
	}
	if len(c.added) == 0 {
		return whole.files, nil
	}
	metadata, err := whole.metadata("")
	if err != nil {
		return nil, err
	}
	metadata.Dependencies = append(metadata.Dependencies, c.added...)
	rewritten, err := yaml.Marshal(metadata)
	files := slices.DeleteFunc(whole.files, func(f file) bool {
		return f.name == "Chart.yaml" || f.name == "requirements.yaml"
	})
	return append(files, file{"Chart.yaml", rewritten}), err
}
