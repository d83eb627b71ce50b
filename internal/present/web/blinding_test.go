package web_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

const trial = `
receivers:
  - {name: hook, webhook: {url: "HOOK", secret: whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz}}
monitors:
  - {name: primary, source: trial, blinded: true, fields: {arm: group},
     arms: {control: placebo, treatment: drug}, model: {type: bernoulli}, loss: {cuts: [0], actions: {stop: [0, 1], go: [1, 0]}}}
  - {name: doses, source: trial, blinded: true, by: [site], arms: {control: placebo, treatment: [low, high]}, model: {type: bernoulli}}
  - {name: open, model: {type: gaussian, sd: 1}, notify: [hook]}
` + tokens

// world is a daemon that runs the trial, with a listener on each way out of it.
type world struct {
	site
	webhooks *lockedBuffer
	nats     map[string]*nats.Subscription // by token
	conns    map[string]*nats.Conn
}

// newWorld runs the trial with these rates on placebo and on the drug. All worlds have the same patients
// at the same sites, so whatever differs between two of them tells of arms or outcomes.
func newWorld(t *testing.T, seed uint64, placebo, drug float64) world {
	w := world{webhooks: &lockedBuffer{}, nats: map[string]*nats.Subscription{}, conns: map[string]*nats.Conn{}}
	delivered := make(chan struct{}, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w.webhooks, r.Body)
		delivered <- struct{}{}
	}))
	t.Cleanup(hook.Close)
	w.site = start(t, strings.Replace(trial, "HOOK", hook.URL, 1))
	for _, name := range []string{"read", "admin", "unblinded"} {
		conn, err := nats.Connect(w.NATSURL(), nats.Token(secret(name)))
		testenv.Check(t, err)
		t.Cleanup(conn.Close)
		w.nats[name], err = conn.SubscribeSync(">")
		testenv.Check(t, err)
		testenv.Check(t, conn.Flush())
		w.conns[name] = conn
	}

	rng := rand.New(rand.NewPCG(seed, 2))
	var rows strings.Builder
	for i := range 900 {
		// One monitor has three equal arms and the other two, so a dose means the drug only three times in four.
		arm, group, rate := []string{"placebo", "low", "high"}[rng.IntN(3)], "placebo", placebo
		if arm != "placebo" && rng.Float64() < 0.75 {
			group, rate = "drug", drug
		}
		value := fmt.Sprint(rng.Float64() < rate)
		if i == 450 {
			value = fmt.Sprintf(`"smudged-%d"`, seed)
		}
		fmt.Fprintf(&rows, `{"site":"%c","arm":%q,"group":%q,"value":%s}`+"\n", 'a'+i%2, arm, group, value)
	}
	w.as("ingest").send("trial", rows.String()+fmt.Sprintf(`{"group":"cut-short-%d`, seed))
	// The open monitor's decision comes last on each way out, so nothing is still on its way once it has come.
	w.as("ingest").send("open", strings.Repeat(reading("", 2), 10))
	select {
	case <-delivered:
	case <-time.After(time.Minute):
		t.Fatal("the open monitor's webhook never came")
	}
	return w
}

// varying is what differs between any two runs: clocks, addresses, random ids and the folder.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*|127\.0\.0\.1:\d+|"change":"\w+"|data=\S+`)

var (
	// unsteady matches the metrics of the Go runtime, of times, of sizes on disk and of work under way.
	unsteady = regexp.MustCompile(`(?m)^(#|go_|process_|\w+(_seconds|_bytes|_lag_|_unpublished_|_pending|_deliver)).*\n`)
	// chatter matches NATS's own lines of debugging, which hold random ids.
	chatter = regexp.MustCompile(`.*level=DEBUG.*component=nats\n`)
	// changing matches the requests that would alter the trial.
	changing = regexp.MustCompile(`^PUT|^POST .*/(archive|restart|move|accept-gap|pause|reload|observations|monitors|studies|allocation)$`)
)

