package cluster

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/bowline/bowline/generator/internal/record"
)

const (
	namePrefix = "bowline-previews-"
	plainKey   = "record.json"
	packedKey  = "record.json.gz"
	// packAbove keeps small records readable, and large ones within a ConfigMap's 1 MiB.
	packAbove   = 256 << 10
	maxUnpacked = 64 << 20
)

type store struct{ configMaps dynamic.ResourceInterface }

// Store keeps each document in a ConfigMap of the namespace.
func (c *Cluster) Store(namespace string) record.Store {
	return store{c.client.Resource(configMaps).Namespace(namespace)}
}

func (s store) Load(ctx context.Context, name string) ([]byte, string, error) {
	object, err := s.configMaps.Get(ctx, namePrefix+name, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	text := reader(object)
	packed := text("binaryData", packedKey)
	if packed == "" {
		return []byte(text("data", plainKey)), object.GetResourceVersion(), nil
	}
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		return nil, "", err
	}
	data, err := io.ReadAll(io.LimitReader(unpacker, maxUnpacked))
	return data, object.GetResourceVersion(), err
}

func (s store) Save(ctx context.Context, name string, data []byte, version string) error {
	object, err := configMap(namePrefix+name, data, version)
	switch {
	case err != nil:
	case data == nil:
		err = s.configMaps.Delete(ctx, object.GetName(),
			meta.DeleteOptions{Preconditions: &meta.Preconditions{ResourceVersion: &version}})
	case version == "":
		_, err = s.configMaps.Create(ctx, object, meta.CreateOptions{})
	default:
		_, err = s.configMaps.Update(ctx, object, meta.UpdateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && version != "" {
		return record.ErrConflict
	}
	return err
}

func configMap(name string, data []byte, version string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("v1")
	object.SetKind("ConfigMap")
	object.SetName(name)
	object.SetResourceVersion(version)
	object.SetLabels(
		map[string]string{"app.kubernetes.io/managed-by": "bowline", "app.kubernetes.io/component": "preview-record"},
	)
	if len(data) <= packAbove {
		return object, unstructured.SetNestedField(object.Object, string(data), "data", plainKey)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(data)
	if err = errors.Join(err, packer.Close()); err != nil {
		return nil, err
	}
	return object, unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString(packed.Bytes()),
		"binaryData", packedKey)
}
