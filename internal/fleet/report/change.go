package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"

	"github.com/bowline/bowline/internal/fleet/predict"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
)

// Change is what happens to one object.
type Change struct {
	Action     predict.Action `json:"action"`
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	// Namespace is the one that the object is in, even if only the Application's destination names it.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Object names it for people, as it is rendered.
	Object string `json:"-"`
	// Hunks is a unified diff of its YAML, without file names.
	Hunks string `json:"diff"`

	// These are as in predict.Change.
	Immutable []string `json:"immutable,omitempty"`
	MayPass   bool     `json:"mayPass,omitempty"`
	Refused   string   `json:"refused,omitempty"`
	When      string   `json:"when,omitempty"`
	Restarts  bool     `json:"restartsPods,omitempty"`
	Recreated bool     `json:"recreated,omitempty"`
	Pruned    bool     `json:"pruned,omitempty"`
	Note      string   `json:"note,omitempty"`

	// predicted holds secrets in the clear.
	predicted predict.Change
	// edits say what Hunks does, place by place. An object that comes or goes has one.
	edits  []edit
	images []imageChange
	// renamed says how, if folding has put a removed object and an added one together.
	renamed string
}

func newChange(p predict.Change, secrets hiding) Change {
	subject := *cmp.Or(p.Now, p.Old)
	subject.Name, subject.Namespace = secrets.Field("name", subject.Name), secrets.Field("namespace", subject.Namespace)
	change := Change{
		Action: p.Action, APIVersion: subject.APIVersion, Kind: subject.Kind, Name: subject.Name,
		Namespace: secrets.Field("namespace", p.Place.Namespace), Object: subject.String(),
		Immutable: p.Immutable, Restarts: p.Restarts, Pruned: p.Pruned, Note: secrets.Message(p.Note),
		MayPass: p.MayPass, When: secrets.Message(p.When), Recreated: p.Recreated, Refused: secrets.Message(p.Refused),
		predicted: p,
	}
	old, now := documentOf(p.Old), documentOf(p.Now)
	shown, isMasked := secrets.documents(old, now)
	var unmasked []edit
	if p.Action == predict.Changed && isMasked {
		unmasked = editsOf(old, now)
	}
	change.Hunks = redact.Printable(hunks(yamlOf(shown[0]), yamlOf(shown[1])))
	if p.Action == predict.Changed {
		change.edits, change.images = tellApart(editsOf(shown[0], shown[1]), unmasked), imageChanges(shown[0], shown[1])
	} else {
		change.edits = []edit{{lines: change.Hunks, identity: string(p.Action) + wholeIdentity(*cmp.Or(p.Now, p.Old))}}
	}
	if p.Place.GroupKind == definitionKind {
		change.edits = definitionEdits(change.edits, shown[0], shown[1])
	}
	return change
}

func documentOf(o *manifest.Object) (doc manifest.Map) {
	if o != nil {
		doc, _ = o.Document() // An Object holds valid JSON.
	}
	return doc
}

// wholeIdentity leaves out the namespace, which is part of the object's name.
func wholeIdentity(o manifest.Object) string {
	namespace := fmt.Appendf(nil, `,"namespace":%q`, o.Namespace)
	if bytes.Count(o.JSON, namespace) == 1 {
		return digest(string(bytes.Replace(o.JSON, namespace, nil, 1)))
	}
	return digest(string(o.JSON))
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return string(sum.Sum(nil))
}

// yamlOf gives every line of a text a line of its own.
func yamlOf(doc manifest.Map) []byte {
	if len(doc) == 0 {
		return nil
	}
	encoded, _ := manifest.EncodeJSON(doc) // It was decoded from JSON.
	return manifest.Object{JSON: encoded}.Lines()
}

func hunks(old, now []byte) string {
	unified := linediff.Diff("", old, "", now)
	return string(unified[max(0, bytes.Index(unified, []byte("@@"))):])
}

// placed names the object with the namespace that it is in.
func (c *Change) placed() string {
	return manifest.Object{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}.String()
}

// marks is what follows the name of an object.
func (c *Change) marks() string {
	marks := []string{cmp.Or(c.renamed, string(c.Action))}
	add := func(holds bool, mark string) {
		if holds {
			marks = append(marks, mark)
		}
	}
	add(c.When != "", c.When)
	add(c.Restarts, "restarts pods")
	add(c.Recreated, "deleted and created again")
	if c.Action != predict.Removed {
		add(c.Pruned, "pruned")
		add(c.Note != "", c.Note)
	}
	verb := map[bool]string{false: "would", true: "may"}[c.MayPass]
	add(len(c.Immutable) > 0, "Kubernetes "+verb+" refuse it: immutable "+strings.Join(c.Immutable, ", "))
	add(len(c.Immutable) == 0 && c.Refused != "", verb+" be refused")
	return oneLine(strings.Join(marks, ", "))
}

// isPlain reports whether the sync does no more than apply the edits, and perhaps restart pods or prune.
func (c *Change) isPlain() bool {
	return c.Action == predict.Removed ||
		!c.Recreated && !c.Pruned && c.Note == "" && c.Refused == "" && len(c.Immutable) == 0
}
