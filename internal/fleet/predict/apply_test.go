package predict

import (
	"strings"
	"testing"
)

const restartsWeb = "restart shop Deployment shop/web"

func TestUpdates(t *testing.T) {
	image := func(metadata, tag string) string { return deployment(metadata, "web", "image: 'web:"+tag+"'") }
	replaced, forced := annotated("Force=true,Replace=true"), annotated("Force=true")
	binding := func(role string) string {
		return object("rbac.authorization.k8s.io/v1", "RoleBinding", "b", "",
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+role+"}")
	}
	job := func(more, tag string) string {
		return object("batch/v1", "Job", "j", "",
			"spec: {"+more+"template: {spec: {restartPolicy: Never, containers: [{name: j, image: 'j:"+tag+"'}]}}}")
	}
	const partitioned = "2, updateStrategy: {rollingUpdate: {partition: 2}}"
	const ttl = "ttlSecondsAfterFinished: 60, "
	database := func(replicas, policy string) string {
		return object("apps/v1", "StatefulSet", "db", "", "spec: {replicas: "+replicas+
			", persistentVolumeClaimRetentionPolicy: {whenScaled: "+policy+"}, selector: {matchLabels: {a: b}}, "+
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: db}]}}, "+
			"volumeClaimTemplates: [{metadata: {name: data}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}")
	}
	const ignores = ", ignoreDifferences: [{group: apps, kind: '*', " +
		`jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "web") | .image']}]`
	const ignored = "never-arrives shop Deployment shop/web"
	try(t, []example{
		{"an image", one(prunes, image("", "1")), web(image("", "2")),
			[]string{restartsWeb + " ~ containers[0].image"}},
		{"another spelling", one(prunes, deployment("", "web", "image: a, resources: {limits: {cpu: 500m}}")),
			web(deployment("", "web", "image: a, resources: {limits: {cpu: 0.5}}")), nil},
		{"a selector", one(prunes, image("", "1")), web(deployment("", "site", "image: 'web:1'")),
			[]string{"refused shop Deployment shop/web ~ spec.selector"}},
		{"a class", one(prunes, claim("", "slow")), web(claim("", "fast")),
			[]string{"refused shop PersistentVolumeClaim shop/data ~ spec.storageClassName: spec: Forbidden"}},
		{"forced", one(prunes, claim(forced, "slow")), web(claim(forced, "fast")),
			[]string{losesClaim + " ~ created again"}},
		{"forced, with no need", one(prunes, image(forced, "1")), web(image(forced, "2")), []string{restartsWeb}},
		{"forced, server-side", one(options("ServerSideApply=true"), image("", "1")), web(image(forced, "1")),
			[]string{"refused shop Deployment shop/web ~ --force cannot"}},
		{"replaced with any sync", one(prunes, claim(replaced, "slow")), web(claim(replaced, "slow") + image("", "1")),
			[]string{losesClaim + " ~ each sync"}},
		{"unless it is in sync", one(options("ApplyOutOfSyncOnly=true"), claim(replaced, "slow")),
			web(claim(replaced, "slow") + image("", "1")), nil},
		{"or there is none", one(prunes, claim(replaced, "slow")), nil, nil},
		{"by the live annotation", one(prunes, claim(replaced, "slow")), web(claim("", "slow")), []string{losesClaim}},
		{"another role", one(prunes, binding("a")), web(binding("b")),
			[]string{"prune shop RoleBinding shop/b ~ roleRef"}},
		{"ignored", one(options("RespectIgnoreDifferences=true")+ignores, image("", "1")), web(image("", "2")),
			[]string{ignored + " ~ containers[0].image"}},
		{"ignored, until a sync", one(prunes+ignores, image("", "1")), web(image("", "2")),
			[]string{ignored + " (until the next sync)"}},
		{"ignored, with a sync", one(prunes+ignores, image("", "1")), web(image("", "2") + configMap("new", "", "")),
			[]string{restartsWeb}},
		{"a Job", one(prunes, job("", "1")), web(job("", "2")), []string{"refused shop Job shop/j ~ spec.template"}},
		{"that may be gone", one(prunes, job(ttl, "1")), web(job(ttl, "2")),
			[]string{"unsure shop Job shop/j ~ unless its ttlSecondsAfterFinished has passed"}},
		{"fewer pods", one(prunes, database("3", "Retain")), web(database("1", "Retain")), nil},
		{"and fewer claims", one(prunes, database("3", "Delete")), web(database("1", "Delete")),
			[]string{"data-loss shop StatefulSet shop/db ~ from 3 pods to 1"}},
		{"other ordinals", one(prunes, database("3", "Delete")), web(database("3, ordinals: {start: 1}", "Delete")),
			[]string{"data-loss shop StatefulSet shop/db ~ numbered from 1"}},
		{"and more of them", one(prunes, database("1, ordinals: {start: 1}", "Delete")),
			web(database("2", "Delete")), nil},
		{"a partition holds every pod back", one(prunes, database(partitioned, "Retain")),
			web(strings.Replace(database(partitioned, "Retain"), "image: db", "image: newer", 1)), nil},
		{"excluded", one(prunes, ""), web(object("coordination.k8s.io/v1", "Lease", "l", "", "")),
			[]string{"never-arrives shop Lease shop/l"}},
		{"taken over", family(prunes, app("shop", "", prunes)).with(tree{"web": image("", "1")}),
			children(app("store", "", prunes)).with(tree{"web": deployment("", "site", "image: a")}),
			[]string{"refused store Deployment shop/web ~ spec.selector", prunesShop}},
	})
}

