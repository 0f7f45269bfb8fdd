package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/fleet/find"
	"github.com/bowline/bowline/internal/manifest"
)

// factsOf completes the facts of a live Argo CD with what the entry's roots do not give. It renders the fleet, to learn
// which labels and kinds are in use. A cluster that no context reaches keeps what the old facts say of it.
func (s *Setup) factsOf(
	ctx context.Context, live *liveArgoCD, entry find.ArgoCD, old find.Facts, contexts []*liveCluster,
) (find.Facts, error) {
	facts := live.facts
	facts.Clusters = slices.Clone(facts.Clusters)
	var unreached []string
	for i := range facts.Clusters {
		cluster := &facts.Clusters[i]
		was := slices.IndexFunc(old.Clusters, func(c find.Cluster) bool { return c.Server == cluster.Server })
		if reached := live.reach(*cluster, contexts); reached != nil {
			cluster.KubeVersion, cluster.APIs = reached.kubeVersion, reached.apis
		} else if was >= 0 && old.Clusters[was].KubeVersion != "" {
			kept := old.Clusters[was]
			cluster.KubeVersion, cluster.APIs, cluster.Definitions = kept.KubeVersion, kept.APIs, kept.Definitions
		} else {
			unreached = append(unreached, cluster.Name)
		}
	}
	result, err := s.renderEntry(ctx, entry, facts)
	if err != nil {
		return facts, err
	}
	var unread error
	live.learnPlaces()
	live.scrubber.old = old.Withheld
	live.scrubber.public.learnMore = func() { unread = s.learnCommit(ctx, &live.scrubber.public) }
	for _, doc := range live.tops() {
		if !result.Has(fleet.Subject{Kind: manifest.String(doc, "kind"), Name: nameOf(doc)}) {
			root, err := live.scrubber.declared(doc)
			if facts.Roots = append(facts.Roots, root); err != nil {
				return facts, err
			}
		}
	}
	if result, err = s.renderEntry(ctx, entry, facts); err != nil {
		return facts, err
	}
	if facts.Projects, err = live.projectsNotIn(result); err != nil {
		return facts, err
	}
	kinds := live.kindsInUse(result)
	for i := range facts.Clusters {
		cluster := &facts.Clusters[i]
		if reached := live.reach(*cluster, contexts); reached != nil {
			inUse := maps.Clone(kinds[""])
			maps.Copy(inUse, kinds[strings.TrimRight(cluster.Server, "/")])
			maps.Copy(inUse, kinds[cluster.Name])
			if cluster.Definitions, err = reached.definitions(ctx, inUse); err != nil {
				return facts, err
			}
		}
	}
	if err = live.keepOnlyWhatIsUsed(&facts, result); err != nil || unread != nil {
		return facts, cmp.Or(unread, err)
	}
	facts.Withheld = live.scrubber.places
	s.tellOfGaps(live, facts, unreached)
	return facts, nil
}

// learnPlaces makes public the names of what the Argo CD deploys.
func (a *liveArgoCD) learnPlaces() {
	for _, doc := range a.applications {
		a.scrubber.public.learnPlaces(doc)
	}
	for _, cluster := range a.facts.Clusters {
		a.scrubber.public.learnCluster(cluster)
	}
}

// learnCommit makes public the words of the last commit. A file that is not committed does not count, since it may be
// the very one that keeps a credential out of git.
func (s *Setup) learnCommit(ctx context.Context, words *vocabulary) error {
	clone, err := checkout.OpenClone(ctx, s.Side.Root)
	if clone == nil || clone.Head == "" {
		return err
	}
	dir, err := os.MkdirTemp(s.Fleet.Scratch, "commit-")
	if err != nil {
		return err
	}
	tree, err := clone.Export(ctx, clone.Head, dir)
	if err != nil {
		return err
	}
	names, err := tree.Files()
	for _, name := range names {
		text, _ := tree.Read(name) // What cannot be read makes nothing public.
		words.learn(name)
		words.learn(string(text))
	}
	return err
}

