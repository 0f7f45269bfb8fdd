package plans

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const maxPlanSize = 512 << 20

// Plan is a root module's outputs before and after an apply.
type Plan struct {
	// After has the likely value of each unknown.
	Before, After *outputs.Set
	// Removed names the outputs that go.
	Removed []string

	// unsettled are the outputs that the plan cannot yet tell, in whole or in part, and unknowns are those parts.
	unsettled map[string]tfjson.Change
	unknowns  []unknown
	retired   []retired
	// arriving are the identifiers that outputs gain. One may have a retired one inside it.
	arriving []string
	// onlyPasted warns that nothing names the plan's source, which may be misspelt.
	onlyPasted string
	file       string
	// parts are the plans that name no source, in the one that stands for them all.
	parts []Plan
}

// readPlan reads what `terraform show -json PLAN` prints.
func readPlan(key, path string) (Plan, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxPlanSize {
		return Plan{}, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxPlanSize>>20)
	}
	data, err := textfile.Read(path, maxPlanSize)
	if err != nil {
		return Plan{}, fmt.Errorf("cannot read the plan: %w", err)
	}
	plan, err := parsePlan(key, data)
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", path, err)
	}
	plan.file = path
	return plan, nil
}

// planFile leaves out the planned and the prior values of resources, which their changes repeat.
type planFile struct {
	PlannedValues   *struct{}                `json:"planned_values"`
	OutputChanges   map[string]tfjson.Change `json:"output_changes"`
	ResourceChanges []resourceChange         `json:"resource_changes"`
	Configuration   *struct {
		RootModule rootModule `json:"root_module"`
	} `json:"configuration"`
	// Complete is written by Terraform from 1.8 on, and not by OpenTofu.
	Complete   *bool `json:"complete"`
	Errored    bool  `json:"errored"`
	PriorState struct {
		Values struct {
			Outputs map[string]struct {
				Value     any  `json:"value"`
				Sensitive bool `json:"sensitive"`
			} `json:"outputs"`
		} `json:"values"`
	} `json:"prior_state"`
}

func parsePlan(key string, data []byte) (Plan, error) {
	var file planFile
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&file) != nil || file.PlannedValues == nil {
		return Plan{}, errors.New("not a plan as JSON; " +
			"save one with `terraform plan -out=tfplan`, then run `terraform show -json tfplan > plan.json`")
	}
	if file.Errored {
		return Plan{}, errors.New("planning failed, so the plan is incomplete; fix Terraform's error first")
	}
	plan := Plan{
		Before: &outputs.Set{Outputs: map[string]outputs.Output{}},
		After:  &outputs.Set{Outputs: map[string]outputs.Output{}}, unsettled: map[string]tfjson.Change{},
	}
	changes := file.omitted()
	maps.Copy(changes, file.OutputChanges)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		change := changes[name]
		if anyTrue(change.AfterUnknown) {
			plan.unsettled[name] = change
		}
		after := settle(key, name, change, func(u unknown) any {
			plan.unknowns = append(plan.unknowns, u)
			return u.likely()
		})
		put(plan.Before, name, change.Before, change.BeforeSensitive)
		put(plan.After, name, after, change.AfterSensitive)
		was := textsOf(change.Before)
		for text := range textsOf(change.After) {
			if !was[text] && !anyTrue(change.AfterSensitive) {
				plan.arriving = append(plan.arriving, text)
			}
		}
		if change.Before != nil && after == nil {
			plan.Removed = append(plan.Removed, name)
		}
	}
	var err error
	plan.retired, err = file.retired(key, changes)
	return plan, err
}

// put leaves out a null output, as state does.
func put(set *outputs.Set, name string, value, sensitive any) {
	if value != nil {
		encoded, _ := json.Marshal(value) // It was decoded from JSON.
		set.Outputs[name] = outputs.Output{
			Value: encoded, Type: json.RawMessage(`"dynamic"`), Sensitive: anyTrue(sensitive),
		}
	}
}

// anyTrue reads one of a plan's masks, which have the shape of their value with true at the marked parts.
func anyTrue(mask any) bool {
	switch mask := mask.(type) {
	case manifest.Map:
		return slices.ContainsFunc(slices.Collect(maps.Values(mask)), anyTrue)
	case []any:
		return slices.ContainsFunc(mask, anyTrue)
	}
	return mask == true
}
