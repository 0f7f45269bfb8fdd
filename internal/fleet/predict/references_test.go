package predict

import (
	"slices"
	"strings"
	"testing"

	"github.com/bowline/bowline/internal/fleet/check"
)

const breaksWeb = "broken-reference shop Deployment shop/web"

// tryReferences leaves out the findings of other rules.
func tryReferences(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			findings := Sync(e.before.walk(), e.before.with(e.edits).walk()).Findings
			isOther := func(f check.Finding) bool { return f.Rule != check.BrokenReference }
			expect(t, slices.DeleteFunc(findings, isOther), e.want)
		})
	}
}

// edit changes the objects of the Application shop.
func edit(name, before, after string, want ...string) example {
	return example{name, one(prunes, before), web(after), want}
}

func podsWith(container, pod string) string {
	return strings.Replace(deployment("", "web", "image: a, "+container), "containers:", pod+"containers:", 1)
}

func readsKey(kind, name, key string) string {
	return podsWith("env: [{name: A, valueFrom: {"+kind+"KeyRef: {name: "+name+", key: "+key+"}}}]", "")
}

func dbSecret(rest string) string { return object("v1", "Secret", "db", "", rest) }

func TestReferencesAreReadAsStored(t *testing.T) {
	account, plain := object("v1", "ServiceAccount", "web", "", ""), podsWith("", "")
	runsAs := func(name string) string { return podsWith("", "serviceAccountName: "+name+", ") }
	user := readsKey("secret", "db", "a")
	both, onlyB := dbSecret("stringData: {a: x, b: x}"), dbSecret("stringData: {b: x}")
	const respects = "ignoreDifferences: [{kind: Secret, jsonPointers: [/data/a]}], " +
		"syncPolicy: {automated: {prune: true}, syncOptions: [RespectIgnoreDifferences=true]}"
	tryReferences(t, []example{
		edit("the old field keeps the account", runsAs("web")+account, plain, breaksWeb+" ~ the cluster keeps"),
		edit("another account", runsAs("web")+account, runsAs("default")),
		{"a replace clears it", one(options("Replace=true"), runsAs("web")+account), web(plain), nil},
		edit("stringData stays", user+both, user+onlyB),
		{"unless it is replaced", one(options("Replace=true"), user+both), web(user + onlyB), []string{breaksWeb}},
		{"an ignored key stays", one(respects, user+dbSecret("data: {a: eA==, b: eA==}")),
			web(user + dbSecret("data: {b: eQ==}")), nil},
		edit("a key that becomes null", user+dbSecret("data: {a: eA==}"), user+dbSecret("data: {a: null}"), breaksWeb),
		edit("an unknown value", user+dbSecret("data: {a: eA==}"), user+dbSecret("data: {a: (known after apply)}")),
	})
}

func TestReferencesToWhatOperatorsMake(t *testing.T) {
	user := readsKey("secret", "db", "a")
	external := func(name, target, rest string) string {
		return object("external-secrets.io/v1", "ExternalSecret", name, "", "spec: {target: {"+target+"}, "+rest+"}")
	}
	const a, b, all = "data: [{secretKey: a}]", "data: [{secretKey: b}]", "dataFrom: [{extract: {key: db}}]"
	const orphan, merge = "creationPolicy: Orphan", "creationPolicy: Merge"
	sealed := func(key, annotation string) string {
		return object("bitnami.com/v1alpha1", "SealedSecret", "db", "", "spec: {encryptedData: {"+key+": x}, "+
			"template: {metadata: {annotations: {sealedsecrets.bitnami.com/"+annotation+": 'true'}}}}")
	}
	owned, own := user+external("db", "", a), dbSecret("data: {c: eA==}")
	cluster := object("external-secrets.io/v1", "ClusterExternalSecret", "all", "",
		"spec: {externalSecretName: db, externalSecretSpec: {"+a+"}}")
	tryReferences(t, []example{
		edit("removed", owned, user, breaksWeb+" ~ it names the Secret shop/db"),
		edit("renamed", owned, user+external("database", "", a), breaksWeb),
		edit("renamed with its target", owned, user+external("database", "name: db", a)),
		edit("another target", owned, user+external("db", "name: database", a), breaksWeb),
		edit("a key", owned, user+external("db", "", b), breaksWeb+" ~ the key a"),
		edit("keys that are not listed", owned, user+external("db", "", all)),
		edit("keys that become listed", user+external("db", "", all), user+external("db", "", b), breaksWeb),
		edit("a template", owned, user+external("db", "template: {data: {url: x}}", a), breaksWeb),
		edit("a merged one", owned, user+external("db", "template: {mergePolicy: Merge, data: {url: x}}", a)),
		edit("never refreshed", owned, user+external("db", "", b+", refreshInterval: 0s")),
		edit("an orphan", user+external("db", orphan, a), user),
		edit("an orphan's key", user+external("db", orphan, a), user+external("db", orphan, b), breaksWeb),
		{"pruned as an orphan", one(options("PrunePropagationPolicy=orphan"), owned), web(user), nil},
		{"by hand", one("", owned), web(user), []string{breaksWeb + " (at a sync that prunes)"}},
		edit("merged keys stay", user+own+external("db", merge, a), user+own),
		edit("a merge creates nothing", user+own+external("db", merge, a), user+external("db", merge, a), breaksWeb),
		edit("a key that is no longer merged", user+external("db", merge, a), user+external("db", merge, b), breaksWeb),
		edit("one for all namespaces", owned, user+cluster),
		edit("sealed", user+sealed("a", "managed"), user, breaksWeb),
		edit("a sealed key", user+sealed("a", "managed"), user+sealed("b", "managed"), breaksWeb+" ~ the key a"),
		edit("a patch", user+sealed("a", "patch"), user+sealed("b", "patch")),
		edit("sealed without an owner", user+sealed("a", "skip-set-owner-references"), user),
		edit("from one operator to another", user+sealed("a", "managed"), owned),
	})
}

