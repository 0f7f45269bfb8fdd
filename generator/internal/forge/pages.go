package forge

import (
	"fmt"
	"regexp"
	"slices"
)

const maxPages = 500

// Pages calls fetch for page 1, 2 and so on while it reports more, and converts each item as it
// arrives, so that only one raw page is in memory. A page or an item that is null is malformed.
func Pages[Raw, T any](fetch func(page int) (items []*Raw, more bool, err error), convert func(*Raw) (T, error)) (all []T, err error) {
	// GitLab's SDK panics on a list that holds a null.
	defer func() {
		if cause := recover(); cause != nil {
			all, err = nil, fmt.Errorf("%w: %v", ErrMalformed, cause)
		}
	}()
	all = []T{}
	for page := 1; page <= maxPages; page++ {
		items, more, err := fetch(page)
		if err != nil {
			return nil, err
		}
		if items == nil || slices.Contains(items, nil) {
			return nil, ErrMalformed
		}
		for _, item := range items {
			converted, err := convert(item)
			if err != nil {
				return nil, err
			}
			all = append(all, converted)
		}
		if !more {
			return all, nil
		}
	}
	return nil, fmt.Errorf("the list is longer than the limit of %d pages", maxPages)
}

// Each is Pages for a visitor that gathers the items itself.
func Each[Raw any](fetch func(page int) ([]*Raw, bool, error), visit func(*Raw) error) error {
	_, err := Pages(fetch, func(item *Raw) (struct{}, error) { return struct{}{}, visit(item) })
	return err
}

var hash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// Hash refuses what is not a commit's hash, since hashes go into URLs and image names.
func Hash(sha string) (string, error) {
	if !hash.MatchString(sha) {
		return "", ErrMalformed
	}
	return sha, nil
}

// Name refuses an empty name.
func Name(name string) (string, error) {
	if name == "" {
		return "", ErrMalformed
	}
	return name, nil
}

// Checked sets Closed from the forge's state, and refuses a pull request that lacks what the
// filters read: taken at its word, it would lose its environment.
func (p PullRequest) Checked(state, open string, closed ...string) (PullRequest, error) {
	p.Closed = slices.Contains(closed, state)
	if p.Labels == nil {
		p.Labels = []string{}
	}
	badHash := func(sha string) bool { return sha != "" && !hash.MatchString(sha) }
	if p.Number <= 0 || !p.Closed && (state != open || p.Branch == "" || p.Target == "" || badHash(p.SHA) || badHash(p.MergeSHA)) {
		return PullRequest{}, ErrMalformed
	}
	return p, nil
}

// Latest keeps the newest result of each check, whatever order the forge lists them in.
type Latest struct {
	Results map[string]Result
	order   map[string]int64
}

// NewLatest returns an empty Latest.
func NewLatest() *Latest { return &Latest{map[string]Result{}, map[string]int64{}} }

// Add records a result under each of its names. A greater order is newer.
func (l *Latest) Add(order int64, result Result, names ...string) {
	for _, name := range names {
		if newest, seen := l.order[name]; name != "" && (!seen || order > newest) {
			l.Results[name], l.order[name] = result, order
		}
	}
}

// Classify turns a forge's word for a check's state into a Result.
func Classify(state, passed string, failed ...string) Result {
	switch {
	case state == passed:
		return Passed
	case slices.Contains(failed, state):
		return Failed
	}
	return Pending
}
