// Repotest lends Argo CD's repo-server client to the end-to-end tests, whose module does not import Argo CD.
// Its argument is the server's address. It reads a JSON list of Applications, and writes what each renders.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/reposerver/apiclient"
	"golang.org/x/sync/errgroup"
)

type reply struct {
	Manifests []string
	Error     string
}

func main() {
	var applications []v1alpha1.Application
	if err := json.NewDecoder(os.Stdin).Decode(&applications); err != nil {
		log.Fatal(err)
	}
	conn, err := apiclient.NewConnection(os.Args[1], 0, &apiclient.TLSConfiguration{DisableTLS: true})
	if err != nil {
		log.Fatal(err)
	}
	replies := make([]reply, len(applications))
	var group errgroup.Group
	group.SetLimit(3)
	// The repo-server edits a kustomization in its one checkout, where a render beside it would see the edit.
	edits := func(app v1alpha1.Application) bool { return app.Spec.GetSource().Kustomize != nil }
	if slices.ContainsFunc(applications, edits) {
		group.SetLimit(1)
	}
	for i, app := range applications {
		group.Go(func() error {
			replies[i] = render(apiclient.NewRepoServerServiceClient(conn), app)
			return nil
		})
	}
	_ = group.Wait() // Each error is in a reply.
	if err := json.NewEncoder(os.Stdout).Encode(replies); err != nil {
		log.Fatal(err)
	}
}

// render asks as the controller does, but with no key for a tracking label.
func render(client apiclient.RepoServerServiceClient, app v1alpha1.Application) (r reply) {
	refs := v1alpha1.RefTargetRevisionMapping{}
	for _, source := range app.Spec.Sources {
		if source.Ref != "" {
			refs["$"+source.Ref] = &v1alpha1.RefTarget{Repo: v1alpha1.Repository{Repo: source.RepoURL}}
		}
	}
	for _, source := range app.Spec.GetSources() {
		// The tests' registry has a certificate of its own making.
		isOCI := source.Chart != "" && !strings.Contains(source.RepoURL, "://")
		response, err := client.GenerateManifest(context.Background(), &apiclient.ManifestRequest{
			Repo:              &v1alpha1.Repository{Repo: source.RepoURL, EnableOCI: isOCI, Insecure: true},
			Revision:          source.TargetRevision,
			ApplicationSource: &source, HasMultipleSources: app.Spec.HasMultipleSources(), RefSources: refs,
			AppName: app.InstanceName("argocd"), Namespace: app.Spec.Destination.Namespace,
			ProjectName: app.Spec.GetProject(),
			KubeVersion: os.Getenv("KUBE_VERSION"), ApiVersions: strings.Split(os.Getenv("KUBE_API_VERSIONS"), ","),
			HelmOptions:      &v1alpha1.HelmOptions{ValuesFileSchemes: []string{"http", "https"}},
			KustomizeOptions: &v1alpha1.KustomizeOptions{BuildOptions: "--enable-helm"},
		})
		if err != nil {
			return reply{Error: err.Error()}
		}
		r.Manifests = append(r.Manifests, response.Manifests...)
	}
	return r
}
