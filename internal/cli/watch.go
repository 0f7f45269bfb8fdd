package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/kube"
	"github.com/bowline/bowline/internal/terraform/sources"
	"github.com/bowline/bowline/internal/watch"
	"github.com/bowline/bowline/internal/watch/cluster"
)

type watchFlags struct {
	watch.Options
	listen, namespace, recordsFile string
	otherNamespaces                []string
}

func newWatch(g *globals) *cobra.Command {
	f := &watchFlags{}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Refresh the Applications whose Terraform outputs changed",
		Long: `Refresh the Applications whose Terraform outputs changed.

Renders report what they used to this server, with the token in BOWLINE_WATCH_TOKEN. With
BOWLINE_WEBHOOK_TOKEN set, a POST to ` + watch.WebhookRoute + ` starts a poll at once. Either token may
instead be in a file: add _FILE to the variable's name.`,
		Example: `  BOWLINE_WATCH_TOKEN=... bowline watch --namespace argocd --interval 10s
  bowline watch --application-namespaces '*' --plugin bowline,helmfile`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), g) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", ":8080", "`address` for reports, the webhook, /metrics, /healthz and /readyz")
	flags.DurationVar(&f.Interval, "interval", 30*time.Second, "time between polls")
	flags.Float64Var(&f.Rate, "rate", 2, "refreshes a second, after the first 10")
	flags.StringVarP(&f.namespace, "namespace", "n", "",
		"Argo CD's `namespace` (default: the pod's, or the kubeconfig's)")
	flags.StringSliceVar(&f.otherNamespaces, "application-namespaces", nil,
		"other `namespaces` with Applications, or * for all")
	flags.StringSliceVar(&f.Plugins, "plugin", []string{"bowline*"}, "`names` under which the plugin is installed")
	flags.StringVar(&f.recordsFile, "records-file", "", "keep records in this `file`, with no ConfigMaps and no Lease")
	return cmd
}

func (f *watchFlags) run(ctx context.Context, g *globals) error {
	if f.Interval < time.Second || !(f.Rate > 0 && f.Rate <= 1000) {
		return errors.New("--interval must be at least 1s, and --rate above 0 and at most 1000")
	}
	if err := f.TokensFromEnv(); err != nil {
		return err
	}
	f.Log = g.serverLog()
	klog.SetSlogLogger(f.Log)
	operator, err := config.NewReloader(g.config, f.Log)
	if err != nil {
		return err
	}
	f.Operator, f.Reader = operator.Current, sources.NewReader(f.Log)

	kubeconfig, namespace, err := kube.Connect()
	if err != nil {
		return err
	}
	namespace = cmp.Or(f.namespace, namespace)
	if f.recordsFile != "" {
		f.Store = &watch.FileStore{Path: f.recordsFile}
	} else if f.Store, err = cluster.NewStore(kubeconfig, namespace); err != nil {
		return err
	}
	if _, err := f.Store.Load(ctx); err != nil {
		return fmt.Errorf("cannot read the watcher's records: %w", err)
	}
	if f.Applications, err = cluster.FollowApplications(
		ctx, kubeconfig, namespace, f.otherNamespaces, f.Log,
	); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return err
	}
	watcher := watch.New(f.Options)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return watcher.Serve(ctx, listener) })
	group.Go(func() error {
		if f.recordsFile == "" {
			return cluster.LeadWhenElected(ctx, kubeconfig, namespace, watcher.Lead)
		}
		watcher.Lead(ctx)
		return nil
	})
	return group.Wait()
}
