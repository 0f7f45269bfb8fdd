package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/plugin"
)

func newSidecar(g *globals) *cobra.Command {
	var options plugin.Options
	cmd := &cobra.Command{
		Use:   "sidecar",
		Short: "Serve Argo CD's plugin socket, beside the repo-server",
		Long: `Serve the Config Management Plugin "bowline" in place of argocd-cmp-server. Each render runs in
a confined process of its own. On SIGTERM, the renders in hand are finished first.`,
		Example: `  bowline sidecar --listen :8087
  bowline sidecar --compat argo-cd-helmfile   # also answer to the plugin name "helmfile"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Config, options.CacheDir, options.Log = g.config, g.cacheDir, g.serverLog()
			return plugin.Serve(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.SocketDir, "socket-dir",
		cmp.Or(os.Getenv("ARGOCD_PLUGINSOCKFILEPATH"), "/home/argocd/cmp-server/plugins"),
		"`directory` where the repo-server looks for plugins (ARGOCD_PLUGINSOCKFILEPATH)")
	flags.StringVar(&options.WorkDir, "work-dir", cmp.Or(os.Getenv("ARGOCD_CMP_WORKDIR"), os.TempDir()),
		"`directory` in which repositories are unpacked (ARGOCD_CMP_WORKDIR)")
	flags.StringVar(&options.Listen, "listen", "", "`address` for /metrics, /healthz and /readyz (default none)")
	flags.StringVar(&options.Compat, "compat", "",
		"also serve Applications written for another `plugin`: argo-cd-helmfile")
	flags.BoolVar(&options.NoDiscovery, "no-discovery", false,
		"serve only Applications that name the plugin, which spares Argo CD one archive for each render")
	return cmd
}
