package daemon

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

const (
	firstSecret  = "the-first-secret-0123"
	secondSecret = "the-second-secret-0123"
	otherMonitor = "  - {name: other, model: {type: gaussian, sd: 1}}\n"
)

func withToken(secret string) string {
	return fmt.Sprintf("access: {tokens: [{name: ops, secret: %s, roles: [admin]}]}\n", secret)
}

func TestReloadIsAllOrNothing(t *testing.T) {
	t.Parallel()
	options := testOptions(t, plainMonitor+withToken(firstSecret))
	d := start(t, options)
	ingestOnes(t, d, 1)
	client := natsClient(t, d.NATSURL(), nats.Token(firstSecret), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})).Conn()
	for yaml, want := range map[string]error{
		plainMonitor + otherMonitor + "nonsense: 1\n":                 web.ErrInvalid,
		plainMonitor + otherMonitor + "retention: {keep_all: true}\n": web.ErrInvalid,
	} {
		writeConfig(options.ConfigFile, yaml+withToken(secondSecret))
		if err := d.Reload(t.Context(), "ops"); !errors.Is(err, want) {
			t.Errorf("%s\ngave %v", yaml, err)
		}
		if _, known := d.Config().Access.Identify(firstSecret); !known || len(testenv.Must(d.Monitors(t.Context()))) != 1 {
			t.Fatalf("part of this is in force:\n%s", yaml)
		}
	}

	writeConfig(options.ConfigFile, plainMonitor+otherMonitor+withToken(secondSecret))
	testenv.OK(d.Reload(t.Context(), "ops"))
	testenv.OK(d.Ingest(t.Context(), "other", "", []byte(`{"value":1}`)))
	eventually(t, "the revoked token's connection ends", func() bool { return !client.IsConnected() })
	natsClient(t, d.NATSURL(), nats.Token(secondSecret))
	var log []string
	for _, entry := range testenv.Must(d.Audit(t.Context(), web.LogQuery{Limit: 10})) {
		log = append(log, entry.Item.Actor+" "+entry.Item.Effect+" "+entry.Item.Monitor)
	}
	if want := []string{"start created m", "ops created other"}; !slices.Equal(log, want) {
		t.Errorf("the audit log is %q", log)
	}
	if page := testenv.Must(d.Audit(t.Context(), web.LogQuery{Name: "m", Newest: true, From: 2, Limit: 10})); len(page) != 1 || page[0].Seq != 1 {
		t.Errorf("m's audit log is %+v", page)
	}
}

// The check comes before anything listens.
func TestListeningBeyondLoopbackNeedsTokens(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		for _, options := range []Options{{Listen: address}, {NATSListen: address}} {
			d := newDaemon(options)
			if _, err := d.loadSettings(parse(plainMonitor)); err == nil || !strings.Contains(err.Error(), "access.tokens") {
				t.Errorf("%+v gave %v", options, err)
			}
			testenv.Must(d.loadSettings(parse(plainMonitor + withToken(firstSecret))))
		}
	}
}

func TestTLSCoversHTTPAndNATS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer lender.Close()
	certificate, file := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	testenv.OK(os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testenv.Must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))}),
	), 0o600))
	d := start(t, testOptions(t, plainMonitor+fmt.Sprintf("access: {tls: {cert: %q, key: %q}}", file, file)))

	answer, err := lender.Client().Post(d.URL()+"/api/v1/sources/s/observations", "application/json", strings.NewReader(`{"value":1}`))
	testenv.OK(err)
	defer answer.Body.Close()
	js := natsClient(t, d.NATSURL(), nats.RootCAs(file))
	testenv.Must(js.Publish(t.Context(), stream.ObservationPrefix+"s", []byte(`{"value":1}`)))
	if got := status(t, d, "m").Accepted; got != 2 || answer.TLS == nil || !js.Conn().TLSRequired() {
		t.Fatalf("counted %d", got)
	}
	if _, err := nats.Connect(d.NATSURL()); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("a client that doesn't trust the certificate got %v", err)
	}
}
