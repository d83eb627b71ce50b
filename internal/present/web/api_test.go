package web_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

const levels = `
monitors:
  - {name: level, by: [site], model: {type: gaussian, sd: 1}, family: {error: none}}
`

func reading(site string, value float64) string {
	return fmt.Sprintf(`{"site":%q,"value":%v}`+"\n", site, value)
}

func (s site) accepted(monitor string) int64 {
	s.t.Helper()
	return get[result.Monitor](s, "/monitors/"+monitor).Accepted
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestEveryFormOfBodyIsCountedOnce(t *testing.T) {
	s := start(t, levels)
	one := reading("a", 0)
	event := func(id string) string {
		return `{"specversion":"1.0","type":"reading","source":"/probe","id":"` + id + `","data":` + strings.TrimSpace(one) + `}`
	}
	binary := func(id string) []string {
		return []string{"Content-Type: application/json", "ce-specversion: 1.0", "ce-type: reading", "ce-source: /probe", "ce-id: " + id}
	}
	for _, c := range []struct {
		name, body string
		headers    []string
		counted    int64
	}{
		{"object", one, nil, 1},
		{"array", "[" + one + "," + one + "]", []string{"Content-Type: application/json"}, 2},
		{"lines, as curl labels them", one + one + one, []string{"Content-Type: application/x-www-form-urlencoded"}, 3},
		{"gzip", zipped(one + one), []string{"Content-Encoding: gzip"}, 2},
		{"with a key", one, []string{"Idempotency-Key: k"}, 1},
		{"that key again", one, []string{"Idempotency-Key: k"}, 0},
		{"structured event", event("1"), []string{"Content-Type: application/cloudevents+json; charset=utf-8"}, 1},
		{"batch with that event in it", "[" + event("1") + "," + event("2") + "]", []string{"Content-Type: Application/CloudEvents-Batch+JSON"}, 1},
		{"binary event", one, binary("a b"), 1},
		{"that event, percent-encoded", one, binary("a%20b"), 0},
		{"a bad line among good ones", one + "{\n" + one, nil, 2},
	} {
		before := s.accepted("level")
		s.send("level", c.body, c.headers...)
		if got := s.accepted("level") - before; got != c.counted {
			t.Errorf("%s: %d counted, want %d", c.name, got, c.counted)
		}
	}
	if refusals := get[api.Refusals](s, "/refusals?source=level").Refusals; len(refusals) != 1 || refusals[0].Code != intake.ReasonMalformed {
		t.Errorf("got the refusals %+v, want the bad line", refusals)
	}
}

func TestBodiesThatAreRefusedStoreNothing(t *testing.T) {
	s := start(t, levels)
	const post = "POST /api/v1/sources/level/observations"
	one := reading("a", 0)
	full := one + strings.Repeat(" ", api.MaxBodyBytes-len(one))
	s.want(404, "lvel", "POST /api/v1/sources/lvel/observations", one)
	s.want(404, "not the name", "POST /api/v1/sources/level.%3E/observations", one)
	s.want(400, "empty", post, " \n")
	s.want(415, "monitord send", post, "site,value\na,0\n", "Content-Type: text/csv")
	s.want(415, "gzip", post, one, "Content-Encoding: br")
	s.want(400, "gzip", post, one, "Content-Encoding: gzip")
	s.want(400, "could not be read", post, zipped(one)[:25], "Content-Encoding: gzip")
	s.want(400, "idempotency key", post, one, "Idempotency-Key: "+strings.Repeat("k", 1025))
	s.want(413, "1,000,000 bytes", post, full+" ")
	s.want(413, "1,000,000 bytes", post, zipped(full+" "), "Content-Encoding: gzip")
	chunked, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+"/api/v1/sources/level/observations", io.MultiReader(strings.NewReader(full+" ")))
	testenv.Check(t, err)
	if a := do(t, chunked); a.status != 413 {
		t.Errorf("a long body of no stated length got %d", a.status)
	}
	s.send("level", full)
	if n := s.accepted("level"); n != 1 {
		t.Errorf("%d rows were counted, want only the last", n)
	}
}

func sites(records []result.Record) (names []string) {
	for _, r := range records {
		names = append(names, r.Key["site"])
	}
	return names
}

func TestPagesAndFilters(t *testing.T) {
	s := start(t, levels)
	s.want(200, `{"hypotheses":[],"next":""}`, "GET /api/v1/monitors/level/hypotheses", "")
	s.want(200, `{"decisions":[],"next":""`, "GET /api/v1/decisions", "")
	for i, site := range []string{"d", "Ab", "c", "b", "e"} {
		s.send("level", strings.Repeat(reading(site, []float64{3, 0, -3, 4, 0.5}[i]), 10+i))
	}
	for query, want := range map[string]string{
		"hypotheses?":                          "d Ab c b e",
		"hypotheses?order=key":                 "Ab b c d e",
		"hypotheses?order=n&desc=true":         "e b c Ab d",
		"hypotheses?order=evidence&desc=true":  "b c d e Ab",
		"hypotheses?search=B":                  "Ab b",
		"hypotheses?key.site=c":                "c",
		"hypotheses?verdict=reject":            "d c b",
		"hypotheses?verdict=undecided,invalid": "Ab e",
		"/decisions?":                          "d c b",
		"/decisions?newest=true":               "b c d",
		"/decisions?monitor=other":             "",
	} {
		if query[0] != '/' {
			query = "/monitors/level/" + query
		}
		var got []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := get[struct {
				Hypotheses []result.Record `json:"hypotheses"`
				Decisions  []result.Record `json:"decisions"`
				Next       string          `json:"next"`
			}](s, query+"&limit=2&cursor="+url.QueryEscape(cursor))
			got, cursor = slices.Concat(got, sites(page.Hypotheses), sites(page.Decisions)), page.Next
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s lists %v, want %s", query, got, want)
		}
	}

	resume := get[api.Decisions](s, "/decisions").Resume
	s.send("level", strings.Repeat(reading("late", 5), 5))
	if got := sites(get[api.Decisions](s, "/decisions?cursor="+resume).Decisions); !slices.Equal(got, []string{"late"}) {
		t.Errorf("resuming gives %v, want only the new decision", got)
	}
	detail := get[result.Detail](s, "/monitors/level/hypotheses/0")
	if detail.Record.Verdict != decision.Reject || detail.Record.Adjusted == nil || len(detail.Trail) != 10 || len(detail.Posterior) == 0 {
		t.Errorf("got the detail %+v", detail)
	}
}

