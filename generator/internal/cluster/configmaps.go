package cluster

import (
	"bytes"
	"compress/gzip"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/kube"
	"github.com/bowline/bowline/internal/support/store"
)

const (
	namePrefix = "bowline-previews-"
	recordKey  = "record"
	// A document's key has one of these endings, in data and in binaryData.
	plainEnding, packedEnding = ".json", ".json.gz"
	// packAbove keeps small documents readable, and large ones within a ConfigMap's 1 MiB.
	packAbove   = 8 << 10
	maxUnpacked = 64 << 20

	componentLabel, recordComponent = "app.kubernetes.io/component", "preview-record"
)

type documents struct{ configMaps coreclient.ConfigMapInterface }

// Store keeps each document in a ConfigMap of its own in the namespace.
func (c *Cluster) Store(namespace string) store.Store { return documents{c.core.ConfigMaps(namespace)} }

func (s documents) Load(ctx context.Context, name string) ([]byte, string, error) {
	configMap, err := s.configMaps.Get(ctx, namePrefix+name, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	data, err := readDocument(configMap, recordKey)
	return data, configMap.ResourceVersion, err
}

func (s documents) Save(ctx context.Context, name string, data []byte, version string) error {
	configMap := newConfigMap(namePrefix+name, recordComponent)
	configMap.ResourceVersion = version
	writeDocument(configMap, recordKey, data)
	var err error
	switch {
	case data == nil:
		err = s.configMaps.Delete(ctx, configMap.Name,
			meta.DeleteOptions{Preconditions: &meta.Preconditions{ResourceVersion: &version}})
	case version == "":
		_, err = s.configMaps.Create(ctx, configMap, meta.CreateOptions{})
	default:
		_, err = s.configMaps.Update(ctx, configMap, meta.UpdateOptions{})
	}
	if kube.Raced(err) || apierrors.IsNotFound(err) && version != "" {
		return store.ErrConflict
	}
	return err
}

func newConfigMap(name, component string) *corev1.ConfigMap {
	labels := map[string]string{"app.kubernetes.io/managed-by": "bowline", componentLabel: component}
	return &corev1.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: name, Labels: labels}}
}

// readDocument returns nothing if the ConfigMap has no such document.
func readDocument(configMap *corev1.ConfigMap, key string) ([]byte, error) {
	packed, isPacked := configMap.BinaryData[key+packedEnding]
	if !isPacked {
		return []byte(configMap.Data[key+plainEnding]), nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return bounded.ReadAll(unpacker, "its document", bounded.UnknownSize, maxUnpacked)
}

// writeDocument replaces a document in the ConfigMap, or removes it if data is empty.
func writeDocument(configMap *corev1.ConfigMap, key string, data []byte) {
	delete(configMap.Data, key+plainEnding)
	delete(configMap.BinaryData, key+packedEnding)
	switch {
	case len(data) > packAbove:
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		// A write to memory cannot fail.
		_, _ = packer.Write(data)
		_ = packer.Close()
		configMap.BinaryData = withEntry(configMap.BinaryData, key+packedEnding, packed.Bytes())
	case len(data) > 0:
		configMap.Data = withEntry(configMap.Data, key+plainEnding, string(data))
	}
}

func withEntry[V any](entries map[string]V, key string, value V) map[string]V {
	if entries == nil {
		entries = map[string]V{}
	}
	entries[key] = value
	return entries
}
