package harness

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Replica is a pod of a Deployment, run as a process.
type Replica struct {
	*Process
	// URL stands in for the pod's address and port.
	URL string
}

// StartReplica does a kubelet's job for a Bowline Deployment that is in the cluster, in Argo CD's
// namespace. It runs the container's arguments with its variables, its Secrets and the rights of
// its ServiceAccount, and waits for its readiness probe. All that differs is where it listens, and
// where it finds its mounts, the operator's file and the cluster.
func (a *Argo) StartReplica(t testing.TB, deployment string) *Replica {
	t.Helper()
	return a.StartReplicaOf(t, Bowline(t), deployment)
}

// StartReplicaOf is StartReplica with another program in the image.
func (a *Argo) StartReplicaOf(t testing.TB, program, deployment string) *Replica {
	t.Helper()
	pod := a.WaitFor(t, "Deployment", ArgoNamespace, deployment).Object("spec", "template", "spec")
	container := pod.Object("containers", "0")
	address := FreeAddress(t)
	moves := append(a.mountVolumes(t, pod, container),
		"=:"+container.String("ports", "0", "containerPort"), "="+address)
	move := strings.NewReplacer(moves...).Replace

	kubeconfig := a.KubeconfigFor(t, ArgoNamespace, pod.String("serviceAccountName"))
	command := Command{
		Name: deployment, Program: program, Env: []string{"KUBECONFIG=" + kubeconfig, "BOWLINE_CONFIG=" + a.ConfigFile},
	}
	for _, arg := range container.Strings("args") {
		command.Args = append(command.Args, move(arg))
	}
	// Outside a pod, the generator uses a cluster only when it is told to.
	if command.Args[0] == "generator" {
		command.Args = append(command.Args, "--kubeconfig", kubeconfig)
	}
	if !strings.Contains(strings.Join(command.Args, " "), address) {
		t.Fatalf("%s would listen beyond loopback: its arguments %q do not name its port", deployment, command.Args)
	}
	for _, variable := range container.Objects("env") {
		value := move(variable.String("value"))
		if ref := variable.Object("valueFrom", "secretKeyRef"); ref != nil {
			value = a.secretValue(t, ref.String("name"), ref.String("key"), ref)
		}
		command.Env = append(command.Env, variable.String("name")+"="+value)
	}
	r := &Replica{Process: Start(t, command), URL: "http://" + address}
	r.WaitHealthy(t, r.URL+container.String("readinessProbe", "httpGet", "path"))
	r.WaitHealthy(t, r.URL+container.String("livenessProbe", "httpGet", "path"))
	return r
}

// mountVolumes makes a directory for each of a container's mounts, with the items of Secrets in it.
// It returns pairs of a mount's path and its directory.
func (a *Argo) mountVolumes(t testing.TB, pod, container Object) (moves []string) {
	t.Helper()
	root := TempDir(t)
	for _, volume := range pod.Objects("volumes") {
		secret := volume.Object("secret")
		for _, item := range secret.Objects("items") {
			value := a.secretValue(t, secret.String("secretName"), item.String("key"), secret)
			WriteFiles(t, filepath.Join(root, volume.String("name")), Files{item.String("path"): value})
		}
	}
	for _, mount := range container.Objects("volumeMounts") {
		moves = append(moves, mount.String("mountPath")+"/", filepath.Join(root, mount.String("name"))+"/")
	}
	return moves
}

func (a *Argo) secretValue(t testing.TB, name, key string, reference Object) string {
	t.Helper()
	secret, err := a.Get("Secret", ArgoNamespace, name)
	if secret.String("data", key) == "" && reference.String("optional") != "true" {
		t.Fatal(errors.Join(fmt.Errorf("the pod cannot start without the key %s of the Secret %s", key, name), err))
	}
	value, err := base64.StdEncoding.DecodeString(secret.String("data", key))
	check(t, err)
	return string(value)
}
