package charts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Parsed YAML takes some fifty times the memory of its text, in the process that serves everyone.
const maxParsedYAML = 8 << 20

var (
	errNotIndex = errors.New("its index.yaml is not a chart repository's index; check the repository's URL")
	errUnusual  = errors.New("the index cannot be read in pieces")
)

// index is a repository's index.yaml, parsed only as far as it is asked about.
type index struct {
	// pieces is nil for an index that has to be parsed whole.
	pieces map[string][]byte
	whole  func() (map[string]json.RawMessage, error)
}

// release is one version of a chart in an index.
type release struct {
	Version, URL, Digest string
}

// candidate is a version whose entry may not have been parsed yet.
type candidate struct {
	version string
	entry   func() (*indexEntry, error)
}

type indexEntry struct {
	chart.Metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

func newIndex(data []byte) *index {
	data = textfile.Clean(data)
	i := &index{whole: sync.OnceValues(func() (map[string]json.RawMessage, error) { return parseWhole(data) })}
	if pieces, ok := outline(data); ok {
		i.pieces = pieces
	}
	return i
}

// find picks a version as Helm does.
func (i *index) find(name, version string) (release, error) {
	if i.pieces != nil {
		if found, err := findIn(i.pieces, name, version, yamlCandidates); !errors.Is(err, errUnusual) {
			return found, err
		}
	}
	lists, err := i.whole()
	if err != nil {
		return release{}, err
	}
	return findIn(lists, name, version, jsonCandidates)
}

func findIn[Text ~[]byte](
	lists map[string]Text, name, version string, read func([]byte) ([]candidate, error),
) (release, error) {
	list, ok := lists[name]
	if !ok {
		return release{}, fmt.Errorf("the repository has no such chart%s",
			suggest.Hint(name, slices.Collect(maps.Keys(lists))))
	}
	candidates, err := read(list)
	if err != nil {
		return release{}, err
	}
	candidates = newestFirst(candidates, func(c candidate) string { return c.version })
	versions := make([]string, len(candidates))
	for n, c := range candidates {
		versions[n] = c.version
	}
	for {
		n, err := choose(versions, version)
		if err != nil {
			return release{}, err
		}
		entry, err := candidates[n].entry()
		switch {
		case err != nil:
			return release{}, err
		case !entry.valid():
			candidates, versions = slices.Delete(candidates, n, n+1), slices.Delete(versions, n, n+1)
		case len(entry.URLs) == 0:
			return release{}, fmt.Errorf("the index gives no URL for version %s", entry.Version)
		default:
			return release{Version: entry.Version, URL: entry.URLs[0], Digest: entry.Digest}, nil
		}
	}
}

// valid is false for the entries that Helm skips.
func (e *indexEntry) valid() bool {
	e.APIVersion = cmp.Or(e.APIVersion, chart.APIVersionV1)
	err := e.Validate()
	// Artifactory drops aliases from the index, so Helm overlooks this one fault.
	return err == nil || strings.Contains(err.Error(), "more than one dependency with name or alias")
}

func yamlCandidates(list []byte) ([]candidate, error) {
	items, ok := itemsOf(list)
	if !ok {
		return nil, errUnusual
	}
	candidates := make([]candidate, len(items))
	for n, it := range items {
		candidates[n] = candidate{it.version, func() (*indexEntry, error) {
			var one []indexEntry
			if len(it.text) > maxParsedYAML || yaml.Unmarshal(it.text, &one) != nil || len(one) != 1 ||
				it.version != "" && one[0].Version != it.version {
				return nil, errUnusual
			}
			return &one[0], nil
		}}
		if it.version == "" {
			entry, err := candidates[n].entry()
			if err != nil {
				return nil, err
			}
			candidates[n].version = entry.Version
		}
	}
	return candidates, nil
}

func jsonCandidates(list []byte) ([]candidate, error) {
	var entries []json.RawMessage
	if json.Unmarshal(list, &entries) != nil {
		return nil, errNotIndex
	}
	candidates := make([]candidate, len(entries))
	for n, text := range entries {
		var head struct{ Version string }
		if json.Unmarshal(text, &head) != nil {
			return nil, errNotIndex
		}
		candidates[n] = candidate{head.Version, func() (*indexEntry, error) {
			entry := &indexEntry{}
			if json.Unmarshal(text, entry) != nil {
				return nil, errNotIndex
			}
			return entry, nil
		}}
	}
	return candidates, nil
}

func parseWhole(data []byte) (map[string]json.RawMessage, error) {
	var file struct {
		APIVersion string                     `json:"apiVersion"`
		Entries    map[string]json.RawMessage `json:"entries"`
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) || json.Unmarshal(data, &file) != nil {
		if len(data) > maxParsedYAML {
			return nil, fmt.Errorf("its index.yaml is neither JSON nor block-style YAML without aliases, "+
				"and past the limit of %d MiB for other forms; write it with `helm repo index`", maxParsedYAML>>20)
		}
		converted, err := yaml.YAMLToJSONStrict(data)
		if err != nil || json.Unmarshal(converted, &file) != nil {
			return nil, errNotIndex
		}
	}
	if file.APIVersion == "" {
		return nil, errNotIndex
	}
	return file.Entries, nil
}
