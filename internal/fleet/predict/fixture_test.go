package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/argocd/appset"
	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/fleet/check"
	"github.com/bowline/bowline/internal/manifest"
)

// tree has the YAML of each directory. That of "roots" is applied by hand.
type tree map[string]string

func (files tree) with(edits tree) tree {
	all := tree{}
	for _, from := range []tree{files, edits} {
		for name, text := range from {
			all[name] = text
		}
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// walk follows the Applications of a tree, whose sources are plain directories.
func (files tree) walk() *fleet.Result {
	result := &fleet.Result{}
	parse := func(name string) []manifest.Object {
		return must(manifest.FromDocuments(must(manifest.Parse([]byte(files[name]))), name))
	}
	var visit func(objects []manifest.Object, ancestors []fleet.Subject)
	visit = func(objects []manifest.Object, ancestors []fleet.Subject) {
		for _, o := range objects {
			subject := fleet.Subject{Kind: o.Kind, Name: o.Name}
			chain := append(slices.Clip(ancestors), subject)
			switch {
			case slices.Contains(ancestors, subject):
			case o.Kind == fleet.ApplicationKind:
				app := &fleet.Application{
					Application: must(application.Parse(o.JSON)), Name: o.Name, Manifest: o, Ancestors: ancestors,
				}
				app.Cluster = cmp.Or(app.Spec.Destination.Server, app.Spec.Destination.Name)
				app.ControllerNamespace, app.Objects = "argocd", parse(app.Spec.Source.Path)
				result.Applications = append(result.Applications, app)
				visit(app.Objects, chain)
			case o.Kind == fleet.SetKind:
				result.ApplicationSets = append(result.ApplicationSets,
					fleet.ApplicationSet{Manifest: o, Ancestors: ancestors})
				for _, doc := range must(must(appset.Parse(must(o.Document()))).Applications(appset.Inputs{})) {
					visit([]manifest.Object{must(manifest.New(doc, ""))}, chain)
				}
			}
		}
	}
	visit(parse("roots"), []fleet.Subject{{Kind: fleet.FileKind, Name: "roots"}})
	return result
}

const (
	cascades = "finalizers: [resources-finalizer.argocd.argoproj.io]"
	prunes   = "syncPolicy: {automated: {prune: true}}"
)

func options(list string) string {
	return "syncPolicy: {automated: {prune: true}, syncOptions: [" + list + "]}"
}

func annotated(option string) string {
	return fmt.Sprintf("annotations: {argocd.argoproj.io/sync-options: %q}", option)
}

func spec(path, namespace, more string) string {
	return fmt.Sprintf("{source: {repoURL: 'https://git.example.com/a', path: %q}, "+
		"destination: {server: 'https://kubernetes.default.svc', namespace: %s}, %s}", path, namespace, more)
}

func object(apiVersion, kind, name, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, %s}\n%s\n", apiVersion, kind, name,
		metadata, rest)
}

func argo(kind, name, metadata, spec string) string {
	return object("argoproj.io/v1alpha1", kind, name, "namespace: argocd, "+metadata, "spec: "+spec)
}

// app deploys the directory web to the namespace shop.
func app(name, metadata, more string) string {
	return argo("Application", name, metadata, spec("web", "shop", more))
}

func root(more string) string { return argo("Application", "root", "", spec("apps", "argocd", more)) }

func applicationSet(name, metadata, policy, path, elements string) string {
	return argo("ApplicationSet", name, metadata,
		fmt.Sprintf("{syncPolicy: {%s}, generators: [{list: {elements: [%s]}}], "+
			"template: {metadata: {name: '{{app}}'}, spec: %s}}", policy, elements, spec(path, "shop", prunes)))
}

func configMap(name, metadata, data string) string {
	return object("v1", "ConfigMap", name, metadata, "data: {"+data+"}")
}

func claim(metadata, class string) string {
	return object("v1", "PersistentVolumeClaim", "data", metadata,
		"spec: {accessModes: [ReadWriteOnce], storageClassName: "+class+", resources: {requests: {storage: 1Gi}}}")
}

func deployment(metadata, label, container string) string {
	return object("apps/v1", "Deployment", "web", metadata, fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, "+
		"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: web, %s}]}}}", label, container))
}

var fixed = configMap("fixed", "", "")

// example is a change, with a line for each of its findings. A line may end in "~" and a part of the message.
type example struct {
	name          string
	before, edits tree
	want          []string
}

func line(f check.Finding) string {
	text := strings.TrimSpace(f.Rule + " " + f.Application + " " + f.Object)
	if f.When != "" {
		text += " (" + f.When + ")"
	}
	return text
}

func expect(t *testing.T, findings []check.Finding, want []string) {
	t.Helper()
	agrees := slices.EqualFunc(findings, want, func(f check.Finding, want string) bool {
		start, part, _ := strings.Cut(want, " ~ ")
		return line(f) == start && strings.Contains(f.Field+": "+f.Message, part)
	})
	if !agrees {
		var got []string
		for _, f := range findings {
			got = append(got, line(f)+" ~ "+f.Field+": "+f.Message)
		}
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func try(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			expect(t, Sync(e.before.walk(), e.before.with(e.edits).walk()).Findings, e.want)
		})
	}
}

// one is a fleet of the Application shop.
func one(more, objects string) tree {
	return tree{"roots": app("shop", cascades, more), "web": fixed + objects}
}

func web(objects string) tree { return tree{"web": fixed + objects} }

// family is a root with these children, which deploy a claim.
func family(rootPolicy, children string) tree {
	return tree{"roots": root(rootPolicy), "apps": fixed + children, "web": claim("", "slow")}
}

func children(objects string) tree { return tree{"apps": fixed + objects} }
