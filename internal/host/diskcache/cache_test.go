package diskcache

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sizeOf(t *testing.T, dir string) (size int64) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != usageFile {
			size += onDisk(info.Size())
		}
	}
	return size
}

func TestEntriesArePrivateAndComeBackWhole(t *testing.T) {
	c := New(filepath.Join(t.TempDir(), "new"), 1<<20)
	for _, data := range []string{"", "first", "second"} {
		must(t, c.Put(KeyOf("a", "b"), []byte(data)))
		if got, ok := c.Get(KeyOf("a", "b")); !ok || string(got) != data {
			t.Errorf("got %q, %v; want %q", got, ok, data)
		}
	}
	if c.Has(KeyOf("ab")) || c.Has(KeyOf("ab", "")) {
		t.Error("keys with other boundaries share an entry")
	}
	for path, want := range map[string]os.FileMode{c.dir: 0o700, c.path(KeyOf("a", "b")): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", path, info.Mode(), err, want)
		}
	}
}

func TestAnyDamageIsAMiss(t *testing.T) {
	c, key := New(t.TempDir(), 1<<20), KeyOf("entry")
	must(t, c.Put(key, []byte("some data")))
	must(t, c.Put(KeyOf("other"), []byte("other data")))
	good, err := os.ReadFile(c.path(key))
	must(t, err)
	other, err := os.ReadFile(c.path(KeyOf("other")))
	must(t, err)
	damaged := [][]byte{other, append(bytes.Clone(good), 0), make([]byte, len(good))}
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, good[:i])
	}
	for _, file := range damaged {
		must(t, os.WriteFile(c.path(key), file, 0o600))
		if got, ok := c.Get(key); ok || c.Has(key) {
			t.Fatalf("file %q gave %q, or was kept", file, got)
		}
	}
}

func TestLeastRecentlyUsedGoFirst(t *testing.T) {
	const limit = 10 * blockSize
	c := New(t.TempDir(), limit)
	for i := range 10 {
		key, then := KeyOf(strconv.Itoa(i)), time.Now().Add(time.Duration(i-20)*time.Hour)
		must(t, c.Put(key, []byte("x")))
		must(t, os.Chtimes(c.path(key), then, then))
	}
	c.Get(KeyOf("0"))
	must(t, c.Put(KeyOf("new"), []byte("x")))
	for name, want := range map[string]bool{"0": true, "1": false, "9": true, "new": true} {
		if c.Has(KeyOf(name)) != want {
			t.Errorf("entry %s: kept is %v", name, !want)
		}
	}
	if c.Put(KeyOf("huge"), make([]byte, limit)) == nil || !c.Has(KeyOf("new")) {
		t.Error("an entry past the limit was stored, or pushed others out")
	}
}

func TestLimitHoldsUnderConcurrentWritersAndADamagedCount(t *testing.T) {
	const limit = 50 * blockSize
	dir := t.TempDir()
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for i := range 50 {
				_ = New(dir, limit).Put(KeyOf(fmt.Sprint(w, " ", i)), make([]byte, 300*i))
			}
		})
	}
	writers.Wait()
	must(t, os.WriteFile(filepath.Join(dir, usageFile), make([]byte, 16), 0o600))
	must(t, New(dir, limit).Put(KeyOf("last"), make([]byte, limit/2)))
	if size := sizeOf(t, dir); size > limit {
		t.Errorf("the cache holds %d bytes, past its limit of %d", size, limit)
	}
}

func TestDirectoryMayVanish(t *testing.T) {
	c := New(filepath.Join(t.TempDir(), "cache"), 1<<20)
	must(t, c.Put(KeyOf("a"), nil))
	must(t, os.RemoveAll(c.dir))
	must(t, c.Put(KeyOf("b"), nil))
}

func TestLockAdmitsOneAtATime(t *testing.T) {
	c := New(t.TempDir(), 1<<20)
	var inside atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			unlock, err := c.Lock(t.Context(), KeyOf("k"))
			if err != nil || inside.Add(1) != 1 {
				t.Errorf("two holders, or %v", err)
			}
			time.Sleep(time.Millisecond)
			inside.Add(-1)
			unlock()
		})
	}
	all.Wait()
	unlock, err := c.Lock(t.Context(), KeyOf("k"))
	must(t, err)
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := c.Lock(ctx, KeyOf("k")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for a held lock ended with %v", err)
	}
}

const bigEntry, smallLimit = 2 << 20, 7 << 20

// TestMain turns the test binary into the other process that some tests need.
func TestMain(m *testing.M) {
	c := New(os.Getenv("CACHE_DIR"), smallLimit)
	switch os.Getenv("CACHE_ROLE") {
	case "writer":
		if _, err := c.Lock(context.Background(), KeyOf("k")); err != nil {
			os.Exit(1)
		}
		for i := 0; i < 100_000; i++ {
			_ = c.Put(KeyOf("k"), bytes.Repeat([]byte{byte(i)}, bigEntry))
			if i == 0 {
				fmt.Println("writing")
			}
		}
	case "full":
		signal.Ignore(syscall.SIGXFSZ)
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 10, Max: 1 << 10})
		fmt.Print(c.Put(KeyOf("k"), make([]byte, bigEntry)) != nil)
	default:
		os.Exit(m.Run())
	}
}

func child(role, dir string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "CACHE_ROLE="+role, "CACHE_DIR="+dir)
	return cmd
}

func TestWriterKilledMidWrite(t *testing.T) {
	c := New(t.TempDir(), smallLimit)
	for round := range 10 {
		cmd := child("writer", c.dir)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		// It starts writing only once it has the lock that the last one died holding.
		_, err = bufio.NewReader(out).ReadString('\n')
		time.Sleep(time.Duration(round) * 700 * time.Microsecond)
		must(t, errors.Join(err, cmd.Process.Kill()))
		_ = cmd.Wait()
		if got, ok := c.Get(KeyOf("k")); ok && !bytes.Equal(got, bytes.Repeat(got[:1], bigEntry)) {
			t.Fatal("an entry mixes two writes")
		}
		if size := sizeOf(t, c.dir); size > smallLimit {
			t.Fatalf("what the killed writers left takes %d bytes", size)
		}
	}
}

func TestFailedWriteLeavesTheOldEntryAndNoLitter(t *testing.T) {
	c := New(t.TempDir(), smallLimit)
	must(t, c.Put(KeyOf("k"), []byte("old")))
	if out, err := child("full", c.dir).Output(); err != nil || string(out) != "true" {
		t.Fatalf("a write that the disk refused gave no error: %q, %v", out, err)
	}
	if got, _ := c.Get(KeyOf("k")); string(got) != "old" || sizeOf(t, c.dir) != blockSize {
		t.Errorf("got %q in %d bytes", got, sizeOf(t, c.dir))
	}
}

func TestEvictionLeavesOtherFiles(t *testing.T) {
	dir, long := t.TempDir(), time.Now().Add(-time.Hour)
	foreign := []string{"tmp-notes", "lock-file", strings.Repeat("x", len(KeyOf()))}
	for _, name := range foreign {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, []byte("mine"), 0o600), os.Chtimes(path, long, long)); err != nil {
			t.Fatal(err)
		}
	}
	if err := New(dir, blockSize).Put(KeyOf("entry"), nil); err != nil {
		t.Fatal(err)
	}
	for _, name := range foreign {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
