package web_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/result"
)

var link = regexp.MustCompile(`(?:href|src)="(/[^"]*)"`)

// crawl follows every link from the overview, one sort or filter deep, and returns the pages by address.
func (s site) crawl() map[string]string {
	pages := map[string]string{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen || strings.Contains(queue[0], "verdict=") && strings.Contains(queue[0], "order=") {
			continue
		}
		pages[queue[0]] = s.want(200, "", "GET "+queue[0], "").body
		for _, match := range link.FindAllStringSubmatch(pages[queue[0]], -1) {
			queue = append(queue, html.UnescapeString(match[1]))
		}
	}
	return pages
}

func TestEveryLinkLeadsToAPage(t *testing.T) {
	s := start(t, `
monitors:
  - {name: rate, source: s, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}, test: {scale: ratio}}
  - {name: one, source: s, model: {type: bernoulli}, test: {null_value: 0.1, margin: 0.05}, gate: {worse: above}, loss: {type: kl}}
  - {name: shares, source: s, fields: {value: arm}, model: {type: multinomial, shares: {a: 0.8, b: 0.1, c: 0.1}}}
  - {name: shift, source: s, by: [arm], model: {type: bernoulli}, test: {null_value: 0.1}, detect: {}}
  - {name: hidden, source: t, blinded: true, arms: {control: a, treatment: b}, model: {type: bernoulli}}
studies:
  - {name: rollout, source: s, arms: {control: a, treatment: [b, c]}, gate: {deadline: 1h}, model: {type: bernoulli},
     metrics: [{name: failed, role: guardrail, better: below, test: {scale: ratio, margin: 2}}]}
  - {name: sealed, source: t, blinded: true, arms: {control: a, treatment: b}, metrics: [
     {name: cured, role: primary, better: above, model: {type: bernoulli}, test: {horizon: 500}},
     {name: grade, role: secondary, model: {type: ordinal, levels: [0, 1]}}]}
`+tokens).as("committee")
	check := func(want map[string]string) {
		t.Helper()
		pages := s.crawl()
		for path, text := range want {
			if !strings.Contains(pages[path], text) {
				t.Errorf("%s doesn't have %q", path, text)
			}
		}
		for path, page := range pages {
			if bad := regexp.MustCompile(`[ >(](NaN|[-+]Inf|%!|&lt;nil|0xc0)|ZgotmplZ`).FindString(page); bad != "" {
				t.Errorf("%s has %s", path, bad)
			}
		}
	}
	check(map[string]string{
		"/": "No data", "/studies/rollout": "Gate undecided", "/monitors/one": "monitord.obs.s",
		"/monitors/one/0/loss": "safe", "/refusals": "none to show",
	})

	s.send("s", randomised(1, 600, "", arm{"a", 0.1}, arm{"b", 0.6}, arm{"c", 0.1})+`{"arm":"z","value":1}`)
	for i := range uint64(2) {
		s.send("t", randomised(i, 100, "", arm{"a", 0.1}, arm{"b", 0.9}))
	}
	check(map[string]string{
		"/": "Gate failed", "/monitors/rate": "1 effect found among 2 hypotheses", "/monitors/rate/1": "unknown arm", "/monitors/shift": "Alarm",
		"/monitors/one/0/loss": "The safest estimate", "/monitors/hidden": "Accrual", "/studies/rollout": "Gate ", "/studies/sealed": "200 of 500",
		"/studies/sealed?unblind=true": "Adopt b", "/monitors/hidden?unblind=true": "Plain against adjusted",
	})

	s.want(200, "", "POST /api/v1/monitors/rate/restart", "{name: rate, source: s, model: {type: gaussian, sd: 1}}")
	s.want(200, "", "POST /api/v1/monitors/one/archive", "")
	check(map[string]string{"/decisions": "In run 1, which has ended", "/": "Archived", "/audit": "restarted"})
}

func TestMistakesInALossAreShownBack(t *testing.T) {
	s := start(t, levels)
	s.send("level", around("a", 0, 10))
	const page, table = "GET /monitors/level/0/loss?type=table&", "cut=0&action=a&loss=1&loss=0"
	for query, problem := range map[string]string{
		"cut=&action=a&loss=1&loss=0":             "a number for each cut",
		"cut=0&action=a&loss=NaN&loss=0":          "a number for each loss",
		table + "&action=a&loss=2&loss=0":         "a name of its own",
		table + "&budget=-1":                      "above 0",
		table + "&edit=add-cut":                   "a number for each cut",
		table + "&cut=-1&loss=1":                  "must increase",
		table + "&edit=drop-action:0":             "No answer yet",
		table + "&cut=0.1&loss=7&edit=drop-cut":   `id="bound">2<`,
		table + "&edit=drop-action:5&budget=1000": `id="stake">500<`,
	} {
		s.want(200, problem, page+query, "")
	}
	s.want(400, "each region", page+"cut=0&action=a&loss=1", "")
}

// BenchmarkDashboard times whole requests to a daemon. The probe is what HTTP alone costs.
func BenchmarkDashboard(b *testing.B) {
	for _, keys := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprintf("hypotheses=%d", keys), func(b *testing.B) {
			s := start(b, "monitors: [{name: m, by: [site], model: {type: gaussian, sd: 1}}]")
			var rows strings.Builder
			for i := range 2 * keys {
				value := rand.NormFloat64()
				if i%keys%100 == 0 {
					value += 6
				}
				if rows.WriteString(reading(fmt.Sprint("k", i%keys), value)); rows.Len() > api.MaxBodyBytes-100 || i == 2*keys-1 {
					s.send("m", rows.String())
					rows.Reset()
				}
			}
			cursor := get[result.Hypotheses](s, "/monitors/m/hypotheses?order=evidence&desc=true&limit=500").Next
			for _, c := range []struct{ name, path string }{
				{"probe", "/-/healthy"},
				{"overview", "/"},
				{"by-evidence", "/monitors/m"},
				{"later-page", "/monitors/m?cursor=" + url.QueryEscape(cursor)},
				{"by-key", "/monitors/m?order=key"},
				{"search", "/monitors/m?search=999"},
				{"hypothesis", "/monitors/m/100"},
				{"loss", "/monitors/m/100/loss"},
				{"api-1000-states", "/api/v1/monitors/m/hypotheses"},
				{"closed-report", "/api/v1/report?closed=true"},
			} {
				b.Run(c.name, func(b *testing.B) {
					s := s
					s.t = b
					for b.Loop() {
						s.want(200, "", "GET "+c.path, "")
					}
				})
			}
		})
	}
}
