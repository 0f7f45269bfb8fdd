// Package e2e tests the bowline binary against real Argo CD, Kubernetes and the servers around them.
package e2e

import (
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	harness.Main(m)
}
