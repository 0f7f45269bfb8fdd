package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
)

// commandLog is the log of a command that a person reads: plain lines on standard error.
func (g *globals) commandLog() *slog.Logger { return slog.New(plainLines{level: g.logLevel}) }

type plainLines struct {
	level slog.Level
	attrs []slog.Attr
}

func (h plainLines) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h plainLines) WithGroup(string) slog.Handler { return h }

func (h plainLines) WithAttrs(attrs []slog.Attr) slog.Handler {
	return plainLines{h.level, slices.Concat(h.attrs, attrs)}
}

func (h plainLines) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	if record.Level >= slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(record.Message)
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	for attr := range record.Attrs {
		line.WriteString(" " + attr.String())
	}
	_, err := fmt.Fprintln(os.Stderr, line.String())
	return err
}
