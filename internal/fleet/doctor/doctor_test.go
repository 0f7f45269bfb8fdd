package doctor

import (
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/fleet/check"
)

func TestOneCauseIsPrintedOnce(t *testing.T) {
	var findings []Finding
	for _, name := range strings.Fields("a b c d e") {
		findings = append(findings, Finding{Level: check.Failure, Application: name, Message: "no chart"})
	}
	findings[1].Message = "no values"
	const want = `FAIL  Application a: no chart
        the same in the Applications c, d, e
FAIL  Application b: no values

Failures: 5. Warnings: 0.
`
	var got strings.Builder
	if failures, err := Print(&got, findings, nil); failures != 5 || err != nil || got.String() != want {
		t.Errorf("got %d failures, %v and\n%s", failures, err, &got)
	}
}
