package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Source feeds a named source from somewhere other than monitord's own subject and endpoint.
type Source struct {
	Name       string      `json:"name" required:"true" doc:"What a monitor's source calls it."`
	Subject    string      `json:"subject,omitzero" doc:"An existing NATS subject, wildcards allowed. With stream, the part of it to read."`
	Stream     string      `json:"stream,omitzero" doc:"An existing JetStream stream. Unlike a bare subject, it loses nothing while monitord is down."`
	Server     Secret      `json:"server,omitzero" doc:"The URL of the NATS that has them. Default: the daemon's own."`
	Domain     string      `json:"domain,omitzero" doc:"With server and stream: the JetStream domain that has the stream. Default: the server's own."`
	Prometheus *Prometheus `json:"prometheus,omitzero" doc:"A query to poll."`
}

// Prometheus is a query that is polled, or counters that are read as counts.
type Prometheus struct {
	URL      Secret            `json:"url" required:"true" doc:"Such as http://localhost:9090."`
	Query    string            `json:"query,omitzero" doc:"PromQL. Each series gives a row a step, with its labels, time and value."`
	Counters map[string]string `json:"counters,omitempty" doc:"In place of query: for each field of a row, the selector of the counters whose increase it holds."`
	By       []string          `json:"by,omitempty" doc:"counters: a row for each distinct value of these labels. Default: one row for all series."`
	Every    Duration          `json:"every,omitzero" doc:"The step. Default: the longest range in the query, or else 1m."`
	Delay    Duration          `json:"delay,omitzero" doc:"How long samples get to reach Prometheus before their step is read. Default: 30s."`
	Backfill Duration          `json:"backfill,omitzero" doc:"How far in the past a new source begins. Default: now."`
	Credentials
}

// The fields that a poll adds to its rows.
const (
	PolledTime    = "time"
	PolledValue   = "value"
	PolledSeconds = "seconds"
)

func (s *Source) check(p problems) {
	if checkDomain(p, s.Domain); s.Domain != "" && (s.Server == "" || s.Stream == "") {
		p.add("domain", "goes with server and stream: add them, or remove it")
	}
	switch onNATS := s.Subject != "" || s.Stream != ""; {
	case s.Prometheus != nil && (onNATS || s.Server != ""):
		p.add("prometheus", "can't share a source with subject, stream or server: make it a source of its own")
	case s.Prometheus != nil:
		s.Prometheus.check(p.in("prometheus"))
	case onNATS:
		s.checkNATS(p)
	default:
		p.add("", "has nothing to read: add subject, stream or prometheus")
	}
}

var validSubject = regexp.MustCompile(`^(([^\s.*>]+|\*)\.)*([^\s.*>]+|\*|>)$`)

func checkDomain(p problems, domain string) {
	if strings.ContainsAny(domain, ".*>") || strings.ContainsFunc(domain, unicode.IsSpace) {
		p.add("domain", "%.80q is not the name of a JetStream domain: write one word, such as hub", domain)
	}
}

func (s *Source) checkNATS(p problems) {
	if s.Server != "" {
		for address := range strings.SplitSeq(s.Server.Reveal(), ",") {
			checkURL(p.in("server"), Secret(strings.TrimSpace(address)), "nats", "tls", "ws", "wss")
		}
	}
	if strings.ContainsAny(s.Stream, `.*>/\`) || strings.ContainsFunc(s.Stream, unicode.IsSpace) {
		p.add("stream", "%.80q is not a stream's name; if it is a subject, write it under subject", s.Stream)
	}
	// Reading its own subjects would feed monitord its own input again, without end.
	first, _, _ := strings.Cut(s.Subject, ".")
	switch {
	case s.Subject != "" && !validSubject.MatchString(s.Subject):
		p.add("subject", "%.80q is not a NATS subject: write words with dots between them, such as orders.*.paid", s.Subject)
	case s.Stream == "" && slices.Contains([]string{"monitord", "*", ">"}, first):
		p.add("subject", "can match monitord's own subjects: start it with another word than %s", first)
	case strings.HasPrefix(s.Stream, "MONITORD_"):
		p.add("stream", "is one of monitord's own: name the stream that your events are in")
	}
}

var (
	promQLString   = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|'(\\\\.|[^'\\\\])*'|`[^`]*`")
	promQLRange    = regexp.MustCompile(`\[\s*(\w+)\s*[:\]]`)
	promQLSelector = regexp.MustCompile(`^\s*([A-Za-z_:][\w:]*)?\s*(\{[^{}]*\})?\s*$`)
)

func (q *Prometheus) check(p problems) {
	checkURL(p.in("url"), q.URL, "http", "https")
	checkBase(p.in("url"), q.URL)
	q.Credentials.check(p)

	window := longestRange(q.Query)
	orDefault(&q.Every, cmp.Or(window, Duration(time.Minute)))
	if !p.given("delay") {
		q.Delay = Duration(30 * time.Second)
	}
	if time.Duration(q.Every)%time.Second != 0 {
		p.add("every", "must be a whole number of seconds")
	} else if q.Every < window {
		p.add("every", "is shorter than the query's range of %s, so steps would share data and overstate the evidence: make the two equal", window)
	}

	switch {
	case (q.Query == "") == (len(q.Counters) == 0):
		p.add("", "needs either query or counters")
	case q.Query != "" && len(q.By) > 0:
		p.add("by", "goes with counters: in a query, write sum by (%s) (…)", strings.Join(q.By, ", "))
	}
	p.distinct("by", q.By)
	for field, selector := range q.Counters {
		if field == PolledTime || field == PolledSeconds || slices.Contains(q.By, field) {
			p.in("counters").add(field, "is already a field of each row: choose another name")
		}
		if !promQLSelector.MatchString(promQLString.ReplaceAllString(selector, "")) {
			p.in("counters").add(field, `takes a plain selector, such as requests_total{code=~"5.."}: monitord does the increase and the sum`)
		}
	}
}

// longestRange returns the most time that a PromQL query looks back over, or 0.
func longestRange(query string) (longest Duration) {
	for _, match := range promQLRange.FindAllStringSubmatch(promQLString.ReplaceAllString(query, ""), -1) {
		var length Duration
		if length.UnmarshalText([]byte(match[1])) == nil {
			longest = max(longest, length)
		}
	}
	return longest
}
