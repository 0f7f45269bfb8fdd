package predict

import (
	"fmt"
	"testing"
)

func TestARollingSync(t *testing.T) {
	const on, off = "applicationsetcontroller.enable.progressive.syncs: 'true'", "other: setting"
	const early, late = "{matchExpressions: [{key: ring, operator: In, values: [early]}]", "{matchExpressions: " +
		"[{key: ring, operator: NotIn, values: [early]}]}"
	rolling := func(params, steps, policy string) tree {
		set := argo("ApplicationSet", "shops", "", fmt.Sprintf(
			"{strategy: {type: RollingSync, rollingSync: {steps: [%s]}}, generators: [{list: {elements: [{}]}}], "+
				"template: {metadata: {name: shop, labels: {ring: early}}, spec: %s}}",
			steps, spec("web", "shop", policy)))
		if params != "" {
			set += configMap("argocd-cmd-params-cm", "", params)
		}
		return family(prunes, set).with(web(claim("", "slow")))
	}
	const force = "Force=true,Replace=true"
	replaced, waits := web(claim(annotated(force), "fast")), []string{losesClaim + " (at the next sync)"}
	try(t, []example{
		{"needs no automated sync", rolling(on, early+"}", ""), replaced, []string{losesClaim}},
		{"in a later step", rolling(on, late+", "+early+"}", ""), replaced, []string{losesClaim}},
		{"is off by default", rolling(off, early+"}", ""), replaced, waits},
		{"may be off", rolling("", early+"}", ""), replaced,
			[]string{losesClaim + " (if the ApplicationSet controller has progressive syncs enabled)"}},
		{"has no steps", rolling(on, "", ""), replaced, waits},
		{"prunes as the template says", rolling("", early+"}", prunes), web(""), []string{losesClaim}},
		{"and not otherwise", rolling(on, early+"}", ""), web(""), []string{losesClaim + " (at a sync that prunes)"}},
		{"needs no allowEmpty", rolling(on, early+"}", prunes), tree{"web": ""},
			[]string{losesClaim, "prune shop ConfigMap shop/fixed"}},
		{"leaves out what no step selects", rolling(on, late, prunes), web(""), waits},
		{"and a step that updates none", rolling(on, early+", maxUpdate: 0}", prunes), web(""), waits},
		{"may leave it out", rolling("", late, prunes), web(""), []string{
			losesClaim + " (at the next sync, or at once if the ApplicationSet controller has no progressive syncs)"}},
	})
}

func TestTheFixForAnApplicationSetsDeletion(t *testing.T) {
	const preserves = "preserveResourcesOnDeletion: true"
	set := func(policy, metadata, elements string) string {
		return argo("ApplicationSet", "shops", "", fmt.Sprintf(
			"{syncPolicy: {%s}, generators: [{list: {elements: [%s]}}], "+
				"template: {metadata: {name: shop, %s}, spec: %s}}",
			policy, elements, metadata, spec("web", "shop", prunes)))
	}
	removal := func(name, before, after, metadata, fix string) example {
		return example{name, family(prunes, set(before, metadata, "{}")), children(set(after, metadata, "")),
			[]string{losesClaim + " ~ first merge " + fix, "prune shop Application argocd/shop"}}
	}
	const finalizer = "the removal of the finalizer from the ApplicationSet's template"
	try(t, []example{
		removal("is the setting", "", "", "", preserves+" in the ApplicationSet"),
		removal("that comes too late", "", preserves, "", "the ApplicationSet's new syncPolicy by itself"),
		removal("that a finalizer beats", preserves, preserves, cascades, finalizer),
		removal("or both", "", "", cascades, finalizer+", with "+preserves),
	})
}
