//go:build soak

// Package soak sends a sidecar and a generator thousands of requests while their upstreams fail and
// workers are killed. Every answer must be right or an error, and nothing may grow.
package soak

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
	"github.com/bowline/bowline/test/load"
)

func TestMain(m *testing.M) { harness.Main(m) }

const cacheKiB = 1024

var kinds = []string{"poll", "poll", "poll", "poll", "helmfile", "helmfile", "helmfile", "kustomize", "plain", "broken"}

type soak struct {
	upstream           *upstream
	client             *load.Client
	sidecar, generator *harness.Process
	root, generatorURL string
	token              string
	workDir, cacheDir  string

	mu               sync.Mutex
	answered, failed map[string]int
	kills            int
}

func TestSoak(t *testing.T) {
	requests, _ := strconv.Atoi(cmp.Or(os.Getenv("REQUESTS"), "5000"))
	s := start(t)
	// A sidecar that is killed at work leaves its cache and its work directory to the next.
	for range 3 {
		var victim sync.WaitGroup
		victim.Go(func() {
			time.Sleep(time.Second + rand.N(time.Second))
			s.sidecar.Kill()
		})
		s.send(t, 40, false)
		victim.Wait()
		s.sidecar.Restart(t)
		s.sidecar.WaitListening(t, filepath.Join(s.client.Sockets, "bowline.sock"))
	}
	clear(s.answered)
	clear(s.failed)

	s.send(t, requests/5, true)
	early := s.settle(t)
	s.send(t, requests-requests/5, true)
	late := s.settle(t)

	fmt.Printf("right answers: %v\nerrors: %v\nworkers killed: %d\n", s.answered, s.failed, s.kills)
	fmt.Printf("after %d requests: %+v\nafter %d requests: %+v\n", requests/5, early, requests, late)
	for _, kind := range kinds {
		if kind != "broken" && s.answered[kind] < s.failed[kind] {
			t.Errorf("most requests of the kind %s failed, so few answers were checked", kind)
		}
	}
	for name, pair := range map[string][2]footprint{
		"sidecar": {early.sidecar, late.sidecar}, "generator": {early.generator, late.generator},
	} {
		// Idle connections and the phase of the garbage collector vary a little.
		if before, after := pair[0], pair[1]; after.children > before.children ||
			after.openFiles > before.openFiles+10 || after.mib > before.mib*5/4+10 {
			t.Errorf("the %s grew from %+v to %+v", name, before, after)
		}
	}
	if late.workFiles > early.workFiles || late.cacheKiB > 2*cacheKiB {
		t.Errorf("the disk grew from %+v to %+v", early, late)
	}
}

func start(t *testing.T) *soak {
	s := &soak{
		upstream: startUpstream(t), client: load.NewClient(t), token: harness.PlantSecret(t),
		workDir: harness.TempDir(t), cacheDir: harness.TempDir(t), answered: map[string]int{}, failed: map[string]int{},
	}
	s.root = repository(t, s.upstream)
	s.upstream.serial.Store(1)
	config := harness.WriteFile(t, "config.yaml", fmt.Sprintf(`
sources: {infra: {backend: http, config: {address: "%[1]s/state"}, allow: {projects: [soak]}}}
forges: {forge: {type: github, api: %[1]q, tokenFile: %[2]q, allow: {repos: ["acme/*"]}}}
limits: {chartCache: %[3]dKi, renderCache: %[3]dKi}
`, s.upstream.url, harness.WriteFile(t, "token", harness.PlantSecret(t)), cacheKiB))
	s.sidecar = s.client.StartSidecar(t, "--config", config, "--work-dir", s.workDir, "--cache-dir", s.cacheDir)
	address := harness.FreeAddress(t)
	s.generatorURL = "http://" + address
	s.generator = harness.Start(t, harness.Command{
		Name:    "bowline-generator",
		Program: harness.Bowline(t),
		Args:    []string{"generator", "--config", config, "--listen", address},
		Env:     []string{"BOWLINE_GENERATOR_TOKEN=" + s.token},
	})
	s.generator.WaitListening(t, address)
	return s
}

// send makes n requests from six callers, while upstreams fail and the state changes.
func (s *soak) send(t *testing.T, n int, killWorkers bool) {
	s.upstream.faulty.Store(true)
	defer s.upstream.faulty.Store(false)
	var sent atomic.Int64
	var callers sync.WaitGroup
	for range 6 {
		random := rand.New(rand.NewPCG(rand.Uint64(), 0))
		callers.Go(func() {
			for sent.Add(1) <= int64(n) && !t.Failed() {
				if random.IntN(100) == 0 {
					s.upstream.serial.Add(1)
				}
				if killWorkers && random.IntN(25) == 0 {
					s.killWorker()
				}
				_ = s.request(t, kinds[random.IntN(len(kinds))], random)
			}
		})
	}
	callers.Wait()
}

func (s *soak) request(t *testing.T, kind string, random *rand.Rand) (err error) {
	if kind == "poll" {
		err = s.poll(random)
	} else {
		err = s.render(kind, random)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.answered[kind]++
	case errors.Is(err, errRefused):
		s.failed[kind]++
	default:
		t.Errorf("a wrong answer to %s: %v", kind, err)
	}
	return err
}

func (s *soak) killWorker() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if workers := (load.Tree{PID: s.sidecar.PID()}).Descendants(); len(workers) > 0 &&
		syscall.Kill(workers[rand.IntN(len(workers))], syscall.SIGKILL) == nil {
		s.kills++
	}
}

type footprint struct{ mib, openFiles, children int }

type state struct {
	sidecar, generator  footprint
	workFiles, cacheKiB int
}

// settle checks that everything works again once the faults have stopped, and measures what is held at rest.
func (s *soak) settle(t *testing.T) state {
	for _, kind := range []string{"poll", "helmfile", "kustomize", "plain"} {
		harness.Eventually(t, kind+" to recover", func() error {
			return s.request(t, kind, rand.New(rand.NewPCG(1, 1)))
		})
	}
	time.Sleep(5 * time.Second)
	of := func(p *harness.Process) footprint {
		tree := load.Tree{PID: p.PID()}
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID()))
		if err != nil {
			t.Fatal(err)
		}
		return footprint{tree.PSS(), len(open), len(tree.Descendants())}
	}
	workFiles, _ := diskUse(s.workDir)
	_, cacheBytes := diskUse(s.cacheDir)
	return state{of(s.sidecar), of(s.generator), workFiles, int(cacheBytes >> 10)}
}

func diskUse(dir string) (entries int, bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		entries++
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return entries, bytes
}
