package inject

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/bowline/bowline/internal/manifest"
)

// A float64 holds any number of this many digits exactly.
const floatDigits = 15

// longNumbers adds the numbers in data that a float64 may not hold.
func longNumbers(data any, found []json.Number) []json.Number {
	mapNumbers(data, func(n json.Number) json.Number {
		if len(n) > floatDigits {
			found = append(found, n)
		}
		return n
	})
	return found
}

// RestoreDigits undoes the rounding of the scope's long numbers. Kustomize passes a whole object
// through floats to apply a JSON patch to any part of it.
func (s *Scope) RestoreDigits(objects []manifest.Object) error {
	for i, object := range objects {
		lost := map[float64]json.Number{}
		var ambiguous []float64
		for _, n := range s.long {
			rounded, err := n.Float64()
			if err != nil || bytes.Contains(object.JSON, []byte(n)) {
				continue
			}
			if other, taken := lost[rounded]; taken && other != n {
				ambiguous = append(ambiguous, rounded)
			}
			lost[rounded] = n
		}
		if len(lost) == 0 {
			continue
		}
		var failure error
		err := objects[i].Edit(func(doc manifest.Map) {
			restored, _ := mapNumbers(doc, func(n json.Number) json.Number {
				rounded, _ := n.Float64()
				if slices.Contains(ambiguous, rounded) {
					failure = fmt.Errorf("a JSON patch has rounded a long number in %s; "+
						"use a strategic merge patch, or the patches of bowline.yaml", object)
				}
				return cmp.Or(lost[rounded], n)
			}).(manifest.Map)
			maps.Copy(doc, restored)
		})
		if err := cmp.Or(failure, err); err != nil {
			return err
		}
	}
	return nil
}

func mapNumbers(data any, change func(json.Number) json.Number) any {
	return manifest.MapScalars(data, func(scalar any) any {
		if n, ok := scalar.(json.Number); ok {
			return change(n)
		}
		return scalar
	})
}
