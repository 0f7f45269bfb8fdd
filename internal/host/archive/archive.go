// Package archive reads the gzipped tar in which Argo CD sends a repository.
//
// It writes only below the directory that it is given, and uses no network.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/tarfile"
)

// SizeAdvice ends an error about a repository that is too large.
const SizeAdvice = "raise it, or leave files out with the repo-server's --plugin-tar-exclude"

// Options bound an unpacking.
type Options struct {
	Limits config.Limits
	// KeepGit unpacks .git too, which is often most of an archive and of use only to the git program.
	KeepGit bool
}

// Unpack writes an archive into the empty directory root, keeping modes and the links that stay
// inside. After an error, the caller removes root.
func Unpack(ctx context.Context, r io.Reader, root string, options Options) error {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return tarfile.Damaged(err)
	}
	files, bytes := options.Limits.MaxFiles(), options.Limits.UnpackedBytes()
	skip := func(name string) bool { return !options.KeepGit && inGitDir(name) }
	err = tarfile.Extract(ctx, plain, root, tarfile.Options{MaxFiles: files, MaxBytes: bytes, Skip: skip})
	switch {
	case errors.Is(err, tarfile.ErrTooManyFiles):
		return fmt.Errorf("the repository has more than the %d files of limits.files; %s", files, SizeAdvice)
	case errors.Is(err, tarfile.ErrTooLarge):
		return fmt.Errorf("%w, more than the %s of limits.unpacked; %s", err, config.Size(bytes), SizeAdvice)
	}
	return err
}

func inGitDir(name string) bool { return name == ".git" || strings.HasPrefix(name, ".git/") }
