package watch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/bowline/bowline/internal/support/probes"
)

type metrics struct {
	registry                       *prometheus.Registry
	reports                        prometheus.Counter
	refreshes, errors              *prometheus.CounterVec
	leader, applications, lastPoll prometheus.Gauge
	pending                        *prometheus.GaugeVec
}

func newMetrics() *metrics {
	registry := probes.NewRegistry()
	auto := promauto.With(registry)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "bowline_watch_" + name, Help: help}
	}
	gauge := func(name, help string) prometheus.Gauge {
		return auto.NewGauge(prometheus.GaugeOpts{Name: "bowline_watch_" + name, Help: help})
	}
	m := &metrics{
		registry: registry,
		reports:  auto.NewCounter(counter("reports_total", "Reports of renders that were stored.")),
		refreshes: auto.NewCounterVec(counter("refreshes_total", "Hard refreshes, by the reason of their Event."),
			[]string{"reason"}),
		errors: auto.NewCounterVec(counter("errors_total", "Errors, by step: read, records or refresh."),
			[]string{"step"}),
		leader:       gauge("leader", "1 in the replica that polls."),
		applications: gauge("applications", "Applications that a plugin renders."),
		lastPoll:     gauge("last_poll_timestamp_seconds", "When the last poll started."),
		pending: auto.NewGaugeVec(prometheus.GaugeOpts{
			Name: "bowline_watch_pending", Help: "1 for a locked Application whose bowline.lock is behind the state.",
		}, []string{"application"}),
	}
	// A series that starts at zero lets an alert see its first increase.
	for _, reason := range []string{OutputsChanged, OutputsUnknown} {
		m.refreshes.WithLabelValues(reason)
	}
	for _, step := range []string{"read", "records", "refresh"} {
		m.errors.WithLabelValues(step)
	}
	return m
}
