package plugin

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/engine/confine"
	"github.com/bowline/bowline/internal/support/probes"
)

func newRegistry(operator *config.Reloader) *prometheus.Registry {
	holds := func(name, help string, problem func() error) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if problem() != nil {
				return 0
			}
			return 1
		})
	}
	registry := probes.NewRegistry()
	registry.MustRegister(
		holds("bowline_config_valid", "1 if the operator's file on disk is the one in force.", operator.Problem),
		holds("bowline_confined", "1 if the kernel can confine renders.", confine.Check),
	)
	return registry
}

// newStatusServer serves probes and metrics. It is ready until running ends. Neither a full queue nor
// a broken operator's file makes it unready, which would take the whole repo-server out.
func newStatusServer(running context.Context, registry prometheus.Gatherer) *http.Server {
	return &http.Server{Handler: probes.NewMux(running, registry), ReadHeaderTimeout: 10 * time.Second}
}
