package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bowline/bowline/test/harness"
)

func TestImage(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("building and running a container needs root")
	}
	b := newBuilder(t)
	b.makeBase(t)

	t.Run("standard", func(t *testing.T) {
		image := b.build(t, "standard")
		checkShop(t, image.run(t, append(image.entrypoint, "generate", "/app")...))
		if got := image.run(t, "sh", "-c", "id -un; id -u; echo 2>/dev/null >/usr/local/bin/x || echo refused"); got != "bowline\n999\nrefused\n" {
			t.Errorf("the user, and a write to the root: %q", got)
		}
	})
	t.Run("opentofu", func(t *testing.T) {
		if got := b.build(t, "opentofu").run(t, "sh", "-c", "id -u; tofu version"); !strings.HasPrefix(got, "999\nOpenTofu v") {
			t.Errorf("the user, and tofu's version: %q", got)
		}
	})
}

// builder is the environment that gives Buildah a store and settings of its own.
type builder []string

// conda-forge's Buildah looks for netavark only in the system's directories, and its default
// limits are more than a sandbox may ask for.
const builderSettings = `[engine]
helper_binaries_dir = ['%s']
[containers]
default_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']
[network]
network_config_dir = '%s/networks'
`

// localImagesOnly is a policy under which nothing can be pulled.
const localImagesOnly = `{"default": [{"type": "reject"}], "transports": {"containers-storage": {"": [{"type": "insecureAcceptAnything"}]}}}`

func newBuilder(t *testing.T) builder {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"storage.conf":                   fmt.Sprintf("[storage]\ndriver = 'vfs'\ngraphroot = '%[1]s/images'\nrunroot = '%[1]s/run'\n", dir),
		"containers.conf":                fmt.Sprintf(builderSettings, harness.Tools("lib", "podman"), dir),
		".config/containers/policy.json": localImagesOnly,
	})
	return builder{"HOME=" + dir, "CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf", "CONTAINERS_CONF=" + dir + "/containers.conf", "BUILDAH_ISOLATION=chroot"}
}

func (b builder) run(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(harness.Run(t, harness.Command{Program: "buildah", Args: args, Env: b}))
}

var libraryPath = regexp.MustCompile(`(?m)^\s*(?:\S+ => )?(/\S+) \(0x`)

// makeBase makes the image localhost/base from this machine's programs, so the test pulls nothing.
func (b builder) makeBase(t *testing.T) {
	container := b.run(t, "from", "scratch")
	root := b.run(t, "mount", container)
	harness.WriteFiles(t, root, harness.Files{"etc/passwd": "root:x:0:0::/:/bin/sh\n", "etc/ssl/certs/ca-certificates.crt": "# none\n"})
	install := func(from, to string) {
		harness.Run(t, harness.Command{Program: "install", Args: []string{"-D", from, filepath.Join(root, to)}})
	}
	for _, name := range []string{"sh", "id", "git", "tini", "tofu"} {
		program, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		install(program, "bin/"+name)
		libraries := harness.Try(t, harness.Command{Program: "ldd", Args: []string{program}}).Stdout
		for _, match := range libraryPath.FindAllStringSubmatch(libraries, -1) {
			// The loader is found by its path, and the others by their names.
			if library := match[1]; strings.HasPrefix(filepath.Base(library), "ld-") {
				install(library, library)
			} else {
				install(library, "lib/"+filepath.Base(library))
			}
		}
	}
	b.run(t, "commit", "--quiet", "--rm", container, "localhost/base")
}

// image is an unpacked image, and what its configuration asks for.
type image struct {
	root, user      string
	entrypoint, env []string
}

func (b builder) build(t *testing.T, variant string) image {
	name := "localhost/bowline:" + variant
	harness.Run(t, harness.Command{
		Program: "make", Dir: harness.Checkout(), Env: os.Environ(),
		Args: []string{"image", "BASE=localhost/base", "IMAGE=" + name, "VARIANT=" + variant, "BUILDER=env " + strings.Join(b, " ") + " buildah"},
	})
	details := harness.ParseObjects(t, b.run(t, "inspect", "--type", "image", name))[0]
	return image{
		root:       b.run(t, "mount", b.run(t, "from", "--pull=never", name)),
		user:       details.String("OCIv1", "config", "User"),
		entrypoint: details.Strings("OCIv1", "config", "Entrypoint"),
		env:        details.Strings("OCIv1", "config", "Env"),
	}
}

// run runs a command as the manifests run the image: as its user, with a read-only root, no
// capabilities and only /tmp to write. The variables are Argo CD's, so a render is confined.
func (i image) run(t *testing.T, args ...string) string {
	t.Helper()
	if i.user != "999:999" {
		t.Fatalf("the image's user is %q", i.user)
	}
	bundle := harness.TempDir(t)
	harness.WriteFiles(t, filepath.Join(bundle, "app"), shop)
	type object = harness.Object
	harness.WriteFiles(t, bundle, harness.Files{"config.json": object{
		"ociVersion": "1.0.2",
		"root":       object{"path": i.root, "readonly": true},
		"process": object{
			"args": args, "cwd": "/", "env": append(i.env, "ARGOCD_APP_NAME=shop"),
			"user": object{"uid": 999, "gid": 999}, "noNewPrivileges": true, "capabilities": object{},
		},
		"mounts": []object{
			{"destination": "/proc", "type": "proc", "source": "proc"},
			{"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
			{"destination": "/tmp", "type": "tmpfs", "source": "tmpfs"},
			{"destination": "/app", "source": filepath.Join(bundle, "app"), "options": []string{"bind", "ro"}},
		},
		"linux": object{"namespaces": []object{{"type": "mount"}, {"type": "pid"}, {"type": "network"}}},
	}.String()})
	return harness.Run(t, harness.Command{Program: "runc", Args: []string{"--root", bundle + "/state", "run", "--bundle", bundle, "bowline-" + filepath.Base(bundle)}})
}
