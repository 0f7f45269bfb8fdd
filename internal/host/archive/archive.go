// Package archive reads the gzipped tar in which Argo CD sends a repository.
package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// walk calls visit for each entry, with its name cleaned and known to be inside the tree. It reads r
// to its end, so that an error there is not missed.
func walk(ctx context.Context, r io.Reader, visit func(*tar.Header, io.Reader) error) error {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return damaged(err)
	}
	entries := tar.NewReader(plain)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(io.Discard, plain)
			return damaged(err)
		}
		if err != nil {
			return damaged(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the path %.200q leaves the repository", header.Name)
		}
		header.Name = path.Clean(header.Name)
		if err := visit(header, entries); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read the repository's archive: %w", err)
}

func inGitDir(name string) bool { return name == ".git" || strings.HasPrefix(name, ".git/") }
