package access

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/secret"
)

// argoCDEntries reads Argo CD's repository and repo-creds Secrets as Kubernetes mounts them, a
// file for each key: one Secret in dir itself, or one in each directory below it.
func argoCDEntries(dir string, base func() (Credentials, error), caller config.Caller) ([]entry, error) {
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	secrets := []string{dir}
	for _, child := range children {
		if !strings.HasPrefix(child.Name(), ".") {
			secrets = append(secrets, filepath.Join(dir, child.Name()))
		}
	}
	var entries []entry
	for _, secret := range secrets {
		if e, ok := argoCDEntry(secret, base, caller); ok {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no repository Secret; mount each one in a directory of its own there", dir)
	}
	inherit(entries)
	return entries, nil
}

// inherit gives a Secret without a login that of the longest one above it, as Argo CD gives a repository the login of
// its repo-creds. A mount has no labels to tell the two kinds apart.
func inherit(entries []entry) {
	plain := slices.Clone(entries)
	for i, e := range plain {
		entries[i].credentials = sync.OnceValues(func() (Credentials, error) {
			own, err := e.credentials()
			if err != nil || own.logsIn() {
				return own, err
			}
			withLogin := slices.DeleteFunc(slices.Clone(plain), func(other entry) bool {
				c, err := other.credentials()
				return err == nil && !c.logsIn()
			})
			above, _ := longest(withLogin, e.prefix)
			if above == nil {
				return own, nil
			}
			inherited, err := above.credentials()
			inherited.SkipTLSVerify, inherited.PlainHTTP = own.SkipTLSVerify, own.PlainHTTP || inherited.PlainHTTP
			return inherited, err
		})
	}
}

func argoCDEntry(dir string, base func() (Credentials, error), caller config.Caller) (entry, bool) {
	var unreadable error
	key := func(name string) string {
		text, err := secret.Read(filepath.Join(dir, name))
		if !errors.Is(err, os.ErrNotExist) {
			unreadable = cmp.Or(unreadable, err)
		}
		return text
	}
	isOn := func(name string) bool {
		on, err := strconv.ParseBool(cmp.Or(key(name), "false"))
		if err != nil {
			unreadable = cmp.Or(unreadable, fmt.Errorf("%s is neither true nor false", filepath.Join(dir, name)))
		}
		return on
	}
	address := key("url")
	// A Secret whose switch is misspelt still has to be found, so that its error is shown.
	if isOCI := isOn("enableOCI"); (isOCI || unreadable != nil) && !strings.Contains(address, "://") {
		address = "oci://" + address
	}
	prefix, err := Parse(address)
	if err != nil {
		return entry{}, false
	}
	e := entry{prefix: prefix}
	if project := key("project"); project != "" && project != caller.Project && !caller.Person {
		e.denied = errors.New("its Secret belongs to another project")
	}
	e.denied = cmp.Or(e.denied, unreadable)
	e.credentials = sync.OnceValues(func() (Credentials, error) {
		c, err := base()
		c.Username, c.Password, c.BearerToken = key("username"), key("password"), key("bearerToken")
		c.SSHKey = []byte(key("sshPrivateKey"))
		if cert := key("tlsClientCertData"); cert != "" {
			c.Cert, c.Key = []byte(cert), []byte(key("tlsClientCertKey"))
		}
		c.SkipTLSVerify = isOn("insecure") || c.SkipTLSVerify
		c.PlainHTTP = isOn("insecureOCIForceHttp") || c.PlainHTTP
		return c, cmp.Or(err, unreadable)
	})
	return e, true
}
