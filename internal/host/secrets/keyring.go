package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/getsops/sops/v3/keyservice"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/support/wildcard"
)

const (
	maxKeyFile = 1 << 20
	maxDataKey = 1 << 10
)

var (
	errNoKey = errors.New("no key")
	// A name that passes a pattern must not be able to mean something else to a server.
	plainKeyName = regexp.MustCompile(`^[\w:/.+=,-]+$`)
	serverURL    = regexp.MustCompile(`^https?://[^/]+/?$`)
	awsKeyARN    = regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d+:(key|alias)/[\w/-]+$`)
)

// keyring is the sops key service for one file. A sops file says which servers, roles and profiles
// to decrypt it with, and the library would obey; this asks only those that the operator named.
type keyring struct {
	keyservice.UnimplementedKeyServiceServer
	age []age.Identity
	pgp openpgp.EntityList
	kms []string
	// ambient is for a person, and for a repository that is trusted to run commands anyway.
	ambient, person bool
	// notes are the reasons that a key was of no use.
	notes []string
}

func (k *Resolver) keyring() *keyring {
	ring := &keyring{ambient: k.grant.Commands, person: k.caller.Person}
	for i, entry := range k.operator.Sops {
		err := entry.Allow.Check(k.caller)
		if err == nil {
			err = ring.add(entry)
		}
		if err != nil {
			ring.notes = append(ring.notes, fmt.Sprintf("sops[%d] in the operator's file was not used: %v", i, err))
		}
	}
	return ring
}

// CheckKeys reads the key files of an entry, and returns what is wrong with them.
func CheckKeys(entry config.SopsKey) error { return new(keyring).add(entry) }

func (r *keyring) add(entry config.SopsKey) error {
	r.kms = append(r.kms, entry.KMS...)
	if entry.AgeKeyFile != "" {
		identities, err := readAgeKeys(entry.AgeKeyFile)
		if err != nil {
			return err
		}
		r.age = append(r.age, identities...)
	}
	if entry.PGPKeyFile != "" {
		entities, err := readPGPKeys(entry.PGPKeyFile)
		if err != nil {
			return err
		}
		r.pgp = append(r.pgp, entities...)
	}
	return nil
}

func readAgeKeys(path string) ([]age.Identity, error) {
	text, err := textfile.Read(path, maxKeyFile)
	if err != nil {
		return nil, err
	}
	if identity, err := agessh.ParseIdentity(text); err == nil {
		return []age.Identity{identity}, nil
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s is neither what age-keygen writes nor an ssh key without a passphrase", path)
	}
	return identities, nil
}

func readPGPKeys(path string) (openpgp.EntityList, error) {
	text, err := textfile.Read(path, maxKeyFile)
	if err != nil {
		return nil, err
	}
	entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(text))
	unlocked := func(key openpgp.Key) bool { return !key.PrivateKey.Encrypted }
	if err != nil || !slices.ContainsFunc(entities.DecryptionKeys(), unlocked) {
		return nil, fmt.Errorf(
			"%s holds no private key without a passphrase; write it with `gpg --export-secret-keys --armor`", path)
	}
	return entities, nil
}

// Decrypt opens one copy of a file's data key.
func (r *keyring) Decrypt(ctx context.Context, req *keyservice.DecryptRequest) (*keyservice.DecryptResponse, error) {
	if plain, err := r.openLocally(req); err == nil {
		return &keyservice.DecryptResponse{Plaintext: plain}, nil
	}
	name := remoteKeyName(req.GetKey())
	if !r.ambient && !r.lists(name) {
		if name != "" {
			r.notes = append(r.notes, fmt.Sprintf("%.200s is not in the kms of an entry for this Application", name))
		}
		return nil, errNoKey
	}
	response, err := keyservice.Server{}.Decrypt(ctx, req)
	if err != nil && name != "" {
		r.notes = append(r.notes, fmt.Sprintf("%.400s", strings.Join(strings.Fields(err.Error()), " ")))
	}
	return response, err
}

func (r *keyring) lists(name string) bool {
	if !plainKeyName.MatchString(name) || strings.Contains(name, "..") {
		return false
	}
	return slices.ContainsFunc(r.kms, func(pattern string) bool {
		// A role or a profile has to be named: no * stands for one.
		return strings.Count(pattern, "+") == strings.Count(name, "+") && wildcard.Matches([]string{pattern}, name)
	})
}

func (r *keyring) openLocally(req *keyservice.DecryptRequest) ([]byte, error) {
	wrapped := bytes.NewReader(req.GetCiphertext())
	switch {
	case req.GetKey().GetAgeKey() != nil && len(r.age) > 0:
		plain, err := age.Decrypt(agearmor.NewReader(wrapped), r.age...)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(plain, maxDataKey))
	case req.GetKey().GetPgpKey() != nil && len(r.pgp) > 0:
		block, err := pgparmor.Decode(wrapped)
		if err != nil {
			return nil, err
		}
		message, err := openpgp.ReadMessage(block.Body, r.pgp, nil, nil)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(message.UnverifiedBody, maxDataKey))
	}
	return nil, errNoKey
}

// remoteKeyName holds everything that decides which server is asked, and as whom. It is empty for
// a key that no server holds, or that cannot be allowed.
func remoteKeyName(key *keyservice.Key) string {
	switch k := key.GetKeyType().(type) {
	case *keyservice.Key_KmsKey:
		name := k.KmsKey.GetArn()
		if !awsKeyARN.MatchString(name) {
			return ""
		}
		if role := k.KmsKey.GetRole(); role != "" {
			name += "+" + role
		}
		if profile := k.KmsKey.GetAwsProfile(); profile != "" {
			name += "+profile=" + profile
		}
		return name
	case *keyservice.Key_GcpKmsKey:
		if name := k.GcpKmsKey.GetResourceId(); strings.HasPrefix(name, "projects/") {
			return name
		}
	case *keyservice.Key_AzureKeyvaultKey:
		vault := k.AzureKeyvaultKey
		return keyURL(vault.GetVaultUrl(), "/keys/"+vault.GetName()+"/"+vault.GetVersion())
	case *keyservice.Key_VaultKey:
		vault := k.VaultKey
		return keyURL(vault.GetVaultAddress(), "/v1/"+vault.GetEnginePath()+"/keys/"+vault.GetKeyName())
	}
	return ""
}

// keyURL returns the name of a key on a server. It accepts no server with a path, which could pass for the name of
// another key.
func keyURL(server, path string) string {
	if !serverURL.MatchString(server) {
		return ""
	}
	return strings.TrimSuffix(server, "/") + path
}

func (r *keyring) advice() string {
	fix := "the operator can add the key under sops, as ageKeyFile, pgpKeyFile or kms, with an allow"
	if r.person {
		fix = "check that `sops decrypt` reads it here"
	} else if os.Getenv("SOPS_AGE_KEY_FILE") != "" && !r.ambient {
		fix += " (SOPS_AGE_KEY_FILE alone is not enough, as it does not say whose key it is)"
	}
	return strings.Join(append(r.notes[:min(len(r.notes), 3)], fix), "; ")
}