func TestFieldsOfOtherManagersAreNoted(t *testing.T) {
	const managers = ", ignoreDifferences: [{group: '*', kind: '*', managedFieldsManagers: [scaler]}]"
	for option, want := range map[string]string{
		respectIgnored: "the sync ignores any field that scaler manages", "Validate=false": "",
	} {
		files := one(options(option)+managers, configMap("c", "", "a: b"))
		p := Sync(files.walk(), files.with(web(configMap("c", "", "a: c"))).walk())
		if note := p.Applications[0].Changes[0].Note; note != want {
			t.Errorf("with %s, the note is %q", option, note)
		}
	}
}

func TestRefusals(t *testing.T) {
	project := func(more string) string {
		return argo("AppProject", "retail", "",
			"{sourceRepos: ['*'], destinations: [{server: '*', namespace: shop}], "+more+"}")
	}
	under := func(more string) tree {
		return family(prunes, project(more)+app("shop", cascades, "project: retail, "+prunes))
	}
	role := func(name string) string { return object("rbac.authorization.k8s.io/v1", "ClusterRole", name, "", "") }
	data, invalid := claim("", "slow"), configMap("bad", "", "'a b': c")
	unserved := object("policy/v1beta1", "PodDisruptionBudget", "b", "", "")
	const refusesBudget = "refused shop PodDisruptionBudget shop/b ~ no matches"
	const named = "clusterResourceWhitelist: [{group: '*', kind: ClusterRole, name: 'shop-*'}]"
	try(t, []example{
		{"a kind", under(""), under("namespaceResourceBlacklist: [{group: '', kind: PersistentVolumeClaim}]"),
			[]string{"refused shop PersistentVolumeClaim shop/data ~ not permitted in project retail"}},
		{"a name", under(named), tree{"web": data + role("shop-a") + role("admin")},
			[]string{"refused shop ClusterRole admin"}},
		{"a namespace", under(""), tree{"web": data + configMap("c", "namespace: other", "")},
			[]string{"refused shop ConfigMap other/c ~ namespace other"}},
		{"the project goes", under(""), children(app("shop", cascades, "project: retail, "+prunes)),
			[]string{"refused shop ~ does not exist", "prune root AppProject argocd/retail"}},
		{"a project that is not in git", one("project: retail", ""), web(role("admin")), nil},
		{"a number for text", one(prunes, ""), web(configMap("c", "annotations: {argocd.argoproj.io/sync-wave: 2}",
			"")),
			[]string{"refused shop ConfigMap shop/c ~ sync-wave"}},
		{"a bad jq path", one(prunes, ""), one("ignoreDifferences: [{kind: A, jqPathExpressions: ['.[']}]", ""),
			[]string{"refused shop ~ ignoreDifferences"}},
		{"an old error", one(prunes, invalid), web(configMap("bad", "", "'a b': c, d: e")), nil},
		{"after the prunes", one(prunes, data), web(invalid), []string{"refused shop ConfigMap shop/bad", losesClaim}},
		{"before them", one(options("PruneLast=true"), data), web(invalid),
			[]string{"refused shop ConfigMap shop/bad", losesClaim + " (once the sync is no longer refused)"}},
		{"a version", one(prunes, data), web(unserved),
			[]string{refusesBudget, losesClaim + " (once the sync is no longer refused)"}},
		{"with no dry run", one(options("SkipDryRunOnMissingResource=true"), data), web(unserved),
			[]string{refusesBudget, losesClaim}},
		{"in a refused child", family(prunes, ""), children(app("my_shop", "", prunes)).with(web(invalid)),
			[]string{
				"refused my_shop ConfigMap shop/bad (once the sync of the Application root is no longer refused)",
				"refused root Application argocd/my_shop",
			}},
		{"an unknown", one(prunes, data), web(claim("", "'(known after apply)'")), nil},
	})
}

