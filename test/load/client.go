// Package load is what the benchmark and the soak share: Argo CD's own plugin client, and the
// measuring of a tree of processes. It works on Linux.
package load

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// Request is one render, as internal/argocd/cmptest/drive reads it.
type Request struct {
	Plugin    string
	Root, Dir string
	Env       []string
	Exclude   []string
	Timeout   time.Duration
	// CountOnly leaves Manifests out of the reply.
	CountOnly bool
}

// Reply is the answer to a Request. Took covers discovery, both archives and the render.
type Reply struct {
	Took      time.Duration
	Error     string
	Count     int
	Manifests []string
}

// Client calls the plugins in one directory of sockets.
type Client struct {
	Sockets string

	mu       sync.Mutex
	requests *json.Encoder
	lastID   int
	waiting  map[int]chan Reply
	failure  error
}

var built struct {
	sync.Once
	program string
}

// NewClient starts a client, which lasts as long as the test.
func NewClient(t testing.TB) *Client {
	t.Helper()
	built.Do(func() {
		built.program = harness.Checkout("bin", "drive")
		harness.Run(t, harness.Command{Program: "go", Dir: harness.Checkout(), Env: os.Environ(),
			Args: []string{
				"build", "-ldflags=-s -w", "-o", built.program,
				"./" + filepath.Join("internal", "argocd", "cmptest", "drive"),
			}})
	})
	c := &Client{Sockets: harness.TempDir(t), waiting: map[int]chan Reply{}}
	cmd := exec.Command(built.program)
	cmd.Env = []string{"ARGOCD_PLUGINSOCKFILEPATH=" + c.Sockets, "TMPDIR=" + harness.TempDir(t)}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	c.requests = json.NewEncoder(in)
	go c.listen(json.NewDecoder(out))
	t.Cleanup(func() {
		_ = in.Close()
		_ = cmd.Wait()
	})
	return c
}

func (c *Client) listen(replies *json.Decoder) {
	for {
		var reply struct {
			ID int
			Reply
		}
		err := replies.Decode(&reply)
		c.mu.Lock()
		if c.failure = err; err != nil {
			defer c.mu.Unlock()
			for _, waiting := range c.waiting {
				close(waiting)
			}
			return
		}
		c.waiting[reply.ID] <- reply.Reply
		delete(c.waiting, reply.ID)
		c.mu.Unlock()
	}
}

// Generate renders. Calls may overlap.
func (c *Client) Generate(r Request) Reply {
	replies := make(chan Reply, 1)
	c.mu.Lock()
	c.lastID++
	c.waiting[c.lastID] = replies
	sent := c.failure == nil && c.requests.Encode(struct {
		ID int
		Request
	}{c.lastID, r}) == nil
	c.mu.Unlock()
	if sent {
		if reply, ok := <-replies; ok {
			return reply
		}
	}
	return Reply{Error: "the client's process has ended"}
}

// StartSidecar starts `bowline sidecar` with an empty cache, and waits for its socket.
func (c *Client) StartSidecar(t testing.TB, args ...string) *harness.Process {
	t.Helper()
	sidecar := harness.Start(t, harness.Command{
		Name:    "bowline-sidecar",
		Program: harness.Bowline(t),
		Args:    append([]string{"sidecar", "--socket-dir", c.Sockets}, args...),
	})
	sidecar.WaitListening(t, filepath.Join(c.Sockets, "bowline.sock"))
	return sidecar
}
