package report

import (
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render/mask"
)

// hiding is how a comparison treats secrets.
type hiding struct {
	mask.Mask
	off bool
}

// documents returns what the report may show of an object before and after, and whether that may be less than all.
func (h hiding) documents(old, now manifest.Map) (shown [2]manifest.Map, isMasked bool) {
	if h.off {
		return [2]manifest.Map{old, now}, false
	}
	before, after := mask.DataOf(old), mask.DataOf(now)
	return h.Documents(before, after), len(h.Mask) > 0 || before.Any() || after.Any()
}

func (h hiding) destination(d *application.Destination) *application.Destination {
	if d == nil {
		return nil
	}
	return &application.Destination{
		Server: h.Field("server", d.Server), Name: h.Field("name", d.Name),
		Namespace: h.Field("namespace", d.Namespace),
	}
}
