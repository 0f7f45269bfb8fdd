package harness

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) { Main(m) }

// TestDoomedSuite is the suite that TestNothingOutlivesASuite runs in a process of its own.
func TestDoomedSuite(t *testing.T) {
	ending := os.Getenv("ENDING")
	if ending == "" {
		t.Skip("only another test runs this")
	}
	// The server is a grandchild, as a sidecar's worker is.
	address := os.Getenv("ADDRESS")
	script := fmt.Sprintf("redis-server --bind 127.0.0.1 --port %s & echo $0; wait", Port(address))
	printed := "nothing secret"
	if ending == "leak" {
		printed = PlantSecret(t)
	}
	server := startShared(t, Command{Program: "sh", Args: []string{"-c", script, printed}})
	server.WaitListening(t, address)
	fmt.Println("the server is up")
	switch ending {
	case "panic":
		go panic("a fault outside the test's goroutine")
		time.Sleep(Patience)
	case "kill":
		self, err := os.FindProcess(os.Getpid())
		check(t, errors.Join(err, self.Kill()))
	}
}

func TestNothingOutlivesASuite(t *testing.T) {
	for ending, want := range map[string]string{
		"pass": "PASS", "panic": "a fault", "kill": "", "leak": "planted is in sh-",
	} {
		t.Run(ending, func(t *testing.T) {
			address, tmp := FreeAddress(t), TempDir(t)
			result := Try(t, Command{
				Program: os.Args[0], Args: []string{"-test.run", "TestDoomedSuite"},
				Env: []string{"ENDING=" + ending, "ADDRESS=" + address, "TMPDIR=" + tmp},
			})
			output := result.Stdout + result.Stderr
			if (result.ExitCode == 0) != (ending == "pass") || !strings.Contains(output, "the server is up") ||
				!strings.Contains(output, want) {
				t.Fatalf("exit status %d:\n%s", result.ExitCode, output)
			}
			Eventually(t, "the server to end and leave only logs", func() error {
				if conn, err := net.Dial("tcp", address); err == nil {
					return errors.Join(errors.New("it still listens"), conn.Close())
				}
				left, err := filepath.Glob(filepath.Join(tmp, "*", "*"))
				if len(left) > 1 || len(left) == 1 && (ending == "pass" || filepath.Base(left[0]) != "logs") {
					return fmt.Errorf("it left %s", left)
				}
				return err
			})
		})
	}
}

func TestFindInLogsSeesThroughBase64(t *testing.T) {
	p := Start(t, Command{Program: "echo", Args: []string{base64.StdEncoding.EncodeToString([]byte("open sesame"))}})
	<-p.done
	if found := FindInLogs(t, "open sesame"); len(found) != 1 || !strings.HasPrefix(found[0], "echo-") {
		t.Errorf("found it in %q", found)
	}
	if found := FindInLogs(t, "never printed"); found != nil {
		t.Errorf("found it in %q", found)
	}
}
