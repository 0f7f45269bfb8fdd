package apiserver

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"k8s.io/apiserver/pkg/util/feature"

	"github.com/bowline/bowline/internal/manifest"
)

// The real server judges the verdicts in test/apiserver. These tests are about what it cannot judge: other versions,
// doubts, fixes and secrets.

func object(t testing.TB, text string) manifest.Object {
	t.Helper()
	docs, err := manifest.Parse([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	objects, err := manifest.FromDocuments(docs, "test")
	if err != nil || len(objects) != 1 {
		t.Fatalf("%v in %s", err, text)
	}
	return objects[0]
}

func document(t testing.TB, text string) manifest.Map {
	t.Helper()
	return documentOf(object(t, text))
}

func documentOf(o manifest.Object) manifest.Map {
	doc, _ := o.Document() // An Object holds valid JSON.
	return doc
}

func thing(apiVersion, kind, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a, namespace: shop}, %s}", apiVersion, kind, rest)
}

func withPods(kind, spec, container string) string {
	return thing("apps/v1", kind, fmt.Sprintf(`spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels:
		{app: a}}, spec: {containers: [{name: a, image: a, %s}]}}, %s}`, container, spec))
}

func web(container string) string { return withPods("Deployment", "", container) }

func claim(size, spec string) string {
	return thing("v1", "PersistentVolumeClaim",
		fmt.Sprintf("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}, %s}", size, spec))
}

func svc(spec string) string {
	return thing("v1", "Service", "spec: {ports: [{port: 80}], "+spec+"}")
}
func widget(spec string) string { return thing("example.com/v1", "Widget", "spec: {"+spec+"}") }

func widgets(fields string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
		{name: v1beta1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}},
		{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {
		type: object, properties: {` + fields + `}}}}}}]}}`
}

const (
	widgetFields = `size: {type: integer, maximum: 5},
		zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]}`
	restricted = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {
		pod-security.kubernetes.io/enforce: restricted}}}`
	unknown = `"` + Unknown + `"`
)

func server(t testing.TB, version string, schemas *Schemas, texts ...string) *Server {
	cluster := Cluster{Version: version}
	for _, text := range texts {
		cluster.Objects = append(cluster.Objects, object(t, text))
	}
	return New(cluster, schemas)
}

// describe has a line for each problem, which starts with what it is.
func describe(result Result) string {
	var lines []string
	for i, problems := range [][]Problem{result.Refused, result.Dropped, result.PodsRefused} {
		for _, p := range problems {
			line := []string{"refused", "dropped", "pods"}[i]
			for _, mark := range []string{map[bool]string{true: " update"}[p.Update],
				map[bool]string{true: " standing"}[p.Standing], map[bool]string{true: " maybe"}[p.Unless != ""]} {
				line += mark
			}
			lines = append(lines, fmt.Sprintf("%s: %s | %s | %s", line, p.Message, p.Fix, p.Unless))
		}
	}
	return strings.Join(lines, "\n")
}

