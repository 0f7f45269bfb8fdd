package trials

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/bowline/bowline/internal/fleet"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/tarfile"
)

// maxUnpacked is Helm's own limit on a chart, and covers the archives inside it too. Their depth is bounded so that
// one which holds itself ends.
const (
	maxUnpacked = 100 << 20
	maxNesting  = 8
)

// archive is a chart's .tgz, or the plain tar of a git tree. It is an input, with a key, or a member of another.
type archive struct {
	key     string
	isTree  bool
	within  *member
	members []*member
}

type member struct {
	of   *archive
	name string
	data []byte
	// link is where a symbolic link leads.
	link string
}

// unpack lists the files of an archive, and of those inside it. One that cannot be read has none.
func unpack(in fleet.Input) []*File {
	data, err := in.Read()
	if err != nil {
		return nil
	}
	u := &unpacker{input: in, left: maxUnpacked}
	top := ""
	if in.Tree {
		// A chart's archive has its files in one directory.
		top = in.Digest
	}
	if err := u.add(&archive{key: in.Key, isTree: in.Tree}, data, top, 0); err != nil {
		return nil
	} else if in.Tree {
		return u.files
	}
	from := in.Name
	if in.From != "" {
		from += " of " + in.From
	}
	for _, f := range u.files {
		var chart struct{ Name, Version string }
		if f.Name == "Chart.yaml" && in.Key == in.Digest && yaml.Unmarshal(f.member.data, &chart) == nil {
			from = "the chart " + chart.Name + " " + chart.Version
		}
	}
	for _, f := range u.files {
		f.From = from
	}
	return u.files
}

type unpacker struct {
	input fleet.Input
	left  int64
	files []*File
}

// add takes the directory that holds the archive, from the top of the outermost.
func (u *unpacker) add(a *archive, data []byte, dir string, depth int) (err error) {
	var plain io.Reader = bytes.NewReader(data)
	if !a.isTree {
		if plain, err = gzip.NewReader(plain); err != nil {
			return err
		}
	}
	return tarfile.Walk(context.Background(), plain, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeSymlink && a.isTree {
			a.members = append(a.members, &member{of: a, name: header.Name, link: header.Linkname})
		}
		if header.Typeflag != tar.TypeReg {
			return nil
		}
		m := &member{of: a, name: header.Name}
		if m.data, err = bounded.ReadAll(content, m.name, header.Size, u.left); err != nil {
			return err
		}
		a.members, u.left = append(a.members, m), u.left-header.Size-headerSize
		name := path.Join(dir, m.name)
		if path.Ext(name) == ".tgz" && depth < maxNesting {
			return u.add(&archive{within: m}, m.data, path.Dir(name), depth+1)
		}
		in := fleet.Input{Key: u.input.Key, Packaged: true, Read: func() ([]byte, error) { return m.data, nil }}
		_, in.Name, _ = strings.Cut(name, "/")
		in.From, in.Slot, in.Digest = u.input.From, u.input.Slot+" "+in.Name, u.input.Digest
		beside := u.input.Key
		if path.IsAbs(beside) {
			beside = path.Dir(beside)
		}
		f := newFile(in, path.Join(beside, name))
		f.member, u.files = m, append(u.files, f)
		return nil
	})
}

// headerSize makes even an empty file count against the limit.
const headerSize = 512

// repack returns, by key, the archives that hold some changed members.
func repack(changed map[*member][]byte) (map[string][]byte, error) {
	inner, tops := map[*member]*archive{}, map[*archive]bool{}
	for m := range changed {
		a := m.of
		for ; a.within != nil; a = a.within.of {
			inner[a.within] = a
		}
		tops[a] = true
	}
	var pack func(*archive) ([]byte, error)
	pack = func(a *archive) (_ []byte, err error) {
		var out bytes.Buffer
		// It is unpacked again at once.
		zipped, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
		files := tar.NewWriter(zipped)
		if a.isTree {
			files = tar.NewWriter(&out)
		}
		for _, m := range a.members {
			data, isChanged := changed[m]
			if inner[m] != nil {
				data, err = pack(inner[m])
			} else if !isChanged {
				data = m.data
			}
			header := &tar.Header{Name: m.name, Mode: 0o600, Size: int64(len(data)), Linkname: m.link}
			if m.link != "" {
				header.Typeflag = tar.TypeSymlink
			}
			if err == nil {
				err = files.WriteHeader(header)
			}
			if err == nil {
				_, err = files.Write(data)
			}
			if err != nil {
				return nil, err
			}
		}
		if err = files.Close(); !a.isTree {
			err = errors.Join(err, zipped.Close())
		}
		return out.Bytes(), err
	}
	packed := map[string][]byte{}
	for a := range tops {
		data, err := pack(a)
		if err != nil {
			return nil, err
		}
		packed[a.key] = data
	}
	return packed, nil
}
