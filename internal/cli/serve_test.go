package cli

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

type serverKey struct{}

// serve is a command of the scripts. "serve DIR" serves its files and bare git repositories on loopback, at $SERVER.
// "! serve" closes that port, until the next "serve DIR".
func serve(ts *testscript.TestScript, stop bool, args []string) {
	running := ts.Value(serverKey{}).(**http.Server)
	if stop {
		ts.Check((*running).Close())
		return
	}
	git, err := exec.LookPath("git")
	ts.Check(err)
	dir := ts.MkAbs(args[0])
	repositories := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
		Stderr: io.Discard,
	}
	listener, err := net.Listen("tcp", cmp.Or(strings.TrimPrefix(ts.Getenv("SERVER"), "http://"), "127.0.0.1:0"))
	ts.Check(err)
	ts.Setenv("SERVER", "http://"+listener.Addr().String())
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, ".git/") {
			repositories.ServeHTTP(w, r)
		} else {
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	})}
	*running = server
	go func() { _ = server.Serve(listener) }()
	ts.Defer(func() { _ = server.Close() })
}
