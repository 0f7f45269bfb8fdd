package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Were the first limit to stay, a large render would collect without pause.
func TestSettingsAreHandedOverAtTheFirstCollection(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	ForRender(1000 << 20)
	if limit := read("/gc/gomemlimit:bytes"); limit != renderSize {
		t.Errorf("the first limit is %d", limit)
	}
	runtime.GC()
	for deadline := time.Now().Add(time.Minute); read("/gc/gomemlimit:bytes") != 800<<20 ||
		read("/gc/gogc:percent") != 200; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the limit is still %d", read("/gc/gomemlimit:bytes"))
		}
	}
}
