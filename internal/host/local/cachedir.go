package local

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/bowline/bowline/internal/support/version"
)

// prepareCacheDir chooses and makes the cache directory. It returns an absolute path, since Helmfile changes the
// working directory.
func prepareCacheDir(named string) (string, error) {
	if named != "" {
		if err := makeWritable(named); err != nil {
			return "", fmt.Errorf("cannot use %s as the cache: %w; "+
				"point --cache-dir or BOWLINE_CACHE_DIR at a writable directory", named, err)
		}
		return filepath.Abs(named)
	}
	if base, err := os.UserCacheDir(); err == nil && makeWritable(filepath.Join(base, "bowline")) == nil {
		return filepath.Abs(filepath.Join(base, "bowline"))
	}
	// Another user could have made this name first, to plant charts in it.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("bowline-cache-%d", os.Getuid()))
	if makeWritable(dir) != nil || !isPrivate(dir) {
		var err error
		if dir, err = os.MkdirTemp("", "bowline-cache-"); err != nil {
			return "", fmt.Errorf("there is no writable directory for the cache: %w; "+
				"mount one and set --cache-dir or BOWLINE_CACHE_DIR", err)
		}
	}
	return filepath.Abs(dir)
}

func makeWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return unix.Access(dir, unix.W_OK|unix.X_OK)
}

func isPrivate(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR &&
		int(stat.Uid) == os.Getuid() && stat.Mode&unix.S_IWOTH == 0
}

// buildID differs between any two builds that might render differently. Development builds all
// have one version, and hashing the whole executable would take longer than a cached render.
func buildID() string {
	path, pathErr := os.Executable()
	if runtime.GOOS == "linux" {
		// This stays the running file when the one on disk is replaced.
		path, pathErr = "/proc/self/exe", nil
	}
	file, err := os.Open(path)
	if errors.Join(pathErr, err) != nil {
		return rand.Text()
	}
	defer file.Close()
	// The linker writes its own digest of the build near the start.
	start := make([]byte, 32<<10)
	_, readErr := io.ReadFull(file, start)
	info, err := file.Stat()
	if errors.Join(readErr, err) != nil {
		return rand.Text()
	}
	return fmt.Sprintf("%s %d %d %x", version.Number, info.Size(), info.ModTime().UnixNano(), sha256.Sum256(start))
}
