// Package plugin is Argo CD's Config Management Plugin protocol: discovery, parameters and the gRPC server. It
// unpacks what the repo-server sends, and leaves all rendering to the engine.
//
// It listens on the plugin's sockets and the status address, and writes to its work directory.
package plugin

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"

	"google.golang.org/grpc"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/support/version"
)

// Options configure Serve.
type Options struct {
	// SocketDir is where the repo-server looks for plugins.
	SocketDir string
	// WorkDir is where repositories are unpacked, in a directory of the sidecar's own.
	WorkDir string
	// Config is the operator's file and CacheDir the caches' directory. Empty means the default.
	Config, CacheDir string
	// Compat, if "argo-cd-helmfile", adds a socket named helmfile that behaves as that plugin does.
	Compat string
	// NoDiscovery serves only Applications that name the plugin. Argo CD then sends one archive for a render, not two.
	NoDiscovery bool
	// Listen is the address for /metrics, /healthz and /readyz. Empty means none.
	Listen string
	Log    *slog.Logger
}

// sidecar is what the services of all sockets share.
type sidecar struct {
	engine    *engine.Engine
	config    *config.Reloader
	workDir   string
	discovers bool
	log       *slog.Logger
	cleanups  sync.WaitGroup
}

// ServeWorker must be the first call in the main function of a program that calls Serve. Serve starts that program
// again for each render; ServeWorker then renders and exits. In any other process it returns at once.
func ServeWorker() { engine.ServeWorker(nil) }

// Serve answers the repo-server in place of argocd-cmp-server. When ctx ends, it removes its
// sockets, finishes the renders in progress and returns.
func Serve(ctx context.Context, options Options) error {
	names := map[string]string{"bowline": ""}
	switch options.Compat {
	case "":
	case render.CompatHelmfile:
		names["helmfile"] = options.Compat
	default:
		return fmt.Errorf("unknown --compat %q; the one choice is %s", options.Compat, render.CompatHelmfile)
	}
	// A sidecar that exits would keep the whole repo-server out of service, so a broken file fails only renders.
	operator := config.NewLazyReloader(options.Config, options.Log)
	workDir, removeWorkDir, err := makeWorkDir(options.WorkDir)
	if err != nil {
		return err
	}
	defer removeWorkDir()
	registry := newRegistry(operator)
	s := &sidecar{config: operator, workDir: workDir, discovers: !options.NoDiscovery, log: options.Log}
	s.engine, err = engine.New(engine.Options{
		Config: operator.Current, CacheDir: options.CacheDir, Log: options.Log,
		Server: &engine.Server{WorkDir: workDir, Metrics: registry},
	})
	if err != nil {
		return err
	}
	defer s.cleanups.Wait()
	defer s.engine.Close()

	var status net.Listener
	if options.Listen != "" {
		if status, err = net.Listen("tcp", options.Listen); err != nil {
			return fmt.Errorf("cannot serve metrics and probes: %w; choose another address with --listen", err)
		}
		defer func() { _ = status.Close() }()
	}
	// Probes are answered until the last render has ended, so this server is stopped last.
	probes := newStatusServer(ctx, registry)
	defer func() { _ = probes.Close() }()

	failed := make(chan error, len(names)+1)
	var servers []*grpc.Server
	defer func() { stopAll(servers) }()
	var sockets []string
	for name, compat := range names {
		listener, err := listenSocket(filepath.Join(options.SocketDir, name+".sock"))
		if err != nil {
			return err
		}
		// A server that is stopped before it began to serve does not close its listener.
		defer func() { _ = listener.Close() }()
		server := newGRPCServer(service{s, compat})
		servers, sockets = append(servers, server), append(sockets, listener.Addr().String())
		go func() { failed <- server.Serve(listener) }()
	}
	if status != nil {
		options.Listen = status.Addr().String()
		go func() { failed <- probes.Serve(status) }()
	}
	capacity := worker.CapacityFor(operator.Current().Limits)
	s.log.Info("serving", "version", version.Number, "sockets", sockets, "listen", options.Listen,
		"workers", capacity.Workers, "queue", capacity.Queue, "memory", capacity.Memory.String())

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		s.log.Info("stopping once the renders in hand are done")
		return nil
	}
}

func stopAll(servers []*grpc.Server) {
	var stops sync.WaitGroup
	for _, server := range servers {
		stops.Go(server.GracefulStop)
	}
	stops.Wait()
}
