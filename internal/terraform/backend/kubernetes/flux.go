package kubernetes

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	_ "crypto/sha256" // go-digest finds its algorithms by what is linked.
	_ "crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/opencontainers/go-digest"

	"github.com/bowline/bowline/internal/support/tarfile"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/module"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

// FluxKind reads the operator's flux: sources. Its settings are the fields of config.FluxSource.
var FluxKind = backend.Kind{
	Name: "flux",
	Open: func(_ context.Context, s backend.Settings) (backend.Backend, error) {
		cluster, err := connect(nil)
		if err != nil {
			return nil, err
		}
		downloads, err := backend.NewHTTPClient(backend.TLS{})
		return flux{cluster, downloads, s}, err
	},
}

const (
	// maxArtifactSize bounds an artifact, unpacked, and maxKeptSize the files of it that are held in memory.
	maxArtifactSize = 1 << 30
	maxKeptSize     = 64 << 20
)

type flux struct {
	api
	downloads *http.Client
	settings  backend.Settings
}

type artifact struct {
	URL    string
	Digest digest.Digest
}

func (f flux) source() object {
	o := object{
		prefix: "/apis/source.toolkit.fluxcd.io/v1", resource: "gitrepositories", kind: "GitRepository",
		namespace: f.settings.Text("namespace"), name: f.settings.Text("gitRepository"),
	}
	if name := f.settings.Text("ociRepository"); name != "" {
		o.resource, o.kind, o.name = "ocirepositories", "OCIRepository", name
	} else if name := f.settings.Text("bucket"); name != "" {
		o.resource, o.kind, o.name = "buckets", "Bucket", name
	}
	return o
}

func (f flux) artifact(ctx context.Context, source object) (artifact, error) {
	var found struct {
		Spec   struct{ Suspend bool }
		Status struct {
			Artifact   artifact
			Conditions []struct{ Type, Status, Reason string }
		}
	}
	if err := f.get(ctx, source, &found); err != nil {
		return artifact{}, err
	}
	if found.Spec.Suspend {
		return artifact{}, fmt.Errorf("%s is suspended, so its artifact may be out of date; "+
			"resume it, or hold it at one revision with spec.ref", source)
	}
	for _, condition := range found.Status.Conditions {
		// Flux goes on serving its last artifact, which may be out of date.
		if condition.Type == "Ready" && condition.Status == "False" {
			return artifact{}, outputs.Errorf(outputs.ErrUnreachable, "%s is not ready (%s)", source, condition.Reason)
		}
	}
	switch a := found.Status.Artifact; {
	case a.URL == "":
		return a, outputs.Errorf(outputs.ErrNoState, "%s has no artifact", source)
	case a.Digest.Validate() != nil:
		return a, fmt.Errorf("the artifact of %s has no sha256, sha384 or sha512 digest to check it by", source)
	default:
		return a, nil
	}
}

func (f flux) Read(ctx context.Context, r backend.Request) (*backend.State, error) {
	source := f.source()
	a, err := f.artifact(ctx, source)
	if err != nil {
		return nil, err
	}
	if a.Digest.String() == r.Known {
		return nil, backend.ErrUnchanged
	}
	target := path.Clean(strings.TrimLeft(f.settings.Text("path"), "/"))
	backendConfig := slices.Clone(f.settings.List("backendConfig"))
	for i, item := range backendConfig {
		if !strings.Contains(item, "=") {
			backendConfig[i] = path.Join(target, item)
		}
	}
	files, err := f.download(ctx, a, "the artifact of "+source.String(), func(name string) bool {
		return name == target || slices.Contains(backendConfig, name) ||
			path.Dir(name) == target && module.IsConfiguration(path.Base(name))
	})
	switch {
	case err != nil:
		return nil, err
	case files[target] != nil && r.Workspace != backend.DefaultWorkspace:
		return nil, errors.New("a file has no workspaces")
	case files[target] != nil:
		body := io.NopCloser(bytes.NewReader(files[target].Data))
		return &backend.State{Body: body, IsFile: true, Version: a.Digest.String()}, nil
	}
	block, err := module.Load(files, target, backendConfig)
	if errors.Is(err, module.ErrNoModule) {
		err = outputs.Errorf(outputs.ErrNoState, "%s has no file or root module at %s", source, target)
	} else if err == nil && block.Type == "local" {
		err = fmt.Errorf("the module at %s keeps its state locally; make flux.path name the state file itself", target)
	}
	return &backend.State{Module: &block, Version: a.Digest.String()}, err
}

// download returns the wanted files of an artifact, once the whole of it has matched its digest.
func (f flux) download(ctx context.Context, a artifact, where string, wanted func(string) bool) (fstest.MapFS, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL, nil)
	if err != nil {
		return nil, err
	}
	resp, err := backend.Get(f.downloads, req, where)
	if errors.Is(err, outputs.ErrNoState) {
		return nil, outputs.Errorf(outputs.ErrUnreachable, "source-controller does not have %s yet", where)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	verifier := a.Digest.Verifier()
	packed := io.TeeReader(io.LimitReader(resp.Body, maxArtifactSize), verifier)
	files, unpackErr := unpack(ctx, packed, wanted)
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return nil, backend.Unreachable(where, err)
	}
	if !verifier.Verified() {
		return nil, outputs.Errorf(outputs.ErrUnreachable, "%s does not match its digest", where)
	}
	if unpackErr != nil {
		return nil, fmt.Errorf("cannot unpack %s: %w", where, unpackErr)
	}
	return files, nil
}

func unpack(ctx context.Context, packed io.Reader, wanted func(string) bool) (fstest.MapFS, error) {
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	files, bounded, kept := fstest.MapFS{}, &io.LimitedReader{R: plain, N: maxArtifactSize}, int64(0)
	tooLarge := fmt.Errorf("it is larger than the limit of %d GiB", maxArtifactSize>>30)
	err = tarfile.Walk(ctx, bounded, func(header *tar.Header, content io.Reader) error {
		switch {
		case header.Size > bounded.N:
			return tooLarge
		case !wanted(header.Name):
			return nil
		case header.Typeflag == tar.TypeLink:
			return fmt.Errorf("%s is a hard link; pack it as a file", header.Name)
		case header.Typeflag != tar.TypeReg:
			return nil
		}
		if kept += header.Size; kept > maxKeptSize {
			return fmt.Errorf("%s takes it past the limit of %d MiB for the files that are read",
				header.Name, maxKeptSize>>20)
		}
		data, err := io.ReadAll(content)
		files[header.Name] = &fstest.MapFile{Data: data}
		return err
	})
	if bounded.N == 0 {
		return nil, tooLarge
	}
	return files, err
}