func TestReferencesToCertificates(t *testing.T) {
	ingress := func(annotation string) string {
		return object("networking.k8s.io/v1", "Ingress", "web", "annotations: {"+annotation+"}",
			"spec: {tls: [{secretName: db}], defaultBackend: {service: {name: web, port: {number: 80}}}}")
	}
	issued := object("cert-manager.io/v1", "Certificate", "web", "", "spec: {secretName: db}")
	plain, asks := ingress(""), ingress("cert-manager.io/cluster-issuer: ca")
	const broken = "broken-reference shop Ingress shop/web"
	tryReferences(t, []example{
		edit("not renewed", plain+issued, plain, broken+" (once the certificate expires) ~ nothing renews"),
		edit("removed with its Secret", plain+issued+dbSecret(""), plain, broken+" ~ the change removes"),
		edit("the Ingress asks in its place", plain+issued, asks),
		edit("or in that of a Secret", plain+dbSecret(""), asks),
		edit("it declines", plain+dbSecret(""), ingress("kubernetes.io/tls-acme: 'false'"), broken),
	})
}

func TestReferencesToKeysThatAreNotThere(t *testing.T) {
	pair := func(name, key, data string) string {
		return readsKey("configMap", name, key) + configMap(name, "", data)
	}
	const old, next = "env-5f2k7m9gtb", "env-8d6h4c2bmk"
	second := strings.Replace(readsKey("configMap", "env", "b"), `"web"`, "second", 1)
	token := object("v1", "Secret", "db", "annotations: {kubernetes.io/service-account.name: web}",
		"type: kubernetes.io/service-account-token\nstringData: {b: x}")
	tryReferences(t, []example{
		edit("a new hash", pair(old, "a", "a: x"), pair(next, "a", "b: x"), breaksWeb+" ~ no such key"),
		edit("the last key", pair(old, "a", "a: x"), pair(next, "a", ""), breaksWeb),
		edit("a new value", pair(old, "a", "a: x"), pair(next, "a", "a: z")),
		edit("it lacked it before", pair(old, "a", "b: x"), pair(next, "a", "b: z")),
		edit("no generator", pair("prod-"+old, "a", "a: x"), readsKey("configMap", "env", "a"),
			breaksWeb+" ~ no longer generated"),
		edit("no hash", pair(old, "a", "a: x"), pair("env", "a", "a: x")),
		edit("another object", pair(old, "a", "a: x"), readsKey("configMap", "other", "a")),
		edit("a new reference", pair("env", "a", "a: x"), pair("env", "b", "a: x"), breaksWeb+" ~ the key b"),
		{"by hand", one("", pair("env", "a", "a: x")), web(pair("env", "b", "a: x")),
			[]string{breaksWeb + " (at the next sync)"}},
		edit("one that works for another", pair("env", "b", "a: x"), pair("env", "b", "a: x")+second),
		edit("an empty one is filled", "", pair("env", "a", "")),
		edit("so is a token", "", readsKey("secret", "db", "token")+token),
		edit("an unknown key", "", pair("env", "(known after apply)", "a: x")),
	})
}

