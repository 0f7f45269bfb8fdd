package native

import (
	"testing"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/bowline/bowline/internal/manifest"
)

func TestVariation(t *testing.T) {
	for _, c := range []struct {
		template, value string
		want            Variation
	}{
		{`# now {{ .Values.now }} {{ "randAlpha" }} {{/* now */}}`, "{{ now }}", Never},
		{`{{ define "a" }}{{ if .a }}{{ else }}{{ (randAlpha 3 | upper) }}{{ end }}{{ end }}`, "", AtRandom},
		{`{{ range .a }}{{ with (now).Year }}{{ end }}{{ end }}`, "", WithTime},
		{`{{ tpl .Values.a . }}`, "{{ $labels.job }} is down", Never},
		{`{{ tpl .Values.a . }}`, "{{ uuidv4 }}", AtRandom},
		{`{{ tpl (print "{{ now" " }}") . }}`, "", WithTime},
	} {
		var found calls
		parent := &chart.Chart{}
		parent.AddDependency(&chart.Chart{Templates: []*chart.File{{Data: []byte(c.template)}}})
		found.inChart(parent)
		if got := found.variation(manifest.Map{"a": []any{c.value}}); got != c.want {
			t.Errorf("%v: got %d", c, got)
		}
	}
}
