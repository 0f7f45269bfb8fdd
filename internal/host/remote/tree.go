package remote

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bowline/bowline/internal/argocd/revisions"
	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
	"github.com/bowline/bowline/internal/support/tarfile"
)

const maxSubmodules = 32

var (
	fullCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// Stricter than git: nothing here is an option, a refspec or an expression.
	revisionName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@#=,-]*$`)
)

// snapshot is one commit of one repository, without the content of its submodules.
type snapshot struct {
	commit     string
	tar        []byte
	submodules []submodule
}

type submodule struct{ Path, URL, Commit string }

// tree fetches each submodule as a repository of its own, so that each meets the policy.
func (f *Fetcher) tree(ctx context.Context, address, revision string) (host.Remote, error) {
	top, err := f.snapshot(ctx, address, revision)
	if err != nil || len(top.submodules) == 0 {
		return host.Remote{Data: top.tar, Commit: top.commit}, err
	}
	var joined bytes.Buffer
	writer := tar.NewWriter(&joined)
	count := 0
	var add func(s snapshot, address, dir string) error
	add = func(s snapshot, address, dir string) error {
		if count += len(s.submodules); count > maxSubmodules || joined.Len()+len(s.tar) > maxTreeSize {
			return fmt.Errorf("the repository is past the limit of %d submodules or %d MiB",
				maxSubmodules, maxTreeSize>>20)
		}
		if err := copyTar(ctx, writer, s.tar, dir); err != nil {
			return err
		}
		for _, module := range s.submodules {
			moduleURL := submoduleURL(address, module.URL)
			inner, err := f.snapshot(ctx, moduleURL, module.Commit)
			if below := path.Join(dir, module.Path); err == nil {
				// As in a checkout, this tells a submodule from a directory.
				mark := &tar.Header{Typeflag: tar.TypeDir, Name: below + "/.git/", Mode: 0o755}
				err = errors.Join(writer.WriteHeader(mark), add(inner, moduleURL, below))
			}
			if err != nil {
				return fmt.Errorf("%w (submodule %s)", err, module.Path)
			}
		}
		return nil
	}
	if err := errors.Join(add(top, address, ""), writer.Close()); err != nil {
		return host.Remote{}, err
	}
	return host.Remote{Data: joined.Bytes(), Commit: top.commit}, nil
}

func submoduleURL(parent, listed string) string {
	if !strings.HasPrefix(listed, "./") && !strings.HasPrefix(listed, "../") {
		return listed
	}
	if u, err := access.Parse(parent); err == nil {
		return u.JoinPath(listed).String()
	}
	return path.Join(strings.TrimPrefix(parent, "file://"), listed)
}

func copyTar(ctx context.Context, to *tar.Writer, from []byte, dir string) error {
	return tarfile.Walk(ctx, bytes.NewReader(from), func(header *tar.Header, content io.Reader) error {
		header.Name, header.Format = path.Join(dir, header.Name), tar.FormatPAX
		if err := to.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(to, content)
		return err
	})
}

func (f *Fetcher) snapshot(ctx context.Context, address, revision string) (snapshot, error) {
	if revision != "" && !revisions.IsRange(revision) &&
		(len(revision) > 255 || !revisionName.MatchString(revision) || strings.Contains(revision, "..")) {
		return snapshot{}, fmt.Errorf("%.80q is not the name of a branch, tag or commit", revision)
	}
	remote, err := f.gitRemote(address)
	if err != nil {
		return snapshot{}, err
	}
	if found, ok := f.cached(remote, revision); ok {
		return found, nil
	}
	defer f.Progress.Step("download", remote.shown)()
	found, err := f.clone(ctx, remote, revision)
	if err != nil {
		return snapshot{}, fmt.Errorf("cannot fetch %s: %w", strings.TrimSpace(remote.shown+" "+revision), err)
	}
	return found, nil
}

// gitRemote is a repository that the caller may fetch.
type gitRemote struct {
	address, shown, identity string
	// route is nil where git is left to the user's own configuration.
	route *access.Route
}

func (f *Fetcher) gitRemote(address string) (gitRemote, error) {
	if local := strings.HasPrefix(address, "file://") || filepath.IsAbs(address); local && f.Person {
		return gitRemote{address: address, shown: address, identity: "person"}, nil
	}
	route, err := f.Network.Route(address, host.Access{})
	if err != nil {
		return gitRemote{}, err
	}
	if scheme := route.URL.Scheme; scheme == "oci" || scheme == "s3" {
		return gitRemote{}, errors.New("a git repository needs an https://, http://, ssh:// or git:// URL")
	}
	remote := gitRemote{address: address, shown: access.Show(route.URL), identity: route.Identity}
	if !f.Person || route.Configured() {
		remote.route = route
	}
	return remote, nil
}

func (r gitRemote) key(part, commit string) diskcache.Key {
	return diskcache.KeyOf("git "+part, r.address, r.identity, commit)
}

func (f *Fetcher) cached(remote gitRemote, commit string) (snapshot, bool) {
	if !fullCommit.MatchString(commit) {
		return snapshot{}, false
	}
	submodules, ok := diskcache.GetJSON[[]submodule](f.Cache, remote.key("submodules", commit))
	if !ok {
		return snapshot{}, false
	}
	data, ok := f.Cache.Get(remote.key("tree", commit))
	return snapshot{commit, data, submodules}, ok
}

func (f *Fetcher) clone(ctx context.Context, remote gitRemote, revision string) (snapshot, error) {
	repo, err := newBareRepo(ctx, remote)
	if err != nil {
		return snapshot{}, err
	}
	defer repo.close()
	ref, commit, err := repo.lookUp(ctx, revision)
	if err != nil {
		return snapshot{}, err
	}
	unlock, err := f.Cache.Lock(ctx, remote.key("tree", commit))
	if err != nil {
		return snapshot{}, err
	}
	defer unlock()
	if found, ok := f.cached(remote, commit); ok {
		return found, nil
	}
	found, err := repo.fetch(ctx, ref)
	if err == nil && f.Cache.Put(remote.key("tree", found.commit), found.tar) == nil {
		diskcache.PutJSON(f.Cache, remote.key("submodules", found.commit), found.submodules)
	}
	return found, err
}
