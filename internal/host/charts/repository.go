package charts

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
)

// revalidated is what is kept of a file that may change under its URL.
type revalidated struct {
	access.Validators
	host.Chart
	Size int
}

func (s *Session) resolveInRepository(ctx context.Context, repo *url.URL, ref host.ChartRef) (origin, error) {
	route, err := s.network.Route(repo.JoinPath("index.yaml").String(), ref.Access)
	if err != nil {
		return origin{}, err
	}
	pin := diskcache.KeyOf("pin", route.URL.String(), route.Identity, ref.Name, ref.Version)
	if found, ok := diskcache.GetJSON[release](s.cache, pin); ok {
		from, err := s.fetchRelease(ctx, repo, ref, found, pin)
		if err == nil && !from.unverified || ctx.Err() != nil {
			return from, err
		}
		// The archive may have moved or changed since the index was read.
	}
	fetched, err := s.index(ctx, route)
	if err != nil {
		return origin{}, err
	}
	found, err := s.findRelease(fetched, ref)
	if err != nil {
		return origin{}, err
	}
	from, err := s.fetchRelease(ctx, repo, ref, found, pin)
	if err == nil && isPinned(ref.Version) && !fetched.endsInLine && !from.unverified {
		diskcache.PutJSON(s.cache, pin, found)
	}
	return from, err
}

func (s *Session) findRelease(fetched *fetchedIndex, ref host.ChartRef) (release, error) {
	choice := diskcache.KeyOf("choice", fetched.digest, ref.Name, ref.Version)
	if found, ok := diskcache.GetJSON[release](s.cache, choice); ok {
		return found, nil
	}
	parsed, err := fetched.load()
	if err != nil {
		return release{}, err
	}
	found, err := parsed.find(ref.Name, ref.Version)
	if err == nil && !isPinned(ref.Version) {
		diskcache.PutJSON(s.cache, choice, found)
	}
	return found, err
}

func (s *Session) fetchRelease(
	ctx context.Context, repo *url.URL, ref host.ChartRef, found release, pin diskcache.Key,
) (origin, error) {
	target, err := archiveURL(repo, found.URL)
	if err != nil {
		return origin{}, err
	}
	own := ref.Access
	// As in Helm, a registry has a login of its own, and never gets the repository's.
	if target.Scheme == "oci" || !own.PassCredentials && !access.SameOrigin(repo, target) {
		own.Username, own.Password, own.Cert, own.Key = "", "", nil, nil
	}
	if target.Scheme == "oci" {
		from, err := s.pullRelease(ctx, target, found.Version, own)
		from.Name, from.Version, from.records = ref.Name, found.Version, append(from.records, pin)
		return from, err
	}
	route, err := s.network.Route(target.String(), own)
	if err != nil {
		return origin{}, err
	}
	key := diskcache.KeyOf("download", route.URL.String(), route.Identity, found.Version, found.Digest)
	from := origin{
		Chart:    host.Chart{Name: ref.Name, Version: found.Version},
		download: downloader(route),
		records:  []diskcache.Key{pin, key},
	}
	if found.Digest != "" {
		from.Digest = "sha256:" + strings.TrimPrefix(strings.ToLower(found.Digest), "sha256:")
	}
	return s.fetchOnce(ctx, key, from)
}

// pullRelease follows an index into a registry. The version is the tag only if the URL has neither tag nor digest.
func (s *Session) pullRelease(ctx context.Context, target *url.URL, version string, own host.Access) (origin, error) {
	if strings.ContainsAny(target.Path, ":@") {
		version = ""
	}
	from, err := s.resolveOCI(ctx, target, host.ChartRef{Version: version, Access: own})
	if err != nil {
		return from, fmt.Errorf("its index points to %s: %w", access.Show(target), err)
	}
	return from, nil
}

// archiveURL follows Helm: a relative URL is below the repository, and takes over its query.
func archiveURL(repo *url.URL, listed string) (*url.URL, error) {
	target, err := url.Parse(listed)
	if err != nil {
		return nil, errors.New("the index gives a URL that is not valid")
	}
	if !target.IsAbs() {
		target = repo.JoinPath("/").ResolveReference(target)
		target.RawQuery = repo.RawQuery
	}
	if target.User == nil && access.SameOrigin(repo, target) {
		target.User = repo.User
	}
	return target, nil
}

func downloader(route *access.Route) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		download, err := route.Get(ctx, access.Request{Limit: maxArchiveSize})
		return download.Data, err
	}
}

// resolveArchiveURL resolves a chart that is named by its archive's URL. It asks the server each time, since nothing
// says that the URL names a fixed version.
func (s *Session) resolveArchiveURL(ctx context.Context, ref host.ChartRef) (origin, error) {
	route, err := s.network.Route(ref.Repo, ref.Access)
	if err != nil {
		return origin{}, err
	}
	defer s.progress.Step("download", access.Show(route.URL))()
	key := diskcache.KeyOf("archive URL", route.URL.String(), route.Identity)
	unlock, err := s.cache.Lock(ctx, key)
	if err != nil {
		return origin{}, err
	}
	defer unlock()
	known, ok := diskcache.GetJSON[revalidated](s.cache, key)
	if !ok || !s.cache.Has(archiveKey(known.Digest)) {
		known = revalidated{}
	}
	download, err := route.Get(ctx, access.Request{Limit: maxArchiveSize, Known: known.Validators})
	if err != nil {
		return origin{}, err
	}
	if !download.NotModified {
		if known.Chart, err = inspect(download.Data); err != nil {
			return origin{}, err
		}
		known.Digest, known.Validators = digestOf(download.Data), download.Validators
		s.keep(known.Digest, download.Data)
		diskcache.PutJSON(s.cache, key, known)
	}
	return origin{Chart: known.Chart, download: downloader(route), records: []diskcache.Key{key}}, nil
}
