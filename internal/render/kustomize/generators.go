package kustomize

import (
	"bytes"
	"fmt"
	"maps"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
)

const chartGenerator = "HelmChartInflationGenerator"

// chartGenerators takes the charts out of generators, for which Kustomize would run the helm program.
func (r rewriter) chartGenerators(k *types.Kustomization) ([]chart, error) {
	var charts []chart
	var kept []string
	for _, entry := range k.Generators {
		text, origin := []byte(entry), r.origin
		if !isInline(entry) {
			// What cannot be read may be a directory, and is left to Kustomize.
			text, origin, _ = r.read(entry)
		}
		if !bytes.Contains(text, []byte(chartGenerator)) {
			kept = append(kept, entry)
			continue
		}
		docs, err := manifest.ParseYAML12(textfile.Clean(text))
		if err != nil {
			return nil, fmt.Errorf("%w\n  in %s", err, origin)
		}
		for _, doc := range docs {
			fields, _ := doc.(manifest.Map)
			if fields["kind"] != chartGenerator || fields["apiVersion"] != konfig.BuiltinPluginApiVersion {
				inline, err := manifest.EncodeJSON(doc)
				if err != nil {
					return nil, err
				}
				kept = append(kept, string(inline))
				continue
			}
			listed, err := r.decode(asHelmCharts(fields))
			if err != nil {
				return nil, fmt.Errorf("%w\n  in %s", err, origin)
			}
			charts = append(charts, chartsOf(listed, "")...)
		}
	}
	k.Generators = kept
	return charts, nil
}

// asHelmCharts is the kustomization that means the same as a generator's configuration.
func asHelmCharts(generator manifest.Map) manifest.Map {
	spec := maps.Clone(generator)
	for _, key := range []string{"apiVersion", "kind", "metadata", "chartHome", "configHome"} {
		delete(spec, key)
	}
	return manifest.Map{"helmCharts": []any{spec}, "helmGlobals": manifest.Map{"chartHome": manifest.String(generator, "chartHome")}}
}
