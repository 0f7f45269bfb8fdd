package find

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/argocd/application"
	"github.com/bowline/bowline/internal/fleet/checkout"
	"github.com/bowline/bowline/internal/manifest"
	"github.com/bowline/bowline/internal/support/textfile"
)

// Candidate may be a root. Only a render tells whether it yields Applications, and whether another yields it.
type Candidate struct {
	Root
	// Tool builds a chart, a kustomization or a program. It is empty for a file of manifests.
	Tool argocd.Tool
	// Objects are a file's Applications and ApplicationSets, and Settings its AppProjects and Argo CD's ConfigMaps.
	Objects, Settings []manifest.Object
	Err               error
	// Named is set if someone named it, and no search came upon it.
	Named bool
	// Doubtful is set for a file that looks like a patch or a template, and for the defaults of a chart that has
	// values files for its environments.
	Doubtful bool
	// Rank is lower for what is likelier to be a root. Trying those first spares the renders of the others.
	Rank int
}

// The parts of a Rank.
const (
	rankBuilt     = 1
	rankMentioned = 2
	// rankListed is for what a kustomization lists. It is a root only if that does not give it.
	rankListed   = 4
	rankDoubtful = 8
)

// scan is one search of a directory. Its names are from the top of the tree.
type scan struct {
	Search
	dir string
	// guessing is set if nobody said that the directory holds roots.
	guessing bool
	files    []string
	// charts has the directory of each, and texts the files that mention Argo CD's kinds.
	charts map[string]bool
	texts  map[string][]byte
	failed map[string]error
}

var (
	declaresApplication = regexp.MustCompile(`\bkind["']?\s*:\s*["']?Application(Set)?\b`)
	declaresProject     = regexp.MustCompile(`\bkind["']?\s*:\s*["']?AppProject\b`)
	namesSettings       = regexp.MustCompile(`\bname["']?\s*:\s*["']?(` + SettingsName + `|` + ParamsName + `)\b`)
)

// Directory returns the candidates in a directory that was named. A chart or a kustomization stands for itself.
func (s Search) Directory(dir string) ([]Candidate, error) {
	name := s.name(dir)
	if filepath.IsAbs(name) {
		return s.outside(dir)
	}
	names, _ := checkout.EntryNames(dir) // The search reports the error.
	if tool := application.Discover(names); tool != argocd.DirectoryTool && s.checkInside(dir) == nil {
		return []Candidate{{Root: Root{Path: name}, Tool: tool, Named: true}}, nil
	}
	return (&scan{Search: s, dir: name}).candidates()
}

// outside searches a directory that is not in the tree. Nothing there can be built.
func (s Search) outside(dir string) ([]Candidate, error) {
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	s.Tree, s.Trusted = checkout.Open(real, ""), true
	all, err := (&scan{Search: s, dir: "."}).candidates()
	for i := range all {
		all[i].Path = filepath.Join(dir, all[i].Path)
	}
	return slices.DeleteFunc(all, func(c Candidate) bool { return c.Tool != "" }), err
}

// Everywhere returns the candidates of the whole tree, in the order of their paths.
func (s Search) Everywhere() ([]Candidate, error) {
	all, err := (&scan{Search: s, dir: ".", guessing: true}).candidates()
	if err != nil || len(all) == 0 || slices.ContainsFunc(all, Candidate.MayYield) {
		return all, err
	}
	// Where there is nothing better, an Application that leaves its repoURL open will do.
	return (&scan{Search: s, dir: "."}).candidates()
}

func (s *scan) candidates() ([]Candidate, error) {
	if err := s.list(); err != nil {
		return nil, fmt.Errorf("cannot search the directory %s: %w", s.dir, err)
	}
	s.readAll()
	charts, graph := s.chartCandidates(), s.kustomizations()
	all := slices.Concat(s.fileCandidates(), charts, graph.candidates(s, charts), s.programCandidates(charts))
	all = slices.DeleteFunc(all, func(c Candidate) bool { return graph.patches[c.Path] })
	isFixture := s.fixtures()
	if slices.ContainsFunc(all, func(c Candidate) bool { return c.MayYield() && !isFixture(c.Path) }) {
		all = slices.DeleteFunc(all, func(c Candidate) bool { return isFixture(c.Path) })
	}
	mentioned := s.mentionedPaths()
	for i := range all {
		c := &all[i]
		for _, part := range []struct {
			applies bool
			rank    int
		}{
			{c.Tool != "", rankBuilt}, {c.isMentioned(mentioned), rankMentioned},
			{graph.listed[c.Path], rankListed}, {c.Doubtful, rankDoubtful},
		} {
			if part.applies {
				c.Rank += part.rank
			}
		}
	}
	slices.SortFunc(all, func(a, b Candidate) int { return cmp.Compare(a.String(), b.String()) })
	return all, nil
}

