// Package cli is the command line. Each file is one command: its flags, a call, and the printing.
//
// It runs as the person or the server that started it: it may read the environment, read and write the files that
// its flags name, and use the network.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bowline/bowline/internal/argocd/controller"
	"github.com/bowline/bowline/internal/engine"
	_ "github.com/bowline/bowline/internal/support/english"
	"github.com/bowline/bowline/internal/support/redact"
)

// Main runs the command that the process was started with, and exits.
func Main() {
	engine.ServeWorker(controller.Normalize)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	g := &globals{}
	code := exitCode(newRoot(g).ExecuteContext(ctx))
	if g.lastLine != "" {
		g.commandLog().Info(g.lastLine)
	}
	os.Exit(code)
}

// exitError gives a command its exit code. Without a message, nothing is printed.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// trouble is the failure of a command whose exit code 1 means that it found a difference, as that of diff does.
func trouble(_ *cobra.Command, err error) error { return &exitError{2, err.Error()} }

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(os.Stderr, redact.Printable(message))
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return 1
}
