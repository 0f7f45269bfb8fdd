package appset

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/bowline/bowline/internal/argocd/slugs"
)

type pullRequestSpec struct {
	Filters []map[string]string
	// These forges can ask for labels.
	Github, Gitlab, Gitea, AzureDevOps struct{ Labels []string }
}

func (s Set) pullRequests(spec generatorSpec, in Inputs) ([]Parameters, error) {
	given, err := in.PullRequests()
	if err != nil {
		return nil, err
	}
	var sets []Parameters
	for _, set := range given {
		if admitted, err := spec.admits(set); err != nil {
			return nil, err
		} else if !admitted {
			continue
		}
		set = withDerived(set)
		if !s.Spec.GoTemplate {
			delete(set, "labels")
		}
		sets = append(sets, set)
	}
	return s.addValues(spec, sets)
}

// admits applies the generator's labels and filters, as far as the set has the parameters to judge by.
func (spec pullRequestSpec) admits(set Parameters) (bool, error) {
	labels, known := set["labels"].([]any)
	wanted := slices.Concat(spec.Github.Labels, spec.Gitlab.Labels, spec.Gitea.Labels, spec.AzureDevOps.Labels)
	if known && slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(labels, any(label)) }) {
		return false, nil
	}
	parameterOf := map[string]string{
		"branchMatch": "branch", "targetBranchMatch": "target_branch", "titleMatch": "title",
	}
	admitted := len(spec.Filters) == 0
	for _, filter := range spec.Filters {
		passes := true
		for field, pattern := range filter {
			if parameterOf[field] == "" {
				return false, fmt.Errorf("the pull request generator's filter %s is not implemented", field)
			}
			expression, err := regexp.Compile(pattern)
			if err != nil {
				return false, fmt.Errorf("cannot use the pull request generator's filter %s: %w", field, err)
			}
			text, known := set[parameterOf[field]].(string)
			passes = passes && (!known || expression.MatchString(text))
		}
		admitted = admitted || passes
	}
	return admitted, nil
}

// withDerived returns a copy of the set with the slugs and short commits that it lacks.
func withDerived(given Parameters) Parameters {
	set := Parameters{}
	for _, name := range []string{"branch", "target_branch"} {
		if branch, ok := given[name].(string); ok {
			set[name+"_slug"] = slugs.Make(branch, slugs.BranchLength, true)
		}
	}
	if commit, ok := given["head_sha"].(string); ok {
		set["head_short_sha"], set["head_short_sha_7"] = commit[:min(8, len(commit))], commit[:min(7, len(commit))]
	}
	maps.Copy(set, given)
	return set
}