func TestReferences(t *testing.T) {
	user := func(source string) string {
		return deployment("", "web", "image: a, env: [{name: A, valueFrom: "+source+"}]")
	}
	needs, may := user("{secretKeyRef: {name: db, key: a}}"), user("{secretKeyRef: {name: db, key: a, optional: true}}")
	secret := func(metadata, key string) string {
		return object("v1", "Secret", "db", metadata, "data: {"+key+": eA==}")
	}
	service := object("v1", "Service", "web", "", "spec: {ports: [{port: 80}]}")
	ingress := object("networking.k8s.io/v1", "Ingress", "web", "",
		"spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}")
	stays := deployment(annotated("Prune=false"), "web", "image: a, envFrom: [{secretRef: {name: db}}]")
	account := object("v1", "ServiceAccount", "web", "", "imagePullSecrets: [{name: db}]")
	route := object("traefik.io/v1alpha1", "IngressRoute", "web", "", "spec: {routes: [{services: [{name: web}]}]}")
	const broken, pruned = "broken-reference shop Deployment shop/web", "prune shop Secret shop/db"
	try(t, []example{
		{"an object", one(prunes, needs+secret("", "a")), web(needs),
			[]string{pruned, broken + " ~ secretKeyRef.name"}},
		{"a key", one(prunes, needs+secret("", "a")), web(needs + secret("", "b")), []string{broken + " ~ the key a"}},
		{"optional", one(prunes, may+secret("", "a")), web(may), []string{pruned}},
		{"kept", one(prunes, needs+secret(annotated("Prune=false"), "a")), web(needs), nil},
		{"never rendered", one(prunes, ""), web(needs), nil},
		{"made by an operator", one(prunes, needs+secret("", "a")),
			web(needs + object("external-secrets.io/v1", "ExternalSecret", "db", "", "")), []string{pruned}},
		{"from a workload that stays", one(prunes, stays+secret("", "a")), web(""),
			[]string{pruned, broken}},
		{"a pull secret", one(prunes, account+secret("", "a")), web(account),
			[]string{pruned, "broken-reference shop ServiceAccount shop/web"}},
		{"a Traefik route", one(prunes, service+route), web(route),
			[]string{"prune shop Service shop/web", "broken-reference shop IngressRoute shop/web"}},
		{"a Service", one(prunes, service+ingress), web(ingress),
			[]string{"prune shop Service shop/web", "broken-reference shop Ingress shop/web"}},
	})
}

func TestStandingFindings(t *testing.T) {
	objects := claim(annotated("Force=true,Replace=true"), "slow") + configMap("bad", "", "'a b': c") +
		object("example.com/v1", "Widget", "w", "", "")
	findings, schemaless := Standing(one(prunes, objects).walk())
	if expect(t, findings, []string{"refused shop ConfigMap shop/bad", losesClaim + " ~ each sync"}); schemaless != 1 {
		t.Errorf("%d objects have no schema", schemaless)
	}
}
