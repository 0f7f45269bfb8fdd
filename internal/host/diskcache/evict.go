package diskcache

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// usageFile holds an upper bound on the cache's size, so that few writes have to list it.
	usageFile = "usage"
	blockSize = 4096
	// abandonedAfter is the age at which a temporary file or lock is taken for a killed process's.
	abandonedAfter = 15 * time.Minute
)

// ownFile matches entries, locks and temporary files. Whatever else is in the directory is someone else's.
var ownFile = regexp.MustCompile(`^((` + lockPrefix + `)?[0-9a-f]{64}|` + tempPrefix + `\d+)$`)

func onDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// reserve makes room for size bytes and returns the file to write them to. They are counted before
// they are written, so a writer that is killed cannot make the cache outgrow its limit.
func (c *Cache) reserve(size int64) (*os.File, error) {
	usage, err := c.open(usageFile)
	if err != nil {
		return nil, err
	}
	defer usage.Close()
	if err := flock(usage, syscall.LOCK_EX); err != nil {
		return nil, err
	}
	used, known := readUsage(usage)
	if !known || used+onDisk(size) > c.limit {
		// Freeing a tenth more than is needed keeps listings rare.
		if used, err = c.shrink(c.limit - c.limit/10 - onDisk(size)); err != nil {
			return nil, err
		}
	}
	if err := writeUsage(usage, used+onDisk(size)); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(c.dir, tempPrefix)
	if err != nil {
		return nil, err
	}
	// The final length lets another process's listing count a write that is still under way.
	if err := temp.Truncate(size); err != nil {
		return nil, errors.Join(err, temp.Close(), os.Remove(temp.Name()))
	}
	return temp, nil
}

// open makes the directory when needed, as a cleaner may have removed it under a running server.
func (c *Cache) open(name string) (*os.File, error) {
	path := filepath.Join(c.dir, name)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(c.dir, 0o700); err == nil {
			return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		}
	}
	return file, err
}

// The count is stored with its complement, to tell a damaged one.
func readUsage(file *os.File) (used int64, known bool) {
	var record [16]byte
	_, err := file.ReadAt(record[:], 0)
	count := binary.BigEndian.Uint64(record[:8])
	return int64(count), err == nil && count == ^binary.BigEndian.Uint64(record[8:])
}

func writeUsage(file *os.File, used int64) error {
	count := binary.BigEndian.AppendUint64(nil, uint64(used))
	_, err := file.WriteAt(binary.BigEndian.AppendUint64(count, ^uint64(used)), 0)
	return err
}

// shrink removes the least recently used files until at most target bytes are left.
func (c *Cache) shrink(target int64) (used int64, err error) {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return 0, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || !ownFile.MatchString(info.Name()) {
			continue
		}
		name := info.Name()
		temp, lock := strings.HasPrefix(name, tempPrefix), strings.HasPrefix(name, lockPrefix)
		switch {
		case (temp || lock) && time.Since(info.ModTime()) > abandonedAfter:
			_ = os.Remove(filepath.Join(c.dir, name))
		case !lock:
			files = append(files, info)
			used += onDisk(info.Size())
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		if used > target && os.Remove(filepath.Join(c.dir, file.Name())) == nil {
			used -= onDisk(file.Size())
		}
	}
	return used, nil
}
