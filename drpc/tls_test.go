package drpc

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"
)

// mutualTLS gives both sides one self-signed certificate for loopback, in the name of "ada".
func mutualTLS(t *testing.T) (server, client *tls.Config) {
	t.Helper()
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ada"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	roots, own := x509.NewCertPool(), []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}
	roots.AddCert(leaf)
	return &tls.Config{Certificates: own, ClientCAs: roots, ClientAuth: tls.VerifyClientCertIfGiven, NextProtos: []string{"h2", "http/1.1"}},
		&tls.Config{Certificates: own, RootCAs: roots}
}

func onlyAda(_ context.Context, r Request) error {
	if chains := r.TLS.VerifiedChains; len(chains) > 0 && chains[0][0].Subject.CommonName == "ada" || r.Header.Get("Authorization") == "ada" {
		return nil
	}
	return errors.New("who are you?")
}

func TestThriftOverTLS(t *testing.T) {
	serverTLS, clientTLS := mutualTLS(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	addr := serveTCP(t, &Server{TLS: serverTLS, Authorize: onlyAda, Handler: HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
		if function == "wait" {
			cancel()
			<-ctx.Done()
			ended <- ctx.Err()
		}
		return args, nil
	})})
	ada := NewClient(addr, WithTLS(clientTLS))
	defer ada.Close()
	for range 3 {
		wantEcho(t, ada, "a")
	}
	if _, err := ada.Execute(ctx, "wait", ""); !errors.Is(err, context.Canceled) || !errors.Is(<-ended, context.Canceled) {
		t.Errorf("cancelling gave %v, or did not reach the handler", err)
	}

	nameless := NewClient(addr, WithTLS(&tls.Config{RootCAs: clientTLS.RootCAs}))
	defer nameless.Close()
	_, err := nameless.Execute(t.Context(), "f", "")
	wantError(t, err, Unauthorized, "who are you?")
	_, err = NewClient(addr, nil, WithTLS(nil)).Execute(t.Context(), "f", "")
	wantText(t, err, "unknown authority")
	_, err = newTestClient(t, addr).Execute(t.Context(), "f", "")
	wantText(t, err, "WithTLS")
}

func TestHTTPOverTLS(t *testing.T) {
	serverTLS, clientTLS := mutualTLS(t)
	ln, nameless := listen(t), &tls.Config{RootCAs: clientTLS.RootCAs}
	serveBy(t, (*Server).ServeHTTPOn, &Server{TLS: serverTLS, Authorize: onlyAda, Handler: HandlerFunc(echo)}, ln)
	for _, tc := range []struct {
		config *tls.Config
		token  string
		status int
	}{{clientTLS, "", 200}, {nameless, "ada", 200}, {nameless, "bob", 401}} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+ln.Addr().String()+"/drpc/f/a", nil)
		request.Header.Set("Authorization", tc.token)
		response, err := (&http.Transport{TLSClientConfig: tc.config, ForceAttemptHTTP2: true, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode != tc.status || (string(body) == "a") != (tc.status == 200) {
			t.Errorf("token %q: got %s %q, %v", tc.token, response.Status, body, err)
		}
	}
}

func TestAHandshakeThatNeverComesTimesOut(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		config, _ := mutualTLS(t)
		ln, _ := p.start(t, &Server{TLS: config, Handler: HandlerFunc(echo)})
		start := time.Now()
		wantClosed(t, ln.dial())
		wantElapsed(t, start, 10*time.Second)
	})
}
