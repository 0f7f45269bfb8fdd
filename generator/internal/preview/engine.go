// Package preview decides which pull requests have an environment, and at which commit. Argo CD
// deletes what an answer leaves out, so any call that fails makes the whole answer an error.
package preview

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bowline/bowline/generator/internal/forges"
	"github.com/bowline/bowline/generator/internal/input"
	"github.com/bowline/bowline/generator/internal/lru"
	"github.com/bowline/bowline/generator/internal/record"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const (
	// passTimeout bounds work that goes on after its caller has given up.
	passTimeout = 10 * time.Minute
	maxPasses   = 5
	factsSize   = 32 << 20
)

// Images asks registries, on behalf of one request.
type Images interface {
	// Allowed refuses an image that the operator does not let the generator look for.
	Allowed(image string) error
	// Exists is false only if the registry says that the tag or the repository is not there.
	Exists(ctx context.Context, image string) (bool, error)
}

// Outputs reads Terraform's outputs on behalf of one request, each source once.
type Outputs interface {
	Outputs(ctx context.Context, ref outputs.Ref) (*outputs.Set, error)
	Close()
}

// Cluster is Argo CD's objects.
type Cluster interface {
	ApplicationSet(ctx context.Context, name string) (ApplicationSet, error)
	Applications(ctx context.Context) ([]Application, error)
}

// Engine answers requests. Its exported fields are set before its first use.
type Engine struct {
	Operator func() *config.Operator
	Forges   *forges.Pool
	Images   func(*config.Operator) Images
	Outputs  func(*config.Operator) Outputs
	Store    record.Store
	// Cluster is nil outside one.
	Cluster Cluster
	Now     func() time.Time

	flights singleflight.Group
	epoch   atomic.Int64
	once    sync.Once
	facts   *lru.Cache[fact]
}

// Request is one call of the generator.
type Request struct {
	ApplicationSet string
	Input          *input.Input
}

// Key is the same for requests that have the same answer.
func (r Request) Key() string { return r.ApplicationSet + " " + r.Input.Digest }

// Answer is shared between callers, who must not change it.
type Answer struct {
	// Parameters is the JSON list that Argo CD gets.
	Parameters []byte
	Count      int
	// Verdicts explain every open pull request, by rising number.
	Verdicts []Verdict
	// Changed says that the record is not as it was.
	Changed bool
	// Unlisted says that the cluster does not show the ApplicationSet, so no comment speaks of it.
	Unlisted bool

	pulls map[int]record.Pull
}

// State is what became of a pull request.
type State string

// The values of State.
const (
	Running State = "running"
	Waiting State = "waiting"
	LeftOut State = "left-out"
)

// Verdict explains one pull request.
type Verdict struct {
	Number                int
	Title, Branch, Author string
	State                 State
	Reason, Commit, URL   string
}

// Changed tells the engine that a forge has news, so that no later request joins work begun before it.
func (e *Engine) Changed() { e.epoch.Add(1) }

// Answer does the work once for all who ask at the same time. ctx is the service's, not a caller's.
func (e *Engine) Answer(ctx context.Context, request Request) (*Answer, error) {
	e.once.Do(func() { e.facts = lru.New[fact](factsSize) })
	return share(e, "answer "+request.Key(), func() (*Answer, error) {
		ctx, cancel := context.WithTimeout(ctx, passTimeout)
		defer cancel()
		operator := e.Operator()
		session := e.Outputs(operator)
		defer session.Close()
		if request.Input.Forge == "" {
			return outputsAnswer(ctx, session, request.Input)
		}
		for attempt := 1; ; attempt++ {
			p, err := e.newPass(operator, session, request)
			if err != nil {
				return nil, err
			}
			answer, err := p.run(ctx)
			if !errors.Is(err, errOvertaken) || attempt == maxPasses {
				return answer, err
			}
		}
	})
}

// Stands reports whether an earlier answer is still the last complete one, of any replica.
func (e *Engine) Stands(ctx context.Context, request Request, answer *Answer) bool {
	set, err := record.Load[record.Set](ctx, e.Store, setName(request.ApplicationSet, request.Input.Forge, request.Input.Repo))
	variant, recorded := set[request.Input.Digest]
	return err == nil && recorded && !variant.Replaced() && samePulls(variant.Pulls, answer.pulls)
}

// share runs work once for all who ask for key while it is running. A panic, which an SDK may meet
// in a malformed answer, becomes an error.
func share[T any](e *Engine, key string, work func() (T, error)) (T, error) {
	value, err, _ := e.flights.Do(fmt.Sprint(e.epoch.Load(), " ", key), func() (value any, err error) {
		defer guard(&err)
		return work()
	})
	result, _ := value.(T)
	return result, err
}

func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

func setName(applicationSet, forge, repo string) string {
	return "set-" + input.Digest(applicationSet, forge, strings.ToLower(repo))
}

func commentsName(forge, repo string) string {
	return "comments-" + input.Digest(forge, strings.ToLower(repo))
}
