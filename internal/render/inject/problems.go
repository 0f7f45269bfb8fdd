package inject

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// problem is one reason why placeholders could not be filled.
type problem struct {
	cause  error
	places map[string]bool
}

// missingError is the one failure that the default filter covers. Finding the nearest names is slow, and so
// waits until the message is wanted.
type missingError struct {
	text string
	hint func() string
}

func (e missingError) Error() string {
	if e.hint == nil {
		return e.text
	}
	return e.text + e.hint()
}

func (in *Injector) report(err error, place string) {
	missing, isMissing := errors.AsType[missingError](err)
	key := missing.text
	if !isMissing {
		key = err.Error()
	}
	if in.problems[key] == nil {
		in.problems[key] = &problem{cause: err, places: map[string]bool{}}
	}
	in.problems[key].places[place] = true
}

// Failed reports whether Err would be an error.
func (in *Injector) Failed() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.problems) > 0
}

// Err describes the placeholders that could not be filled so far, or is nil.
func (in *Injector) Err() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.problems) == 0 {
		return nil
	}
	// More problems than this would not fit in an Application's status.
	const shownProblems, shownPlaces = 30, 2
	var lines []string
	for i, key := range slices.Sorted(maps.Keys(in.problems)) {
		if i == shownProblems {
			lines = append(lines, fmt.Sprintf("and %d more placeholders cannot be filled", len(in.problems)-i))
			break
		}
		p := in.problems[key]
		places := slices.Sorted(maps.Keys(p.places))
		if more := len(places) - shownPlaces; more > 0 {
			places = append(places[:shownPlaces], fmt.Sprintf("%d more", more))
		}
		lines = append(lines, p.cause.Error()+"\n  in "+strings.Join(places, "; "))
	}
	return errors.New(strings.Join(lines, "\n"))
}
