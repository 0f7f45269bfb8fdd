// Package checkout finds the repository that a directory is part of.
package checkout

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root is the top of the git checkout that holds dir, which is absolute, or dir if there is none.
func Root(dir string) string {
	for candidate := dir; ; candidate = filepath.Dir(candidate) {
		if exists(filepath.Join(candidate, ".git")) {
			return candidate
		}
		if candidate == filepath.Dir(candidate) {
			return dir
		}
	}
}

// PluginRoot is the top of what Argo CD sent, for a plugin command that runs in dir on behalf of an
// Application with that source path.
func PluginRoot(dir, sourcePath string) string {
	// The stock cmp-server unpacks into _cmp_server/UUID. With manifest-generate-paths that is
	// below the top of the repository, so the source path alone would lead too far up.
	if above, below, found := strings.Cut(dir, "/_cmp_server/"); found {
		request, _, _ := strings.Cut(below, "/")
		return above + "/_cmp_server/" + request
	}
	if root, found := strings.CutSuffix(dir, filepath.Clean("/"+sourcePath)); found && root != "" {
		return root
	}
	if sourcePath != "" && filepath.Clean(sourcePath) == "." {
		return dir
	}
	return Root(dir)
}

// Revision is the commit that root is at, or empty if git cannot say.
func Revision(ctx context.Context, root string) string { return git(ctx, root, "rev-parse", "HEAD") }

// Origin is the URL that root was cloned from, or empty if git cannot say.
func Origin(ctx context.Context, root string) string {
	return git(ctx, root, "config", "--get", "remote.origin.url")
}

// Branch is the branch that is checked out in root, or empty if there is none.
func Branch(ctx context.Context, root string) string {
	return git(ctx, root, "symbolic-ref", "--quiet", "--short", "HEAD")
}

// Remotes lists the URLs of all of root's remotes.
func Remotes(ctx context.Context, root string) []string {
	var urls []string
	for line := range strings.Lines(git(ctx, root, "config", "--get-regexp", `^remote\..*\.url$`)) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}

// SameRepository matches the URLs that Argo CD takes for the same. It also matches a repository's ssh and https
// URLs, since people clone by one while Applications name the other.
func SameRepository(a, b string) bool { return hostAndPath(a) == hostAndPath(b) }

func hostAndPath(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(strings.ToLower(strings.TrimSpace(url)), "/"), ".git")
	if _, rest, hasScheme := strings.Cut(url, "://"); hasScheme {
		url = rest
	} else {
		url = strings.Replace(url, ":", "/", 1)
	}
	host, path, _ := strings.Cut(url, "/")
	return host[strings.LastIndex(host, "@")+1:] + "/" + strings.TrimLeft(path, "/")
}

func git(ctx context.Context, root string, args ...string) string {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
