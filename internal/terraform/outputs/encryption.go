package outputs

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"hash"
	"maps"
	"slices"
	"strings"
)

// These bound the work that a hostile file can ask for. OpenTofu's default is 600,000 iterations.
const (
	maxIterations   = 5_000_000
	maxKeyProviders = 4
	maxKeyLength    = 64
)

// Keyring opens state that OpenTofu encrypted with its pbkdf2 key provider and aes_gcm method.
// It is not safe for concurrent use.
type Keyring struct {
	Passphrases []string
	// Chains holds, for a key provider that has no passphrase, the provider whose key stands for one.
	// Both go by the names that a state has for them.
	Chains map[string]string
	// AdditionalData holds each aad that a method may have used. A state does not keep it.
	AdditionalData [][]byte

	// last opened the previous state. Deriving a key is slow by design, and a poll mostly finds the same state.
	last []byte
}

type derivation struct {
	Salt       []byte `json:"salt"`
	Iterations int    `json:"iterations"`
	Hash       string `json:"hash_function"`
	KeyLength  int    `json:"key_length"`
}

func (k *Keyring) open(doc document) ([]byte, error) {
	var meta map[string][]byte
	var sealed []byte
	if string(doc["encryption_version"]) != `"v0"` ||
		json.Unmarshal(doc["meta"], &meta) != nil || json.Unmarshal(doc["encrypted_data"], &sealed) != nil {
		return nil, Errorf(ErrEncrypted, "its format is not one Bowline knows; read it with exec: tofu")
	}
	providers := slices.Sorted(maps.Keys(meta))
	derivations := map[string]derivation{}
	for _, provider := range providers {
		var d derivation
		if json.Unmarshal(meta[provider], &d) == nil && d.Iterations > 0 && len(derivations) < maxKeyProviders {
			derivations[provider] = d
		}
	}
	switch {
	case len(derivations) == 0:
		return nil, Errorf(ErrEncrypted,
			"its key (%.200s) is not a passphrase; the operator can read it with exec: tofu",
			strings.Join(providers, ", "))
	case k == nil || len(k.Passphrases) == 0:
		return nil, Errorf(ErrEncrypted, "OpenTofu needs a passphrase for it; "+
			"set encryption.passphraseFile on the operator's source, or TF_ENCRYPTION on your own machine")
	}
	if plain, ok := k.unseal(k.last, sealed); ok {
		return plain, nil
	}
	for _, passphrase := range k.Passphrases {
		keys := keyCache{passphrase: passphrase, derivations: derivations, chains: k.Chains, keys: map[string][]byte{}}
		for _, provider := range slices.Sorted(maps.Keys(derivations)) {
			key, err := keys.derive(provider)
			if err != nil {
				return nil, err
			}
			if plain, ok := k.unseal(key, sealed); ok {
				k.last = key
				return plain, nil
			}
		}
	}
	return nil, Errorf(ErrEncrypted, "the passphrase does not open it; "+
		"check encryption.passphraseFile or TF_ENCRYPTION. "+
		"A chain or aad must be written out in encryption.configFile or TF_ENCRYPTION, or read with exec: tofu")
}

// keyCache derives the keys that one passphrase leads to, each of them once.
type keyCache struct {
	passphrase  string
	derivations map[string]derivation
	chains      map[string]string
	keys        map[string][]byte
}

// derive returns no key for a chain that loops, or that begins at another kind of provider.
func (c keyCache) derive(provider string) (key []byte, err error) {
	d, isPBKDF2 := c.derivations[provider]
	if key, seen := c.keys[provider]; seen || !isPBKDF2 {
		return key, nil
	}
	c.keys[provider] = nil
	secret := []byte(c.passphrase)
	if parent, chained := c.chains[provider]; chained {
		if secret, err = c.derive(parent); secret == nil {
			return nil, err
		}
	}
	newHash := map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New}[d.Hash]
	if newHash == nil || d.Iterations > maxIterations || d.KeyLength < 1 || d.KeyLength > maxKeyLength {
		return nil, Errorf(ErrEncrypted, "its key needs an unknown hash, an unknown length "+
			"or more than the limit of %d iterations; read it with exec: tofu", maxIterations)
	}
	if c.keys[provider], err = pbkdf2.Key(newHash, string(secret), d.Salt, d.Iterations, d.KeyLength); err != nil {
		return nil, Errorf(ErrEncrypted, "cannot derive its key: %w", err)
	}
	return c.keys[provider], nil
}

func (k *Keyring) unseal(key, sealed []byte) ([]byte, bool) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, false
	}
	// This mode expects the nonce before the ciphertext, where OpenTofu puts it.
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, false
	}
	for _, additional := range append([][]byte{nil}, k.AdditionalData...) {
		if plain, err := gcm.Open(nil, nil, sealed, additional); err == nil {
			return plain, true
		}
	}
	return nil, false
}