func TestWrite(t *testing.T) {
	budget := thing("policy/v1beta1", "PodDisruptionBudget", "spec: {minAvailable: 1}")
	large := thing("v1", "ConfigMap", "data: {a: "+strings.Repeat("x", 300_000)+"}")
	job := func(image, value string) string {
		return thing("batch/v1", "Job", fmt.Sprintf(`spec: {template: {spec: {restartPolicy: Never, containers: [
			{name: a, image: %s, env: [{name: A, value: %s}]}]}}}`, image, value))
	}
	class := func(rest string) string { return thing("storage.k8s.io/v1", "StorageClass", "provisioner: a, "+rest) }
	usual := thing("scheduling.k8s.io/v1", "PriorityClass", "value: 1, globalDefault: true")
	baseline := strings.Replace(restricted, ": restricted", ": baseline", 1)
	onHost := func(claimName string) string {
		set := withPods("StatefulSet", "volumeClaimTemplates: [{metadata: {name: "+claimName+"}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]", "")
		return strings.Replace(set, "containers:", "volumes: [{name: data, hostPath: {path: /data}}], containers:", 1)
	}
	for name, c := range map[string]struct {
		version, before, after string
		how                    Method
		cluster                string
		// want has the start of each line and then some of its text, apart by "...".
		want []string
	}{
		"a bad quantity, and a number for a text": {
			after: web("resources: {limits: {memory: 512MB}}, env: [{name: A, value: a}, {name: B, value: 1}]"),
			want: []string{"refused: spec.template.spec.containers[0].env[1].value...in quotes",
				"refused: spec.template.spec.containers[0].resources.limits.memory...512Mi"}},
		"a large manifest":              {after: large, want: []string{"refused: metadata.annot...ServerSideApply"}},
		"a large manifest, server-side": {after: large, how: ServerSideApply},
		"a larger one": {after: widget("a: " + strings.Repeat("x", 4<<20)), how: ServerSideApply,
			want: []string{"refused: Request entity too large"}},
		"a removed version":        {after: budget, want: []string{"refused: no matches...apiVersion policy/v1"}},
		"before its removal":       {after: budget, version: "1.24"},
		"a version that was never": {after: thing("apps/v2", "Deployment", ""), want: []string{"refused: no ma"}},
		"a version removed long ago": {after: thing("extensions/v1beta1", "Deployment", ""),
			want: []string{"refused: no matches...apps/v1"}},
		"an API that is off by default": {version: "1.34",
			after: thing("coordination.k8s.io/v1beta1", "LeaseCandidate", `spec: {leaseName: a, binaryVersion: 1.34.0,
				emulationVersion: 1.34.0, strategy: OldestEmulationVersion}`), want: []string{"refused maybe: no ma"}},
		"a kind newer than the library": {
			after: thing("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "")},
		"a misspelt field": {version: "1.35", after: web("readynessProbe: {}"),
			want: []string{"dropped: unknown field...did you mean readinessProbe"}},
		"a misspelt field, server-side": {version: "1.35", after: web("portz: []"), how: ServerSideApply,
			want: []string{"refused: ...not declared...did you mean ports", "dropped: "}},
		"a field of a newer Kubernetes": {after: web("novelty: 1"), how: ServerSideApply,
			want: []string{"refused maybe: ...1.37 knows", "dropped maybe: "}},
		"a newer choice": {after: web("livenessProbe: {quic: {}}"),
			want: []string{"refused maybe: ...handler type", "dropped maybe: "}},
		"a fault beside a newer field": {after: web("novelty: 1, imagePullPolicy: always"),
			want: []string{"refused: ...imagePullPolicy", "dropped maybe: "}},
		"a feature that is on later": {after: strings.Replace(svc(""), "name: a", "name: 1a", 1),
			want: []string{"refused maybe: metadata.name...switched on"}},
		"a merge key that is a map": {before: web("ports: [{containerPort: 80}]"),
			after: web("ports: [{containerPort: {number: 80}}, {containerPort: {number: 81}}]"),
			want:  []string{"refused: ...ports[0].containerPort", "refused: ...ports[1].containerPort"}},
		"a privileged container": {after: web("securityContext: {privileged: true}")},
		"a fault that was there": {before: web("imagePullPolicy: always, argz: []"),
			after: web("imagePullPolicy: always, argz: [], ports: [{containerPort: 0}]"), version: "1.35",
			want: []string{"refused: ...containerPort", "refused standing: ...imagePull", "dropped standing: "}},
		"a default that stays, server-side": {before: web(""), how: ServerSideApply,
			after: withPods("Deployment", "strategy: {type: Recreate}", ""),
			want:  []string{"refused update: spec.strat"}},

		"a larger claim":  {before: claim("1Gi", ""), after: claim("2Gi", "")},
		"a smaller claim": {before: claim("2Gi", ""), after: claim("1Gi", ""), want: []string{"refused update: "}},
		"a class that cannot grow": {cluster: class(""), before: claim("1Gi", "storageClassName: a"),
			after: claim("2Gi", "storageClassName: a"), want: []string{"refused update: ...resize...allowVolumeExp"}},
		"a class that can": {cluster: class("allowVolumeExpansion: true"), before: claim("1Gi", "storageClassName: a"),
			after: claim("2Gi", "storageClassName: a")},
		"a class that is not known": {cluster: class(""), before: claim("1Gi", "storageClassName: b"),
			after: claim("2Gi", "storageClassName: b")},
		"a second default priority": {cluster: usual, after: strings.Replace(usual, "name: a", "name: b", 1),
			want: []string{"refused: ...PriorityClass a is already marked as default"}},
		"the only one": {cluster: usual, after: usual},
		"a replaced claim": {before: claim("1Gi", ""), after: claim("1Gi", ""), how: Replace,
			want: []string{"refused update: spec"}},
		"the default class, named": {before: claim("1Gi", ""), after: claim("1Gi", "storageClassName: a"),
			want: []string{"refused update maybe: ...spec.storageClassName"}},
		"an address, named": {before: svc(""), after: svc("clusterIP: 10.0.0.9"),
			want: []string{"refused update maybe: ...spec.clusterIP"}},
		"a Service turns headless": {before: svc(""), after: svc("clusterIP: None"),
			want: []string{"refused update: spec.clusterIPs"}},
		"a low node port": {after: thing("v1", "Service", "spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}"),
			want: []string{"refused maybe: ...another range"}},

		"an unknown label": {after: strings.Replace(web(""), "name: a", "name: a, labels: {a: "+unknown+"}", 1),
			want: []string{"refused maybe: metadata.labels...after the apply"}},
		"an unknown number": {after: web("ports: [{containerPort: " + unknown + "}]"), how: ServerSideApply,
			want: []string{"refused maybe: ...containerPort"}},
		"an unknown range": {after: svc("type: LoadBalancer, loadBalancerSourceRanges: [" + unknown + "]"),
			want: []string{"refused maybe: "}},
		"an unknown in base64": {after: thing("v1", "Secret", "type: kubernetes.io/dockerconfigjson, data: {"+
			".dockerconfigjson: "+base64.StdEncoding.EncodeToString([]byte("{"+Unknown))+"}"),
			want: []string{"refused maybe"}},
		"a fault beside an unknown": {after: web("args: [" + unknown + "], imagePullPolicy: always"),
			want: []string{"refused: "}},
		"an unknown that may stay": {before: job("a", "b"), after: job("a", unknown),
			want: []string{"refused update maybe"}},
		"a change beside it": {before: job("a", "b"), after: job("b", unknown),
			want: []string{"refused update: "}},
		"an unknown under CEL": {cluster: widgets(widgetFields), before: widget("zone: a"),
			after: widget("zone: " + unknown), want: []string{"refused update maybe"}},

		"a transition rule": {cluster: widgets(widgetFields), before: widget("zone: a"), after: widget("zone: b"),
			want: []string{"refused update: spec.zone...is fixed"}},
		"ratcheting": {cluster: widgets(widgetFields), before: widget("size: 9"), after: widget("size: 9, zone: a")},
		"a map that server-side apply empties": {how: ServerSideApply,
			cluster: widgets("tags: {type: object, additionalProperties: {type: string}}"),
			before:  widget("tags: {a: b}"), after: widget("tags: {}"),
			want: []string{"refused update: spec.tags...leave the field out"}},
		"pruning": {cluster: widgets(widgetFields), after: widget("sise: 9"),
			want: []string{`dropped: unknown field "spec.sise"...did you mean size`}},
		"a version that is not served": {cluster: widgets(""), after: thing("example.com/v1beta1", "Widget", ""),
			want: []string{"refused: no matches...example.com/v1"}},
		"a costly rule": {cluster: widgets(`list: {type: array, items: {type: integer}, x-kubernetes-validations: [
			{rule: "self.all(a, self.all(b, self.all(c, a == c)))"}]}`),
			after: widget("list: [" + strings.Repeat("1, ", 500) + "]"), want: []string{"refused: ...cost limit"}},
		"the name of an unknown kind": {after: strings.Replace(widget(""), "name: a", "name: a_b", 1),
			want: []string{"refused maybe: metadata.name...aggregated API"}},
		"a name that no URL can hold": {after: strings.Replace(widget(""), "name: a", "name: a/b", 1),
			want: []string{"refused: metadata.name"}},
		"the name of a custom resource": {after: strings.Replace(widget(""), "name: a", "name: a_b", 1),
			cluster: widgets(widgetFields), want: []string{"refused: metadata.name"}},
		"a stored version goes": {before: widgets(""), after: strings.Replace(widgets(""), "name: v1,", "name: v2,", 1),
			want: []string{"refused update: status.storedVersions"}},

		"a workload under Pod Security": {cluster: restricted, after: web(""),
			want: []string{`pods: violates PodSecurity "restricted:latest"`}},
		"a workload without pods": {cluster: restricted, after: withPods("Deployment", "replicas: 0", "")},
		"a Job that has run":      {cluster: restricted, before: job("a", "b"), after: job("a", "b")},
		"a volume of the host":    {cluster: baseline, after: onHost("other"), want: []string{"pods: ...hostPath"}},
		"that a claim takes over": {cluster: baseline, after: onHost("data")},
		"a pod under Pod Security": {cluster: restricted,
			after: thing("v1", "Pod", "spec: {containers: [{name: a, image: a}]}"),
			want:  []string{"refused: violates"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := server(t, c.version, &Schemas{})
			if c.cluster != "" {
				s = server(t, c.version, &Schemas{}, c.cluster)
			}
			var live *Stored
			if c.before != "" {
				live = s.Assume(document(t, c.before), c.how)
			}
			expect(t, s.Write(live, document(t, c.after), c.how), c.want...)
		})
	}
}

func expect(t *testing.T, result Result, want ...string) {
	t.Helper()
	got := describe(result)
	lines := strings.FieldsFunc(got, func(r rune) bool { return r == '\n' })
	ok := len(lines) == len(want)
	for i := 0; ok && i < len(want); i++ {
		parts := strings.Split(want[i], "...")
		ok = strings.HasPrefix(lines[i], parts[0])
		for _, part := range parts {
			ok = ok && strings.Contains(lines[i], part)
		}
	}
	if !ok {
		t.Errorf("want %q, got\n%s", want, got)
	}
}

func TestDocumentsAreEqualIfNothingChanges(t *testing.T) {
	s := server(t, "", &Schemas{})
	for _, c := range []struct {
		before, after string
		same          bool
	}{
		{web("resources: {limits: {cpu: 500m, memory: 1Gi}}, ports: [{containerPort: 80}]"),
			web("resources: {limits: {cpu: 0.5, memory: 1024Mi}}, ports: [{containerPort: 80, protocol: TCP}]"), true},
		{web(""), web("securityContext: {}"), false},
		{web("args: [a]"), web(""), false},
		{svc("clusterIP: None"), svc(""), true},
		{thing("v1", "Secret", "stringData: {a: b}"), thing("v1", "Secret", "data: {a: Yg==}"), true},
	} {
		for _, how := range []Method{Apply, ServerSideApply, Replace} {
			was := s.Assume(document(t, c.before), how)
			now := s.Write(was, document(t, c.after), how)
			expect(t, now)
			if reflect.DeepEqual(was.Document(), now.Stored.Document()) != c.same {
				t.Errorf("method %d stored\n%v\nand then\n%v", how, was.Document(), now.Stored.Document())
			}
		}
	}
}

func TestNoProblemShowsASecret(t *testing.T) {
	s := server(t, "", &Schemas{})
	secret := func(rest string) string { return thing("v1", "Secret", rest) }
	for _, c := range [][2]string{
		{secret(""), secret("stringData: {a: 7654321}")},
		{secret(""), secret("stringData: {a: {b: Z7654321}}")},
		{secret(""), secret("data: {a: [Z7654321]}")},
		{secret(""), secret("data: {a: Z7654321!}")},
		{secret(""), secret("stringData: Z7654321")},
		{secret(""), secret("stringData: {'a b': Z7654321}")},
		{secret(""), secret("type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: Z7654321}")},
		{secret("immutable: true, stringData: {a: Z7654321}"), secret("immutable: true, stringData: {a: b}")},
		{web(""), web("env: [{value: Z7654321}]")},
		{thing("v1", "Pod", "spec: {containers: [{name: a, image: a}]}"),
			thing("v1", "Pod", "spec: {containers: [{name: a, image: a, args: [Z7654321]}]}")},
	} {
		for _, how := range []Method{Apply, ServerSideApply, Replace} {
			got := describe(s.Write(s.Assume(document(t, c[0]), how), document(t, c[1]), how))
			if !strings.HasPrefix(got, "refused") || strings.Contains(got, "7654321") || strings.Contains(got, "'Z'") {
				t.Errorf("method %d of %s gave %q", how, c[1], got)
			}
		}
	}
}

func TestAChangeOfTheClusterReachesAnUnchangedObject(t *testing.T) {
	var schemas Schemas
	before := server(t, "1.24", &schemas, widgets(widgetFields))
	for _, c := range []struct {
		after        *Server
		object, want string
	}{
		{server(t, "1.25", &schemas), thing("batch/v1beta1", "CronJob", ""), "refused: no matches"},
		{server(t, "1.24", &schemas, widgets("")), widget("size: 1"), "dropped: "},
		{server(t, "1.24", &schemas, restricted), web(""), "pods: "},
	} {
		o := object(t, c.object)
		if !before.Differs(c.after, o) || before.Differs(server(t, "1.24", &schemas, widgets(widgetFields)), o) {
			t.Errorf("Differs is wrong about %s", o)
		}
		expect(t, c.after.Write(before.Assume(documentOf(o), Apply), documentOf(o), Apply), c.want)
	}
}

func TestOnlyAChangedManifestIsSent(t *testing.T) {
	s := server(t, "1.34", &Schemas{})
	invalid := document(t, thing("v1", "ConfigMap", "data: {'a b': c}"))
	expect(t, s.Write(s.Assume(invalid, Apply), invalid, Apply))
	// Without the annotation, kubectl sends a patch that adds it.
	expect(t, s.Write(s.Assume(invalid, Replace), invalid, Apply), "refused standing: data[a b]")
}

func TestEachSchemaIsCompiledOnce(t *testing.T) {
	var schemas Schemas
	var group sync.WaitGroup
	for i := range 8 {
		// Neither the cluster nor the definition's own metadata makes another schema.
		definition := strings.Replace(widgets(widgetFields), "metadata: {", fmt.Sprintf("metadata: {uid: a%d, ", i), 1)
		s, o := server(t, fmt.Sprint("1.", 30+i), &schemas, definition), object(t, widget("size: 6"))
		group.Go(func() { expect(t, s.Write(nil, documentOf(o), Apply), "refused: spec.size") })
	}
	if group.Wait(); schemas.Compiled() != 1 {
		t.Errorf("%d were compiled", schemas.Compiled())
	}
}

func TestEveryBuiltInKindHasItsRules(t *testing.T) {
	s := server(t, fmt.Sprint("1.", libraryMinor), &Schemas{})
	for _, api := range servedByDefault(libraryMinor) {
		cut := strings.LastIndex(api, "/")
		if kind := api[cut+1:]; kind != strings.ToLower(kind) {
			o := object(t, thing(api[:cut], kind, "nonsense: 1"))
			namespaced, known := s.Namespaced(o)
			if result := s.Write(nil, documentOf(o), Apply); result.NoSchema || len(result.Dropped) != 1 || !known ||
				namespaced == manifest.ClusterKindsOf(nil)[o.GroupKind()] {
				t.Errorf("%s gave %s", api, describe(result))
			}
		}
	}
}

func TestTheLibraryIsTheOneInGoMod(t *testing.T) {
	if minor := feature.DefaultMutableFeatureGate.EmulationVersion().Minor(); minor != libraryMinor {
		t.Errorf("set libraryMinor to %d", minor)
	}
	for _, g := range []gates{gatesOf(0), gatesOf(33), gatesOf(34), gatesOf(99), {libraryMinor, true}} {
		if _, err := g.make(); err != nil {
			t.Errorf("%v: %v", g, err)
		}
	}
}
