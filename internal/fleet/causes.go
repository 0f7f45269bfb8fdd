package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/redact"
	"github.com/bowline/bowline/internal/support/suggest"
)

// entries lists the source's directory.
func (s *Source) entries(dir string) ([]string, error) {
	tree := s.trees[0]
	real, err := tree.Resolve(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names, err := checkout.EntryNames(real)
	if err != nil || filepath.IsAbs(dir) {
		return nil, s.noSuchPath(dir)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the directory %s is empty, so git does not have it; put a file in it", dir)
	}
	return names, nil
}

// noSuchPath blames the checkout only if that may be of another repository.
func (s *Source) noSuchPath(dir string) error {
	tree := s.trees[0]
	fetched := tree.Clone == nil && tree.Revision != ""
	if !fetched && !tree.Clone.HasRemote(s.RepoURL) {
		return fmt.Errorf("the path %s is not a directory of the checkout; restore it or, if %s is another "+
			"repository, name its checkout with --repo URL=DIR", dir, redact.URLs(s.RepoURL))
	}
	parent, _ := tree.Resolve(path.Dir(path.Clean(dir))) // Without one, nothing is near.
	siblings, _ := checkout.EntryNames(parent)
	siblings = slices.DeleteFunc(siblings, func(name string) bool { return name == path.Base(dir) })
	at := ""
	if s.TargetRevision != "" && s.TargetRevision != "HEAD" {
		at = " at " + s.TargetRevision
	}
	return fmt.Errorf("the path %s is not a directory of the repository%s%s; restore it, or change or remove the "+
		"Application", dir, at, suggest.Near(path.Base(dir), siblings))
}

// blameGitCrypt adds to the failure of a render a file that it read, and that git has only as ciphertext.
func (s *Source) blameGitCrypt() error {
	err := s.Err
	if err != nil && ReasonOf(err) == FailedRender {
		s.EachFile(func(name string, text []byte) {
			if bytes.HasPrefix(text, []byte("\x00GITCRYPT\x00")) {
				err = fmt.Errorf("it reads %s, which git-crypt has encrypted, and Bowline runs none of git's filters, "+
					"even in an unlocked clone\n  %w", name, s.Err)
			}
		})
	}
	return err
}

// unfilled matches what the older style of template leaves of a parameter that it was not given.
var unfilled = regexp.MustCompile(`\{\{ *([A-Za-z][\w./-]*) *}}`)

// blameParameters adds to the failure of a generated Application the parameters that stayed in it as text.
func (f *found) blameParameters(err error) error {
	if err == nil || f.ancestors[len(f.ancestors)-1].Kind != SetKind {
		return err
	}
	var names []string
	for _, match := range unfilled.FindAllSubmatch(f.JSON, -1) {
		names = append(names, string(match[1]))
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return err
	}
	const longest = 200
	list := f.mask.Message(redact.Clip(strings.Join(names, ", "), longest))
	return fmt.Errorf("%w\n  no generator gave %s, so the braces stayed; check the template's names, "+
		"and the clusters' labels and annotations", err, list)
}

// blameGenerator adds to the failure of an ApplicationSet that its plugin generator seems not to be Bowline's, which
// is the one that answered for it. It also notes the remedy.
func (f *found) blameGenerator(err error) error {
	other := ""
	eachGenerator(f.Object, "plugin", func(plugin manifest.Map) {
		if name := manifest.String(plugin, "configMapRef", "name"); !strings.Contains(name, "bowline") {
			other = max(other, name)
		}
	})
	if other == "" {
		return err
	} else if len(f.remedies) == 0 {
		f.remedies = hideRemedies(f.mask, []Remedy{{"--params ../params.yaml", "First write there, as a list of " +
			"parameter sets, what the plugin generator " + other + " answers in your cluster."}})
	}
	return fmt.Errorf("%w\n  Bowline answers for every plugin generator; if %s is another's, give its answer with "+
		"--params FILE, or leave the ApplicationSet out with --skip", err, other)
}
