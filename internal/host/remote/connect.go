package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/support/redact"
)

// argoCDKnownHosts is where Argo CD mounts the host keys that its operator trusts.
const argoCDKnownHosts = "/app/config/ssh/ssh_known_hosts"

var (
	sshUser = regexp.MustCompile(`^\w[\w.-]*$`)
	// These would point git at the repository that Bowline was started from, as in a hook.
	repositoryVariable = regexp.MustCompile(
		`^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|` +
			`NAMESPACE|SHALLOW_FILE)=`)
)

// connection is the URL and the environment with which git reaches a repository.
type connection struct {
	url   string
	env   []string
	route *access.Route
	relay *relay
}

func connect(ctx context.Context, remote gitRemote, dir string) (connection, error) {
	c := connection{url: remote.address, route: remote.route}
	if c.route == nil {
		c.env = append(slices.DeleteFunc(os.Environ(), repositoryVariable.MatchString), "GIT_TERMINAL_PROMPT=0",
			"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
		return c, nil
	}
	c.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
	}
	u := c.route.URL
	if u.Scheme == "http" || u.Scheme == "https" {
		var err error
		if c.relay, err = startRelay(ctx, c.route); err != nil {
			return c, err
		}
		c.url, c.env = c.relay.url, append(c.env, "GIT_ALLOW_PROTOCOL=http")
		return c, nil
	}
	// The address that was checked is the one dialled, whatever DNS says next.
	addr, err := c.route.Resolve(ctx)
	if err != nil {
		return c, err
	}
	c.env = append(c.env, "GIT_ALLOW_PROTOCOL="+u.Scheme)
	if u.Scheme == "git" {
		c.url = (&url.URL{
			Scheme: "git", Host: net.JoinHostPort(addr.String(), cmp.Or(u.Port(), "9418")), Path: u.Path,
		}).String()
		return c, nil
	}
	user := cmp.Or(u.User.Username(), "git")
	if !sshUser.MatchString(user) {
		return c, errors.New("the URL's user name is not valid")
	}
	c.url = (&url.URL{Scheme: "ssh", User: url.User(user), Host: u.Host, Path: u.Path}).String()
	if !strings.HasPrefix(remote.address, "ssh://") {
		// In git@host:path, the path is relative to the user's home.
		c.url = user + "@" + u.Host + ":" + strings.SplitN(remote.address, ":", 2)[1]
	}
	command, err := sshCommand(c.route, addr.String(), dir)
	c.env = append(c.env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+command)
	return c, err
}

// sshCommand returns the ssh command for git to run. It uses the route's key and nothing of the account that Bowline
// runs as.
func sshCommand(route *access.Route, addr, dir string) (string, error) {
	if len(route.SSHKey) == 0 {
		return "", fmt.Errorf("there is no ssh key for it; %s", route.LoginAdvice())
	}
	keyFile := filepath.Join(dir, "ssh-key")
	if err := os.WriteFile(keyFile, append(slices.Clip(route.SSHKey), '\n'), 0o600); err != nil {
		return "", err
	}
	alias := route.URL.Hostname()
	if port := route.URL.Port(); port != "" && port != "22" {
		alias = "[" + alias + "]:" + port
	}
	checking := "yes"
	if route.SkipTLSVerify {
		checking = "no"
	}
	knownHosts, err := filepath.Abs(cmp.Or(route.KnownHostsFile, argoCDKnownHosts))
	args := []string{"ssh", "-F", os.DevNull, "-i", keyFile}
	for _, option := range []string{
		"BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", "ConnectTimeout=15",
		"UpdateHostKeys=no", "CheckHostIP=no",
		"HostName=" + addr, "HostKeyAlias=" + alias, "StrictHostKeyChecking=" + checking,
		"UserKnownHostsFile=" + os.DevNull, `GlobalKnownHostsFile="` + knownHosts + `"`,
	} {
		args = append(args, "-o", option)
	}
	return shellescape.QuoteCommand(args), err
}

// explain turns what git printed into an error.
func (c connection) explain(stderr string) error {
	if c.relay != nil {
		if err := c.relay.failure(); err != nil {
			return err
		}
		stderr = strings.ReplaceAll(stderr, c.relay.url, access.Show(c.route.URL))
	}
	switch {
	case c.route == nil:
	case strings.Contains(stderr, "Host key verification failed"):
		return errors.New("the server's host key is unknown or has changed; " +
			"list it in the knownHostsFile of its entry in repositories")
	case strings.Contains(stderr, "Permission denied"):
		return fmt.Errorf("the server refused the login; %s", c.route.LoginAdvice())
	}
	message := strings.Join(strings.Fields(redact.URLs(stderr)), " ")
	return fmt.Errorf("git says: %.400s", strings.ReplaceAll(message, "fatal: ", ""))
}
