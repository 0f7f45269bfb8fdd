package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"
)

// azureDomain is reserved for tests, so only the proxy in Azurite.Env can reach it.
const azureDomain = "azure.test"

// Azurite is Azure's Blob Storage emulator, with one account and one container.
//
// Terraform and OpenTofu take no address for it. They work out https://ACCOUNT.blob.SUFFIX from what a
// metadata_host tells them. So it stands behind a TLS server that also describes a cloud, and a proxy
// that leads every name to that server.
type Azurite struct {
	*Process
	// URL is the account's own address, for blob_endpoint. It works without Env.
	URL                     string
	Account, Container, Key string
	// Env is what a program needs to reach the account through the settings of Backend.
	Env []string
}

// StartAzurite starts Azurite for this test.
func StartAzurite(t testing.TB) *Azurite {
	t.Helper()
	address := FreeAddress(t)
	a := &Azurite{Account: "acme", Container: "state", Key: base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
	a.URL = "http://" + address + "/" + a.Account
	a.Process = Start(t, Command{
		Program: "azurite-blob",
		// The SDKs ask for newer versions of the API than Azurite lists.
		Args: []string{
			"--blobHost", "127.0.0.1", "--blobPort", Port(address), "--inMemoryPersistence",
			"--skipApiVersionCheck", "--disableTelemetry",
		},
		Env: []string{"AZURITE_ACCOUNTS=" + a.Account + ":" + a.Key},
	})
	a.WaitListening(t, address)
	create, err := http.NewRequest(http.MethodPut, a.URL+"/"+a.Container+"?restype=container&"+a.SAS(t, "wc"), nil)
	check(t, err)
	response, err := http.DefaultClient.Do(create)
	check(t, err)
	if check(t, response.Body.Close()); response.StatusCode != http.StatusCreated {
		t.Fatalf("creating a container: %s", response.Status)
	}
	a.Env = serveAzureCloud(t, address, a.Account)
	return a
}

// Backend returns the settings of an azurerm backend whose state is at key, without credentials.
func (a *Azurite) Backend(key string) string {
	return Object{
		"storage_account_name": a.Account, "container_name": a.Container, "key": key,
		"metadata_host": "management." + azureDomain,
	}.String()
}

// SAS returns a token for the account with these permissions, such as "r".
func (a *Azurite) SAS(t testing.TB, permissions string) string {
	const services, resourceTypes, expiry, version = "b", "sco", "2100-01-01T00:00:00Z", "2019-12-12"
	key, err := base64.StdEncoding.DecodeString(a.Key)
	check(t, err)
	signer := hmac.New(sha256.New, key)
	signed := []string{a.Account, permissions, services, resourceTypes, "", expiry, "", "", version, ""}
	signer.Write([]byte(strings.Join(signed, "\n")))
	return url.Values{
		"sp": {permissions}, "ss": {services}, "srt": {resourceTypes}, "se": {expiry}, "sv": {version},
		"sig": {base64.StdEncoding.EncodeToString(signer.Sum(nil))},
	}.Encode()
}

// serveAzureCloud returns the variables with which a program finds and trusts the cloud.
func serveAzureCloud(t testing.TB, storageAddress, account string) []string {
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: storageAddress}))
	routes.HandleFunc("/metadata/endpoints", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"name": "Test", "resourceManager": "https://management.%s/",
			"microsoftGraphResourceId": "https://graph.%[1]s/", "suffixes": {"storage": %[1]q},
			"authentication": {"loginEndpoint": "https://login.%[1]s", "audiences": ["https://management.%[1]s/"],
				"tenant": "common", "identityProvider": "AAD"}}`, azureDomain)
	})
	cloud := httptest.NewUnstartedServer(routes)
	certificate := selfSigned(t, "management."+azureDomain, account+".blob."+azureDomain)
	cloud.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	cloud.StartTLS()
	t.Cleanup(cloud.Close)
	proxy := httptest.NewServer(tunnelTo(cloud.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})
	return []string{"HTTPS_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + WriteFile(t, "ca.pem", string(ca))}
}

// tunnelTo is an HTTPS proxy that connects every client to one address, whichever it asked for.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer func() { _ = server.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
}

func selfSigned(t testing.TB, names ...string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: names, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
}