func (s *Setup) tellOfGaps(live *liveArgoCD, facts find.Facts, unreached []string) {
	if facts.Version == "" {
		s.Log.Warn(fmt.Sprintf("no workload in %s tells the version of Argo CD; unless the fleet installs it, or you "+
			"set version in %s, it is taken for %s", facts.Namespace, find.ConfigFile, argocd.DefaultVersion))
	}
	if len(unreached) > 0 {
		s.Log.Warn(fmt.Sprintf("the version and the APIs of %s are not known; add a --context for each, "+
			"with the cluster's address or its name", check.Some(unreached)))
	}
	if found := live.scrubber.found; len(found) > 0 {
		s.Log.Warn(fmt.Sprintf("what may be a credential was left out of %s, so renders get the text %q, or no login; "+
			"if a value is no secret, write it there, and setup will keep it",
			check.Some(slices.Sorted(slices.Values(found))), redacted))
	}
	if differing := live.scrubber.differing; len(differing) > 0 {
		s.Log.Warn("what you wrote in the facts stays, though it differs from the live value at " +
			check.Some(differing))
	}
}

func (a *liveArgoCD) projectsNotIn(result *fleet.Result) (projects []manifest.Object, _ error) {
	inGit := map[string]bool{}
	note := func(objects []manifest.Object) {
		for _, object := range objects {
			if find.IsProject(object) {
				inGit[object.Name] = true
			}
		}
	}
	note(result.Declared)
	for _, app := range result.Applications {
		note(app.Objects)
	}
	for _, doc := range a.projects {
		if !inGit[nameOf(doc)] {
			project, err := a.scrubber.declared(doc)
			if projects = append(projects, project); err != nil {
				return nil, err
			}
		}
	}
	return projects, nil
}

// kindsInUse has each GROUP/Kind that is rendered or synced, by the address or the name of its cluster.
func (a *liveArgoCD) kindsInUse(result *fleet.Result) map[string]map[string]bool {
	kinds := map[string]map[string]bool{"": {}}
	note := func(cluster, kind string) {
		if cluster = strings.TrimRight(cluster, "/"); kinds[cluster] == nil {
			kinds[cluster] = map[string]bool{}
		}
		kinds[cluster][kind] = true
	}
	for _, app := range result.Applications {
		for _, object := range app.Objects {
			note(app.Cluster, object.GroupKind())
		}
	}
	for _, doc := range a.applications {
		destination := manifest.Child(doc, "spec", "destination")
		for _, held := range manifest.Items(manifest.Child(doc, "status"), "resources") {
			note(cmp.Or(manifest.String(destination, "server"), manifest.String(destination, "name")),
				manifest.String(held, "group")+"/"+manifest.String(held, "kind"))
		}
	}
	return kinds
}

// keepOnlyWhatIsUsed drops the labels and annotations that no ApplicationSet uses, and scrubs what stays.
func (a *liveArgoCD) keepOnlyWhatIsUsed(facts *find.Facts, result *fleet.Result) (err error) {
	var sets []manifest.Object
	for _, doc := range a.applications {
		set, _ := manifest.New(doc, "") // The API server gives whole objects.
		sets = append(sets, set)
	}
	for _, set := range result.ApplicationSets {
		sets = append(sets, set.Manifest)
	}
	facts.Keys = find.ClusterKeysOf(sets...)
	keep := func(all map[string]string, keys []string) map[string]string {
		kept := maps.Clone(all)
		maps.DeleteFunc(kept, func(key, _ string) bool { return !find.HasKey(keys, key) })
		return kept
	}
	for i := range facts.Clusters {
		cluster := &facts.Clusters[i]
		cluster.Labels = keep(cluster.Labels, facts.Keys.Labels)
		cluster.Annotations = keep(cluster.Annotations, facts.Keys.Annotations)
		if err := a.scrubber.cluster(cluster); err != nil {
			return err
		}
	}
	facts.Settings, err = a.scrubber.settings(facts.Settings)
	return err
}
