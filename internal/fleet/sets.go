package fleet

import (
	"path"
	"strings"
)

// An ApplicationSet that ran may still have made too few Applications. This file says when, and what those show.

// checkSetSeen returns an error for an ApplicationSet that ran, and that may have made too few Applications.
func (w *walk) checkSetSeen(set *found) error {
	for module := range w.top.Missing {
		for _, pattern := range w.gitPatterns(set) {
			if start := wildcard.Split(path.Clean(pattern), 2)[0]; strings.HasPrefix(start, module+"/") ||
				strings.HasPrefix(module, start) && strings.Count(pattern, "/") > strings.Count(module, "/") {
				return missingSubmodule(module, w.top)
			}
		}
	}
	return w.checkClustersSeen(set)
}

// noteSeen tells each ApplicationSet that lacks its clusters what its other Applications have read.
func (w *walk) noteSeen() {
	for i, set := range w.result.Unseen {
		if set.Reason != MissingClusters {
			continue
		}
		seen, asValues := map[string]bool{}, map[string]bool{}
		for _, app := range w.result.Applications {
			if app.Err == nil && app.Ancestors[len(app.Ancestors)-1] == set.Subject {
				for _, name := range readBy(w.top, app) {
					seen[name] = true
				}
				for _, name := range w.valueFilesOf(app) {
					asValues[name] = true
				}
			}
		}
		// A chart is loaded with all its files, which does not show what one of them does as another cluster's values.
		for _, pattern := range set.valueFiles {
			for _, name := range below(w.top, pattern) {
				seen[name] = asValues[name]
			}
		}
		w.result.Unseen[i].Seen = seen
	}
}

// valueFilesOf names the side's files that an Application takes values from.
func (w *walk) valueFilesOf(app *Application) (names []string) {
	declared := declaredSources(app.Manifest)
	for _, source := range declared {
		_, patterns := w.declaredPaths(source, declared, app.pulls, nil)
		for _, pattern := range patterns {
			names = append(names, below(w.top, pattern)...)
		}
	}
	return names
}
