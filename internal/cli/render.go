package cli

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine"
	"github.com/bowline/bowline/internal/manifest"
)

// render runs jobs one after another, and gives the objects of all or of none.
func (g *globals) render(ctx context.Context, jobs []engine.Job) ([]manifest.Object, error) {
	operator, err := config.Load(g.config)
	if err != nil {
		return nil, err
	}
	options := engine.Options{Config: func() *config.Operator { return operator }, CacheDir: g.cacheDir, Log: g.commandLog()}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Terminal = os.Stderr
	}
	e, err := engine.New(options)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	var objects []manifest.Object
	for _, job := range jobs {
		rendered, err := e.Render(ctx, job)
		if err != nil && len(jobs) > 1 {
			err = fmt.Errorf("%w\n  in the Application %s, path %s", err, job.Env[argocd.AppName], job.Env[argocd.AppPath])
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, rendered...)
	}
	return objects, nil
}
