// Package tarfile reads and extracts the tars in which repositories travel. No entry is passed over in silence.
//
// It writes only below the directory that it is given.
package tarfile

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
)

// Walk calls visit for each entry, with its name cleaned and known to be inside the tree. It reads r
// to its end, so that an error there, such as gzip's wrong checksum, is not missed.
func Walk(ctx context.Context, r io.Reader, visit func(*tar.Header, io.Reader) error) error {
	entries := tar.NewReader(r)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err := io.Copy(io.Discard, r)
			return Damaged(err)
		}
		if err != nil {
			return Damaged(err)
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

// Damaged wraps an error from reading an archive in a message for people. It returns nil for nil.
func Damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read the repository's archive: %w", err)
}
