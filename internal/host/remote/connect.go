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

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/host/access"
	"github.com/bowline/bowline/internal/support/redact"
)

// argoCDKnownHosts is where Argo CD mounts the host keys that its operator trusts.
const argoCDKnownHosts = "/app/config/ssh/ssh_known_hosts"

var (
	sshUser = regexp.MustCompile(`^\w[\w.-]*$`)
	// noConnection matches what curl and ssh say when they get no answer.
	noConnection = regexp.MustCompile(`(?i)could not resolve|failed to connect|connect to host|unable to connect`)
	// These would point git at the repository that Bowline was started from, as in a hook.
	repositoryVariable = regexp.MustCompile(
		`^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|` +
			`NAMESPACE|SHALLOW_FILE)=`)
)

// connect sets the URL and the environment with which git reaches the remote.
func (r *bareRepo) connect(ctx context.Context) (err error) {
	if r.route == nil {
		r.url = r.address
		r.env = append(slices.DeleteFunc(os.Environ(), repositoryVariable.MatchString), "GIT_TERMINAL_PROMPT=0",
			"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
		return nil
	}
	r.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
	}
	u := r.route.URL
	if u.Scheme == "http" || u.Scheme == "https" {
		if r.relay, err = startRelay(ctx, r.route); err != nil {
			return err
		}
		r.url, r.env = r.relay.url, append(r.env, "GIT_ALLOW_PROTOCOL=http")
		return nil
	}
	// The address that was checked is the one dialled, whatever DNS says next.
	addr, err := r.route.Resolve(ctx)
	if err != nil {
		return access.Explain(err)
	}
	r.env = append(r.env, "GIT_ALLOW_PROTOCOL="+u.Scheme)
	if u.Scheme == "git" {
		r.url = (&url.URL{
			Scheme: "git", Host: net.JoinHostPort(addr.String(), cmp.Or(u.Port(), "9418")), Path: u.Path,
		}).String()
		return nil
	}
	user := cmp.Or(u.User.Username(), "git")
	if !sshUser.MatchString(user) {
		return errors.New("the URL's user name is not valid")
	}
	r.url = (&url.URL{Scheme: "ssh", User: url.User(user), Host: u.Host, Path: u.Path}).String()
	if !strings.HasPrefix(r.address, "ssh://") {
		// In git@host:path, the path is relative to the user's home.
		r.url = user + "@" + u.Host + ":" + strings.SplitN(r.address, ":", 2)[1]
	}
	command, err := sshCommand(r.route, addr.String(), r.dir)
	r.env = append(r.env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+command)
	return err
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
func (r *bareRepo) explain(stderr string) error {
	if r.relay != nil {
		if err := r.relay.failure(); err != nil {
			return err
		}
		if noConnection.MatchString(stderr) {
			return host.Unreachable.Errorf("this machine has no network, not even loopback")
		}
		stderr = strings.ReplaceAll(stderr, r.relay.url, access.Show(r.route.URL))
	}
	switch {
	case r.route == nil:
	case strings.Contains(stderr, "Host key verification failed"):
		return errors.New("the server's host key is unknown or has changed; " +
			"list it in the knownHostsFile of its entry in repositories")
	case strings.Contains(stderr, "Permission denied"):
		return fmt.Errorf("the server refused the login; %s", r.route.LoginAdvice())
	}
	message := strings.Join(strings.Fields(redact.URLs(stderr)), " ")
	err := fmt.Errorf("git says: %.400s", strings.ReplaceAll(message, "fatal: ", ""))
	if noConnection.MatchString(stderr) {
		return host.Unreachable.Mark(err)
	}
	return err
}
