// Package secrets decrypts sops files and resolves vals references, with the keys and the
// identities that the operator gave the caller.
package secrets

import (
	"context"
	"errors"
	"sync"

	"github.com/helmfile/vals"

	"github.com/bowline/bowline/internal/config"
)

// Keeper implements host.Secrets for one render. What it has looked up goes when the render does.
type Keeper struct {
	operator *config.Operator
	caller   config.Caller
	grant    config.Grant
	warn     func(string)
	vals     func() (*vals.Runtime, error)
}

// New returns the caller's Keeper.
func New(op *config.Operator, caller config.Caller, warn func(string)) *Keeper {
	return &Keeper{
		operator: op, caller: caller, grant: op.Granted(caller), warn: warn, vals: sync.OnceValues(newRuntime),
	}
}

// contained runs library code that takes no context and is fed a repository's input, so that
// neither a hang nor a panic reaches the other renders.
func contained(ctx context.Context, work func() ([]byte, error)) ([]byte, error) {
	type result struct {
		data []byte
		err  error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errors.New("it is malformed")}
		defer func() {
			_ = recover()
			done <- r
		}()
		r.data, r.err = work()
	}()
	select {
	case r := <-done:
		return r.data, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
