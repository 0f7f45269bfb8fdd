package predict

import (
	"strings"
	"testing"
)

func TestWhatASyncWritesAgain(t *testing.T) {
	replaced, more := claim(annotated("Replace=true"), "slow"), configMap("new", "", "")
	bound := strings.Replace(replaced, "spec: {", "spec: {volumeName: disk, ", 1)
	const refusesClaim = "refused shop PersistentVolumeClaim shop/data"
	try(t, []example{
		{"a claim that is replaced", one(prunes, replaced), web(replaced + more),
			[]string{refusesClaim + " ~ Replace"}},
		{"that names its volume", one(prunes, bound), web(bound + more), nil},
		{"that is in sync", one(options(outOfSyncOnly), replaced), web(replaced + more), nil},
		{"with no sync", one(prunes, replaced), one(prunes+", revisionHistoryLimit: 3", replaced), nil},
	})
	findings, _ := Standing(one(prunes, replaced).walk())
	expect(t, findings, []string{refusesClaim + " (from the second sync on)"})
}

func TestAnIgnoredFieldThatMayNotChange(t *testing.T) {
	const ignores = ", ignoreDifferences: [{kind: PersistentVolumeClaim, jsonPointers: [/spec/storageClassName]}]"
	const theClaim = " shop PersistentVolumeClaim shop/data"
	slow, fast, more := claim("", "slow"), claim("", "fast"), configMap("new", "", "")
	try(t, []example{
		{"alone", one(prunes+ignores, slow), web(fast),
			[]string{"refused" + theClaim + " (at the next sync)",
				"never-arrives" + theClaim + " (until the next sync)"}},
		{"with a sync", one(prunes+ignores, slow), web(fast + more), []string{"refused" + theClaim}},
		{"that leaves it out", one(options(outOfSyncOnly)+ignores, slow), web(fast + more),
			[]string{"never-arrives" + theClaim + " (until another of its fields changes)"}},
	})
}

func TestHooksOfAFailedSync(t *testing.T) {
	const onFailure = "annotations: {argocd.argoproj.io/hook: SyncFail}"
	try(t, []example{
		{"valid", one(prunes, ""), web(configMap("c", onFailure, "")), nil},
		{"not served", one(prunes, ""), web(object("batch/v1beta1", "CronJob", "c", onFailure, "")),
			[]string{"refused shop CronJob shop/c ~ no matches"}},
		{"not valid", one(prunes, ""), web(configMap("c", onFailure, "'a b': c")),
			[]string{"refused shop ConfigMap shop/c (if a sync fails)"}},
	})
}

func TestAClaimGrowsOnlyIfItsClassAllows(t *testing.T) {
	class := func(rest string) string {
		return object("storage.k8s.io/v1", "StorageClass", "slow", "", "provisioner: example.com/disk\n"+rest)
	}
	small := claim(annotated("Force=true"), "slow")
	large := strings.Replace(small, "1Gi", "2Gi", 1)
	try(t, []example{
		{"it does not, and force is no help", one(prunes, class("")+small), web(class("") + large),
			[]string{"refused shop PersistentVolumeClaim shop/data ~ must support resize"}},
		{"it does from now on", one(prunes, class("")+small), web(class("allowVolumeExpansion: true") + large), nil},
	})
}
