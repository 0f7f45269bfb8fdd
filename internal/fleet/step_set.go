package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
)

// setStep repeats an ApplicationSet with what its generators were given the first time, and asks nobody again.
type setStep struct {
	w   *walk
	set *found
	// real has the clusters and the settings.
	real  appset.Inputs
	trees map[[2]string]*checkout.Tree
	// files are by path, and parameters by the generator's name and input.
	files      map[string]fileOfTree
	parameters map[string][]appset.Parameters
}

type fileOfTree struct {
	tree      *checkout.Tree
	url, name string
}

// stepOfSet returns a Step that still lacks its objects, and inputs that note in it what they give.
func (w *walk) stepOfSet(set *found, real appset.Inputs) (*Step, appset.Inputs) {
	r := &setStep{
		w: w, set: set, real: real, trees: map[[2]string]*checkout.Tree{}, files: map[string]fileOfTree{},
		parameters: map[string][]appset.Parameters{},
	}
	s := w.newStep(set.subject(), set.Object, set.madeBy, set.ancestors)
	s.Repeater = r
	noted := withParameters(real, func(key string, ask asker) ([]appset.Parameters, error) {
		sets, err := ask()
		r.parameters[key] = copyParameters(sets)
		return sets, err
	})
	noted.Repository = func(url, revision string) (appset.Repository, error) {
		repository, err := real.Repository(url, revision)
		if err != nil {
			return nil, err
		}
		tree := repository.(readRepository).Tree
		r.trees[[2]string{url, revision}] = tree
		return otherReader{repository, func(name string) ([]byte, error) {
			r.files[filepath.Join(tree.Root, name)] = fileOfTree{tree, url, name}
			return repository.Read(name)
		}}, nil
	}
	return s, noted
}

// copyParameters is needed because generators add to the sets that they are given.
func copyParameters(sets []appset.Parameters) []appset.Parameters {
	copies := make([]appset.Parameters, len(sets))
	for i, set := range sets {
		copies[i], _ = manifest.Copy(set).(manifest.Map)
	}
	return copies
}

// asker asks a server for a generator's parameters.
type asker func() ([]appset.Parameters, error)

// withParameters puts give in front of the generators that ask a server.
func withParameters(
	in appset.Inputs, give func(key string, ask asker) ([]appset.Parameters, error),
) appset.Inputs {
	if plugin := in.Plugin; plugin != nil {
		in.Plugin = func(name string, input json.RawMessage) ([]appset.Parameters, error) {
			return give("plugin "+string(input), func() ([]appset.Parameters, error) { return plugin(name, input) })
		}
	}
	if list := in.PullRequests; list != nil {
		in.PullRequests = func() ([]appset.Parameters, error) { return give(pullRequestsKey, list) }
	}
	return in
}

const pullRequestsKey, factsKey, secretsKey = "pull requests", "facts", "cluster Secrets"

type otherReader struct {
	appset.Repository
	read func(name string) ([]byte, error)
}

func (r otherReader) Read(name string) ([]byte, error) { return r.read(name) }

func (r *setStep) Inputs(context.Context) (all []Input) {
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		file := r.files[path]
		all = append(all, inputOf(file.tree, r.w.top, redact.URLs(file.url), file.name))
	}
	if path := r.clustersFile(); path != "" {
		all = append(all, fileInput(path, append(r.w.top.Relative([]string{path}), path)[0]))
	}
	if live := r.w.liveClusters(); len(live) > 0 {
		all = append(all, Input{
			Key: factsKey, Slot: factsKey, From: "the clusters of " + r.w.side.ArgoCD.Facts, Data: true,
			Read: func() ([]byte, error) { return json.Marshal(live) },
		})
	}
	if rendered := readableClusters(r.w.facts.secrets); len(rendered) > 0 {
		all = append(all, Input{
			Key: secretsKey, Slot: secretsKey, From: "the clusters that the fleet renders", Data: true,
			Read: func() ([]byte, error) { return json.Marshal(rendered) },
		})
	}
	for _, key := range slices.Sorted(maps.Keys(r.parameters)) {
		in := Input{Key: key, Slot: key, From: "the pull request generator", Data: true}
		in.Read = func() ([]byte, error) { return json.Marshal(r.parameters[key]) }
		for _, use := range r.w.result.otherUses {
			if key != pullRequestsKey && use.source == nil && use.user == r.set.subject() {
				in.Uses = append(in.Uses, use.Use)
			}
		}
		if key != pullRequestsKey {
			in.From = "the plugin generator"
		}
		all = append(all, in)
	}
	return all
}

var errNotAsked = errors.New("a changed value asks for something that the ApplicationSet did not")

func (r *setStep) Try(ctx context.Context, change Change) (_ []manifest.Object, err error) {
	in := withParameters(r.real, func(key string, _ asker) ([]appset.Parameters, error) {
		sets, known := r.parameters[key]
		if !known {
			return nil, errNotAsked
		} else if change.Edits[key] == nil {
			return copyParameters(sets), nil
		}
		var edited []appset.Parameters
		err := json.Unmarshal(change.Edits[key], &edited)
		return edited, err
	})
	in.Warn = nil
	in.Repository = func(url, revision string) (appset.Repository, error) {
		tree := r.trees[[2]string{url, revision}]
		if tree == nil {
			return nil, errNotAsked
		}
		return otherReader{tree, func(name string) ([]byte, error) {
			if edited := change.Edits[filepath.Join(tree.Root, name)]; edited != nil {
				return edited, nil
			}
			return tree.Read(name)
		}}, nil
	}
	if in.Clusters, err = r.clusters(change.Edits); err != nil {
		return nil, fmt.Errorf("cannot read the changed clusters: %w", err)
	}
	set := cmp.Or(change.Manifest, &r.set.Object)
	objects, err := r.w.Engine.Applications(ctx, r.w.jobFor(r.set.Name, "", ""), *set, in)
	return objects, r.set.mask.Error(err)
}

func (r *setStep) clustersFile() string {
	if side := r.w.side; side.Clusters != "" || side.ArgoCD.Clusters == "" {
		return side.Clusters
	}
	path, _ := r.w.top.Resolve(r.w.side.ArgoCD.Clusters) // It was read a moment ago.
	return path
}

func (r *setStep) clusters(edits map[string][]byte) (_ []appset.Cluster, err error) {
	written, live, rendered := r.w.written, r.w.liveClusters(), readableClusters(r.w.facts.secrets)
	if edited := edits[r.clustersFile()]; edited != nil {
		written, err = appset.ParseClusters(edited)
	}
	for key, clusters := range map[string]*[]appset.Cluster{factsKey: &live, secretsKey: &rendered} {
		if edited := edits[key]; edited != nil && err == nil {
			*clusters = nil
			err = json.Unmarshal(edited, clusters)
		}
	}
	return slices.Concat(r.w.notRendered(written), live, rendered), err
}
