package helm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/inputs"
)

// postRender pipes the manifests through the post-renderer. Helm 3 does not show it the hooks.
func (r *Release) postRender(ctx context.Context, in *inputs.Inputs, docs []document) ([]manifest.Object, error) {
	if err := in.MayRun("the post-renderer " + r.PostRenderer[0]); err != nil {
		return nil, err
	}
	var stdin bytes.Buffer
	var hooks []document
	for _, d := range docs {
		if d.hooks != nil && in.HelmMajor == 3 {
			hooks = append(hooks, d)
		} else {
			fmt.Fprintf(&stdin, "---\n# Source: %s\n%s", d.source, d.text)
		}
	}
	objects, err := r.objectsFrom(ctx, r.PostRenderer, stdin.Bytes())
	if err == nil && len(objects) == 0 && stdin.Len() > 0 {
		err = fmt.Errorf("the post-renderer %s printed no objects", r.PostRenderer[0])
	}
	return append(objects, objectsOf(hooks)...), err
}

// runBinary hands the assembled chart and the filled values to the helmfile's own helmBinary.
func (r *Release) runBinary(ctx context.Context, in *inputs.Inputs, files []file) ([]manifest.Object, error) {
	if err := in.MayRun("helmBinary " + r.Binary); err != nil {
		return nil, err
	}
	valuesFile, err := in.Keep("values.json", nil)
	if err != nil {
		return nil, err
	}
	chartDir, values := filepath.Join(filepath.Dir(valuesFile), "chart"), r.Values
	for _, f := range files {
		if defaults := r.Chart.filledDefaults(file{path.Base(f.name), f.data}, nil); defaults != nil {
			if r.Scope.Sensitive() {
				if f.name != "values.yaml" {
					return nil, fmt.Errorf("helmBinary would need the filled %s on disk, in a release with a "+
						"sensitive output; move its placeholders to the release's values", f.name)
				}
				written, _ := ParseValues(f.data, 3)
				same, filled := splitFilled(defaults, written)
				defaults, values = same, manifest.Merge(filled, values)
			}
			if f.data, err = manifest.EncodeJSON(defaults); err != nil {
				return nil, err
			}
		}
		target := filepath.Join(chartDir, f.name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(target, f.data, 0o600); err != nil {
			return nil, err
		}
	}
	encoded, err := manifest.EncodeJSON(values)
	if err != nil {
		return nil, err
	}
	argv := []string{r.Binary, "template", r.Name, chartDir, "--values"}
	// A sensitive output is not written to disk.
	if r.Scope.Sensitive() {
		return r.objectsFrom(ctx, append(append(argv, "-"), r.args()...), encoded)
	}
	if err := os.WriteFile(valuesFile, encoded, 0o600); err != nil {
		return nil, err
	}
	return r.objectsFrom(ctx, append(append(argv, valuesFile), r.args()...), nil)
}

// splitFilled parts a chart's defaults into those that are as they were written, and those that placeholders gave.
func splitFilled(defaults, written manifest.Map) (same, filled manifest.Map) {
	same, filled = manifest.Map{}, manifest.Map{}
	for key, value := range defaults {
		child, isMap := value.(manifest.Map)
		writtenChild, wasMap := written[key].(manifest.Map)
		switch {
		case reflect.DeepEqual(value, written[key]):
			same[key] = value
		case isMap && wasMap:
			same[key], filled[key] = splitFilled(child, writtenChild)
		default:
			filled[key] = value
		}
	}
	return same, filled
}

func (o Options) args() []string {
	args := []string{"--namespace=" + cmp.Or(o.Namespace, "default"), "--kube-version=" + o.KubeVersion}
	lists := map[string][]string{"--api-versions=": o.APIVersions, "--show-only=": o.ShowOnly}
	if len(o.PostRenderer) > 0 {
		lists["--post-renderer="], lists["--post-renderer-args="] = o.PostRenderer[:1], o.PostRenderer[1:]
	}
	for flag, values := range lists {
		for _, value := range values {
			args = append(args, flag+value)
		}
	}
	for flag, on := range map[string]bool{
		"--include-crds": o.IncludeCRDs, "--skip-tests": o.SkipTests, "--no-hooks": o.NoHooks,
		"--is-upgrade": o.IsUpgrade, "--skip-schema-validation": o.SkipSchemaValidation, "--enable-dns": o.EnableDNS,
	} {
		if on {
			args = append(args, flag)
		}
	}
	return args
}

func (r *Release) objectsFrom(ctx context.Context, argv []string, stdin []byte) ([]manifest.Object, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.Dir, bytes.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w\n%s", argv[0], err, strings.TrimSpace(stderr.String()))
	}
	docs, err := manifest.Parse(stdout)
	var objects []manifest.Object
	if err == nil {
		objects, err = manifest.FromDocuments(docs, r.Origin)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  in what %s printed; it must send anything but manifests to stderr", err, argv[0])
	}
	return objects, nil
}
