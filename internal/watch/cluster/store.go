// Package cluster gives the watcher its Applications, its records and its Lease, in Kubernetes.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/bowline/bowline/internal/support/kube"
	"github.com/bowline/bowline/internal/support/retry"
)

const (
	// name is that of the Lease, of the ConfigMap for signals and, with a number, of those for records.
	// The names are fixed so that RBAC can list them, and keep the watcher from Argo CD's own ConfigMaps.
	name   = "bowline-watch"
	shards = 16

	requestTimeout = 15 * time.Second
)

// Store keeps records in ConfigMaps.
type Store struct {
	configMaps coreclient.ConfigMapInterface
	// locks spare this replica conflicts with itself.
	locks [shards]sync.Mutex
}

// NewStore returns the Store in a namespace.
func NewStore(config *rest.Config, namespace string) (*Store, error) {
	client, err := coreclient.NewForConfig(withTimeout(config))
	if err != nil {
		return nil, err
	}
	return &Store{configMaps: client.ConfigMaps(namespace)}, nil
}

func withTimeout(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	return config
}

func shardName(shard uint32) string { return fmt.Sprintf("%s-%d", name, shard) }

// Load implements watch.Store.
func (s *Store) Load(ctx context.Context) (map[string]json.RawMessage, error) {
	records := map[string]json.RawMessage{}
	for shard := range uint32(shards) {
		configMap, err := s.get(ctx, shardName(shard))
		if err != nil {
			return nil, err
		}
		for id, record := range configMap.Data {
			records[id] = json.RawMessage(record)
		}
	}
	return records, nil
}

// Update implements watch.Store.
func (s *Store) Update(ctx context.Context, id string, change func(json.RawMessage) json.RawMessage) error {
	shard := crc32.ChecksumIEEE([]byte(id)) % shards
	s.locks[shard].Lock()
	defer s.locks[shard].Unlock()
	return s.update(ctx, shardName(shard), id, func(old string) string { return string(change(json.RawMessage(old))) })
}

// Signal implements watch.Store.
func (s *Store) Signal(ctx context.Context) error {
	return s.update(ctx, name, "applied", func(string) string { return time.Now().UTC().Format(time.RFC3339Nano) })
}

// LastSignal implements watch.Store.
func (s *Store) LastSignal(ctx context.Context) (string, error) {
	configMap, err := s.get(ctx, name)
	if err != nil {
		return "", err
	}
	return configMap.Data["applied"], nil
}

// get returns a ConfigMap that is still to be created if there is none.
func (s *Store) get(ctx context.Context, configMapName string) (*corev1.ConfigMap, error) {
	configMap, err := s.configMaps.Get(ctx, configMapName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Name: configMapName, Labels: map[string]string{"app.kubernetes.io/managed-by": name},
			},
		}, nil
	}
	return configMap, err
}

func (s *Store) update(ctx context.Context, configMapName, key string, change func(string) string) error {
	backoff := retry.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}
	return retry.Do(ctx, backoff, kube.Raced, func() error {
		configMap, err := s.get(ctx, configMapName)
		if err != nil {
			return err
		}
		switch changed := change(configMap.Data[key]); {
		case changed == configMap.Data[key]:
			return nil
		case changed == "":
			delete(configMap.Data, key)
		case configMap.Data == nil:
			configMap.Data = map[string]string{key: changed}
		default:
			configMap.Data[key] = changed
		}
		return kube.SaveConfigMap(ctx, s.configMaps, configMap)
	})
}
