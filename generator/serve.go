package generator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/bowline/bowline/generator/internal/cluster"
	"github.com/bowline/bowline/generator/internal/server"
	"github.com/bowline/bowline/internal/config"
	"github.com/bowline/bowline/internal/support/secret"
	"github.com/bowline/bowline/internal/terraform/sources"
)

// DefaultAnswerTimeout is just inside the 30 s that Argo CD waits by default.
const DefaultAnswerTimeout = 25 * time.Second

// Service says how the generator is reached.
type Service struct {
	Listen string
	// Token or TokenFile is the bearer token that Argo CD sends. The file is read at each request.
	Token, TokenFile string
	// CertFile and KeyFile turn TLS on. They are read at each new connection.
	CertFile, KeyFile string
	// AnswerTimeout is how long a request waits before it is told to come back.
	AnswerTimeout time.Duration
}

// Serve runs the generator until ctx ends, and then lets the requests under way finish.
func Serve(ctx context.Context, options Options, service Service) error {
	options.Log = cmp.Or(options.Log, slog.Default())
	if _, err := service.token(); err != nil {
		return err
	}
	security, err := service.tls()
	if err != nil {
		return err
	}
	reloader, err := config.NewReloader(options.Config, options.Log)
	if err != nil {
		return err
	}
	engine, argo, err := newEngine(options, reloader.Current, sources.Scope{Caller: config.Caller{Generator: true}},
		inPod())
	if err != nil {
		return err
	}
	if engine.Store == nil {
		return errors.New("there is nowhere to keep the record of previews; give --state-dir or --kubeconfig")
	}
	if shards, ok := engine.Store.(*cluster.Shards); ok {
		if err := shards.Migrate(ctx); err != nil {
			return fmt.Errorf("cannot prepare the record's ConfigMaps: %w", err)
		}
	}
	parts := server.Options{
		Engine: engine, Token: service.token, Metrics: server.NewMetrics(reloader.Problem), Log: options.Log,
		AnswerTimeout: cmp.Or(service.AnswerTimeout, DefaultAnswerTimeout), TimeUnit: time.Second,
	}
	engine.Forges.Observe, engine.Forges.ObservePause = parts.Metrics.ObserveForge, parts.Metrics.ObservePause
	if argo != nil {
		parts.Refresh = argo.Refresh
	}
	listener, err := net.Listen("tcp", service.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen: %w; check --listen", err)
	}
	options.Log.Info("serving the generator", "address", listener.Addr().String(), "tls", security != nil,
		"cluster", argo != nil, "stateDir", options.StateDir)
	if security != nil {
		listener = tls.NewListener(listener, security)
	}
	handler := server.New(parts)
	defer handler.Close()
	web := &http.Server{
		Handler:           handler,
		ErrorLog:          slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       parts.AnswerTimeout + 30*time.Second,
		WriteTimeout:      parts.AnswerTimeout + time.Minute,
		// Longer than Argo CD's own 90 s, so that it never sends on a connection that is closing.
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), parts.AnswerTimeout+3*time.Second)
	defer cancel()
	return web.Shutdown(grace)
}

func (s Service) token() (string, error) {
	if s.TokenFile != "" {
		token, err := secret.ReadToken(s.TokenFile)
		if err != nil {
			return "", fmt.Errorf("cannot read the token: %w; check --token-file", err)
		}
		return token, nil
	}
	if token := strings.TrimSpace(s.Token); token != "" {
		return token, nil
	}
	return "", errors.New("the generator needs a bearer token; set BOWLINE_GENERATOR_TOKEN or --token-file")
}

func (s Service) tls() (*tls.Config, error) {
	if s.CertFile == "" && s.KeyFile == "" {
		return nil, nil
	}
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("cannot load the certificate: %w; check --tls-cert-file and --tls-key-file", err)
	}
	return &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12}, nil
}
