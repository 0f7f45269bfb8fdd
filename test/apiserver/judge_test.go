// Package apiserver holds Bowline's model of the API server to what the real one answers to the real kubectl.
package apiserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestMain(m *testing.M) {
	harness.Isolate()
	harness.Main(m)
}

// trial is one write, with the real server's answer.
type trial struct {
	harness.Write
	edit     string
	accepted bool
	stored   harness.Object
}

func (c *trial) String() string {
	verb := map[bool]string{true: "create", false: "update"}[c.Before == nil]
	return fmt.Sprintf("%s %s of %s %s: %s", c.How, verb, c.Object.Kind(), c.Object.Name(), c.edit)
}

// printedName is the line that kubectl prints for the object.
func (c *trial) printedName() string {
	name := strings.ToLower(c.Object.Kind())
	if group, _, ok := strings.Cut(c.Object.String("apiVersion"), "/"); ok {
		name += "." + group
	}
	return name + "/" + c.Object.Name()
}

// kubectl makes writes of one method, and goes on after an error.
func (j *judge) kubectl(t *testing.T, trials []*trial, flags ...string) harness.Result {
	var stream strings.Builder
	for _, c := range trials {
		stream.WriteString(c.Object.String() + "\n")
	}
	args := map[harness.Method][]string{
		harness.ClientSide: {"apply"},
		harness.ServerSide: {"apply", "--server-side", "--force-conflicts", "--field-manager=argocd-controller"},
		harness.Replace:    {"replace"},
	}[trials[0].How]
	return harness.Try(t, harness.Command{Program: "kubectl", Stdin: stream.String(),
		Args: slices.Concat(args, flags, []string{"--validate=false", "--cache-dir", j.cache, "-f", "-"}),
		Env:  []string{"KUBECONFIG=" + j.Kubeconfig}})
}

// ask gets the server's verdicts on objects whose names differ.
func (j *judge) ask(t *testing.T, trials []*trial, flags ...string) (accepted []*trial) {
	if len(trials) == 0 {
		return nil
	}
	result := j.kubectl(t, trials, append(flags, "-o", "name")...)
	// kubectl panics on a few manifests, and then never gets to the rest.
	if strings.Contains(result.Stderr, "\ngoroutine ") {
		if half := len(trials) / 2; half > 0 {
			return append(j.ask(t, trials[:half], flags...), j.ask(t, trials[half:], flags...)...)
		}
		t.Logf("kubectl panics on the %s", trials[0])
	}
	printed := strings.Split(result.Stdout, "\n")
	for _, c := range trials {
		if c.accepted = slices.Contains(printed, c.printedName()); c.accepted {
			accepted = append(accepted, c)
		}
	}
	return accepted
}

// dryRun also gets what the server would store, which kubectl prints only if nothing failed.
func (j *judge) dryRun(t *testing.T, trials []*trial) {
	accepted := j.ask(t, trials, "--dry-run=server")
	if len(accepted) == 0 {
		return
	}
	result := j.kubectl(t, accepted, "--dry-run=server", "-o", "json")
	var stored []harness.Object
	for decoder := json.NewDecoder(strings.NewReader(result.Stdout)); decoder.More(); {
		var object harness.Object
		if err := decoder.Decode(&object); err != nil {
			t.Fatal(err)
		}
		if object.Kind() == "List" {
			stored = append(stored, object.Objects("items")...)
		} else {
			stored = append(stored, object)
		}
	}
	if len(stored) != len(accepted) {
		t.Fatalf("kubectl printed %d of %d objects:\n%s", len(stored), len(accepted), result.Stderr)
	}
	for i, c := range accepted {
		c.stored = stored[i]
	}
}

// amended are the kinds to which admission plugins, allocators or controllers add, so that their verdicts are compared
// and their stored objects are not.
var amended = strings.Fields(`CertificateSigningRequest Job Node PersistentVolume PersistentVolumeClaim Pod Service
	VolumeAttributesClass ServiceCIDR`)

