// Package forgetest is a forge for tests: one model of pull requests, served in the shape of any
// forge's API, with hooks for faults.
package forgetest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/bowline/bowline/generator/internal/forge"
	"github.com/bowline/bowline/internal/config"
)

// Token is the only one that the forge takes.
const Token = "forge-token-7f3a9c"

// Pull is a pull request, with what lies behind it.
type Pull struct {
	forge.PullRequest
	// Files holds each file's name, and its previous name if it was renamed.
	Files [][2]string
	// Commits are newest first.
	Commits  []string
	Comments []forge.Comment
	Labelled map[string]time.Time
	// Forced holds the time of each forced push.
	Forced []time.Time
}

// Check is one result on a commit. A later one of the same name replaces it.
type Check struct {
	Name   string
	Result forge.Result
}

// Forge serves every repository from the one model. Change it inside Do.
type Forge struct {
	Entry config.Forge
	// Repo is a name of the right shape for the type.
	Repo string

	mu       sync.Mutex
	Now      time.Time
	Pulls    map[int]*Pull
	Checks   map[string][]Check
	Branches []string
	// Before sees each request first, and reports whether it answered it. It may call Do.
	Before func(http.ResponseWriter, *http.Request) bool

	mux      *http.ServeMux
	requests []string
}

type object = map[string]any

var shapes = map[string]func(*Forge){
	"github": (*Forge).github, "gitlab": (*Forge).gitlab, "gitea": (*Forge).gitea,
	"bitbucket": (*Forge).bitbucket, "bitbucket-server": (*Forge).bitbucketServer, "azuredevops": (*Forge).azure,
}

// Start serves a forge of the given type until the test ends.
func Start(t testing.TB, forgeType string) *Forge {
	t.Helper()
	f := &Forge{
		Repo: "acme/vote", Now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), mux: http.NewServeMux(),
		Pulls: map[int]*Pull{}, Checks: map[string][]Check{}, Branches: []string{"main"},
	}
	shapes[forgeType](f)
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.Entry = config.Forge{Type: forgeType, API: server.URL, TokenFile: File(t, Token+"\n"), Allow: &config.Allow{Repos: []string{"acme/*"}}}
	return f
}

// File writes text to a new file and returns its path.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// SHA is the hash of the commit that a test calls name.
func SHA(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:20])
}

// Do runs change while no request is being served.
func (f *Forge) Do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Clock is the forge's time.
func (f *Forge) Clock() (now time.Time) {
	f.Do(func() { now = f.Now })
	return now
}

// Pass moves the clock on.
func (f *Forge) Pass(d time.Duration) { f.Do(func() { f.Now = f.Now.Add(d) }) }

// Open opens a pull request whose one commit is named by its number and "a", and applies the changes.
func (f *Forge) Open(number int, changes ...func(*Pull)) {
	sha := SHA(fmt.Sprint(number, "a"))
	f.Do(func() {
		f.Pulls[number] = &Pull{
			PullRequest: forge.PullRequest{Number: number, Title: fmt.Sprint("Change ", number), Author: "dev", Branch: fmt.Sprint("change-", number), Target: "main", SHA: sha, Labels: []string{}},
			Files:       [][2]string{{"vote/app.py"}}, Commits: []string{sha}, Labelled: map[string]time.Time{},
		}
	})
	f.Change(number, changes...)
}

// Change changes a pull request, a second after whatever happened last.
func (f *Forge) Change(number int, changes ...func(*Pull)) {
	f.Do(func() {
		f.Now = f.Now.Add(time.Second)
		f.Pulls[number].Updated = f.Now
		for _, change := range changes {
			change(f.Pulls[number])
		}
	})
}

// Push adds the commit with a name.
func Push(name string) func(*Pull) {
	return func(p *Pull) { p.SHA, p.Commits = SHA(name), append([]string{SHA(name)}, p.Commits...) }
}

// Label adds a label.
func Label(name string) func(*Pull) {
	return func(p *Pull) { p.Labels, p.Labelled[name] = append(p.Labels, name), p.Updated }
}

