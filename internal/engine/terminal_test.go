package engine

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongDownloadsAreAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		p := newProgress(slog.New(slog.DiscardHandler), newMetrics(nil, nil))
		stop := p.announce(&terminal)
		p.Step("render", "web")
		quick, slow := p.Step("download", "redis"), p.Step("download", "kafka")
		time.Sleep(900 * time.Millisecond)
		quick()
		time.Sleep(15 * time.Second)
		slow()
		time.Sleep(time.Minute)
		stop()
		if want := "downloading kafka (1s)\ndownloading kafka (11s)\n"; terminal.String() != want {
			t.Errorf("got %q, want %q", terminal.String(), want)
		}
	})
}
