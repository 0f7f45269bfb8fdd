// Package differential renders the same input with Bowline and with the programs that it replaces,
// and compares the objects. It needs no cluster.
package differential

import (
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
