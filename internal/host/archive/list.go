package archive

import (
	"archive/tar"
	"context"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"

	"github.com/bowline/bowline/internal/support/tarfile"
)

// Listing is the top of one directory in an archive.
type Listing struct {
	Names []string
	// File is the content of the file that was asked for, if it is there and small.
	File []byte
}

// What List holds in memory of one file, and of all files of that name.
const maxListedFile, maxListedFiles = 1 << 20, 32 << 20

// List reads the directory dir of an archive, and in it the file of the given name. It writes
// nothing, and refuses no archive for its size.
func List(ctx context.Context, r io.Reader, dir, file string) (Listing, error) {
	plain, err := gzip.NewReader(r)
	if err != nil {
		return Listing{}, tarfile.Damaged(err)
	}
	// dir may lead through links that come late in the archive, so every directory is a candidate.
	listings, symlinks, held := map[string]Listing{}, tarfile.Links{}, int64(0)
	err = tarfile.Walk(ctx, plain, func(header *tar.Header, content io.Reader) (err error) {
		if header.Name == "." || inGitDir(header.Name) {
			return nil
		}
		parent, name := path.Dir(header.Name), path.Base(header.Name)
		listing := listings[parent]
		listing.Names = append(listing.Names, name)
		if header.Typeflag == tar.TypeSymlink {
			symlinks[header.Name] = header.Linkname
		}
		if name == file && header.Size <= maxListedFile && held < maxListedFiles {
			listing.File, err = io.ReadAll(content)
			held += int64(len(listing.File))
		}
		listings[parent] = listing
		return tarfile.Damaged(err)
	})
	if err != nil {
		return Listing{}, err
	}
	// A path that leads nowhere lists nothing; the render says why.
	dir, _ = symlinks.Resolve(dir)
	return listings[dir], nil
}
