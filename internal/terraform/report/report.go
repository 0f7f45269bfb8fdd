// Package report is what a render tells the watcher: which outputs it used, as keyed digests and
// never as values. The watcher stores reports, so a field keeps its meaning for as long as Format does.
package report

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const (
	// Format is the version of a Report.
	Format = 1
	// Route is where the watcher takes reports.
	Route = "/api/v1/renders"
	// MaxSize bounds a report's JSON.
	MaxSize = 64 << 10
	// maxNames is how many outputs of one source are told apart. Past it, they share one digest.
	maxNames = 100
)

// Report describes one render.
type Report struct {
	Format int `json:"format"`
	// App is ARGOCD_APP_NAME, which has "namespace_" before it for an Application outside Argo CD's namespace.
	App      string `json:"app"`
	Project  string `json:"project,omitempty"`
	Repo     string `json:"repo,omitempty"`
	Path     string `json:"path,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Destination and TargetRevision are for the operator's allow rules.
	Destination    string `json:"destination,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	// Inputs is a digest of the plugin's parameters, which tells apart two sources of one Application.
	Inputs string    `json:"inputs,omitempty"`
	Time   time.Time `json:"time"`
	// Key identifies the key of the digests.
	Key  string `json:"key"`
	Uses []Use  `json:"uses,omitempty"`
	// Locked is what came from bowline.lock. It is apart from Uses, so that no watcher refreshes for it.
	Locked []Use `json:"locked,omitempty"`
}

// Target is one of the operator's sources, by name or by the place that a root module gave.
type Target struct {
	Source    string `json:"source,omitempty"`
	Module    *Place `json:"module,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Stack     string `json:"stack,omitempty"`
}

// Place is where a backend block says its state is. It holds no credentials.
type Place struct {
	Backend  string            `json:"backend"`
	Server   string            `json:"server,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

// Use is what one render got from one target.
type Use struct {
	Target
	// Failure is why the read failed, or empty.
	Failure string `json:"failure,omitempty"`
	// All is set when the render could see every output, so that a new one matters too.
	All bool `json:"all,omitempty"`
	// Outputs holds a digest or Missing for each output, or under "*" one digest for them all.
	Outputs map[string]string `json:"outputs,omitempty"`
}

// Missing stands for an output that was looked up and not found.
const Missing = "missing"

// The values of Use.Failure.
const (
	NoState = "no state"
	Failed  = "failed"
)

// New starts the report of the render that env describes.
func New(env argocd.Env, started time.Time, key Key) Report {
	return Report{
		Format: Format, App: env[argocd.AppName], Project: env[argocd.AppProject],
		Repo: WithoutUser(env[argocd.AppRepoURL]), Path: env[argocd.AppPath], Revision: env[argocd.AppRevision],
		Destination: env[argocd.AppNamespace], TargetRevision: env[argocd.AppTarget],
		Inputs: key.Inputs(env), Time: started.UTC(), Key: key.ID(),
	}
}

// Inputs is a digest of the plugin's variables and parameters in env, however the parameters are spelled.
func (k Key) Inputs(env argocd.Env) string {
	var inputs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, argocd.EnvPrefix) && env[name] != "" {
			inputs = append(inputs, name, env[name])
		}
	}
	// Parameters that cannot be read fail the render, which reports nothing else either.
	parameters, _ := env.Parameters()
	for _, p := range parameters {
		inputs = append(inputs, fmt.Sprintf("%q %q %q %q", p.Name, *cmp.Or(p.String, new("")), p.Array, p.Map))
	}
	return k.Digest(inputs...)
}

// WithoutUser drops the credentials from a repository's URL.
func WithoutUser(repo string) string {
	scheme, rest, isURL := strings.Cut(repo, "://")
	if !isURL {
		return repo
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

// Key is the token that renders and the watcher share. Without it, a digest cannot be used to test guesses at a value.
type Key string

// ID identifies the key without giving it away.
func (k Key) ID() string { return k.Digest("key") }

// Digest is a short keyed digest of a list of texts.
func (k Key) Digest(texts ...string) string {
	mac := hmac.New(sha256.New, []byte(k))
	for _, text := range texts {
		_, _ = fmt.Fprintf(mac, "%d:%s", len(text), text)
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:12])
}

// Observe records the result of a read: of every output if all is set, and otherwise of the named ones.
func (k Key) Observe(target Target, set *outputs.Set, err error, all bool, names []string) Use {
	use := Use{Target: target}
	if err != nil {
		if use.Failure = Failed; errors.Is(err, outputs.ErrNoState) {
			use.Failure = NoState
		}
		return use
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if use.All = all || len(names) > maxNames; use.All {
		names = slices.Sorted(maps.Keys(set.Outputs))
	}
	use.Outputs = map[string]string{}
	var digests []string
	for _, name := range names {
		output, found := set.Outputs[name]
		for other := range set.Outputs {
			if found || !set.FoldCase {
				break
			}
			output, found = set.Outputs[other], strings.EqualFold(name, other)
		}
		if use.Outputs[name] = Missing; found {
			// With the name in it, equal values in two outputs do not show.
			use.Outputs[name] = k.Digest(target.Source, name, fmt.Sprint(output.Sensitive), string(output.Value))
		}
		digests = append(digests, use.Outputs[name])
	}
	if len(names) > maxNames {
		use.Outputs = map[string]string{"*": k.Digest(digests...)}
	}
	return use
}

// ObserveLocked is Observe for what a lock gave. A lock holds only some of a state's outputs, so many names cannot
// count as all of them: they are split among several uses, as far as a report has room.
func (k Key) ObserveLocked(target Target, set *outputs.Set, all bool, names []string) (uses []Use) {
	if all {
		return []Use{k.Observe(target, set, nil, true, nil)}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for some := range slices.Chunk(names[:min(len(names), 5*maxNames)], maxNames) {
		uses = append(uses, k.Observe(target, set, nil, false, some))
	}
	return uses
}

func (t Target) String() string {
	name := "source " + t.Source
	if t.Module != nil {
		name = t.Module.String()
	}
	if t.Stack != "" {
		name += " (stack " + t.Stack + ")"
	}
	switch {
	case t.Workspace != "":
		return name + " (workspace " + t.Workspace + ")"
	case t.Namespace != "":
		return name + " (namespace " + t.Namespace + ")"
	}
	return name
}

func (p Place) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
		text, _, _ := strings.Cut(p.Settings[name], "?")
		parts = append(parts, fmt.Sprintf("%s %.200q", name, text))
	}
	if p.Server != "" {
		parts = append(parts, fmt.Sprintf("server %.200q", p.Server))
	}
	return fmt.Sprintf("the %s backend with %s", p.Backend, strings.Join(parts, ", "))
}
