package charts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/host/diskcache"
	"github.com/bowline/bowline/internal/support/bounded"
)

const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
	versionLabel     = "org.opencontainers.image.version"
	maxTags          = 100_000
)

var (
	tagPattern    = regexp.MustCompile(`^\w[\w.+-]{0,127}$`)
	nextPage      = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next`)
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// registry is one chart's repository in a registry. It logs in once in a render.
type registry struct {
	route    *access.Route
	name     name.Repository
	puller   *remote.Puller
	versions func() ([]string, error)
}

// layer is the archive that a manifest points to.
type layer struct {
	Version, Digest string
	Size            int64
}

func (s *Session) resolveOCI(ctx context.Context, repo *url.URL, ref host.ChartRef) (origin, error) {
	ctx, cancel := context.WithTimeout(ctx, access.DownloadTimeout)
	defer cancel()
	location, tag, digest, err := splitReference(repo.JoinPath("/", ref.Name), ref.Version)
	if err != nil {
		return origin{}, err
	}
	route, err := s.network.Route(location.String(), ref.Access)
	if err != nil {
		return origin{}, err
	}
	pin := diskcache.KeyOf("oci pin", route.URL.String(), route.Identity, tag, digest)
	found, pinned := diskcache.GetJSON[layer](s.cache, pin)
	if pinned = pinned && s.cache.Has(archiveKey(found.Digest)); !pinned {
		if found, err = s.findLayer(ctx, route, tag, digest); err != nil {
			return origin{}, err
		}
	}
	key := diskcache.KeyOf("oci layer", route.URL.String(), route.Identity, found.Digest)
	from := origin{
		Chart:   host.Chart{Name: path.Base(location.Path), Version: found.Version, Digest: found.Digest},
		records: []diskcache.Key{pin, key},
		download: func(ctx context.Context) ([]byte, error) {
			r, err := s.registry(ctx, route)
			if err != nil {
				return nil, err
			}
			return r.download(ctx, found)
		},
	}
	// A manifest may name any digest, so only pulling the layer once shows the right to have it.
	from, err = s.fetchOnce(ctx, key, from)
	if err == nil && !pinned && (digest != "" || isPinned(tag)) {
		diskcache.PutJSON(s.cache, pin, found)
	}
	return from, err
}

// splitReference takes the tag and the digest from the end of the URL or from the version.
func splitReference(u *url.URL, version string) (location *url.URL, tag, digest string, err error) {
	rest, urlDigest, _ := strings.Cut(u.Path, "@")
	rest, urlTag, _ := strings.Cut(rest, ":")
	if tag, digest, _ = strings.Cut(version, "@"); strings.HasPrefix(tag, "sha256:") {
		tag, digest = "", tag
	}
	if urlTag != "" && tag != "" && tag != urlTag && tag != anyVersion ||
		urlDigest != "" && digest != "" && digest != urlDigest {
		return nil, "", "", errors.New("the URL and the version name different releases; keep one of them")
	}
	tag, digest = cmp.Or(urlTag, tag), cmp.Or(urlDigest, digest)
	if digest != "" && !digestPattern.MatchString(digest) {
		return nil, "", "", errors.New("a digest is written sha256: and 64 hexadecimal digits")
	}
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, Path: strings.TrimSuffix(rest, "/")}, tag, digest, nil
}

func (s *Session) registry(ctx context.Context, route *access.Route) (*registry, error) {
	key := diskcache.KeyOf(route.URL.String(), route.Identity)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r, ok := s.registries[key]; ok {
		return r, nil
	}
	repository, err := route.Repository()
	if err != nil {
		return nil, err
	}
	puller, err := remote.NewPuller(route.RegistryOptions(context.WithoutCancel(ctx))...)
	if err != nil {
		return nil, err
	}
	s.registries[key] = &registry{route: route, name: repository, puller: puller}
	return s.registries[key], nil
}

func (s *Session) findLayer(ctx context.Context, route *access.Route, tag, digest string) (layer, error) {
	defer s.progress.Step("index", access.Show(route.URL))()
	r, err := s.registry(ctx, route)
	if err != nil {
		return layer{}, err
	}
	if digest != "" {
		// As for Helm, a tag beside a digest need not exist, but must not name something else.
		if isTag(tag) {
			if tagged, err := r.puller.Head(ctx, r.tag(tag)); err == nil && tagged.Digest.String() != digest {
				return layer{}, fmt.Errorf("tag %s now has the digest %s; update the digest or the tag",
					tag, tagged.Digest)
			}
		}
		return r.layer(ctx, r.name.Digest(digest), tag)
	}
	if !isTag(tag) {
		s.mu.Lock()
		if r.versions == nil {
			r.versions = sync.OnceValues(func() ([]string, error) { return r.listVersions(ctx) })
		}
		list := r.versions
		s.mu.Unlock()
		versions, err := list()
		if err != nil {
			return layer{}, err
		}
		n, err := choose(versions, tag)
		if err != nil {
			return layer{}, err
		}
		tag = versions[n]
	}
	return r.layer(ctx, r.tag(tag), tag)
}

// isTag tells a tag from a range. In a registry, Helm takes 1.2 for a tag and 1.2.x for a range.
func isTag(version string) bool {
	_, notVersion := semver.NewVersion(version)
	_, notRange := semver.NewConstraint(version)
	return tagPattern.MatchString(version) && (notVersion == nil || notRange != nil)
}

// A tag cannot hold a plus, so Helm writes an underscore.
func (r *registry) tag(version string) name.Tag {
	return r.name.Tag(strings.ReplaceAll(version, "+", "_"))
}

// listVersions follows the pages itself: the library refuses those of a registry that has TLS
// and a private address.
func (r *registry) listVersions(ctx context.Context) ([]string, error) {
	client, err := r.route.RegistryClient(ctx, r.name.Scope("pull"))
	if err != nil {
		return nil, err
	}
	var versions []string
	next := &url.URL{Path: "/v2/" + r.name.RepositoryStr() + "/tags/list", RawQuery: "n=1000"}
	for seen := 0; ; {
		body, header, err := r.route.AskRegistry(ctx, client, next.RequestURI())
		if err != nil {
			return nil, err
		}
		var page struct{ Tags []string }
		if json.Unmarshal(body, &page) != nil {
			return nil, errors.New("the registry's answer is not a list of tags")
		}
		if seen += max(len(page.Tags), 100); seen > maxTags {
			return nil, fmt.Errorf("the repository has more than the limit of %d tags; pin the version", maxTags)
		}
		for _, tag := range page.Tags {
			if version, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
				versions = append(versions, version.String())
			}
		}
		link := nextPage.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if link == nil {
			return newestFirst(versions, func(version string) string { return version }), nil
		}
		if next, err = next.Parse(link[1]); err != nil {
			return nil, errors.New("the registry's link to more tags is not valid")
		}
	}
}

func (r *registry) layer(ctx context.Context, ref name.Reference, version string) (layer, error) {
	answer, err := r.puller.Get(ctx, ref)
	if err != nil {
		return layer{}, r.route.RegistryError(err)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(answer.Manifest))
	if err != nil {
		return layer{}, errors.New("the registry's answer is not a manifest")
	}
	n := slices.IndexFunc(manifest.Layers, func(l v1.Descriptor) bool {
		return l.MediaType == chartLayer || l.MediaType == legacyChartLayer
	})
	if n < 0 {
		return layer{}, errors.New("it is an image or another artifact, not a Helm chart")
	}
	return layer{
		Version: cmp.Or(manifest.Annotations[versionLabel], version),
		Digest:  manifest.Layers[n].Digest.String(),
		Size:    manifest.Layers[n].Size,
	}, nil
}

// download returns the bytes of a layer, and fails unless they match its digest.
func (r *registry) download(ctx context.Context, l layer) ([]byte, error) {
	blob, err := r.puller.Layer(ctx, r.name.Digest(l.Digest))
	if err != nil {
		return nil, r.route.RegistryError(err)
	}
	body, err := blob.Compressed()
	if err != nil {
		return nil, r.route.RegistryError(err)
	}
	defer body.Close()
	return bounded.ReadAll(body, "it", l.Size, maxArchiveSize)
}
