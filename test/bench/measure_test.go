//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

const (
	// pause lets a server finish what follows a render, such as starting its next worker.
	pause = 500 * time.Millisecond
	// Under sustained load, this many callers each send their next request as soon as they have an answer.
	callers      = 4
	sustainedFor = 5 * time.Second
)

// work is what a row renders.
type work struct {
	root   string
	charts *editions
	// cold gives every request an Application and charts that were never seen before. Otherwise each
	// caller keeps its Application, which was rendered once, and sends a new commit.
	cold bool
	// changed gives one release a new value in every request.
	changed bool
	// edited, if set, is a file that every request changes. Each caller then has a copy of the checkout.
	edited string
	// previews, if set, makes a request that many new Applications at once, from charts that were seen before.
	previews int
	sending
}

var serial atomic.Int64

func (w work) job(caller int) job {
	n := serial.Add(1)
	j, edition := job{
		root: w.root, app: fmt.Sprint("app-", caller), revision: fmt.Sprintf("%040x", n), preview: w.previews > 0,
	}, int64(0)
	j.sending = w.sending
	if w.cold || j.preview {
		j.app = fmt.Sprint("new-", n)
	}
	if w.cold {
		edition = n
	}
	url := fmt.Sprint(w.charts.url, "/", edition)
	j.variables = []string{"CHART_REPO=" + url, "REGISTRY=" + strings.TrimPrefix(url, "http://")}
	if w.changed {
		j.variables = append(j.variables, fmt.Sprint("WEB_TAG=1.29.", n))
	}
	return j
}

// result is per request: its median time from idle, and under load the time between answers.
type result struct {
	idle, loaded, cpu time.Duration
	peakMiB, objects  int
}

type trial struct {
	*testing.T
	contender
	work
	objects atomic.Int64
	// copies has a checkout for each caller, and original is the text of the edited file.
	copies   []string
	original string
}

func (t *trial) renderOne(caller int) time.Duration {
	j := t.job(caller)
	if t.edited != "" {
		j.root = t.copies[caller]
		harness.WriteFiles(t, j.root, harness.Files{"app/" + t.edited: t.original + "# " + j.revision + "\n"})
	}
	took, objects, err := t.render(j)
	if earlier := t.objects.Swap(int64(objects)); err != nil || objects == 0 ||
		earlier != 0 && earlier != int64(objects) {
		t.Errorf("got %d objects after %d: %v", objects, earlier, err)
	}
	return took
}

func (t *trial) request(caller int) time.Duration {
	if t.previews == 0 {
		return t.renderOne(caller)
	}
	return together(t.previews, func(i int) { t.renderOne(i) })
}

func together(n int, do func(int)) time.Duration {
	began := time.Now()
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
	return time.Since(began)
}

func measure(test *testing.T, c contender, w work, underLoad bool) result {
	t := &trial{T: test, contender: c, work: w}
	n := callers
	if !underLoad || w.previews > 0 {
		n = 1
	}
	if w.edited != "" {
		files := harness.ReadFiles(test, w.root+"/app")
		t.original = files[w.edited]
		for range n {
			t.copies = append(t.copies, checkout(test, files))
		}
	}
	if !w.cold {
		together(n, func(caller int) { t.renderOne(caller) })
	}
	time.Sleep(pause)
	peak, cpu := c.tree.WatchPSS(), c.tree.CPU()

	// Short requests vary more, so they are repeated more.
	var times []time.Duration
	for spent := time.Duration(0); !t.Failed() && (len(times) < repeat || spent < time.Duration(repeat)*time.Second); {
		times = append(times, t.request(0))
		time.Sleep(pause)
		spent += times[len(times)-1] + pause/2
		if w.previews > 0 && spent > 30*time.Second {
			break
		}
	}
	r := result{cpu: (c.tree.CPU() - cpu) / time.Duration(max(len(times), 1))}

	if underLoad {
		var answers atomic.Int64
		until := time.Now().Add(sustainedFor)
		took := together(n, func(caller int) {
			for !t.Failed() && time.Now().Before(until) {
				t.request(caller)
				answers.Add(1)
			}
		})
		r.loaded = took / time.Duration(max(answers.Load(), 1))
	}
	r.peakMiB, r.objects = peak(), int(t.objects.Load())
	if t.Failed() {
		t.FailNow()
	}
	slices.Sort(times)
	r.idle = times[len(times)/2]
	return r
}
