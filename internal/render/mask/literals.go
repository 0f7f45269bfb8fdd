package mask

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Quoted takes values out of an error that may quote them. Unlike a Mask, it also finds short ones.
func Quoted(err error, values []string) error {
	for _, value := range values {
		// An error may quote one line of a file, or only its value.
		if strings.ContainsAny(value, "=\n") {
			values = append(values, valuesOfLines(value)...)
		}
	}
	if spans := newSearch(values).in(err.Error()); len(spans) > 0 {
		return errors.New(replace(err.Error(), spans, stars))
	}
	return err
}

var aboutSecrets = regexp.MustCompile(`[Ss]ecret|SECRET|stringData|/data\b`)

// Literals lists what YAML or JSON writes for a Secret's data: in a Secret, a patch or a secretGenerator. Of a text
// that does not parse, and that may be one of those, it lists every value.
func Literals(text []byte) (values []string) {
	if !aboutSecrets.Match(text) {
		return nil
	}
	docs, err := parseNodes(text)
	if err != nil {
		return valuesOfLines(string(text))
	}
	var visit func(node *yaml.Node, under string)
	visit = func(node *yaml.Node, under string) {
		if node.Kind == yaml.ScalarNode && slices.Contains(holdsYAML, under) && len(node.Value) < len(text) {
			values = append(values, Literals([]byte(node.Value))...)
		}
		for i, child := range node.Content {
			switch {
			case node.Kind != yaml.MappingNode:
				visit(child, under)
			case i%2 == 0:
			case holdsSecret(node, under, node.Content[i-1].Value):
				eachScalar([]*yaml.Node{child}, func(scalar *yaml.Node) {
					if _, value, isPair := strings.Cut(scalar.Value, "="); isPair {
						values = append(values, strings.Trim(value, `"'=`))
					}
					values = append(values, scalar.Value)
				})
			default:
				visit(child, node.Content[i-1].Value)
			}
		}
	}
	for _, doc := range docs {
		visit(doc, "")
	}
	return values
}

// holdsYAML are the keys whose text may itself be a manifest or a patch.
var holdsYAML = []string{
	"patch", "patches", "patchesStrategicMerge", "jsonOp", "transformers", "generators", "resources",
	lastApplied,
}

// holdsSecret takes a mapping, the key that it stands under, and one of its own keys.
func holdsSecret(mapping *yaml.Node, under, key string) bool {
	field := func(name string) string {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if mapping.Content[i].Value == name {
				return mapping.Content[i+1].Value
			}
		}
		return ""
	}
	switch key {
	case "stringData":
		return true
	case "literals", "files", "envs":
		return under == "secretGenerator" || field("kind") == "SecretGenerator"
	case "value":
		return strings.HasPrefix(field("path"), "/stringData") || strings.HasPrefix(field("path"), "/data")
	}
	// A patch's target has a kind too.
	return IsSecret(field("apiVersion"), field("kind")) && (isDataField(key) || under == "" && !isPublicField(key))
}

var (
	keyOfLine    = regexp.MustCompile(`^[\s-]*(["']?[\w./-]+["']?\s*[:=])?\s*`)
	lineOfNaming = regexp.MustCompile(`^[\s-]*(apiVersion|kind|name|namespace|type|op|path): *[\w./-]*\s*$`)
)

// valuesOfLines lists each line of a text without its key.
func valuesOfLines(text string) (values []string) {
	for line := range strings.Lines(text) {
		if !lineOfNaming.MatchString(line) {
			values = append(values, strings.Trim(keyOfLine.ReplaceAllString(line, ""), "\"'|> \r\n"))
		}
	}
	return values
}

func parseNodes(text []byte) (docs []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		doc := &yaml.Node{}
		if err := decoder.Decode(doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
}

// eachScalar leaves out the keys of mappings.
func eachScalar(nodes []*yaml.Node, visit func(*yaml.Node)) {
	for _, node := range nodes {
		if node.Kind == yaml.ScalarNode {
			visit(node)
		}
		for i := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				eachScalar(node.Content[i:i+1], visit)
			}
		}
	}
}
