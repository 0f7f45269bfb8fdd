// Package tlsconfig sets up the TLS of Bowline's HTTP clients.
//
// It is given certificates as text, and makes no connection.
package tlsconfig

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
)

// Client is how to trust a server and how to prove who asks. CA, Cert and Key are PEM, and may be empty.
type Client struct {
	CA, Cert, Key string
	// CAName is the setting that CA came from, for errors.
	CAName string
	// KeepSystemCAs trusts CA beside the system's authorities, and not in their place.
	KeepSystemCAs bool
	SkipVerify    bool
}

// Config checks the certificates, and returns the settings for an http.Transport.
func (c Client) Config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: c.SkipVerify}
	if strings.TrimSpace(c.CA) != "" {
		config.RootCAs = x509.NewCertPool()
		if c.KeepSystemCAs {
			if system, err := x509.SystemCertPool(); err == nil {
				config.RootCAs = system
			}
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(c.CA)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", cmp.Or(c.CAName, "the CA"))
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key))
		if err != nil {
			return nil, fmt.Errorf("the client certificate and its key are not a pair in PEM: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
