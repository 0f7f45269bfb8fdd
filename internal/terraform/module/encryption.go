package module

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/hashicorp/hcl/v2"

	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// Keyring returns what the text of TF_ENCRYPTION, HCL or JSON, says of pbkdf2 key providers and aes_gcm methods.
func Keyring(encryption string) outputs.Keyring {
	var keys outputs.Keyring
	data := bytes.TrimSpace([]byte(encryption))
	body, err := parse("TF_ENCRYPTION", data, bytes.HasPrefix(data, []byte("{")))
	if err != nil {
		return keys
	}
	labels := []string{"type", "name"}
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "key_provider", LabelNames: labels}, {Type: "method", LabelNames: labels},
	}})
	// A state knows a key provider by its address, or by the alias that it was given.
	stored, chains := map[string]string{}, map[string]string{}
	for _, block := range content.Blocks {
		attributes, _ := block.Body.JustAttributes()
		address := block.Type + "." + block.Labels[0] + "." + block.Labels[1]
		switch block.Type + "." + block.Labels[0] {
		case "key_provider.pbkdf2":
			stored[address] = cmp.Or(valueOf(attributes["encrypted_metadata_alias"]).Text, address)
			if passphrase := valueOf(attributes["passphrase"]).Text; passphrase != "" {
				keys.Passphrases = append(keys.Passphrases, passphrase)
			}
			if chain := attributes["chain"]; chain != nil {
				chains[address] = reference(chain.Expr)
			}
		case "method.aes_gcm":
			if data := byteList(valueOf(attributes["aad"]).List); data != nil {
				keys.AdditionalData = append(keys.AdditionalData, data)
			}
		}
	}
	keys.Chains = map[string]string{}
	for address, parent := range chains {
		keys.Chains[stored[address]] = cmp.Or(stored[parent], parent)
	}
	return keys
}

// valueOf returns nothing for an attribute that is absent, or not written out.
func valueOf(attribute *hcl.Attribute) backend.Value {
	if attribute != nil {
		if v, ok := literal(attribute.Expr); ok {
			return v
		}
	}
	return backend.Value{}
}

// reference returns the address that an expression refers to. JSON may write it with or without ${}.
func reference(expr hcl.Expression) string {
	traversal, _ := hcl.AbsTraversalForExpr(expr)
	if variables := expr.Variables(); len(variables) == 1 {
		traversal = variables[0]
	}
	var address string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			address = step.Name
		case hcl.TraverseAttr:
			address += "." + step.Name
		}
	}
	return address
}

func byteList(numbers []string) []byte {
	var data []byte
	for _, number := range numbers {
		b, err := strconv.ParseUint(number, 10, 8)
		if err != nil {
			return nil
		}
		data = append(data, byte(b))
	}
	return data
}
