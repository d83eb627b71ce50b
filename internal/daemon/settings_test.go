package daemon

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/web"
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
	redesigned := strings.Replace(plainMonitor, "sd: 1", "sd: 2", 1)
	for yaml, want := range map[string]error{
		redesigned + otherMonitor:                                     engine.ErrConflict,
		plainMonitor + otherMonitor + "nonsense: 1\n":                 web.ErrInvalid,
		plainMonitor + otherMonitor + "retention: {keep_all: true}\n": web.ErrInvalid,
	} {
		writeConfig(options.ConfigFile, yaml+withToken(secondSecret))
		if err := d.Reload(t.Context(), "ops"); !errors.Is(err, want) {
			t.Errorf("%s\ngave %v", yaml, err)
		}
		if _, known := d.Config().Access.Identify(firstSecret); !known || len(must(d.Monitors(t.Context()))) != 1 {
			t.Fatalf("part of this is in force:\n%s", yaml)
		}
	}

	writeConfig(options.ConfigFile, plainMonitor+otherMonitor+withToken(secondSecret))
	ok(d.Reload(t.Context(), "ops"))
	ok(d.Ingest(t.Context(), "other", "", []byte(`{"value":1}`)))
	eventually(t, "the revoked token's connection ends", func() bool { return !client.IsConnected() })
	natsClient(t, d.NATSURL(), nats.Token(secondSecret))
	var log []string
	for _, entry := range must(d.Audit(t.Context(), web.LogQuery{Limit: 10})) {
		log = append(log, entry.Item.Actor+" "+entry.Item.Effect+" "+entry.Item.Monitor)
	}
	if want := []string{"start created m", "ops refused ", "ops created other"}; !slices.Equal(log, want) {
		t.Errorf("the audit log is %q", log)
	}
	if page := must(d.Audit(t.Context(), web.LogQuery{Name: "m", Newest: true, From: 3, Limit: 10})); len(page) != 1 || page[0].Seq != 1 {
		t.Errorf("m's audit log is %+v", page)
	}

	ok(d.Close())
	writeConfig(options.ConfigFile, redesigned)
	if _, err := Start(t.Context(), options); !errors.Is(err, engine.ErrConflict) {
		t.Fatalf("starting with another design gave %v", err)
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
			must(d.loadSettings(parse(plainMonitor + withToken(firstSecret))))
		}
	}
}

func TestTLSCoversHTTPAndNATS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	defer lender.Close()
	certificate, file := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "both.pem")
	ok(os.WriteFile(file, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))}),
	), 0o600))
	d := start(t, testOptions(t, plainMonitor+fmt.Sprintf("access: {tls: {cert: %q, key: %q}}", file, file)))

	answer := must(lender.Client().Post(d.URL()+"/api/v1/sources/s/observations", "application/json", strings.NewReader(`{"value":1}`)))
	defer answer.Body.Close()
	js := natsClient(t, d.NATSURL(), nats.RootCAs(file))
	must(js.Publish(t.Context(), stream.ObservationPrefix+"s", []byte(`{"value":1}`)))
	if got := status(t, d, "m").Accepted; got != 2 || answer.TLS == nil || !js.Conn().TLSRequired() {
		t.Fatalf("counted %d", got)
	}
	if _, err := nats.Connect(d.NATSURL()); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("a client that doesn't trust the certificate got %v", err)
	}
}

func scraped(d *Daemon) string {
	answer := httptest.NewRecorder()
	d.metrics.handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	d := start(t, testOptions(t, plainMonitor+"  - {name: many, by: [key], model: {type: gaussian, sd: 1}}"))
	ok(d.Ingest(t.Context(), "s", "", []byte(strings.Repeat(`{"value":5}`+"\n", 3)+`{"value":"x"}`)))
	var keys bytes.Buffer
	for key := range 2 * maxEvidenceSeries {
		fmt.Fprintf(&keys, `{"key":"\"%d\n","value":0}`+"\n", key)
	}
	ok(d.Ingest(t.Context(), "many", "", keys.Bytes()))
	settle(t, d)
	page := scraped(d)
	for _, want := range []string{
		`monitord_observations_total{monitor="m",partition="0"} 3`, `monitord_refusals_total{monitor="m",partition="0",reason="bad_value"} 1`,
		`monitord_decisions_total{monitor="m",verdict="reject"} 1`, `monitord_hypotheses{monitor="many",partition="0",verdict="undecided"} 2000`,
		`monitord_lag_messages{partition="0"} 0`, `monitord_partition_up{partition="0"} 1`,
	} {
		if !strings.Contains(page, want+"\n") {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
	if n := strings.Count(page, "\nmonitord_log_e{"); n < 2 || n > maxEvidenceSeries {
		t.Errorf("%d series of evidence", n)
	}
}

// Two trials of one size, one of which has decided, must look alike to a reader who is not unblinded.
func TestABlindedResultShowsInNoMetricLogOrOpenStream(t *testing.T) {
	t.Parallel()
	var seen []string
	for _, value := range []string{"0", "5"} {
		options := testOptions(t, strings.Replace(plainMonitor, "source", "blinded: true, source", 1)+withToken(firstSecret))
		var log bytes.Buffer
		options.Log = slog.New(slog.NewTextHandler(io.MultiWriter(&log, t.Output()), nil))
		d := start(t, options)
		log.Reset()
		ok(d.Ingest(t.Context(), "s", "", []byte(strings.Repeat(`{"value":`+value+"}\n", 5)+`{"value":"x"}`)))
		settle(t, d)
		if closed := must(d.Decisions(t.Context(), web.LogQuery{Closed: true, Limit: 9})); (len(closed) == 1) != (value == "5") {
			t.Fatalf("the value %s gave %d decisions", value, len(closed))
		}
		var view []string
		for line := range strings.Lines(scraped(d)) {
			varies := strings.Contains(line, "_seconds") || strings.Contains(line, "_bytes") // with the clock
			if strings.HasPrefix(line, "monitord_") && !varies {
				view = append(view, line)
			}
		}
		js := natsClient(t, d.NATSURL(), nats.Token(firstSecret))
		for info := range js.ListStreams(t.Context()).Info() {
			view = append(view, fmt.Sprintln(info.Config.Name, info.State.Msgs))
		}
		view = append(view, fmt.Sprint(must(js.AccountInfo(t.Context())).Streams, d.Health(t.Context()).Problems))
		ok(d.Close())
		seen = append(seen, strings.Join(view, "")+log.String())
	}
	if seen[0] != seen[1] || !strings.Contains(seen[0], `verdict="blinded"} 1`) {
		t.Fatalf("undecided:\n%s\ndecided:\n%s", seen[0], seen[1])
	}
}
