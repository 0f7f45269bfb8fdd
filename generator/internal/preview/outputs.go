package preview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/record"
	"github.com/bowline/bowline/internal/support/suggest"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// values are one source's outputs, none of them sensitive, with every scalar a string.
type values = map[string]json.RawMessage

type sourceValues map[string]values

type terraform struct {
	TF       sourceValues `json:"tf,omitempty"`
	TFDigest string       `json:"tf_digest,omitempty"`
}

// parameters gives the outputs with a digest of them, and of element if there is one.
func (s sourceValues) parameters(element json.RawMessage) terraform {
	if len(s) == 0 {
		return terraform{}
	}
	// They were decoded from JSON, so they encode.
	data, _ := json.Marshal(s)
	return terraform{s, input.Digest(string(data), string(element))}
}

func public(set *outputs.Set) (values, error) {
	found := values{}
	for name, output := range set.Outputs {
		if output.Sensitive {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(output.Value))
		decoder.UseNumber()
		var value any
		err := decoder.Decode(&value)
		if err == nil {
			found[name], err = json.Marshal(asStrings(value))
		}
		if err != nil {
			return nil, fmt.Errorf("the output %s is not valid JSON", name)
		}
	}
	return found, nil
}

func asStrings(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = asStrings(item)
		}
	case []any:
		for i, item := range v {
			v[i] = asStrings(item)
		}
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	case nil:
		return ""
	}
	return value
}

// readOutputs reads each source for one pull request. A workspace of its own that is not there yet
// makes it wait. If its preview runs already, that keeps the outputs that it had.
func (p *pass) readOutputs(ctx context.Context, c *candidate) error {
	c.outputs = sourceValues{}
	for _, source := range p.in.Outputs {
		found, lack, err := p.readSource(ctx, c, source)
		last, remembered := c.before.Outputs[source.Name]
		switch {
		case err != nil:
			return err
		case lack == "":
		case !c.before.Running():
			c.wait(lack)
			return nil
		case remembered:
			found, c.reason = last, cmp.Or(c.reason, lack)
		default:
			return fmt.Errorf("its preview runs, but %s; apply it, or take the source out of outputs", lack)
		}
		if c.outputs[source.Name] = found; source.PerPullRequest() {
			if c.after.Outputs == nil {
				c.after.Outputs = map[string]values{}
			}
			c.after.Outputs[source.Name] = found
		}
	}
	return nil
}

func (p *pass) readSource(ctx context.Context, c *candidate, source input.Source) (found values, lack string, err error) {
	fields := p.fields(c, record.Commit{})
	workspace, noWorkspace := source.Workspace.Fill(fields)
	namespace, noNamespace := source.Namespace.Fill(fields)
	if field := cmp.Or(noWorkspace, noNamespace); field != "" {
		return nil, "its " + field + " is empty, and outputs needs it", nil
	}
	where := "the source " + code(source.Name)
	if place := cmp.Or(workspace, namespace); place != "" {
		where = code(place) + " of " + where
	}
	set, err := p.outputs.Outputs(ctx, outputs.Ref{Name: source.Name, Workspace: workspace, Namespace: namespace})
	if errors.Is(err, outputs.ErrNoState) && (source.PerPullRequest() || !c.before.Running()) {
		return nil, where + " has no state yet", nil
	}
	if err != nil {
		return nil, "", err
	}
	if p.in.Ready.Outputs && len(set.Outputs) == 0 {
		lack = where + " has no outputs yet"
	}
	found, err = public(set)
	return found, lack, err
}

// outputsAnswer serves an input without a forge: one parameter set, or one for each element of an output.
func outputsAnswer(ctx context.Context, session Outputs, in *input.Input) (*Answer, error) {
	all, sets := sourceValues{}, map[string]*outputs.Set{}
	for _, source := range in.Outputs {
		set, err := session.Outputs(ctx, outputs.Ref{Name: source.Name, Workspace: string(source.Workspace), Namespace: string(source.Namespace)})
		if err != nil {
			return nil, err
		}
		if all[source.Name], err = public(set); err != nil {
			return nil, err
		}
		sets[source.Name] = set
	}
	answer := &Answer{}
	if in.ForEach == "" {
		return answer, encode(answer, []terraform{all.parameters(nil)})
	}
	source, name, _ := strings.Cut(in.ForEach, ".")
	if all[source][name] == nil {
		if sets[source].Outputs[name].Sensitive {
			return nil, fmt.Errorf("forEach: %s is sensitive, and parameters are stored in plain text; use another output", in.ForEach)
		}
		return nil, fmt.Errorf("forEach: the source %s has no output %s%s", source, name, suggest.Hint(name, slices.Collect(maps.Keys(all[source]))))
	}
	elements, err := elementsOf(all[source][name])
	if err != nil {
		return nil, fmt.Errorf("forEach: %s %w", in.ForEach, err)
	}
	// Each set has its own element only, so that a change to one renders one Application again.
	delete(all[source], name)
	type element struct {
		Key   string          `json:"key"`
		Value json.RawMessage `json:"value"`
		Name  string          `json:"name"`
		terraform
	}
	var list []element
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		list = append(list, element{key, elements[key], dnsName(key, "", in.ForEach, key), all.parameters(elements[key])})
	}
	return answer, encode(answer, list)
}

// elementsOf keys a list's scalars by themselves, as toset does, and its other items by their index.
func elementsOf(output json.RawMessage) (values, error) {
	elements := values{}
	if json.Unmarshal(output, &elements) == nil {
		return elements, nil
	}
	var list []json.RawMessage
	if json.Unmarshal(output, &list) != nil {
		return nil, errors.New("is not a list or a map")
	}
	for i, item := range list {
		var key string
		if json.Unmarshal(item, &key) != nil {
			key = strconv.Itoa(i)
		}
		if elements[key] != nil {
			return nil, fmt.Errorf("has %q twice; wrap it in toset or distinct", key)
		}
		elements[key] = item
	}
	return elements, nil
}
