package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	sopsconfig "github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keyservice"
	"go.yaml.in/yaml/v3"

	"github.com/bowline/bowline/internal/support/textfile"
)

const (
	maxSopsSize = 4 << 20
	maxSopsKeys = 200
)

var errAltered = errors.New("it was changed after it was encrypted; restore it, and edit it only with sops")

// Decrypt opens a sops file and checks that it is unaltered.
func (k *Resolver) Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	if len(data) > maxSopsSize {
		return nil, fmt.Errorf("cannot decrypt %.200s: it is larger than the limit of %d MiB", name, maxSopsSize>>20)
	}
	plain, err := runGuarded(ctx, func() ([]byte, error) { return k.decrypt(name, textfile.Clean(data)) })
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %.200s: %w", name, err)
	}
	return plain, nil
}

// The library's own errors are not passed on, since they quote the file.
func (k *Resolver) decrypt(name string, data []byte) ([]byte, error) {
	format := formats.FormatForPath(name)
	// A name such as secrets.yaml.gotmpl tells nothing, but the binary format is always JSON.
	if format == formats.Binary && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		format = formats.Yaml
	}
	if format == formats.Yaml && hasAlias(data) {
		return nil, errors.New("it holds a YAML alias, which sops never writes; encrypt it with sops")
	}
	store := common.StoreForFormat(format, sopsconfig.NewStoresConfig())
	tree, err := store.LoadEncryptedFile(data)
	if errors.Is(err, sops.MetadataNotFound) {
		return nil, errors.New("it is not encrypted; run `sops encrypt --in-place` on it, or list it under values")
	} else if err != nil {
		return nil, errors.New("it is not a valid sops file; check that `sops decrypt` reads it")
	}
	key, err := k.dataKey(&tree.Metadata)
	if err != nil {
		return nil, err
	}
	for _, branch := range tree.Branches {
		dropListComments(branch)
	}
	cipher := aes.NewCipher()
	computed, err := tree.Decrypt(key, cipher)
	if err != nil {
		return nil, errAltered
	}
	recorded, err := cipher.Decrypt(tree.Metadata.MessageAuthenticationCode, key,
		tree.Metadata.LastModified.Format(time.RFC3339))
	if err != nil || recorded != computed {
		return nil, errAltered
	}
	plain, err := store.EmitPlainFile(tree.Branches)
	if err != nil {
		return nil, errors.New("its name does not fit its format; end the name in .yaml, .json, .env or .ini")
	}
	return plain, nil
}

// dropListComments removes the items that sops makes of the comments in a list. They are not part of
// the file's checksum, but sops 3.13.2 counts them when it decrypts. 3.13.3 does not need this.
func dropListComments(value any) any {
	switch value := value.(type) {
	case sops.TreeBranch:
		for i := range value {
			value[i].Value = dropListComments(value[i].Value)
		}
	case []any:
		kept := value[:0]
		for _, item := range value {
			if text, _ := item.(string); !strings.HasPrefix(text, "ENC[") ||
				!strings.HasSuffix(text, ",type:comment]") {
				kept = append(kept, dropListComments(item))
			}
		}
		return kept
	}
	return value
}

func (k *Resolver) dataKey(metadata *sops.Metadata) ([]byte, error) {
	var recipients []string
	for _, group := range metadata.KeyGroups {
		for _, key := range group {
			recipients = append(recipients, key.ToString())
		}
	}
	if len(recipients) > maxSopsKeys {
		return nil, fmt.Errorf("it names more than the limit of %d keys", maxSopsKeys)
	}
	ring := k.keyring()
	key, err := metadata.GetDataKeyWithKeyServices([]keyservice.KeyServiceClient{keyservice.NewCustomLocalClient(ring)},
		sops.DefaultDecryptionOrder)
	if err != nil {
		return nil, fmt.Errorf("no key opens it; it is encrypted for %.300s; %s",
			strings.Join(recipients, ", "), ring.advice())
	}
	return key, nil
}

// hasAlias reports whether YAML uses an alias. The sops library expands aliases without bound.
func hasAlias(data []byte) bool {
	var aliased func(*yaml.Node) bool
	aliased = func(node *yaml.Node) bool {
		return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, aliased)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return false
		}
		if aliased(&document) {
			return true
		}
	}
}