// Unlabel removes every label.
func Unlabel(p *Pull) { p.Labels = []string{} }

// Close closes the pull request.
func Close(p *Pull) { p.Closed = true }

// Requests returns "STATUS METHOD PATH?QUERY" for each request that the model served since the last call.
func (f *Forge) Requests() (requests []string) {
	f.Do(func() { requests, f.requests = f.requests, nil })
	return requests
}

func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var before func(http.ResponseWriter, *http.Request) bool
	f.Do(func() { before = f.Before })
	if before != nil && before(w, r) {
		return
	}
	_, password, _ := r.BasicAuth()
	if header := r.Header.Get("Authorization"); header != "Bearer "+Token && header != "token "+Token && password != Token {
		http.Error(w, `{"message": "no such token: `+header+`"}`, http.StatusUnauthorized)
		return
	}
	f.mux.ServeHTTP(w, r)
}

// A call is one request, with the pull request that its path names.
type call struct {
	*http.Request
	header http.Header
	pull   *Pull
}

// on serves what answer returns as JSON, with an ETag. Nil is a 404.
func (f *Forge) on(pattern string, answer func(call) any) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var value any
		number, _ := strconv.Atoi(r.PathValue("number"))
		if c := (call{r, w.Header(), f.Pulls[number]}); number == 0 || c.pull != nil {
			value = answer(c)
		}
		body, _ := json.Marshal(value)
		status, tag := http.StatusOK, `"`+SHA(string(body))+`"`
		switch w.Header().Set("ETag", tag); {
		case value == nil:
			status = http.StatusNotFound
		case r.Header.Get("If-None-Match") == tag:
			status = http.StatusNotModified
			w.Header().Del("Link")
		}
		f.requests = append(f.requests, fmt.Sprint(status, " ", r.Method, " ", r.URL.RequestURI()))
		w.WriteHeader(status)
		_, _ = w.Write(body)
	})
}

func (f *Forge) open() (open []*Pull) {
	for _, number := range slices.Sorted(maps.Keys(f.Pulls)) {
		if !f.Pulls[number].Closed {
			open = append(open, f.Pulls[number])
		}
	}
	return open
}

// write adds a comment, or edits the one that the path names, and returns nil if there is none such.
func (f *Forge) write(c call, body string) any {
	if c.PathValue("id") == "" {
		id := int64(c.pull.Number*1000 + len(c.pull.Comments) + 1)
		c.pull.Comments, c.pull.Updated = append(c.pull.Comments, forge.Comment{ID: id, Body: body}), f.Now
		return object{"id": id}
	}
	id, _ := strconv.ParseInt(c.PathValue("id"), 10, 64)
	pull := f.Pulls[int(id/1000)]
	i := slices.IndexFunc(pull.Comments, func(comment forge.Comment) bool { return comment.ID == id })
	if i < 0 {
		return nil
	}
	pull.Comments[i].Body, pull.Updated = body, f.Now
	return object{"id": id}
}

func (c call) number(key string, fallback int) int {
	if n, err := strconv.Atoi(c.URL.Query().Get(key)); err == nil {
		return n
	}
	return fallback
}

func sent[T any](c call) (body T) {
	_ = json.NewDecoder(c.Body).Decode(&body)
	return body
}

func window[T any](items []T, start, size int) (page []T, more bool) {
	return items[min(start, len(items)):min(start+size, len(items))], start+size < len(items)
}

func each[T any](items []T, convert func(T) object) []object {
	objects := []object{}
	for _, item := range items {
		objects = append(objects, convert(item))
	}
	return objects
}

func keyed(key string, values []string) []object {
	return each(values, func(value string) object { return object{key: value} })
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// checks serves a commit's checks newest first, as forges do. words are for pending, passed and failed.
func (f *Forge) checks(c call, words [3]string, convert func(order int, name, state string) object) []object {
	objects := []object{}
	for i, check := range slices.Backward(f.Checks[c.PathValue("sha")]) {
		objects = append(objects, convert(i+1, check.Name, words[check.Result]))
	}
	return objects
}
