package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/helm"
	"github.com/bowline/bowline/internal/render/inputs"
)

// values merges the helm block's values in the order that Helm gives to the repo-server's flags.
func (j *job) values(ctx context.Context, options *application.Helm) (manifest.Map, error) {
	values := manifest.Map{}
	merge := func(origin string, data []byte) error {
		parsed, err := helm.ParseValues(data, 3)
		if err != nil {
			return fmt.Errorf("%w\n  in %s", err, origin)
		}
		values = manifest.Merge(values, parsed)
		return nil
	}
	for _, name := range options.ValueFiles {
		data, err := j.readValueFile(ctx, name)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && strings.ContainsAny(name, "*?["):
			return nil, fmt.Errorf("patterns in helm.valueFiles are not implemented; list the files of %s", name)
		case missing && options.IgnoreMissingValueFiles:
			continue
		case missing:
			return nil, fmt.Errorf("the values file %s does not exist; add it, or set helm.ignoreMissingValueFiles", name)
		case err != nil:
			return nil, err
		}
		if err := merge(name, data); err != nil {
			return nil, err
		}
	}
	if err := merge("the source's helm.values", options.ValuesYAML()); err != nil {
		return nil, err
	}
	return values, j.setParameters(ctx, options, values)
}

func (j *job) setParameters(ctx context.Context, options *application.Helm, values manifest.Map) error {
	for _, forceString := range []bool{false, true} {
		parse := strvals.ParseInto
		if forceString {
			parse = strvals.ParseIntoString
		}
		for _, p := range options.Parameters {
			if p.ForceString != forceString {
				continue
			}
			if err := parse(p.Name+"="+escapeCommas(p.Value), values); err != nil {
				return fmt.Errorf("cannot set the parameter %s: %w", p.Name, err)
			}
		}
	}
	for _, p := range options.FileParameters {
		err := strvals.ParseIntoFile(p.Name+"=file", values, func([]rune) (any, error) {
			data, err := j.readValueFile(ctx, p.Path)
			return string(data), err
		})
		if err != nil {
			return fmt.Errorf("cannot set the file parameter %s: %w", p.Name, err)
		}
	}
	return nil
}

// escapeCommas keeps a value in one piece, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, `,`, `\,`).Replace(value)
}

// readValueFile reads a URL, a path from the chart, a path from the top of the checkout, or $NAME/PATH.
func (j *job) readValueFile(ctx context.Context, name string) ([]byte, error) {
	if ref, rest := application.SplitRef(name); j.Refs[ref] != "" {
		tree, err := inputs.NewTree(j.Refs[ref], j.Refs[ref], false)
		if err != nil {
			return nil, err
		}
		defer tree.Close()
		tree.Observe = j.log.Path
		return tree.ReadBytes(filepath.Join(tree.Root, rest))
	}
	switch u, err := url.Parse(name); {
	case err != nil || u.Scheme == "":
	case u.Scheme == "http" || u.Scheme == "https":
		return j.in.Fetch(ctx, host.RemoteRef{URL: name})
	default:
		return nil, fmt.Errorf("a values file with the scheme %s:// needs a Helm plugin, which is not implemented", u.Scheme)
	}
	if filepath.IsAbs(name) {
		return j.in.ReadBytes(filepath.Join(j.in.Root, name))
	}
	return j.in.ReadBytes(filepath.Join(j.Root, j.Dir, name))
}
