package packaging

import (
	"fmt"
	"maps"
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
		if got := image.run(t, "sh", "-c",
			"id -un; id -u; echo 2>/dev/null >/usr/local/bin/x || echo refused"); got != "bowline\n999\nrefused\n" {
			t.Errorf("the user, and a write to the root: %q", got)
		}
		t.Run("confinement", image.checkConfinement)
	})
	t.Run("opentofu", func(t *testing.T) {
		if got := b.build(t, "opentofu").
			run(t, "sh", "-c", "id -u; tofu version"); !strings.HasPrefix(got, "999\nOpenTofu v") {
			t.Errorf("the user, and tofu's version: %q", got)
		}
	})
}

// A credential is mounted where the manifests mount it. The image's user can read it, and a template cannot.
// Bowline refuses the path before the kernel has to; the tests of internal/engine/confine show the kernel's refusal.
func (i image) checkConfinement(t *testing.T) {
	const file = "/run/secrets/bowline/token"
	i.credential = harness.PlantSecret(t)
	got := i.run(t, "sh", "-c", `read -r token <`+file+`; echo "$(id -u) $token"`)
	if got != "999 "+i.credential+"\n" {
		t.Fatalf("the shell's user and what it read: %q", got)
	}
	app := maps.Clone(shop)
	delete(app, "helmfile.yaml")
	app["helmfile.yaml.gotmpl"] = `releases:
  - {name: shop, chart: ./chart, values: [{host: {{ readFile "` + file + `" }}}]}`
	result := harness.Try(t, i.command(t, app, append(i.entrypoint, "generate", "/app")))
	if result.ExitCode == 0 || strings.Contains(result.Stdout+result.Stderr, i.credential) ||
		!strings.Contains(result.Stderr, file+" is outside the repository") {
		t.Errorf("want a refusal, and got %+v", result)
	}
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
const localImagesOnly = `{"default": [{"type": "reject"}], ` +
	`"transports": {"containers-storage": {"": [{"type": "insecureAcceptAnything"}]}}}`

func newBuilder(t *testing.T) builder {
	dir := harness.TempDir(t)
	harness.WriteFiles(t, dir, harness.Files{
		"storage.conf": fmt.Sprintf(
			"[storage]\ndriver = 'vfs'\ngraphroot = '%[1]s/images'\nrunroot = '%[1]s/run'\n", dir),
		"containers.conf":                fmt.Sprintf(builderSettings, harness.Tools("lib", "podman"), dir),
		".config/containers/policy.json": localImagesOnly,
	})
	return builder{
		"HOME=" + dir, "CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf",
		"CONTAINERS_CONF=" + dir + "/containers.conf", "BUILDAH_ISOLATION=chroot",
	}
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
	harness.WriteFiles(t, root, harness.Files{
		"etc/passwd": "root:x:0:0::/:/bin/sh\n", "etc/ssl/certs/ca-certificates.crt": "# none\n",
	})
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
	// credential is the text of a mounted token.
	credential string
}

func (b builder) build(t *testing.T, variant string) image {
	name := "localhost/bowline:" + variant
	harness.Run(t, harness.Command{
		Program: "make", Dir: harness.Checkout(), Env: os.Environ(),
		Args: []string{
			"image", "BASE=localhost/base", "IMAGE=" + name, "VARIANT=" + variant,
			"BUILDER=env " + strings.Join(b, " ") + " buildah",
		},
	})
	details := harness.ParseObjects(t, b.run(t, "inspect", "--type", "image", name))[0]
	return image{
		root:       b.run(t, "mount", b.run(t, "from", "--pull=never", name)),
		user:       details.String("OCIv1", "config", "User"),
		entrypoint: details.Strings("OCIv1", "config", "Entrypoint"),
		env:        details.Strings("OCIv1", "config", "Env"),
	}
}

func (i image) run(t *testing.T, args ...string) string {
	t.Helper()
	return harness.Run(t, i.command(t, shop, args))
}

// command runs args as the manifests run the image: as its user, with a read-only root, no
// capabilities and only /tmp to write. The variables are Argo CD's, so a render is confined. With an
// operator's file, it fails unless Landlock and seccomp have both been applied.
func (i image) command(t *testing.T, app harness.Files, args []string) harness.Command {
	t.Helper()
	if i.user != "999:999" {
		t.Fatalf("the image's user is %q", i.user)
	}
	bundle := harness.TempDir(t)
	harness.WriteFiles(t, filepath.Join(bundle, "app"), app)
	harness.WriteFiles(t, bundle, harness.Files{"secrets/token": i.credential + "\n", "etc/config.yaml": "limits: {}"})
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
			{"destination": "/tmp", "type": "tmpfs", "source": "tmpfs", "options": []string{"mode=1777"}},
			{"destination": "/app", "source": filepath.Join(bundle, "app"), "options": []string{"bind", "ro"}},
			{"destination": "/etc/bowline", "source": bundle + "/etc", "options": []string{"bind", "ro"}},
			{"destination": "/run/secrets/bowline", "source": bundle + "/secrets", "options": []string{"bind", "ro"}},
		},
		"linux": object{"namespaces": []object{{"type": "mount"}, {"type": "pid"}, {"type": "network"}}},
	}.String()})
	return harness.Command{
		Program: "runc",
		Args:    []string{"--root", bundle + "/state", "run", "--bundle", bundle, "bowline-" + filepath.Base(bundle)},
	}
}
