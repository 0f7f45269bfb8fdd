package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/atomicfile"
	"github.com/bowline/bowline/internal/support/once"
	"github.com/bowline/bowline/internal/support/redact"
)

// copies is a directory that a person can carry to a machine with no network. Unlike the cache, it also answers for
// what may have changed since, such as a range or a branch, so it is used only if they name it.
//
// Each file is named by the digest of what was asked for, and has a label as a line of JSON, and then the bytes.
type copies struct {
	dir     string
	log     *slog.Logger
	written once.Map[string, bool]
}

type label struct {
	// Name and Version are a chart's, and Commit a git tree's.
	Name    string `json:"name,omitzero"`
	Version string `json:"version,omitzero"`
	Commit  string `json:"commit,omitzero"`
	Digest  string `json:"digest"`
}

func newCopies(dir string, log *slog.Logger) (*copies, error) {
	if dir == "" {
		return nil, nil
	} else if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the directory for --downloads: %w", err)
	}
	return &copies{dir: dir, log: log}, nil
}

func (c *copies) path(asked string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(asked))))
}

// keep writes a copy once in a run.
func (c *copies) keep(asked string, l label, download func() ([]byte, error)) error {
	_, err := c.written.Do(asked, func() (bool, error) {
		data, err := download()
		if err != nil {
			return false, err
		}
		l.Digest = digest.FromBytes(data).String()
		line, _ := json.Marshal(l) // It is all text.
		err = atomicfile.Write(c.path(asked), 0o600, atomicfile.Durable(bytes.Join([][]byte{line, data}, []byte("\n"))))
		if err != nil {
			return false, fmt.Errorf("cannot write to the directory for --downloads: %w", err)
		}
		return true, nil
	})
	return err
}

// instead returns a whole copy if the failure is that of a server which cannot be reached, and otherwise the failure.
func (c *copies) instead(asked string, failure error) (l label, data []byte, _ error) {
	if host.CodeOf(failure) != host.Unreachable {
		return l, nil, failure
	}
	file, _ := os.ReadFile(c.path(asked)) // The failure tells what is missing.
	line, data, _ := bytes.Cut(file, []byte("\n"))
	if json.Unmarshal(line, &l) != nil || l.Digest != digest.FromBytes(data).String() {
		return label{}, nil, failure
	}
	c.log.Warn(fmt.Sprintf("the %s cannot be reached, so it is as it was when it came into %s",
		strings.Join(strings.Fields(redact.URLs(asked)), " "), c.dir))
	return l, data, nil
}

// copyingHost serves the downloads of one render.
type copyingHost struct {
	*copies
	charts host.Charts
	files  host.Files
	// archives has, by digest, the charts that it has resolved from copies.
	archives sync.Map
}

func (h *copyingHost) ResolveChart(ctx context.Context, ref host.ChartRef) (host.Chart, error) {
	asked := strings.Join([]string{"chart", ref.Name, ref.Version, "from", ref.Repo}, "\n")
	if ref.Devel {
		asked += "\nwith pre-releases"
	}
	chart, err := h.charts.ResolveChart(ctx, ref)
	if err == nil {
		return chart, h.keep(asked, label{Name: chart.Name, Version: chart.Version}, func() ([]byte, error) {
			return h.charts.ChartArchive(ctx, chart.Digest)
		})
	}
	l, archive, err := h.instead(asked, err)
	if err == nil {
		h.archives.Store(l.Digest, archive)
	}
	return host.Chart{Name: l.Name, Version: l.Version, Digest: l.Digest}, err
}

func (h *copyingHost) ChartArchive(ctx context.Context, digest string) ([]byte, error) {
	if archive, has := h.archives.Load(digest); has {
		return archive.([]byte), nil
	}
	return h.charts.ChartArchive(ctx, digest)
}

func (h *copyingHost) Fetch(ctx context.Context, ref host.RemoteRef) (host.Remote, error) {
	asked := "file\n" + ref.URL
	if ref.Git {
		asked = "repository\n" + ref.URL + "\n" + ref.Revision
	}
	got, err := h.files.Fetch(ctx, ref)
	if err == nil {
		return got, h.keep(asked, label{Commit: got.Commit}, func() ([]byte, error) { return got.Data, nil })
	}
	l, data, err := h.instead(asked, err)
	return host.Remote{Data: data, Commit: l.Commit}, err
}