// outputs gives everything that a token can get, by where it came from.
func (w world) outputs(name string) map[string]string {
	s := w.as(name)
	out := map[string]string{"log": chatter.ReplaceAllString(w.log.String(), ""), "webhooks": w.webhooks.String()}
	for _, route := range web.Routes() {
		for _, monitor := range []string{"primary", "doses"} {
			request := requestFor(route, monitor)
			if changing.MatchString(request) {
				continue
			}
			queries := []string{""}
			for _, query := range []string{
				"unblind=true", "order=evidence", "order=n", "order=key&limit=1", "verdict=reject", "verdict=undecided",
				"order=estimate", "direction=below", "flagged=true", "stage=decided", "search=smudged-1",
				"key.arm=high", "search=high",
				"monitor=" + monitor, "source=trial", "closed=true", "newest=true&limit=1", "cursor=0-1", "release=r", "type=squared&unblind=true",
			} {
				parameter, _, _ := strings.Cut(strings.Replace(query, "key.arm", "key.FIELD", 1), "=")
				if route.Page || slices.Contains(route.Parameters, parameter) {
					queries = append(queries, "?"+query)
				}
			}
			for _, query := range queries {
				for _, request := range []string{request + query, strings.Replace(request, "/0", "/1", 1) + query} {
					if _, done := out[request]; !done && (name != "unblinded" || query == "" || query == "?unblind=true" || query == "?closed=true") {
						a := s.call(request, map[bool]string{true: "{}"}[request[0] == 'P'])
						out[request] = fmt.Sprint(a.status, " ", a.body)
					}
				}
			}
		}
	}
	out["GET /metrics"] = unsteady.ReplaceAllString(out["GET /metrics"][len("200 "):], "")
	out["NATS subjects"], out["NATS streams"] = w.heard(name), w.stored(name)
	for path, text := range out {
		out[path] = varying.ReplaceAllString(text, "…")
	}
	return out
}

// heard is what a subscriber to every subject has been sent.
func (w world) heard(name string) string {
	testenv.Check(w.t, w.conns[name].Flush())
	var messages []string
	for pending, _, _ := w.nats[name].Pending(); pending > 0; pending-- {
		m, err := w.nats[name].NextMsg(time.Minute)
		testenv.Check(w.t, err)
		messages = append(messages, m.Subject+" "+string(m.Data))
	}
	return strings.Join(messages, "\n")
}

