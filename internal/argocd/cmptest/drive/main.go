// Drive lends Argo CD's plugin client to the benchmark and the soak, whose module does not import
// Argo CD. It reads requests from stdin and writes replies to stdout, as JSON. They may overlap.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"sync"
	"time"

	"github.com/bowline/bowline/internal/argocd/cmptest"
)

type request struct {
	cmptest.Request
	ID      int
	Timeout time.Duration
	// CountOnly leaves the manifests out of the reply, since writing them would disturb a measurement.
	CountOnly bool
}

type reply struct {
	ID        int
	Took      time.Duration
	Error     string
	Count     int
	Manifests []string
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var writing sync.Mutex
	for {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		go func() {
			answer := call(r)
			writing.Lock()
			defer writing.Unlock()
			if err := out.Encode(answer); err != nil {
				log.Fatal(err)
			}
		}()
	}
}

func call(r request) reply {
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	began := time.Now()
	manifests, err := cmptest.Generate(ctx, r.Request)
	answer := reply{ID: r.ID, Took: time.Since(began), Count: len(manifests)}
	if err != nil {
		answer.Error = err.Error()
	}
	if !r.CountOnly {
		answer.Manifests = manifests
	}
	return answer
}
