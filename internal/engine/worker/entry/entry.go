// Package entry is what a worker process runs: a plugin's source, a native source or an ApplicationSet. It imports
// nothing of the host's side, so a program that is only a worker links neither credentials' code nor the cloud SDKs.
package entry

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"

	"github.com/bowline/bowline/internal/engine/worker"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/render"
	"github.com/bowline/bowline/internal/render/draws"
	"github.com/bowline/bowline/internal/render/native"
	"github.com/bowline/bowline/internal/render/reads"
)

// task has one of its fields. It is sent as a line of JSON, and then a text that is too long to be worth encoding.
type task struct {
	Plugin *render.Request `json:",omitzero"`
	Native *nativeTask     `json:",omitzero"`
	Set    *setTask        `json:",omitzero"`
	Filter bool            `json:",omitzero"`
}

// nativeTask adds what the JSON of a request leaves out. Its text is the source's Helm values.
type nativeTask struct {
	Request native.Request
	Root    string
	Refs    map[string]string
	Seed    draws.Seed
}

func (t task) encode(text string) ([]byte, error) {
	encoded, err := json.Marshal(t)
	return append(append(encoded, '\n'), text...), err
}

// Plugin returns the task of rendering a plugin's source.
func Plugin(request render.Request) ([]byte, error) { return task{Plugin: &request}.encode("") }

// Native returns the task of rendering a source as the repo-server does. Such tasks may share a worker.
func Native(request native.Request) ([]byte, error) {
	var values string
	if request.Source.Helm != nil {
		options := *request.Source.Helm
		values, options.Values, request.Source.Helm = options.Values, "", &options
	}
	return task{Native: &nativeTask{request, request.Root, request.Refs, request.Seed}}.encode(values)
}

// Filter is work on untrusted input whose code only the whole program links.
type Filter func(input []byte) ([]byte, error)

// Filtered returns the task of calling the worker's Filter. The output is the JSON of its one object.
func Filtered(input []byte) ([]byte, error) { return task{Filter: true}.encode(string(input)) }

// Serve returns at once unless an engine started this process as a worker. Then it does tasks until it is killed. The
// filter may be nil.
func Serve(filter Filter) {
	var renderer native.Renderer
	worker.Serve(func(ctx context.Context, encoded []byte, h host.Host) ([]manifest.Object, error) {
		var t task
		head, text, _ := bytes.Cut(encoded, []byte("\n"))
		if err := json.Unmarshal(head, &t); err != nil {
			return nil, err
		}
		if t.Set != nil {
			return t.Set.run(ctx, text, h)
		} else if t.Filter {
			output, err := filter(text)
			return []manifest.Object{{JSON: output}}, err
		}
		read := &reads.Log{}
		defer func() { h.(worker.Observer).Observed(read.Record()) }()
		if t.Plugin != nil {
			t.Plugin.Reads = read
			return render.Run(ctx, *t.Plugin, h)
		}
		request := t.Native.Request
		request.Root, request.Refs, request.Seed = t.Native.Root, t.Native.Refs, t.Native.Seed
		if request.Source.Helm != nil {
			request.Source.Helm.Values = string(text)
		}
		// Helm logs warnings with values in them, which the repo-server does not show either.
		log.SetOutput(io.Discard)
		return renderer.Render(ctx, request, h, read)
	})
}
