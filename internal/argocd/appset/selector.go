package appset

import (
	"fmt"
	"slices"
)

// selector is a label selector over parameters, whose values need not be valid as labels.
type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key      string
		Operator operator
		Values   []string
	}
}

type operator string

func (o *operator) UnmarshalText(text []byte) error {
	if *o = operator(text); !slices.Contains([]operator{"In", "NotIn", "Exists", "DoesNotExist"}, *o) {
		return fmt.Errorf("a selector's operator must be In, NotIn, Exists or DoesNotExist, not %q", text)
	}
	return nil
}

func (s selector) empty() bool { return len(s.MatchLabels)+len(s.MatchExpressions) == 0 }

func (s selector) rejects(set Parameters) bool {
	if s.empty() {
		return false
	}
	flat := flatten(set)
	for key, want := range s.MatchLabels {
		if flat[key] != want {
			return true
		}
	}
	for _, e := range s.MatchExpressions {
		value, exists := flat[e.Key].(string)
		in := exists && slices.Contains(e.Values, value)
		if !map[operator]bool{"In": in, "NotIn": !in, "Exists": exists, "DoesNotExist": !exists}[e.Operator] {
			return true
		}
	}
	return false
}
