// Package kube finds the cluster, and leaves Events on Argo CD's Applications.
//
// It reads a kubeconfig or the pod's token, and talks to that cluster's API server, where it also writes ConfigMaps.
package kube

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bowline/bowline/internal/support/redact"
)

// Applications is the resource of Argo CD's Applications.
var Applications = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"}

// maxEventMessage is the longest message that the API takes.
const maxEventMessage = 1024

// Connect returns the cluster and namespace that kubectl would use, or in a pod, the pod's own.
func Connect() (*rest.Config, string, error) {
	return connect(clientcmd.NewDefaultClientConfigLoadingRules(), "set KUBECONFIG")
}

// ConnectOnly is Connect for the file given with --kubeconfig. Without one, it tries only the pod's own cluster.
func ConnectOnly(kubeconfig string) (*rest.Config, string, error) {
	return connect(&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, "check --kubeconfig")
}

func connect(rules *clientcmd.ClientConfigLoadingRules, advice string) (*rest.Config, string, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fmt.Errorf("there is no cluster to talk to; %s, or in a pod mount a service account token",
			advice)
	} else if err != nil {
		return nil, "", fmt.Errorf("cannot load the kubeconfig: %w; %s", err, advice)
	}
	namespace, _, err := loader.Namespace()
	config.QPS, config.Burst = 100, 200
	return config, namespace, err
}

// Event is something to tell about an Application, which Argo CD shows under its Events tab.
type Event struct {
	Namespace, Name, UID string
	Reason, Message      string
	Warning              bool
}

// Record creates the Event in the name of a component.
func (e Event) Record(ctx context.Context, client coreclient.EventsGetter, component string) error {
	kind, now := corev1.EventTypeNormal, metav1.Now()
	if e.Warning {
		kind = corev1.EventTypeWarning
	}
	_, err := client.Events(e.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: e.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: Applications.GroupVersion().String(), Kind: "Application",
			Namespace: e.Namespace, Name: e.Name, UID: types.UID(e.UID),
		},
		Type: kind, Reason: e.Reason, Message: redact.Clip(e.Message, maxEventMessage),
		Source: corev1.EventSource{Component: component}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

// RecordByName is Record for a command that knows only the Application's name. Argo CD finds an
// Application's Events by its UID, so that is looked up.
func (e Event) RecordByName(ctx context.Context, component string) error {
	config, namespace, err := Connect()
	if err != nil {
		return err
	}
	applications, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	events, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	e.Namespace = cmp.Or(e.Namespace, namespace)
	app, err := applications.Resource(Applications).Namespace(e.Namespace).Get(ctx, e.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	e.UID = string(app.GetUID())
	return e.Record(ctx, events, component)
}
