package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bowline/bowline/internal/argocd"
	"github.com/bowline/bowline/internal/support/wildcard"
)

// Caller is who asks for something in the operator's file. The zero value is allowed nothing.
type Caller struct {
	// Person is someone on their own machine, to whom no policy applies.
	Person bool
	// Generator is a generator request, which names no project.
	Generator bool
	// App, Project and Repo describe an Application. Argo CD 2.14 sends no project.
	App, Project, Repo string
	// Destination is its namespace, and Revision and Path are its source's targetRevision and path.
	Destination, Revision, Path string
}

// CallerOf is the Application that Argo CD's build environment describes.
func CallerOf(env argocd.Env) Caller {
	return Caller{
		App: env[argocd.AppName], Project: env[argocd.AppProject], Repo: env[argocd.AppRepoURL],
		Destination: env[argocd.AppNamespace], Revision: env[argocd.AppTarget], Path: env[argocd.AppPath],
	}
}

// Allow says whom an entry serves. Every field that is set must match; in patterns, * stands for
// any text. An entry without one serves nobody.
type Allow struct {
	Projects []string `yaml:"projects"`
	Repos    []string `yaml:"repos"`
	// These tell apart the Applications of one project and repository, such as production and a preview.
	Applications []string `yaml:"applications"`
	Destinations []string `yaml:"destinations"`
	Revisions    []string `yaml:"revisions"`
	Paths        []string `yaml:"paths"`
	// Generator opens the entry to every ApplicationSet author.
	Generator bool `yaml:"generator"`

	// These narrow what a source gives, not whom it serves.
	Outputs    []string `yaml:"outputs"`
	Workspaces []string `yaml:"workspaces"`
	Namespaces []string `yaml:"namespaces"`
	Stacks     []string `yaml:"stacks"`
}

// ServesApplications reports whether the rule has any key that an Application could match.
func (a *Allow) ServesApplications() bool {
	return a != nil && (a.Projects != nil || a.Repos != nil ||
		a.Applications != nil || a.Destinations != nil || a.Revisions != nil || a.Paths != nil)
}

// Check returns nil if the rule admits the caller, and otherwise says which key would.
func (a *Allow) Check(c Caller) error {
	switch {
	case c.Person:
		return nil
	case c.Generator && a != nil && a.Generator:
		return nil
	case c.Generator:
		return errors.New("the generator may not use it; the operator can set allow.generator: true")
	case !a.ServesApplications():
		return errors.New("it serves no Application; the operator can add allow.projects or allow.repos")
	case a.Projects != nil && c.Project == "" && !slices.Contains(a.Projects, "*"):
		return errors.New(`allow.projects needs the project's name, which Argo CD sends only from 3.0 on; ` +
			`the operator can use allow.repos, or allow.projects: ["*"]`)
	case a.Projects != nil && !wildcard.Matches(a.Projects, c.Project):
		return fmt.Errorf("project %q may not use it; the operator can add it to allow.projects", c.Project)
	case a.Repos != nil && !matchesRepo(a.Repos, c.Repo):
		return fmt.Errorf("repository %q may not use it; the operator can add it to allow.repos", plainRepo(c.Repo))
	}
	return a.checkApplication(c)
}

func (a *Allow) checkApplication(c Caller) error {
	paths := slices.Clone(a.Paths)
	for i := range paths {
		paths[i] = path.Clean(paths[i])
	}
	for _, rule := range []struct {
		key, what, value string
		patterns         []string
	}{
		{"applications", "the Application", c.App, a.Applications},
		{"destinations", "an Application for the namespace", c.Destination, a.Destinations},
		// To Argo CD, no revision is HEAD.
		{"revisions", "an Application at the revision", cmp.Or(c.Revision, "HEAD"), a.Revisions},
		// "prod/../preview" must not pass for a path below prod.
		{"paths", "an Application with the path", path.Clean(c.Path), paths},
	} {
		if rule.patterns != nil && !wildcard.Matches(rule.patterns, rule.value) {
			return fmt.Errorf("%s %q may not use it; the operator can add it to allow.%s",
				rule.what, rule.value, rule.key)
		}
	}
	return nil
}

func matchesRepo(patterns []string, repo string) bool {
	repo = plainRepo(repo)
	// A server resolves "acme/../other", which would otherwise pass for one of acme's.
	if decoded, err := url.PathUnescape(repo); err != nil || strings.Contains(decoded+"/", "/../") {
		return slices.Contains(patterns, "*")
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return wildcard.Matches([]string{plainRepo(pattern)}, repo)
	})
}

// plainRepo drops what does not tell two repositories apart: credentials, case and a .git ending.
func plainRepo(repo string) string {
	if scheme, rest, ok := strings.Cut(repo, "://"); ok {
		rest, _, _ = strings.Cut(rest, "#")
		rest, _, _ = strings.Cut(rest, "?")
		authority, _, _ := strings.Cut(rest, "/")
		repo = scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(repo), "/"), ".git")
}
