package overlay

import (
	"fmt"

	"github.com/bowline/bowline/internal/manifest"
)

// asleepLabel is a label that no node has.
const asleepLabel = "bowline/asleep"

// sleepers says how each kind is kept from running pods. A render without sleep undoes each of them.
var sleepers = map[string]func(manifest.Map){
	"apps/Deployment":                    noReplicas,
	"apps/ReplicaSet":                    noReplicas,
	"/ReplicationController":             noReplicas,
	"argoproj.io/Rollout":                noReplicas,
	"apps.openshift.io/DeploymentConfig": noReplicas,
	"monitoring.coreos.com/Alertmanager": noReplicas,
	"monitoring.coreos.com/Prometheus":   noReplicas,
	"monitoring.coreos.com/ThanosRuler":  noReplicas,
	"apps/StatefulSet":                   noReplicas,
	"apps/DaemonSet": func(doc manifest.Map) {
		manifest.Ensure(doc, "spec", "template", "spec", "nodeSelector")[asleepLabel] = "true"
	},
	"batch/CronJob":            suspend,
	"argoproj.io/CronWorkflow": suspend,
	// Kubernetes refuses an autoscaler whose limits are zero. It turns one off while its target has no replicas,
	// unless its minimum is zero too.
	"autoscaling/HorizontalPodAutoscaler": func(doc manifest.Map) {
		if spec := manifest.Child(doc, "spec"); fmt.Sprint(spec["minReplicas"]) == "0" {
			spec["minReplicas"] = 1
		}
	},
	"keda.sh/ScaledObject":       withAnnotation("autoscaling.keda.sh/paused-replicas", "0"),
	"keda.sh/ScaledJob":          withAnnotation("autoscaling.keda.sh/paused", "true"),
	"postgresql.cnpg.io/Cluster": withAnnotation("cnpg.io/hibernation", "on"),
}

// sleep stops the pods of every workload, and keeps every object.
func sleep(objects []manifest.Object) error {
	for i, object := range objects {
		if change := sleepers[object.GroupKind()]; change != nil {
			if err := objects[i].Edit(change); err != nil {
				return err
			}
		}
	}
	return nil
}

func noReplicas(doc manifest.Map) {
	spec := manifest.Ensure(doc, "spec")
	spec["replicas"] = 0
	// Scaling down would otherwise delete the volumes.
	if policy := manifest.Child(spec, "persistentVolumeClaimRetentionPolicy"); policy["whenScaled"] == "Delete" {
		policy["whenScaled"] = "Retain"
	}
}

func suspend(doc manifest.Map) { manifest.Ensure(doc, "spec")["suspend"] = true }

func withAnnotation(key, value string) func(manifest.Map) {
	return func(doc manifest.Map) { manifest.Ensure(doc, "metadata", "annotations")[key] = value }
}
