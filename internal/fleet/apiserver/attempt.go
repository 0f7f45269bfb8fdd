package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/apis/core"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/bowline/bowline/internal/manifest"
)

// attempt is one write under one set of assumptions. A copy with another assumption shows what a problem hangs on.
type attempt struct {
	server *Server
	kind   *kind
	how    Method
	// doc is the manifest. Nothing changes it.
	doc  manifest.Map
	live *Stored
	// lastApplied is kubectl's copy of the manifest, for a client-side apply.
	lastApplied []byte

	gates gates
	// anyNodePort supposes that the cluster's range of node ports is not the default one.
	anyNodePort bool
	// assumed skips validation.
	assumed bool
}

type outcome struct {
	// stored is empty if the manifest cannot be decoded even in part.
	stored               encoded
	lastApplied          []byte
	applied              *typed.TypedValue
	refused, podsRefused []Problem
	dropped              []string
	// undecodable are the paths of the values that were left out so that the rest could be checked.
	undecodable []string
}

func (a attempt) withManifest(doc manifest.Map) attempt {
	if a.doc = doc; a.how == Apply {
		a.lastApplied = append(encode(withoutLastApplied(doc)), '\n')
	}
	return a
}

// run does what the server does between a request and its storage.
func (a attempt) run() (out outcome) {
	defer a.gates.use()()
	defer func() {
		// A side that is taken as stored may hold what no server ever had to handle.
		if recover() != nil {
			out.refused = append(out.refused, Problem{Message: "Kubernetes' code failed on this object",
				Unless: "the object in the cluster differs from its manifest"})
		}
	}()
	a = a.withManifest(a.doc)
	out.lastApplied = a.lastApplied
	var current encoded
	if a.live != nil {
		current = a.kind.read(a.live)
	}
	object, isSent := a.decode(current.json, &out)
	if object == nil {
		return out
	}
	var old runtime.Object
	if current.json != nil {
		old = a.kind.load(current)
	}
	a.assumed = a.assumed || !isSent
	for _, problem := range a.admit(object, old) {
		if problem.Path == "" || !holdsAny(problem.Path, out.undecodable) &&
			!slices.ContainsFunc(out.undecodable, func(path string) bool { return holds(path, problem.Path) }) {
			out.refused = append(out.refused, problem)
		}
	}
	if len(out.refused) == 0 {
		out.refused = a.checkClasses(object, old)
	}
	settle(object)
	refused, podsRefused := a.podSecurity(object, old)
	stored, err := a.kind.encode(object)
	out.stored, out.refused, out.podsRefused = stored, slices.Concat(out.refused, problemsIn(err), refused), podsRefused
	return out
}

// decode gives the object that a request makes of the current one. If there is no such request, since it would change
// nothing or cannot be merged, it gives the likeliest object, which is not worth validating.
func (a attempt) decode(current []byte, out *outcome) (object runtime.Object, isSent bool) {
	merged, mergeErr := a.merge(current, out)
	var err error
	if merged != nil {
		if object, out.dropped, err = merged(); err == nil {
			out.refused = append(out.refused, a.undeclared(out.dropped)...)
			return object, true
		}
	} else if mergeErr == nil {
		object, _, _ = a.kind.decode(current)
		return object, false
	}
	rest, problems := a.kind.undecodable(a.doc)
	if len(problems) > 0 && out.undecodable == nil {
		for _, problem := range problems {
			out.undecodable = append(out.undecodable, problem.Path)
		}
		out.refused = problems
		return a.withManifest(rest).decode(current, out)
	}
	if err != nil {
		out.refused = append(out.refused, problemsIn(err)...)
		return nil, false
	}
	object, out.dropped, _ = a.kind.decode(encode(a.doc))
	// What was left out may be what a list merges by.
	if out.undecodable == nil {
		out.refused = mergeProblems(mergeErr)
	}
	return object, false
}

// undeclared is server-side apply's refusal of unknown fields, where the schema that it merges by here is too loose.
func (a attempt) undeclared(dropped []string) (problems []Problem) {
	for _, path := range dropped {
		if a.how == ServerSideApply && a.kind.untyped(path) {
			problems = append(problems, Problem{Path: path, Message: fmt.Sprintf(".%s: %s", path, notDeclared)})
		}
	}
	return problems
}

// admit does what the server's registry does before it stores an object. old is nil for a create.
func (a attempt) admit(object, old runtime.Object) []Problem {
	metadata, err := meta.Accessor(object)
	if err != nil {
		return problemsIn(err)
	}
	strategy, verb := rest.RESTCreateUpdateStrategy(discreet{a.kind.strategy}), "update"
	if a.assumed {
		strategy = discreet{unchecked{a.kind.strategy}}
	}
	if old == nil {
		verb = "create"
		initialise(metadata)
	}
	metadata.SetResourceVersion("1")
	if a.how == Apply && !a.assumed {
		setLastApplied(metadata, a.lastApplied)
		defer setLastApplied(metadata, nil)
	}
	ctx := klog.NewContext(request.WithNamespace(context.Background(), metadata.GetNamespace()), klog.Logger{})
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{IsResourceRequest: true, Verb: verb,
		APIGroup: a.kind.Group, APIVersion: a.kind.Version, Namespace: metadata.GetNamespace()})
	if service, ok := object.(*core.Service); ok {
		oldService, _ := old.(*core.Service)
		if err := allocate(ctx, service, oldService, a.anyNodePort || a.assumed); err != nil && !a.assumed {
			return problemsIn(err)
		}
	}
	if old == nil {
		err = rest.BeforeCreate(strategy, ctx, object)
	} else {
		err = rest.BeforeUpdate(strategy, ctx, object, old)
	}
	if a.assumed {
		return nil
	}
	return problemsIn(err)
}

// initialise sets what the server draws for a new object, to the same values each time so that objects compare equal.
func initialise(metadata metav1.Object) {
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.SetUID("00000000-0000-0000-0000-000000000000")
	metadata.SetCreationTimestamp(metav1.NewTime(time.Unix(1, 0)))
	if prefix := metadata.GetGenerateName(); metadata.GetName() == "" && prefix != "" {
		metadata.SetName(prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + strings.Repeat("x", 5))
	}
}

// setLastApplied removes the annotation for nil.
func setLastApplied(metadata metav1.Object, text []byte) {
	annotations := map[string]string{}
	maps.Copy(annotations, metadata.GetAnnotations())
	if annotations[lastApplied] = string(text); text == nil {
		delete(annotations, lastApplied)
	}
	metadata.SetAnnotations(annotations)
}
