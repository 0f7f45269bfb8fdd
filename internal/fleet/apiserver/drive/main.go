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
	Objects []object
	Writes  []struct {
		// Before is nil for a create.
		Before         *object
		Object         object
		BeforeHow, How apiserver.Method
	}
}

type object struct{ manifest.Object }

func (o *object) UnmarshalJSON(data []byte) error {
	parsed, err := manifest.ParseJSON(data)
	if err == nil {
		doc, _ := parsed.(manifest.Map)
		o.Object, err = manifest.New(doc, "")
	}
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
	for _, o := range in.Objects {
		cluster.Objects = append(cluster.Objects, o.Object)
	}
	var schemas apiserver.Schemas
	answers := make([]answer, len(in.Writes))
	for range rounds {
		before, after := apiserver.New(cluster, &schemas), apiserver.New(cluster, &schemas)
		for i, write := range in.Writes {
			var live *apiserver.Stored
			if write.Before != nil {
				live = before.Assume(write.Before.Object, write.BeforeHow)
			}
			answers[i].Result = after.Write(live, write.Object.Object, write.How)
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
