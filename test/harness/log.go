package harness

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// What a failed test shows of each log. The whole logs stay on disk.
const shownLines, shownWidth = 15, 600

func newLog(t testing.TB, name string) string {
	t.Helper()
	file, err := os.CreateTemp(logDir(), name+"-*.log")
	check(t, err)
	check(t, file.Close())
	return file.Name()
}

// Log returns everything that the process has printed.
func (p *Process) Log() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// shown holds the pairs of test and log that showLogOnFailure has been asked for.
var shown sync.Map

// showLogOnFailure shows the end of what the process prints from now on, if the test fails.
func (p *Process) showLogOnFailure(t testing.TB) {
	if _, already := shown.LoadOrStore([2]string{t.Name(), p.log}, true); already {
		return
	}
	before := len(p.Log())
	t.Cleanup(func() {
		shown.Delete([2]string{t.Name(), p.log})
		text := strings.TrimSpace(p.Log()[before:])
		if !t.Failed() || text == "" {
			return
		}
		lines := strings.Split(text, "\n")
		lines = lines[max(0, len(lines)-shownLines):]
		for i, line := range lines {
			lines[i] = line[:min(len(line), shownWidth)]
		}
		t.Logf("the end of %s:\n%s", p.log, strings.Join(lines, "\n"))
	})
}

// planted maps each value from PlantSecret to the test that asked for it.
var planted sync.Map

// PlantSecret returns a new random value to use as a secret. The suite fails at its end if the
// value is in any log; see FindInLogs.
func PlantSecret(t testing.TB) string {
	secret := "planted-" + rand.Text()
	planted.Store(secret, t.Name())
	return secret
}

// FindInLogs returns the logs that hold text, as it is or in base64. It searches what every server
// of the suite has printed so far, stopped ones too, the standard error of every bowline command,
// and the cluster's Events.
func FindInLogs(t testing.TB, text string) []string {
	t.Helper()
	found, err := findInLogs(text)
	check(t, err)
	return found
}

func findPlanted() error {
	var leaks []error
	planted.Range(func(secret, test any) bool {
		found, err := findInLogs(secret.(string))
		if len(found) > 0 {
			err = fmt.Errorf("the secret that %s planted is in %s", test, strings.Join(found, ", "))
		}
		leaks = append(leaks, err)
		return true
	})
	return errors.Join(leaks...)
}

func findInLogs(text string) ([]string, error) {
	if cluster := sharedCluster.started(); cluster != nil {
		if err := cluster.saveEvents(filepath.Join(logDir(), "events.log")); err != nil {
			return nil, err
		}
	}
	logs, err := os.ReadDir(logDir())
	if err != nil {
		return nil, err
	}
	encoded := base64.RawStdEncoding.EncodeToString([]byte(text))
	var found []string
	for _, log := range logs {
		data, err := os.ReadFile(filepath.Join(logDir(), log.Name()))
		if err != nil {
			return nil, err
		}
		if bytes.Contains(data, []byte(text)) || bytes.Contains(data, []byte(encoded)) {
			found = append(found, log.Name())
		}
	}
	return found, nil
}