// MayYield is false for a file that holds only settings, and for a doubtful candidate.
func (c Candidate) MayYield() bool {
	return !c.Doubtful && (c.Tool != "" || c.Err != nil || len(c.Objects) > 0)
}

// list leaves out hidden directories, but for one such as .argocd when guessing.
func (s *scan) list() error {
	top, tree := filepath.Join(s.Tree.Root, s.dir), s.Tree
	if s.dir != "." {
		real, err := filepath.EvalSymlinks(top)
		if err = cmp.Or(s.checkInside(top), err); err != nil {
			return err
		}
		tree = checkout.Open(real, "")
	}
	names, err := tree.Files()
	others := s.Tree.Relative(s.NotManifests)
	s.charts = map[string]bool{}
	for _, name := range names {
		isHidden := func(dir string) bool {
			return dir != "." && dir[0] == '.' && (!s.guessing || !strings.Contains(dir, "argo"))
		}
		if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), isHidden) {
			continue
		}
		name = path.Join(s.dir, name)
		isOther := func(dir string) bool { return dir != s.dir && dir != name && checkout.IsWithin(name, dir) }
		if slices.ContainsFunc(others, isOther) {
			continue
		}
		if s.files = append(s.files, name); path.Base(name) == "Chart.yaml" {
			s.charts[path.Dir(name)] = true
		}
	}
	return err
}

func isYAMLOrJSON(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

func (s *scan) text(name string) ([]byte, error) {
	file := filepath.Join(s.Tree.Root, name)
	// The directories on the way are no links, so only a link needs the costly check.
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
		return textfile.Read(file, MaxFileSize)
	}
	return s.read(file)
}

func (s *scan) readAll() {
	texts, errs := make([][]byte, len(s.files)), make([]error, len(s.files))
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() error {
			for i := first; i < len(s.files); i += workers {
				if name := s.files[i]; isYAMLOrJSON(name) || path.Ext(name) == ".tpl" {
					if texts[i], errs[i] = s.text(name); !mentionsArgoCD(texts[i]) {
						texts[i] = nil
					}
				}
			}
			return nil
		})
	}
	_ = group.Wait() // Each file has its own error.
	s.texts, s.failed = map[string][]byte{}, map[string]error{}
	for i, name := range s.files {
		if texts[i] != nil {
			s.texts[name] = texts[i]
		} else if errs[i] != nil && !s.guessing {
			s.failed[name] = errs[i]
		}
	}
}

func (s *scan) fileCandidates() (all []Candidate) {
	for _, name := range s.files {
		text, c := s.texts[name], Candidate{Root: Root{Path: name}, Err: s.failed[name]}
		if text == nil && c.Err == nil || !isYAMLOrJSON(name) || s.isTemplate(name) || ProgramTool(name) != "" {
			continue
		}
		if c.Err == nil {
			c.Err = c.parse(text, filepath.Join(s.Tree.Root, name))
		}
		if text != nil && c.Err != nil && !mentionsApplication(text) || c.Err == nil && c.isEmpty() {
			continue
		}
		if c.Err != nil {
			c.Doubtful = templateAction.Match(text)
		} else if whole := slices.DeleteFunc(slices.Clone(c.Objects), s.isFragment); len(whole) > 0 {
			c.Objects = slices.DeleteFunc(c.Objects, isPatch)
		} else {
			c.Doubtful = len(c.Objects) > 0
		}
		all = append(all, c)
	}
	return all
}

func (c Candidate) isEmpty() bool { return len(c.Objects)+len(c.Settings) == 0 }

// pathField finds the paths of sources, as far as they are plain text.
var pathField = regexp.MustCompile(`\bpath["']?\s*:\s*["']?([\w./-]+)`)

// mentionedPaths has, for each path that a source seems to name, the files that name it.
func (s *scan) mentionedPaths() map[string][]string {
	mentioned := map[string][]string{}
	for name, text := range s.texts {
		for _, match := range pathField.FindAllSubmatch(text, -1) {
			if dir := path.Clean(string(match[1])); len(mentioned[dir]) < 2 && !slices.Contains(mentioned[dir], name) {
				mentioned[dir] = append(mentioned[dir], name)
			}
		}
	}
	return mentioned
}

func (c Candidate) isMentioned(mentioned map[string][]string) bool {
	isOther := func(file string) bool { return !checkout.IsWithin(file, c.Path) }
	return slices.ContainsFunc(upwards(c.Path), func(dir string) bool {
		return slices.ContainsFunc(mentioned[dir], isOther)
	})
}

// upwards lists a path and the directories above it, up to the top of the tree.
func upwards(name string) []string {
	all := []string{name}
	for name != "." && name != "/" {
		name = path.Dir(name)
		all = append(all, name)
	}
	return all
}
