package promql

import (
	"strings"
	"testing"
	"time"
)

func TestTheTimeThatAQueryReads(t *testing.T) {
	const s, m = time.Second, time.Minute
	for query, want := range map[string][3]time.Duration{ // range, span, offset
		`42`:                                  {},
		`x{path="[9h]"} # [7h]`:               {0, s, 0},
		`rate(x[300])`:                        {5 * m, 5 * m, 0},
		`rate(x[1y])`:                         {365 * 24 * time.Hour, 365 * 24 * time.Hour, 0},
		`rate(x[1m30s]) / rate(y[1m])`:        {90 * s, 90 * s, 0},
		`max_over_time(rate(x[1m])[1m:15s])`:  {2 * m, 2 * m, 0},
		`rate(x[1m] offset 5m)`:               {m, m, 5 * m},
		`rate(x[1m]) / rate(y[1m] offset 5m)`: {m, m, 5 * m},
		`rate(x[1m]) / rate({__name__="x"}[1m] offset 5m)`: {m, 6 * m, 5 * m},
		`x - x offset 1m`: {0, m + s, m},
		`x - avg_over_time((x offset 1m)[1m:] offset 2m)`: {m, 4 * m, 3 * m},
	} {
		q, err := Parse(query)
		if err != nil || [3]time.Duration{q.Range, q.Span, q.Offset} != want {
			t.Errorf("%s: got %+v, %v; want %v", query, q, err, want)
		}
	}
}

func TestQueriesThatCannotBePolled(t *testing.T) {
	for query, want := range map[string]string{
		`rate(x[1m*5])`:                  "arithmetic",
		`x offset (1m+1m)`:               "arithmetic",
		`max_over_time(x[1m*2:]) + y`:    "arithmetic",
		`x @ 1700000000`:                 "same samples",
		`x offset -5m`:                   "yet to come",
		`x[1m]`:                          "range vector",
		`"text"`:                         "string",
		`rate(x[$__interval])`:           "not PromQL",
		strings.Repeat("(", maxLength+1): "longer than",
	} {
		if _, err := Parse(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", query, err, want)
		}
	}
}

func TestBareSelectorsLookBackOneStep(t *testing.T) {
	for query, want := range map[string]string{
		`sum(x{a="b"}) / rate(y[1m])`: `sum((x{a="b"} and last_over_time(x{a="b"}[59s999ms]))) / rate(y[1m])`,
		`x offset 2m + timestamp(y)`:  `(x offset 2m and last_over_time(x[59s999ms] offset 2m)) + timestamp(y)`,
	} {
		if q, _ := Parse(query); q.Within(time.Minute) != want {
			t.Errorf("%s became %s", query, q.Within(time.Minute))
		}
	}
}

func FuzzQueries(f *testing.F) {
	f.Add(`topk(scalar(k), sum by (a) (x{b="c"} offset 1m)) / max_over_time((-y)[5m:1m]) > bool {"é"} @ end()`)
	f.Add(`x{le=~"1|2"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := Parse(text); err == nil {
			if _, err := grammar.ParseExpr(q.Within(time.Minute)); err != nil || q.Span < q.Range {
				t.Fatalf("%q became %q: %v, %+v", text, q.Within(time.Minute), err, q)
			}
		}
		if s, ok := ParseSelector(text); ok {
			if _, err := grammar.ParseExpr(s.Where("le", "1").Over(time.Minute)); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
		}
	})
}
