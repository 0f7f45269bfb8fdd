package secrets

import (
	"strings"
	"testing"

	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/kms"
)

func TestFileCannotChooseItsServerOrIdentity(t *testing.T) {
	const arn, role = "arn:aws:kms:eu-west-3:1:key/", "arn:aws:iam::1:role/sops"
	ring := &keyring{kms: []string{
		arn + "shop-*", arn + "shared+" + role, "projects/shop/*", "https://v.example/v1/transit/keys/*",
		"https://a.vault.azure.net/keys/shop/*",
	}}
	for key, want := range map[keys.MasterKey]bool{
		&kms.MasterKey{Arn: arn + "shop-1"}:                                                             true,
		&kms.MasterKey{Arn: arn + "shared", Role: role}:                                                 true,
		&gcpkms.MasterKey{ResourceID: "projects/shop/locations/l/keyRings/r/cryptoKeys/k"}:              true,
		&hcvault.MasterKey{VaultAddress: "https://v.example", EnginePath: "transit", KeyName: "k"}:      true,
		&azkv.MasterKey{VaultURL: "https://a.vault.azure.net", Name: "shop", Version: "1"}:              true,
		&kms.MasterKey{Arn: arn + "other"}:                                                              false,
		&kms.MasterKey{Arn: arn + "shop-1", Role: role}:                                                 false,
		&kms.MasterKey{Arn: arn + "shop-1", AwsProfile: "admin"}:                                        false,
		&kms.MasterKey{Arn: arn + "shop-1:2:key/other"}:                                                 false,
		&gcpkms.MasterKey{ResourceID: "projects/shop/../other"}:                                         false,
		&hcvault.MasterKey{VaultAddress: "https://x.example", EnginePath: "transit", KeyName: "k"}:      false,
		&hcvault.MasterKey{VaultAddress: "https://v.example", EnginePath: "transit", KeyName: "../sys"}: false,
		&hcvault.MasterKey{VaultAddress: "projects/shop/x"}:                                             false,
		&azkv.MasterKey{VaultURL: "https://a.vault.azure.net/keys/shop/#", Name: "other"}:               false,

		// Vault's client drops the path of an address, so these two would use another key.
		&hcvault.MasterKey{
			VaultAddress: "https://v.example/v1/transit/keys/k", EnginePath: "other", KeyName: "k",
		}: false,
		&azkv.MasterKey{VaultURL: "https://a.vault.azure.net/keys/shop/1", Name: "other", Version: "1"}: false,
	} {
		serviceKey := keyservice.KeyFromMasterKey(key)
		if got := ring.lists(remoteKeyName(&serviceKey)); got != want {
			t.Errorf("%+v: allowed is %v", key, got)
		}
	}
}

func TestWhatIsNotASopsFile(t *testing.T) {
	for text, want := range map[string]string{
		"password: hunter2\n":              "it is not encrypted",
		"password: [hunter2\n":             "not a valid sops file",
		"sops: hunter2\n":                  "not a valid sops file",
		"a: &a [hunter2]\nb: [*a, *a]\n":   "YAML alias",
		strings.Repeat("hunter2\n", 1<<20): "limit of 4 MiB",
	} {
		_, err := granting(shop).Decrypt(t.Context(), "secrets.yaml", []byte(text))
		wantError(t, err, want)
	}
}
