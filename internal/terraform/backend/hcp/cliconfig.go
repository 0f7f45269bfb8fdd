package hcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	// Unlike modules, the CLI configuration is still written in the first version of HCL.
	"github.com/hashicorp/hcl"

	"github.com/bowline/bowline/internal/support/textfile"
	"github.com/bowline/bowline/internal/terraform/backend"
	"github.com/bowline/bowline/internal/terraform/outputs"
)

const maxCLIConfigSize = 1 << 20

// cliConfig is what the configuration files of Terraform and OpenTofu say about one host.
type cliConfig struct {
	host, token string
	// services replace the host's own answer to service discovery.
	services map[string]string
	// helper is the name of a credentials helper, and helperArgs its arguments.
	helper     string
	helperArgs []string
	// unreadable names the files that were passed over, as Terraform passes over them.
	unreadable []string
}

// cliConfigFiles lists the files that either program would read. A later one wins.
func cliConfigFiles() []string {
	if only := cmp.Or(os.Getenv("TF_CLI_CONFIG_FILE"), os.Getenv("TERRAFORM_CONFIG")); only != "" {
		return []string{only}
	}
	files, dir := []string{backend.Path("~/.tofurc"), backend.Path("~/.terraformrc")}, backend.Path("~/.terraform.d")
	if xdg := os.Getenv("XDG_CONFIG_HOME"); xdg != "" {
		if !slices.ContainsFunc(files, exists) {
			files = []string{filepath.Join(xdg, "opentofu", "tofurc")}
		}
		if !exists(dir) {
			dir = filepath.Join(xdg, "opentofu")
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(strings.TrimSuffix(entry.Name(), ".json")) == ".tfrc" {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func loadCLIConfig(host string) cliConfig {
	config := cliConfig{host: host}
	for _, path := range cliConfigFiles() {
		if err := config.merge(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			config.unreadable = append(config.unreadable, path)
		}
	}
	return config
}

func (c *cliConfig) merge(path string) error {
	data, err := textfile.Read(path, maxCLIConfigSize)
	if err != nil {
		return err
	}
	var file struct {
		Credentials map[string]struct{ Token string }            `hcl:"credentials"`
		Hosts       map[string]struct{ Services map[string]any } `hcl:"host"`
		Helpers     map[string]struct{ Args []string }           `hcl:"credentials_helper"`
	}
	if err := hcl.Unmarshal(data, &file); err != nil {
		return err
	}
	for host, credentials := range file.Credentials {
		if plainHost(host) == c.host {
			c.token = credentials.Token
		}
	}
	for host, block := range file.Hosts {
		if plainHost(host) == c.host {
			c.services = serviceURLs(block.Services)
		}
	}
	for name, helper := range file.Helpers {
		c.helper, c.helperArgs = name, helper.Args
	}
	return nil
}

// findToken looks where the CLI does, and then at TFE_TOKEN if that is meant for the host.
func (c cliConfig) findToken(ctx context.Context) (string, error) {
	if token := cmp.Or(tokenVariable(c.host), c.token); token != "" {
		return token, nil
	}
	token, helperErr := c.askHelper(ctx)
	if c.host == plainHost(cmp.Or(os.Getenv("TFE_HOSTNAME"), defaultHost)) {
		token = cmp.Or(token, os.Getenv("TFE_TOKEN"))
	}
	if token != "" {
		return token, nil
	}
	searched := "in a TF_TOKEN_ variable, " + strings.Join(cliConfigFiles(), ", ")
	if len(c.unreadable) > 0 {
		searched += " (cannot read " + strings.Join(c.unreadable, ", ") + ")"
	}
	if helperErr != nil {
		searched += " (" + helperErr.Error() + ")"
	}
	return "", outputs.Errorf(outputs.ErrDenied, "there is no token for %s %s; "+
		"set configFiles.token on the operator's source, or run `terraform login`", c.host, searched)
}

func tokenVariable(host string) string {
	decode := strings.NewReplacer("__", "-", "_", ".")
	for _, pair := range os.Environ() {
		name, token, _ := strings.Cut(pair, "=")
		if encoded, ok := strings.CutPrefix(name, "TF_TOKEN_"); ok && plainHost(decode.Replace(encoded)) == host {
			return token
		}
	}
	return ""
}

// askHelper runs the credentials helper, if one is configured. Its errors leave out what it printed.
func (c cliConfig) askHelper(ctx context.Context) (string, error) {
	if c.helper == "" {
		return "", nil
	}
	dirs := []string{backend.Path("~/.terraform.d/plugins")}
	if xdg := os.Getenv("XDG_DATA_HOME"); xdg != "" {
		dirs = append(dirs, filepath.Join(xdg, "opentofu", "plugins"))
	}
	name := "terraform-credentials-" + c.helper
	var programs []string
	for _, dir := range dirs {
		for _, platform := range []string{"", runtime.GOOS + "_" + runtime.GOARCH} {
			for _, pattern := range []string{name, name + "_v*"} {
				found, _ := filepath.Glob(filepath.Join(dir, platform, pattern))
				programs = append(programs, found...)
			}
		}
	}
	if len(programs) == 0 {
		return "", fmt.Errorf("the credentials_helper %s is not in %s", name, dirs[0])
	}
	printed, err := exec.CommandContext(ctx, programs[0], append(slices.Clone(c.helperArgs), "get", c.host)...).Output()
	var credentials struct{ Token string }
	if err != nil || json.Unmarshal(printed, &credentials) != nil {
		return "", fmt.Errorf("the credentials_helper %s failed", name)
	}
	return credentials.Token, nil
}
