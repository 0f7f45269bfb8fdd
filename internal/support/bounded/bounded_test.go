package bounded

import (
	"fmt"
	"strings"
	"testing"
)

func TestAStreamIsWholeOrRefusedWhateverItAnnounces(t *testing.T) {
	const limit = 1 << 20
	for _, announced := range []int64{UnknownSize, 0, limit, limit + 1} {
		for _, size := range []int{0, limit, limit + 1} {
			data, err := ReadAll(strings.NewReader(strings.Repeat("x", size)), "the file", announced, limit)
			got, want := fmt.Sprint(len(data), " ", err), fmt.Sprint(size, " <nil>")
			if announced > limit || size > limit {
				want = "0 the file is larger than the limit of 1 MiB"
			}
			if got != want {
				t.Errorf("%d bytes announced as %d: got %s, want %s", size, announced, got, want)
			}
		}
	}
}
