package archive

import (
	"archive/tar"
	"context"
	"io"
	"path"
)

// Holds reports whether the directory dir of an archive has, at its top, an entry whose name is
// wanted. It writes nothing and applies no limit.
func Holds(ctx context.Context, r io.Reader, dir string, wanted func(name string) bool) (bool, error) {
	// dir may lead through links that come late in the archive, so every directory is a candidate.
	holding, symlinks := map[string]bool{}, links{}
	err := walk(ctx, r, func(header *tar.Header, _ io.Reader) error {
		if header.Typeflag == tar.TypeSymlink {
			symlinks[header.Name] = header.Linkname
		}
		if wanted(path.Base(header.Name)) {
			holding[path.Dir(header.Name)] = true
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	dir, err = symlinks.resolve(dir)
	return err == nil && holding[dir], nil
}