// stored is the first message of each stream that a token can read.
func (w world) stored(name string) (text string) {
	for _, streamName := range []string{stream.Observations, stream.Decisions, stream.Rejected, stream.BlindedDecisions, stream.BlindedRejected} {
		conn, err := nats.Connect(w.NATSURL(), nats.Token(secret(name)), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		testenv.Check(w.t, err)
		defer conn.Close()
		replies, err := conn.SubscribeSync(conn.NewInbox())
		testenv.Check(w.t, errors.Join(err, conn.PublishRequest("$JS.API.STREAM.MSG.GET."+streamName, replies.Subject, []byte(`{"seq":1}`)), conn.Flush()))
		if !errors.Is(conn.LastError(), nats.ErrPermissionViolation) {
			reply, err := replies.NextMsg(time.Minute)
			testenv.Check(w.t, err)
			text += streamName + " " + regexp.MustCompile(`"data":"[^"]*"`).FindString(string(reply.Data)) + "\n"
		}
	}
	return text
}

// TestNoOutputDependsOnBlindedData runs a trial in which the drug works, and one in which it does nothing.
// Without the unblinded role, the two must look the same on every route, in metrics, logs, NATS and webhooks.
func TestNoOutputDependsOnBlindedData(t *testing.T) {
	works, useless := newWorld(t, 1, 0.8, 0.1), newWorld(t, 2, 0.3, 0.3)
	for _, name := range []string{"read", "admin"} {
		a, b := works.outputs(name), useless.outputs(name)
		for _, path := range slices.Sorted(maps.Keys(a)) {
			if a[path] != b[path] {
				t.Errorf("as %s, %s tells the two apart:\n%s", name, path, firstDifference(a[path], b[path]))
			}
		}
		for _, path := range []string{"webhooks", "NATS subjects", "GET /metrics", "GET /api/v1/decisions", "GET /"} {
			if !strings.Contains(a[path], "reject") && !strings.Contains(a[path], "Higher") {
				t.Errorf("as %s, %s lacks even the open monitor's decision, so it shows nothing:\n%s", name, path, a[path])
			}
		}
		t.Logf("as %s, %d outputs compared", name, len(a))
	}
	if log := works.log.String(); strings.Contains(log, "placebo") || strings.Contains(log, "smudged") {
		t.Errorf("an observation is in the log:\n%s", log)
	}
	// The one unblinded look so far is a connection to NATS.
	if views := works.views(); !slices.Equal(views, []string{"unblinded ", "unblinded primary", "unblinded doses"}) {
		t.Errorf("the unblinded looks in the audit log are %q", views)
	}

	// The same comparison finds the difference wherever it may be seen.
	a, b := works.outputs("unblinded"), useless.outputs("unblinded")
	for _, path := range []string{
		"GET /api/v1/monitors/primary", "GET /api/v1/monitors/doses/hypotheses", "GET /api/v1/monitors/doses/hypotheses.csv",
		"GET /api/v1/monitors/primary/hypotheses/0", "POST /api/v1/monitors/primary/decide", "GET /api/v1/decisions", "GET /api/v1/refusals",
		"GET /api/v1/report?closed=true", "GET /api/v1/report.csv?closed=true", "GET /monitors/doses?unblind=true",
		"GET /monitors/primary/0/loss?unblind=true", "GET /decisions?unblind=true", "GET /refusals?unblind=true", "NATS subjects", "NATS streams",
	} {
		if a[path] == b[path] {
			t.Errorf("%s is the same in both, even unblinded:\n%.500s", path, a[path])
		}
	}
	for _, path := range []string{"GET /", "GET /monitors/primary", "GET /monitors/doses", "GET /decisions", "GET /api/v1/report", "GET /metrics"} {
		if a[path] != b[path] {
			t.Errorf("%s unblinds someone who didn't ask:\n%s", path, firstDifference(a[path], b[path]))
		}
	}
}

func firstDifference(a, b string) string {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("%.300s\n---\n%.300s", a[max(0, i-150):], b[max(0, i-150):])
}

// views lists the unblinded views in the audit log.
func (s site) views() (views []string) {
	for _, e := range get[api.Audit](s.as("read"), "/audit").Entries {
		if e.Effect == "viewed" {
			views = append(views, e.Actor+" "+e.Monitor)
		}
	}
	return views
}

func TestEachUnblindedViewIsOnRecordOnce(t *testing.T) {
	s := newWorld(t, 1, 0.8, 0.1).as("committee")
	for request, monitors := range map[string]string{
		"GET /api/v1/monitors":                                   "",
		"GET /api/v1/monitors/open/hypotheses":                   "",
		"GET /api/v1/decisions?monitor=open":                     "",
		"GET /api/v1/report":                                     "",
		"GET /?unblind=true":                                     "",
		"GET /monitors/primary":                                  "",
		"GET /api/v1/monitors/doses/hypotheses.csv?blinded=true": "",
		"GET /monitors/primary?unblind=true":                     "primary",
		"GET /refusals?monitor=primary&unblind=true":             "primary",
		"GET /refusals":                                          "",
		"GET /api/v1/refusals.csv?blinded=true":                  "",
		"GET /api/v1/overview":                                   "",
		"GET /monitors/doses?unblind=true":                       "doses",
		"GET /api/v1/monitors/doses/hypotheses?limit=1":          "doses",
		"GET /api/v1/monitors/doses/hypotheses.csv":              "doses",
		"GET /api/v1/decisions?monitor=primary":                  "primary",
		"GET /api/v1/refusals?source=trial":                      "primary doses",
		"GET /api/v1/report?closed=true":                         "primary doses",
		"GET /api/v1/report?closed=true&monitor=primary":         "primary",
		"GET /api/v1/backup":                                     "primary doses",
		"POST /api/v1/verify":                                    "primary doses",
	} {
		before := len(s.views())
		s.want(200, "", request, "")
		if got := strings.Join(s.views()[before:], " "); strings.ReplaceAll(got, "committee ", "") != monitors {
			t.Errorf("%s is on record as %q, want views of %q", request, got, monitors)
		}
	}
}

func TestAnAdminCannotLiftTheBlind(t *testing.T) {
	s := newWorld(t, 1, 0.8, 0.1).as("admin")
	const design = "arms: {control: placebo, treatment: low}, model: {type: bernoulli}}"
	s.want(403, "unblinded", "POST /api/v1/monitors", "{name: peek, source: trial, "+design)
	s.want(403, "unblinded", "POST /api/v1/monitors", "{name: peek, combine: [primary, doses], "+design)
	s.want(403, "unblinded", "POST /api/v1/monitors/primary/restart", "{name: primary, source: elsewhere, "+design)
	s.want(403, "unblinded", "POST /api/v1/monitors/open/restart", "{name: open, source: trial, "+design)
	s.want(403, "unblinded", "GET /api/v1/backup", "")
	s.want(403, "unblinded", "POST /api/v1/monitors", "{name: peek, source: trial, blinded: true, by: [group], where: {value: [true]}, "+design)
	s.want(201, `"blinded":true`, "POST /api/v1/monitors", "{name: another, blinded: true, "+design)
	s.want(200, `"absolute"`, "PUT /api/v1/monitors/another", "{name: another, blinded: true, loss: {type: absolute}, "+design)
	s.as("committee").want(201, "", "POST /api/v1/monitors", "{name: peek, source: trial, "+design)

	start(t, levels).want(400, "access.tokens", "POST /api/v1/monitors", "{name: trial, blinded: true, "+design)
}
