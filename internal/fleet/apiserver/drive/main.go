// Drive lends package apiserver to the tests of test/, which import nothing of Kubernetes. It reads a cluster and some
// writes from a JSON file, makes the writes as many times as it is told, and prints the last answers.
//
//	drive FILE ROUNDS
package main

import (
	"encoding/json"
	"log"
	"os"
	"strconv"

	"github.com/bowline/bowline/internal/engine/heap"
	"github.com/bowline/bowline/internal/fleet/apiserver"
	"github.com/bowline/bowline/internal/manifest"
)

type input struct {
	Version string
	Objects []document
	Writes  []struct {
		// Before is nil for a create.
		Before, Object document
		BeforeHow, How apiserver.Method
	}
}

// document is parsed once, as a prediction parses a manifest to give it Argo CD's mark.
type document manifest.Map

func (d *document) UnmarshalJSON(data []byte) error {
	parsed, err := manifest.ParseJSON(data)
	*d, _ = parsed.(manifest.Map)
	return err
}

type answer struct {
	apiserver.Result
	Document manifest.Map
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: drive FILE ROUNDS")
	}
	heap.ForRender(0) // As a diff does.
	rounds, err := strconv.Atoi(os.Args[2])
	check(err)
	data, err := os.ReadFile(os.Args[1])
	check(err)
	var in input
	check(json.Unmarshal(data, &in))
	cluster := apiserver.Cluster{Version: in.Version}
	for _, doc := range in.Objects {
		o, err := manifest.New(doc, "")
		check(err)
		cluster.Objects = append(cluster.Objects, o)
	}
	var schemas apiserver.Schemas
	answers := make([]answer, len(in.Writes))
	for range rounds {
		before, after := apiserver.New(cluster, &schemas), apiserver.New(cluster, &schemas)
		for i, write := range in.Writes {
			var live *apiserver.Stored
			if write.Before != nil {
				live = before.Assume(write.Before, write.BeforeHow)
			}
			answers[i].Result = after.Write(live, write.Object, write.How)
		}
	}
	for i := range answers {
		answers[i].Document = answers[i].Stored.Document()
	}
	check(json.NewEncoder(os.Stdout).Encode(struct {
		Answers  []answer
		Compiled int
	}{answers, schemas.Compiled()}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
