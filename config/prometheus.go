package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/monitord/monitord/internal/source/promql"
)

// Prometheus is a query that is polled, or counters and histograms that are read as counts.
type Prometheus struct {
	URL        Secret               `json:"url" required:"true" doc:"Such as http://localhost:9090."`
	Query      string               `json:"query,omitzero" doc:"PromQL. Each series gives a row a step, with its labels, time and value."`
	Counters   map[string]string    `json:"counters,omitempty" doc:"In place of query: for each field of a row, the selector of the counters whose increase it holds."`
	Histograms map[string]Histogram `json:"histograms,omitempty" doc:"In place of query: a field NAME with the observations above a bound, and NAME_of with all."`
	By         []string             `json:"by,omitempty" doc:"counters and histograms: a row for each distinct value of these labels. Default: one row for all series."`
	Every      Duration             `json:"every,omitzero" doc:"The step. Default: the longest range in the query, or else 1m."`
	Delay      Duration             `json:"delay,omitzero" doc:"How long samples get to reach Prometheus before their step is read. Default: 30s."`
	Backfill   Duration             `json:"backfill,omitzero" doc:"How far in the past a new source begins. Default: now."`
	Credentials
}

// Histogram is a Prometheus histogram, classic or native, that is read as two counts.
type Histogram struct {
	Buckets string   `json:"buckets" required:"true" doc:"Its selector, such as request_seconds_bucket."`
	Above   *float64 `json:"above" required:"true" doc:"The bound of one of its buckets, such as 0.5 for requests slower than half a second."`
}

// The fields that a poll adds to its rows.
const (
	PolledTime    = "time"
	PolledValue   = "value"
	PolledSeconds = "seconds"
	// PolledOf follows the name of a histogram, in the field that counts all of its observations.
	PolledOf = "_of"
)

func (q *Prometheus) check(p problems) {
	checkURL(p.in("url"), q.URL, "http", "https")
	checkBase(p.in("url"), q.URL)
	q.Credentials.check(p)
	if !p.given("delay") {
		q.Delay = Duration(30 * time.Second)
	}
	switch {
	case (q.Query == "") == (len(q.Counters)+len(q.Histograms) == 0):
		p.add("", "needs either query, or counters or histograms")
	case q.Query != "":
		q.checkQuery(p)
	default:
		q.checkCounts(p)
	}
	orDefault(&q.Every, Duration(time.Minute))
	if time.Duration(q.Every)%time.Second != 0 {
		p.add("every", "must be a whole number of seconds")
	}
}

func (q *Prometheus) checkQuery(p problems) {
	if len(q.By) > 0 {
		p.add("by", "goes with counters: in a query, write sum by (%s) (…)", strings.Join(q.By, ", "))
	}
	query, err := promql.Parse(q.Query)
	if err != nil {
		p.add("query", "%v", err)
		return
	}
	orDefault(&q.Every, cmp.Or(Duration(query.Range), Duration(time.Minute)))
	const harm = "so steps would share data and overstate the evidence"
	if q.Every < Duration(query.Range) {
		p.add("every", "is shorter than the query's range of %s, %s: make the two equal", Duration(query.Range), harm)
	} else if q.Every < Duration(query.Span) {
		p.add("query", "reads one metric at offsets that span %s, %s: remove the offset, or raise every to that", Duration(query.Span), harm)
	}
}

func (q *Prometheus) checkCounts(p problems) {
	p.distinct("by", q.By)
	taken := append([]string{PolledTime, PolledSeconds}, q.By...)
	claim := func(p problems, name string, fields ...string) {
		if slices.ContainsFunc(fields, func(field string) bool { return slices.Contains(taken, field) }) {
			p.add(name, "is already a field of each row: choose another name")
		}
		taken = append(taken, fields...)
	}
	for field, selector := range q.Counters {
		claim(p.in("counters"), field, field)
		if _, ok := promql.ParseSelector(selector); !ok {
			p.in("counters").add(field, `takes a plain selector, such as requests_total{code=~"5.."}: monitord does the increase and the sum`)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(q.Histograms)) {
		claim(p.in("histograms"), name, name, name+PolledOf)
		if selector, ok := promql.ParseSelector(q.Histograms[name].Buckets); !ok || selector.Tests("le") {
			p.in("histograms").in(name).add("buckets", `takes a plain selector with no le, such as request_seconds_bucket{job="shop"}`)
		}
	}
}
