//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bowline/bowline/test/harness"
)

// runAPIServer has no peer. It gives the CPU that the API server's checks take for the fleet's built-in objects, beside
// what the first of them costs once.
func runAPIServer(t *testing.T) {
	for _, how := range []harness.Method{harness.ClientSide, harness.ServerSide} {
		for _, verb := range []string{"create", "update"} {
			name := fmt.Sprint("checks-", how, "-", verb)
			t.Run(name, func(t *testing.T) {
				writes := fleetWrites(t, how, verb == "update")
				const rounds = 5
				all, first := harness.ModelInput{Writes: writes}, harness.ModelInput{Writes: writes[:1]}
				each := (modelCPU(t, all, 1+rounds) - modelCPU(t, all, 1)) / time.Duration(rounds*len(writes))
				fmt.Printf("| %s | %d objects | | %.2f ms each, and %s once | | 1 ms |\n", name, len(writes),
					each.Seconds()*1000, short(modelCPU(t, first, 1)-modelCPU(t, first, 0)))
			})
		}
	}
}

// fleetWrites puts a Deployment first. An update replaces the labels. Its cost includes storing the side before.
func fleetWrites(t *testing.T, how harness.Method, update bool) (writes []harness.Write) {
	f := newFleetBench(t)
	text := harness.Run(t, harness.Command{Program: harness.Bowline(t), Dir: f.Dir,
		Args: append([]string{"generate", "--show-sensitive"}, f.flags...)})
	labelled := harness.ParseObjects(t, text)
	for i, object := range harness.ParseObjects(t, text) {
		group, _, _ := strings.Cut(object.String("apiVersion"), "/")
		if strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
			continue
		}
		write := harness.Write{Object: object, BeforeHow: how, How: how}
		if update {
			labelled[i].Object("metadata")["labels"] = map[string]string{"changed": "yes"}
			write.Before, write.Object = object, labelled[i]
		}
		writes = append(writes, write)
	}
	i := slices.IndexFunc(writes, func(w harness.Write) bool { return w.Object.Kind() == "Deployment" })
	writes[0], writes[i] = writes[i], writes[0]
	return writes
}

func modelCPU(t *testing.T, input harness.ModelInput, rounds int) time.Duration {
	c := harness.ModelCommand(t, input)
	return median(repeat, func() timed {
		run := timeCommand(t, "", harness.TempDir(t), c.Program, append(c.Args, strconv.Itoa(rounds))...)
		run.took = run.cpu
		return run
	}).cpu
}
