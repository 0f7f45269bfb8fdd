// Package cmptest calls a plugin as the repo-server does, with Argo CD's own client code. It finds
// sockets in ARGOCD_PLUGINSOCKFILEPATH. Only tests and benchmarks use it.
package cmptest

import (
	"context"
	"path/filepath"

	"github.com/argoproj/argo-cd/v2/util/app/discovery"
	"github.com/argoproj/argo-cd/v2/util/cmp"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Request is an Application's source.
type Request struct {
	// Plugin is spec.source.plugin.name. Without it, the plugin is discovered.
	Plugin string
	// Root is a checkout, and Dir a path inside it.
	Root, Dir string
	// Env is the build environment, as NAME=VALUE.
	Env []string
	// Exclude is the repo-server's --plugin-tar-exclude.
	Exclude []string
}

// Generate makes the calls of one uncached render, and returns the manifests.
func Generate(ctx context.Context, r Request) ([]string, error) {
	dir := filepath.Join(r.Root, r.Dir)
	conn, client, err := discovery.DetectConfigManagementPlugin(ctx, dir, r.Root, r.Plugin, r.Env, r.Exclude)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	if _, err := client.CheckPluginConfiguration(ctx, &emptypb.Empty{}); err != nil {
		return nil, err
	}
	stream, err := client.GenerateManifest(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.SendRepoStream(ctx, dir, r.Root, stream, r.Env, r.Exclude); err != nil {
		return nil, err
	}
	response, err := stream.CloseAndRecv()
	return response.GetManifests(), err
}
