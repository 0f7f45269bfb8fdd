package watch

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/bowline/bowline/internal/terraform/report"
)

const (
	// RecordFormat is the version of a stored Record. One with a higher version is left alone.
	RecordFormat = 1
	// keptRevisions lets a render of another revision, as for `argocd app diff`, pass without harm.
	keptRevisions = 2
	keptRenders   = 24
)

// Record is what is kept about one Application.
type Record struct {
	Format int `json:"format"`
	// Renders holds the newest first.
	Renders []report.Report `json:"renders,omitempty"`
	// Asked marks the gap in Renders that a refresh has been spent on.
	Asked string `json:"asked,omitempty"`
	// Pending is the last refresh, until a render shows that it worked.
	Pending *Attempt `json:"pending,omitempty"`
	// Behind marks the difference between the lock and the state that an Event has told of.
	Behind string `json:"behind,omitempty"`
}

// Attempt is one or more refreshes for the same difference.
type Attempt struct {
	For   string    `json:"for"`
	Time  time.Time `json:"time"`
	Count int       `json:"count"`
}

// Store keeps records as JSON, by Application, for every replica.
type Store interface {
	Load(ctx context.Context) (map[string]json.RawMessage, error)
	// Update replaces one record with what change returns, and may call it more than once. Nil stands for no record.
	Update(ctx context.Context, id string, change func(json.RawMessage) json.RawMessage) error
	// Signal changes what LastSignal returns, in every replica.
	Signal(ctx context.Context) error
	LastSignal(ctx context.Context) (string, error)
}

// decodeRecord takes a damaged record for none, which one refresh repairs.
func decodeRecord(raw json.RawMessage) Record {
	var version struct{ Format int }
	var record Record
	if json.Unmarshal(raw, &version) == nil && version.Format > RecordFormat {
		return Record{Format: version.Format}
	}
	if json.Unmarshal(raw, &record) != nil {
		record = Record{}
	}
	record.Format = RecordFormat
	return record
}

func update(ctx context.Context, store Store, id string, change func(*Record)) error {
	return store.Update(ctx, id, func(raw json.RawMessage) json.RawMessage {
		record := decodeRecord(raw)
		if record.Format > RecordFormat {
			return raw
		}
		change(&record)
		for {
			changed, err := json.Marshal(record)
			if err != nil {
				return raw
			}
			// One Application must not fill the ConfigMap that it shares with others.
			if len(changed) <= report.MaxSize || len(record.Renders) <= 1 {
				return changed
			}
			record.Renders = record.Renders[:len(record.Renders)-1]
		}
	})
}

func (r *Record) add(rendered report.Report) {
	all := append([]report.Report{rendered}, r.Renders...)
	// A report that was retried can arrive after a newer one.
	slices.SortStableFunc(all, func(a, b report.Report) int { return b.Time.Compare(a.Time) })
	type source struct{ repo, path string }
	revisions := map[source][]string{}
	seen := map[[4]string]bool{}
	r.Renders = nil
	for _, one := range all {
		from, identity := source{one.Repo, one.Path}, [4]string{one.Repo, one.Path, one.Revision, one.Inputs}
		if !slices.Contains(revisions[from], one.Revision) && len(revisions[from]) < keptRevisions {
			revisions[from] = append(revisions[from], one.Revision)
		}
		if !seen[identity] && slices.Contains(revisions[from], one.Revision) && len(r.Renders) < keptRenders {
			seen[identity] = true
			r.Renders = append(r.Renders, one)
		}
	}
}

// live returns the renders that Argo CD holds for the Application. For a source with no render of
// its revision, the newest stands in, and the revision is listed as unreported.
func (r Record) live(app Application, key report.Key) (renders []report.Report, unreported []string) {
	taken, keyID := map[int]bool{}, key.ID()
	for _, source := range app.Sources {
		inputs := key.Inputs(source.Inputs)
		pick := func(anyRevision, anyInputs bool) bool {
			for i, one := range r.Renders {
				same := one.Repo == report.WithoutUser(source.Repo) &&
					path.Clean(one.Path) == path.Clean(source.Path) &&
					(anyInputs || one.Inputs == inputs)
				if same && !taken[i] && one.Key == keyID && (anyRevision || one.Revision == source.Revision) {
					taken[i], renders = true, append(renders, one)
					return true
				}
			}
			return false
		}
		switch {
		// Parameters that change back get Argo CD's earlier render, so the newest is only the second choice.
		case app.Rendered && (pick(false, false) || pick(false, true)):
		case !pick(true, true):
			unreported = append(unreported, source.Repo, source.Path)
		case app.Rendered && !app.SkipsCommits:
			unreported = append(unreported, source.Revision)
		}
	}
	return renders, unreported
}

// newest is the time of the last render, which tells whether a report has come in.
func (r Record) newest() time.Time {
	if len(r.Renders) == 0 {
		return time.Time{}
	}
	return r.Renders[0].Time
}
