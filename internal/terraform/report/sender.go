package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bowline/bowline/internal/support/retry"
	"github.com/bowline/bowline/internal/support/secret"
)

// The variables that tell a render where the watcher is. The token may instead be in the file that
// TokenVariable + "_FILE" names.
const (
	URLVariable   = "BOWLINE_WATCH_URL"
	TokenVariable = "BOWLINE_WATCH_TOKEN"
)

const (
	flushTimeout = 500 * time.Millisecond
	maxWaiting   = 1000
)

// backoff lasts about two minutes, which is enough for the watcher to restart.
var backoff = retry.Backoff{Steps: 8, Duration: time.Second, Factor: 2}

// Token returns the value of a variable, or the text of the file that its _FILE twin names.
func Token(variable string) (string, error) {
	path := os.Getenv(variable + "_FILE")
	if path == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	text, err := secret.Read(path)
	if err != nil {
		return "", fmt.Errorf("cannot read %s_FILE: %w", variable, err)
	}
	return strings.TrimSpace(text), nil
}

// Sender delivers reports in the background. A nil Sender drops them. A lost report is made up for:
// the watcher refreshes an Application that it has no report for.
type Sender struct {
	url    string
	log    *slog.Logger
	client *http.Client
	// waiting counts the reports not yet delivered, and untried those on their first attempt.
	waiting, untried atomic.Int32
}

// SenderFromEnv returns nil if no watcher is configured.
func SenderFromEnv(log *slog.Logger) *Sender {
	url := strings.TrimSuffix(os.Getenv(URLVariable), "/")
	if url == "" {
		return nil
	}
	// The watcher is in the cluster, so a proxy set for charts and clouds must not see the token.
	return &Sender{
		url: url + Route, log: log,
		client: &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{IdleConnTimeout: time.Minute}},
	}
}

// Send builds a report and returns without waiting for the network.
func (s *Sender) Send(build func(Key) Report) {
	if s == nil {
		return
	}
	token, err := Token(TokenVariable)
	if err != nil || token == "" {
		s.log.Warn("cannot report to the watcher without "+TokenVariable, "error", err)
		return
	}
	r := build(Key(token))
	body, err := json.Marshal(r)
	if err != nil || s.waiting.Load() >= maxWaiting {
		return
	}
	s.waiting.Add(1)
	s.untried.Add(1)
	go s.deliver(r.App, token, body)
}

func (s *Sender) deliver(app, token string, body []byte) {
	defer s.waiting.Add(-1)
	first, again := true, false
	_ = retry.Do(context.Background(), backoff, func(error) bool { return again }, func() (err error) {
		again, err = s.post(token, body)
		if first {
			if err != nil {
				s.log.Warn("cannot report to the watcher", "application", app, "error", err)
			}
			s.untried.Add(-1)
			first = false
		}
		return err
	})
}

func (s *Sender) post(token string, body []byte) (again bool, err error) {
	req, err := http.NewRequest(http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return false, fmt.Errorf("%s is not a URL", URLVariable)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return true, err
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= 300 {
		return resp.StatusCode >= 500, fmt.Errorf("it answered %s", resp.Status)
	}
	return false, nil
}

// Flush waits until each report has been tried once, which takes a watcher that is up about a
// millisecond, and never longer than half a second.
func (s *Sender) Flush() {
	for start := time.Now(); s != nil && s.untried.Load() > 0 && time.Since(start) < flushTimeout; {
		time.Sleep(time.Millisecond)
	}
}
