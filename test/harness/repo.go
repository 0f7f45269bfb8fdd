package harness

import (
	"strings"
	"testing"
)

// Repo is a git repository on disk.
type Repo struct {
	// Dir is the work tree, and URL is how Argo CD reaches the repository.
	Dir, URL string
}

// NewRepo makes a repository whose branch main has one commit, of files.
func NewRepo(t testing.TB, files Files) *Repo {
	t.Helper()
	dir := TempDir(t)
	r := &Repo{Dir: dir, URL: "file://" + dir}
	r.Git(t, "init", "--quiet", "--initial-branch", "main")
	r.Commit(t, files)
	return r
}

// Commit writes files, commits them with any other change in the work tree, and returns the commit's id.
func (r *Repo) Commit(t testing.TB, files Files) string {
	t.Helper()
	WriteFiles(t, r.Dir, files)
	r.Git(t, "add", "--all")
	r.Git(t, "commit", "--quiet", "--allow-empty", "--message", "Change")
	return r.Head(t)
}

// Head returns the id of the commit that is checked out.
func (r *Repo) Head(t testing.TB) string {
	t.Helper()
	return r.Git(t, "rev-parse", "HEAD")
}

// Git runs git in the work tree and returns its output, trimmed.
func (r *Repo) Git(t testing.TB, args ...string) string {
	t.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}
	return strings.TrimSpace(Run(t, Command{Program: "git", Args: append(identity, args...), Dir: r.Dir}))
}
