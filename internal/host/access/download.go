package access

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/bowline/bowline/internal/host"
	"github.com/bowline/bowline/internal/support/bounded"
	"github.com/bowline/bowline/internal/support/retry"
)

// DownloadTimeout bounds one download, for callers that have no deadline.
const DownloadTimeout = 10 * time.Minute

var backoff = retry.Backoff{Steps: 3, Duration: 100 * time.Millisecond, Factor: 5}

// Validators let a server answer that a file has not changed.
type Validators struct {
	ETag, LastModified string
}

// Request says how to download a route's URL.
type Request struct {
	Limit int64
	Known Validators
	// Compress is for text. Some servers mark a .tgz as compressed in transit, and it would arrive unpacked.
	Compress bool
}

// Download is a whole file, or word that the known one still holds.
type Download struct {
	Data        []byte
	Validators  Validators
	NotModified bool
}

// statusError is an answer other than the file.
type statusError struct {
	code   int
	advice string
}

// HTTPStatusCode is the server's answer.
func (e *statusError) HTTPStatusCode() int { return e.code }

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s%s", e.code, http.StatusText(e.code), e.advice)
}

// StatusError explains an HTTP status, with advice where credentials may be the cause.
func (r *Route) StatusError(code int) error {
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return &statusError{code, "; " + r.LoginAdvice()}
	case code == http.StatusNotFound && r.denied != nil && r.source == "":
		// Many servers hide what is private behind a 404.
		return &statusError{code, "; " + r.denied.Error()}
	}
	return &statusError{code: code}
}

// Get downloads the route's URL, trying again after a passing fault.
func (r *Route) Get(ctx context.Context, request Request) (Download, error) {
	ctx, cancel := context.WithTimeout(ctx, DownloadTimeout)
	defer cancel()
	var download Download
	err := retry.Do(ctx, backoff, isTransient, func() (err error) {
		download, err = r.get(ctx, request)
		return err
	})
	if err != nil {
		return Download{}, fmt.Errorf("cannot fetch %s: %w", Show(r.URL), Explain(err))
	}
	return download, nil
}

func (r *Route) get(ctx context.Context, request Request) (Download, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL.String(), nil)
	if err != nil {
		return Download{}, err
	}
	if !request.Compress {
		req.Header.Set("Accept-Encoding", "identity")
	}
	if known := request.Known; known.ETag != "" {
		req.Header.Set("If-None-Match", known.ETag)
	} else if known.LastModified != "" {
		req.Header.Set("If-Modified-Since", known.LastModified)
	}
	resp, err := r.HTTPClient().Do(req)
	if err != nil {
		return Download{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && request.Known != (Validators{}) {
		return Download{NotModified: true}, nil
	}
	if resp.StatusCode != http.StatusOK {
		return Download{}, r.StatusError(resp.StatusCode)
	}
	data, err := bounded.ReadAll(resp.Body, "it", resp.ContentLength, request.Limit)
	return Download{Data: data, Validators: validatorsOf(resp.Header)}, err
}

// validatorsOf returns the validators of a response. It returns none for a file changed within the second it was
// served: it may change again under the same time, and many servers make their ETag from that time too.
func validatorsOf(header http.Header) Validators {
	modified, modifiedErr := http.ParseTime(header.Get("Last-Modified"))
	served, servedErr := http.ParseTime(header.Get("Date"))
	if modifiedErr == nil && servedErr == nil && !served.After(modified) {
		return Validators{}
	}
	return Validators{ETag: header.Get("ETag"), LastModified: header.Get("Last-Modified")}
}

func isTransient(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= 500 || status.code == http.StatusTooManyRequests
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsTemporary
	}
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// Explain takes the URL out of an HTTP client's error, as its query may be secret, and adds the
// fix where there is a usual one.
func Explain(err error) error {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; if the server has a private authority, set caFile on its entry in repositories", err)
	}
	return codeOfConnection(err).Mark(err)
}

func codeOfConnection(err error) host.Code {
	failed, _ := errors.AsType[*net.OpError](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	if isDNS || failed != nil && (failed.Op == "dial" || failed.Op == "proxyconnect") {
		return host.Unreachable
	}
	return ""
}
