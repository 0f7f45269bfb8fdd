package helm

import (
	"fmt"
	"maps"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/bowline/bowline/internal/manifest"
)

func TestSharedTemplatesRenderAsHelmsEngine(t *testing.T) {
	for text, fails := range map[string]bool{
		`{{ include "name" . }} {{ .Template }} {{ .Values.absent }} {{ .Files.Get "a" }} {{ .Chart.IsRoot }}`: false,
		`{{ toYaml .Values }}{{ $_ := set .Values "n" 1e21 }}{{ toYaml .Values }}{{ toYaml .Values.absent }}`:  false,
		`{{ toYaml (float64 "NaN") }} {{ toYaml .Chart }} {{ getHostByName "localhost" }}`:                     false,
		`{{ tpl "{{ define \"name\" }}own{{ end }}{{ include \"name\" . }}" . }} {{ include "name" . }}`:       false,

		`{{ required "say" .Values.absent }}`: true,
		`{{ .Values.absent.deeper }}`:         true,
		`{{ env "HOME" }}`:                    true,
		`{{ if }}`:                            true,
	} {
		loaded, err := parse3([]file{
			{"Chart.yaml", []byte("{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: sub, " +
				"condition: use}]}")},
			{"a", []byte("a file")},
			{"templates/_name.tpl", []byte(`{{ define "name" }}top {{ .Values.n }}{{ end }}`)},
			{"templates/own.yaml", []byte(text)},
			{"charts/sub/Chart.yaml", []byte("{apiVersion: v2, name: sub, version: 1.0.0}")},
			{"charts/sub/templates/own.yaml",
				[]byte(`{{ define "name" }}sub{{ end }}{{ include "name" . }} {{ .Template }}`)},
		})
		if err != nil {
			t.Fatal(err)
		}
		var shared sharedTemplates
		for n := range 4 {
			run := func(render renderFunc) (map[string]string, error) {
				c, values := copyChart(loaded), manifest.Map{"n": n, "use": n%2 == 0}
				if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
					t.Fatal(err)
				}
				return render(c, chartutil.Values{"Values": values})
			}
			got, err := run(shared.render)
			want, wantErr := run(engine.Render)
			if !maps.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) || (err != nil) != fails {
				t.Errorf("%s, release %d:\n got %q, %v\nwant %q, %v", text, n, got, err, want, wantErr)
			}
		}
	}
}
