package engine

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/render"
)

func TestAConfinedRenderReadsWhatIsGrantedAndKeepsNoAnswerFromIt(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("shop", "grants: [{read: [shared, one.yaml, absent], allow: {applications: [shop]}}]")
	read := func(name, text string) string {
		w.write(filepath.Join(w.outside, name), "from: "+text)
		w.write("one/helmfile.yaml",
			fmt.Sprintf("releases: [{name: one, chart: ../chart, values: [%q]}]", filepath.Join(w.outside, name)))
		got, _ := w.render(Job{Request: render.Request{Dir: "one"}})
		return got
	}
	for _, name := range []string{"shared/deep/values.yaml", "one.yaml"} {
		for _, text := range []string{"first-text", "second-text"} {
			if got := read(name, text); !strings.Contains(got, text) {
				t.Errorf("with %s in %s it got %s", text, name, got)
			}
		}
	}
	for _, name := range []string{"other.yaml", "shared-too/values.yaml"} {
		if got := read(name, "planted"); !strings.Contains(got, "outside the repository") {
			t.Errorf("with %s it got %s", name, got)
		}
	}
}
