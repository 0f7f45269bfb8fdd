package harness

import (
	"os"
	"strings"
	"testing"
)

// Fleet returns a path inside the real app-of-apps, and skips the test where there is none.
func Fleet(t testing.TB, name string) string {
	t.Helper()
	path := Checkout("..", "shared", "fleet", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the real fleet is absent: %v", err)
	}
	return path
}

// FleetSkips are the flags that leave out the fleet's Applications whose charts are on the internet.
func FleetSkips() (flags []string) {
	for name := range strings.FieldsSeq(`cluster-autoscaler reloader kube-prometheus-stack *-oauth2-proxy
		fastly-exporter prometheus-adapter prometheus-pushgateway tempo`) {
		flags = append(flags, "--skip", name)
	}
	return flags
}

// InFleetRepository reports whether an Application of the fleet is none of those.
func InFleetRepository(application Object) bool {
	return strings.Contains(application.String("spec", "source", "repoURL"), "govuk-helm-charts")
}
