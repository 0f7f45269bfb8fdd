// Package builtin registers every backend. The program imports it for that effect; packages that only
// read sources do not, and so stay free of the clouds' SDKs.
package builtin

import (
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/backend/azurerm"
	"github.com/bowline/bowline/internal/terraform/backend/cli"
	"github.com/bowline/bowline/internal/terraform/backend/consul"
	"github.com/bowline/bowline/internal/terraform/backend/gcs"
	"github.com/bowline/bowline/internal/terraform/backend/hcp"
	"github.com/bowline/bowline/internal/terraform/backend/http"
	"github.com/bowline/bowline/internal/terraform/backend/kubernetes"
	"github.com/bowline/bowline/internal/terraform/backend/local"
	"github.com/bowline/bowline/internal/terraform/backend/pg"
	"github.com/bowline/bowline/internal/terraform/backend/s3"
)

func init() {
	backend.Register(
		azurerm.Kind, consul.Kind, gcs.Kind, hcp.Cloud, hcp.Remote,
		http.Kind, kubernetes.Kind, local.Kind, pg.Kind, s3.Kind,
		cli.Kind, kubernetes.FluxKind, kubernetes.SecretKind,
	)
}