func TestMistakesInAQueryAreNamed(t *testing.T) {
	s := start(t, levels)
	for query, text := range map[string]string{
		"limit=10001": "10,000", "limit=0": "10,000", "limit=ten": "10,000", "limt=1": "limit", "cursor=x": "cursor", "order=up": "evidence",
		"verdict=yes": "reject", "key.sight=a": "sight", "key.site=a&key.site=b": "twice", "desc=maybe": "true or false", "search=%zz": "malformed",
	} {
		s.want(400, text, "GET /api/v1/monitors/level/hypotheses?"+query, "")
	}
	s.want(400, "cursor", "GET /api/v1/decisions?cursor=1-2x", "")
	s.want(400, "not the name", "GET /api/v1/decisions?monitor=%3E", "")
	s.want(404, "no such monitor", "GET /api/v1/monitors/other/hypotheses", "")
	s.want(404, "no hypothesis 7", "GET /api/v1/monitors/level/hypotheses/7", "")
	s.want(404, `{"error":`, "DELETE /api/v1/monitors/level", "")
}

func TestDecideTakesALossChosenLate(t *testing.T) {
	s := start(t, levels)
	s.send("level", strings.Repeat(reading("a", 0.5), 100)+reading("b", 0))
	const decide = "POST /api/v1/monitors/level/decide?key.site=a"
	risk := func(loss string) *result.Risk {
		return decode[result.Hypotheses](t, s.want(200, "", decide, loss)).Hypotheses[0].Risk
	}
	// Launching loses only at or below 0, where the capped posterior is at most that of 0. Holding loses where it is 1.
	atZero := math.Exp(-get[result.Hypotheses](s, "/monitors/level/hypotheses").Hypotheses[0].LogE)
	r := risk(`{"cuts": [0], "actions": {"launch": [100, 0], "hold": [0, 3]}, "budget": 10}`)
	if r.Action.Name != "launch" || math.Abs(*r.Bound/(200*atZero)-1) > 1e-3 || *r.Actions[1].Bound != 6 || math.Abs(*r.Stake**r.Bound-10) > 1e-9 {
		t.Errorf("got %+v with the bound %v, want launch with %v", r, *r.Bound, 200*atZero)
	}
	if r := risk("type: absolute"); math.Abs(r.Action.Number-0.5) > 1e-3 {
		t.Errorf("under absolute loss the action is %v, want the mean", r.Action)
	}
	s.want(400, "void", decide, "posterior: raw")
	s.want(400, "actions", decide, "action: {}")
	s.want(400, "", decide, `{"cuts": [0], "actions": {"free lunch": [-1, -1]}}`)
}

func TestLifeOfAMonitor(t *testing.T) {
	s := start(t, levels+tokens).as("admin")
	design := func(alpha string) string {
		return "{name: fresh, model: {type: gaussian, sd: 1}, test: {alpha: " + alpha + "}}"
	}
	s.want(400, "line 1", "POST /api/v1/monitors", design("5"))
	s.want(400, "no receiver", "POST /api/v1/monitors", "{name: fresh, model: {type: gaussian, sd: 1}, notify: [pager]}")
	s.want(201, `"run":1`, "POST /api/v1/monitors?note=first+try", design("0.05"))
	s.want(409, "already", "POST /api/v1/monitors", design("0.05"))
	s.want(400, "path", "PUT /api/v1/monitors/level", design("0.05"))
	s.want(200, `"alpha":0.01`, "PUT /api/v1/monitors/fresh", design("0.01"))
	s.send("fresh", reading("a", 1))
	s.want(409, "void its guarantee", "PUT /api/v1/monitors/fresh", design("0.2"))
	s.want(200, `"accepted":0`, "POST /api/v1/monitors/fresh/restart", design("0.2"))
	s.want(200, `"run":3`, "POST /api/v1/monitors/fresh/restart", "")
	s.want(200, `"archived_by":"archive"`, "POST /api/v1/monitors/fresh/archive", "")
	s.want(404, "", "POST /api/v1/monitors/stale/archive", "")

	var effects []string
	entries := get[api.Audit](s, "/audit?monitor=fresh").Entries
	for _, e := range entries {
		effects = append(effects, e.Effect)
	}
	if got := strings.Join(effects, " "); got != "created updated refused restarted restarted archived" || entries[0].Actor != "admin" || entries[0].Note != "first try" {
		t.Errorf("the audit log has %q, starting with %+v", got, entries[0])
	}

	testenv.Check(t, os.WriteFile(s.configFile, []byte(levels+"  - {name: added, model: {type: gausian}}"+tokens), 0o600))
	s.want(400, "gaussian", "POST /api/v1/reload", "")
	testenv.Check(t, os.WriteFile(s.configFile, []byte(levels+"  - {name: added, model: {type: gaussian, sd: 2}}"+tokens), 0o600))
	s.want(200, `"name":"added"`, "POST /api/v1/reload", "")
	s.want(200, `"problems":[]`, "POST /api/v1/verify", "")
}