func TestShapesOfReference(t *testing.T) {
	service := object("v1", "Service", "web", "", "spec: {ports: [{port: 80}]}")
	goes := func(name, target, referrer, want string) example {
		return edit(name, target+referrer, referrer, "broken-reference shop "+want)
	}
	const gateways = "gateway.networking.k8s.io/v1"
	route := func(rule string) string {
		return object(gateways, "HTTPRoute", "r", "", "spec: {rules: [{"+rule+"}]}")
	}
	foreign := route("backendRefs: [{group: serving.knative.dev, kind: Service, name: web}]")
	definition := object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "ws.example.com", "",
		"spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: web, namespace: shop}}}}}")
	mounts := func(volume string) string {
		return podsWith("volumeMounts: [{name: v, mountPath: /a, subPath: a}]", "volumes: [{name: v, "+volume+"}], ")
	}
	whole := mounts("configMap: {name: env}")
	renamed := mounts("configMap: {name: env, items: [{key: b, path: a}]}")
	projected := mounts("projected: {sources: [{configMap: {name: env}}, {secret: {name: db}}]}")
	both, onlyB := configMap("env", "", "a: x, b: x"), configMap("env", "", "b: x")
	hasA, hasC := dbSecret("data: {a: eA==}"), dbSecret("data: {c: eA==}")
	tryReferences(t, []example{
		goes("a Gateway elsewhere", dbSecret(""), object(gateways, "Gateway", "g", "namespace: edge",
			"spec: {listeners: [{tls: {certificateRefs: [{name: db, namespace: shop}]}}]}"), "Gateway edge/g"),
		goes("a conversion", service, definition, "CustomResourceDefinition ws.example.com"),
		goes("a mirror", service, route("filters: [{requestMirror: {backendRef: {name: web}}}]"), "HTTPRoute shop/r"),
		edit("another group's Service", service+foreign, foreign),
		goes("a canary", service, object("argoproj.io/v1alpha1", "Rollout", "r", "",
			"spec: {strategy: {canary: {canaryService: web}}}"), "Rollout shop/r ~ canaryService"),
		edit("a subPath", whole+both, whole+onlyB, breaksWeb+" ~ volumeMounts[0].subPath: it names the key a"),
		edit("one that is a path", renamed+both, renamed+onlyB),
		edit("a projected one", projected+both+hasC, projected+onlyB+hasC, breaksWeb+" ~ ConfigMap shop/env"),
		edit("that moves to another source", projected+both+hasC, projected+onlyB+hasA),
	})
}

func TestReferencesOfWhatDoesNotRun(t *testing.T) {
	const pod = "{restartPolicy: Never, containers: [{name: a, image: a, envFrom: [{secretRef: {name: db}}]}]}"
	job := func(metadata, more string) string {
		return object("batch/v1", "Job", "j", metadata, "spec: {"+more+"template: {spec: "+pod+"}}")
	}
	stays := func(name, referrer string, want ...string) example {
		return edit(name, referrer+dbSecret(""), referrer, want...)
	}
	const broken = "broken-reference shop Job shop/j"
	const brief = "annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}"
	tryReferences(t, []example{
		edit("a hook's own Secret", job(brief, "")+object("v1", "Secret", "db", brief, ""), job(brief, ""), broken),
		stays("a Helm test", object("v1", "Pod", "p", "annotations: {helm.sh/hook: test}", "spec: "+pod)),
		stays("a finished Job", job("", "")),
		edit("with a new label", job("", "")+dbSecret(""), job("labels: {a: b}", "")),
		edit("a new Job", dbSecret(""), job("", ""), broken),
		stays("a hook", job("annotations: {helm.sh/hook: pre-upgrade}", ""), broken),
		stays("a hook for a deletion", job("annotations: {helm.sh/hook: post-delete}", ""), broken),
		stays("replaced at each sync", job(annotated("Force=true,Replace=true"), ""), broken),
		stays("deleted once it has finished", job("", "ttlSecondsAfterFinished: 60, "), broken),
		stays("suspended", job("", "suspend: true, "), broken),
	})
}

func TestAnUnknownServerIsNoViolationOfAProject(t *testing.T) {
	project := argo("AppProject", "team", "",
		"{sourceRepos: ['*'], destinations: [{server: 'https://kubernetes.default.svc', namespace: '*'}]}")
	shop := app("shop", "", "project: team, "+prunes)
	files := family(prunes, project+shop)
	moved := children(project + strings.Replace(shop, "https://kubernetes.default.svc", "(known after apply)", 1))
	var notes []string
	for _, app := range Sync(files.walk(), files.with(moved).walk()).Applications {
		for _, change := range app.Changes {
			if change.Action == Removed {
				notes = append(notes, change.Note)
			}
		}
	}
	if !slices.Equal(notes, []string{"it stays in the old cluster"}) {
		t.Errorf("the claim has the notes %q", notes)
	}
}

func TestReferencesToClasses(t *testing.T) {
	class := object("scheduling.k8s.io/v1", "PriorityClass", "high", "", "value: 1")
	pods := strings.Replace(deployment("", "web", "image: a"), "containers:", "priorityClassName: high, containers:", 1)
	try(t, []example{
		{"removed", one(prunes, class+pods), web(pods),
			[]string{"prune shop PriorityClass high",
				"broken-reference shop Deployment shop/web ~ PriorityClass high"}},
		{"never rendered", one(prunes, ""), web(pods), nil},
	})
}
