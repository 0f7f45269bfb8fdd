package harness

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/user"
	"strings"
	"testing"
	"time"
)

// Gitea is a forge with one user, an administrator.
type Gitea struct {
	*Process
	URL, User, Password, Token string
}

const giteaSettings = `RUN_USER = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[2]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]s
ROOT_URL = http://127.0.0.1:%[3]s/
DISABLE_SSH = true
OFFLINE_MODE = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = warn
`

// StartGitea starts a Gitea server for this test.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	dir, address := TempDir(t), FreeAddress(t)
	account, err := user.Current()
	check(t, err)
	WriteFiles(t, dir, Files{"app.ini": fmt.Sprintf(giteaSettings, account.Username, dir, Port(address))})
	gitea := func(args ...string) Command {
		return Command{
			Program: "gitea", Args: append([]string{"--config", dir + "/app.ini"}, args...),
			Env: []string{"USER=" + account.Username},
		}
	}
	g := &Gitea{URL: "http://" + address, User: "acme", Password: rand.Text()}
	Run(t, gitea("migrate"))
	Run(t, gitea("admin", "user", "create", "--admin", "--username", g.User, "--password", g.Password,
		"--email", "acme@example.com", "--must-change-password=false"))
	g.Process = Start(t, gitea("web"))
	g.WaitHealthy(t, g.URL+"/api/healthz")
	g.Token = g.API(t, http.MethodPost, "/users/"+g.User+"/tokens", `{"name": "test", "scopes": ["all"]}`).
		String("sha1")
	return g
}

// API calls a path under /api/v1 with a JSON body, as the administrator. An answer that is a list
// is returned under the key "items".
func (g *Gitea) API(t testing.TB, method, path, body string) (answer Object) {
	t.Helper()
	header := http.Header{"Content-Type": {"application/json"}}
	check(t, call(&http.Client{Timeout: time.Minute}, method, g.withPassword("/api/v1"+path), header, body, &answer))
	return answer
}

// NewRepo makes a public repository, User/name, and pushes a commit of files to its branch main.
// The Repo's URL is Gitea's, and its remote "origin" can be pushed to.
func (g *Gitea) NewRepo(t testing.TB, name string, files Files) *Repo {
	t.Helper()
	g.API(t, http.MethodPost, "/user/repos", fmt.Sprintf(`{"name": %q, "default_branch": "main"}`, name))
	path := "/" + g.User + "/" + name + ".git"
	repo := NewRepo(t, files)
	repo.URL = g.URL + path
	repo.Git(t, "remote", "add", "origin", g.withPassword(path))
	repo.Git(t, "push", "--quiet", "origin", "main")
	// Gitea learns of the push from a queue. Until then it answers "not found" to a new pull request.
	Eventually(t, "Gitea to see the first push", func() error {
		if empty := g.API(t, http.MethodGet, "/repos/"+g.User+"/"+name, "").String("empty"); empty != "false" {
			return fmt.Errorf("the repository's field empty is %q", empty)
		}
		return nil
	})
	return repo
}

func (g *Gitea) withPassword(path string) string {
	return strings.Replace(g.URL, "://", "://"+g.User+":"+g.Password+"@", 1) + path
}
