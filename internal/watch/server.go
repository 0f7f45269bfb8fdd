package watch

import (
	"context"
	"crypto/hmac"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/bowline/bowline/internal/support/probes"
	"github.com/bowline/bowline/internal/support/retry"
	"github.com/bowline/bowline/internal/support/secret"
	"github.com/bowline/bowline/internal/terraform/report"
)

// WebhookRoute is where CI says that an apply has finished.
const WebhookRoute = "/api/v1/applied"

const (
	maxWebhookSize = 1 << 20
	writers        = 4
	// drainTimeout is how long a stopping replica goes on storing the reports it has taken.
	drainTimeout = 5 * time.Second
)

// applicationID is a name, or namespace_name, that can be a ConfigMap's key.
var applicationID = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// TokensFromEnv makes the options read both tokens from the environment, and checks them once.
func (o *Options) TokensFromEnv() error {
	o.Token = func() (string, error) {
		token, err := report.Token(report.TokenVariable)
		if err == nil && token == "" {
			err = fmt.Errorf("there is no token for reports; set %s to the same random text here and on the plugin",
				report.TokenVariable)
		}
		return token, err
	}
	o.WebhookToken = func() (string, error) { return report.Token("BOWLINE_WEBHOOK_TOKEN") }
	_, err := o.Token()
	_, webhookErr := o.WebhookToken()
	return errors.Join(err, webhookErr)
}

// Serve takes reports and webhooks until ctx ends.
func (w *Watcher) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: w.handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second,
		IdleTimeout: 2 * time.Minute,
	}
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	stopped := make(chan struct{})
	var running sync.WaitGroup
	for range writers {
		running.Go(func() { w.storeReports(writing, stopped) })
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	defer time.AfterFunc(drainTimeout, abandon).Stop()
	_ = server.Shutdown(writing)
	close(stopped)
	running.Wait()
	return err
}

func (w *Watcher) storeReports(ctx context.Context, stopped <-chan struct{}) {
	for ctx.Err() == nil {
		select {
		case rendered := <-w.inbox:
			w.storeReport(ctx, rendered)
		case <-stopped:
			if len(w.inbox) == 0 {
				return
			}
		}
	}
}

func (w *Watcher) storeReport(ctx context.Context, rendered report.Report) {
	err := retry.Do(ctx, retry.Backoff{Steps: 3, Duration: time.Second, Factor: 2}, retry.Always, func() error {
		return update(ctx, w.Store, rendered.App, func(r *Record) { r.add(rendered) })
	})
	if err == nil {
		w.metrics.reports.Inc()
	}
	w.fail(ctx, "records", "cannot store the report of "+rendered.App, err)
}

func (w *Watcher) handler() http.Handler {
	// The listener closes when the watcher stops, so it is ready for as long as it answers.
	mux := probes.NewMux(context.Background(), w.metrics.registry)
	mux.HandleFunc("POST "+report.Route, w.takeReport)
	mux.HandleFunc("POST "+WebhookRoute, w.takeWebhook)
	return mux
}

func (w *Watcher) takeReport(rw http.ResponseWriter, req *http.Request) {
	if token, _ := w.Token(); !hasBearer(req, token) {
		http.Error(rw, "the bearer token is not "+report.TokenVariable, http.StatusUnauthorized)
		return
	}
	var rendered report.Report
	err := json.NewDecoder(http.MaxBytesReader(rw, req.Body, report.MaxSize)).Decode(&rendered)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(rw, fmt.Sprintf("a report may have at most %d KiB", report.MaxSize>>10),
			http.StatusRequestEntityTooLarge)
		return
	case err != nil || rendered.Format != report.Format ||
		len(rendered.App) > 253 || !applicationID.MatchString(rendered.App):
		http.Error(rw,
			fmt.Sprintf("this is not a report in format %d; run the same version of Bowline everywhere", report.Format),
			http.StatusBadRequest)
		return
	}
	// A sender whose clock runs ahead would otherwise outrank every later report.
	if now := w.now(); rendered.Time.After(now) {
		rendered.Time = now
	}
	select {
	case w.inbox <- rendered:
		rw.WriteHeader(http.StatusAccepted)
	default:
		http.Error(rw, "too many reports are waiting", http.StatusServiceUnavailable)
	}
}

// takeWebhook only starts a poll, so the body needs no particular form and nothing in it is trusted.
func (w *Watcher) takeWebhook(rw http.ResponseWriter, req *http.Request) {
	token, _ := w.WebhookToken()
	if token == "" {
		http.Error(rw, "the webhook is off; set BOWLINE_WEBHOOK_TOKEN on the watcher", http.StatusNotFound)
		return
	}
	if !hasBearer(req, token) && !isSignedByHCP(req, token) {
		http.Error(rw, "the bearer token is not BOWLINE_WEBHOOK_TOKEN", http.StatusUnauthorized)
		return
	}
	if err := w.Store.Signal(req.Context()); err != nil {
		w.fail(req.Context(), "records", "cannot pass on a webhook", err)
		http.Error(rw, "cannot start a poll; see the watcher's log", http.StatusServiceUnavailable)
		return
	}
	rw.WriteHeader(http.StatusAccepted)
}

func hasBearer(req *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && secret.Equal(given, token)
}

// isSignedByHCP checks a notification of HCP Terraform, which cannot send a bearer token.
func isSignedByHCP(req *http.Request, token string) bool {
	signature, err := hex.DecodeString(req.Header.Get("X-TFE-Notification-Signature"))
	if err != nil || len(signature) == 0 {
		return false
	}
	mac := hmac.New(sha512.New, []byte(token))
	_, err = io.Copy(mac, io.LimitReader(req.Body, maxWebhookSize))
	return err == nil && hmac.Equal(signature, mac.Sum(nil))
}