// storedDifference names a field in which the stored objects differ.
func storedDifference(real, ours harness.Object) string {
	values := [2]map[string]string{{}, {}}
	for i, object := range []harness.Object{real, ours} {
		for _, s := range spots(object) {
			switch s.value.(type) {
			case map[string]any, []any, nil:
			default:
				values[i][s.path] = fmt.Sprint(s.value)
			}
		}
	}
	own := strings.Fields(`.status .metadata.uid .metadata.resourceVersion .metadata.generation .metadata.managedFields
		.metadata.creationTimestamp .metadata.annotations.kubectl. .metadata.annotations.deprecated.daemonset.`)
	for _, side := range values {
		for path := range side {
			isOwn := slices.ContainsFunc(own, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
			if !isOwn && values[0][path] != values[1][path] {
				return fmt.Sprintf("%s is %.80q, and in the model %.80q", path, values[0][path], values[1][path])
			}
		}
	}
	return ""
}

// compare logs each disagreement with both sides' words. A doubt counts as a refusal, since this cluster has defaults.
func (j *judge) compare(t *testing.T, trials []*trial) (falseAlarms, misses, storedOtherwise int) {
	input := harness.ModelInput{Version: j.version, Objects: j.objects}
	for _, c := range trials {
		input.Writes = append(input.Writes, c.Write)
	}
	refused := 0
	for i, answer := range harness.AskModel(t, input).Answers {
		c := trials[i]
		if !c.accepted {
			refused++
		}
		switch {
		case answer.NoSchema:
			t.Errorf("%s: the model has no schema", c)
		case c.accepted && answer.Refused != nil:
			falseAlarms++
			t.Logf("false alarm: %s\n\t%v", c, answer.Refused)
		case !c.accepted && answer.Refused == nil:
			misses++
			said := j.kubectl(t, []*trial{c}, "--dry-run=server").Stderr
			t.Logf("miss: %s\n\t%s", c, said[max(0, len(said)-400):])
		case c.stored != nil && !slices.Contains(amended, c.Object.Kind()):
			if difference := storedDifference(c.stored, answer.Document); difference != "" {
				storedOtherwise++
				t.Logf("stored otherwise: %s\n\t%s", c, difference)
			}
		}
	}
	t.Logf("%d writes, of which the server refused %d: %d false alarms, %d misses, %d stored otherwise",
		len(trials), refused, falseAlarms, misses, storedOtherwise)
	return falseAlarms, misses, storedOtherwise
}

func number(t *testing.T, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	if err != nil {
		t.Fatalf("%s must be a number", variable)
	}
	return n
}

// Each method treats a null in its own way, and random mutations write few.
func TestNullsGetTheRealVerdict(t *testing.T) {
	j := newJudge(t)
	var trials []*trial
	for _, how := range []harness.Method{harness.ClientSide, harness.ServerSide} {
		var batch []*trial
		for _, original := range j.copies(t, readObjects(t, "objects.yaml"), "nulls") {
			if !slices.Contains([]string{"Database/full", "Deployment/web"}, original.Kind()+"/"+original.Name()) {
				continue
			}
			for i := range spots(original) {
				object := clone(original)
				edit := set(spots(object)[i], nil)
				object.Object("metadata")["name"] = fmt.Sprint("null-", i)
				batch = append(batch, &trial{Write: harness.Write{Object: object, How: how}, edit: edit})
			}
		}
		j.dryRun(t, batch)
		trials = append(trials, batch...)
	}
	if falseAlarms, misses, storedOtherwise := j.compare(t, trials); falseAlarms+misses+storedOtherwise > 0 {
		t.Error("the model must agree with the server")
	}
}

// Random mutations seldom meet the admission plugins that read a cluster's classes.
func TestClassesGetTheRealVerdict(t *testing.T) {
	j := newJudge(t)
	priority := func(name string) harness.Object {
		return harness.ParseObjects(t, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "+name+
			"}, value: 1, globalDefault: true}")[0]
	}
	j.install(t, append(harness.ParseObjects(t, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, "+
		"metadata: {name: fixed}, provisioner: example.com/disk}"), priority("usual")))
	t.Cleanup(func() { j.Kubectl(t, "delete", "priorityclass", "usual") })
	trials := []*trial{{Write: harness.Write{Object: priority("second")}, edit: "none"}}
	for _, class := range []string{"standard", "fixed", ""} {
		claim := func(size string) harness.Object {
			return harness.ParseObjects(t, fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, "+
				"metadata: {name: grows%s, namespace: default}, spec: {storageClassName: %[1]q, "+
				"accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}", class, size))[0]
		}
		small, large := claim("1Gi"), claim("2Gi")
		j.Apply(t, small.String())
		j.settle(t, small)
		trials = append(trials, &trial{Write: harness.Write{Before: small, Object: large}, edit: "it grows"})
	}
	if accepted := j.ask(t, trials, "--dry-run=server"); len(accepted) != 1 {
		t.Errorf("the server accepts %v", accepted)
	}
	if falseAlarms, misses, _ := j.compare(t, trials); falseAlarms+misses > 0 {
		t.Error("the model must agree with the server")
	}
}

func TestMutationsGetTheRealVerdict(t *testing.T) {
	objects := readObjects(t, "objects.yaml")
	j := newJudge(t)
	j.requireEveryKind(t, objects)
	own := len(objects)
	if os.Getenv("MUTATIONS") != "" {
		objects = append(objects, j.served(realObjects(t, j))...)
	}
	ways := j.prepare(t, objects)
	m, wanted := newMutator(number(t, "SEED", 1), objects), number(t, "MUTATIONS", 600)
	var trials []*trial
	for round := 0; len(trials) < wanted; round++ {
		way := ways[round%len(ways)]
		var batch []*trial
		for i, original := range way.objects {
			// The real objects are many and alike, so they get half of the mutations.
			if original == nil || i >= own && m.IntN(len(objects)-own) >= own {
				continue
			}
			c := &trial{Write: harness.Write{BeforeHow: way.beforeHow, How: way.how}}
			if c.Object, c.edit = m.mutate(original); way.isUpdate {
				c.Before = original
			}
			batch = append(batch, c)
		}
		j.dryRun(t, batch)
		trials = append(trials, batch...)
	}
	falseAlarms, misses, storedOtherwise := j.compare(t, trials)
	if limit := len(trials) / 200; falseAlarms+misses > limit || storedOtherwise > limit {
		t.Error("the model must agree with the server in 99.5% of the writes")
	}
}
