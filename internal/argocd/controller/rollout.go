package controller

import (
	"slices"
	"strconv"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"

	"github.com/bowline/bowline/internal/manifest"
)

// ProgressiveSyncs reports whether the ApplicationSet controller heeds a strategy.
func (s *Settings) ProgressiveSyncs() (enabled, known bool) {
	enabled, _ = strconv.ParseBool(s.params["applicationsetcontroller.enable.progressive.syncs"]) // The default is off.
	return enabled, s.params != nil
}

// Rollout is what an ApplicationSet's strategy does to one of its Applications.
type Rollout int

// The values of Rollout. With any but NoRollout, the Application's automated sync is off.
const (
	NoRollout Rollout = iota
	// RolledOut is for one that the controller syncs when it is out of sync. It prunes if the automated sync would
	// have, and even if nothing is left.
	RolledOut
	// LeftOut is for one that only a person syncs.
	LeftOut
)

// Rollout takes an Application's manifest. It holds only with ProgressiveSyncs.
func (s Set) Rollout(application manifest.Object) Rollout {
	if s.strategy.Type != "RollingSync" || s.strategy.RollingSync == nil || len(s.strategy.RollingSync.Steps) == 0 {
		return NoRollout
	}
	doc, _ := application.Document() // An Object holds valid JSON.
	labels := manifest.Child(doc, "metadata", "labels")
	rejects := func(expression v1alpha1.ApplicationMatchExpression) bool {
		value, has := labels[expression.Key].(string)
		isListed := has && slices.Contains(expression.Values, value)
		if expression.Operator == "In" {
			return !isListed
		}
		return isListed || has && expression.Operator != "NotIn"
	}
	for _, step := range s.strategy.RollingSync.Steps {
		if slices.ContainsFunc(step.MatchExpressions, rejects) {
			continue
		}
		// The controller starts a sync by updating the Application.
		if !s.Updates || step.MaxUpdate != nil && slices.Contains([]string{"0", "0%"}, step.MaxUpdate.String()) {
			break
		}
		return RolledOut
	}
	return LeftOut
}
