package web_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/result"
)

var tag = regexp.MustCompile(`(?s)<svg.*?</svg>|<[^>]*>`)

// text is what a reader sees of a page.
func (s site) text(path string) string {
	s.t.Helper()
	page := s.want(200, "", "GET "+path, "").body
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page, " "))), " ")
}

// reads wants the texts on a page, in this order. One that starts with ! must be nowhere on it.
func (s site) reads(path string, texts ...string) {
	s.t.Helper()
	page := s.text(path)
	rest := page
	for _, text := range texts {
		if absent, ok := strings.CutPrefix(text, "!"); ok {
			if strings.Contains(page, absent) {
				s.t.Errorf("%s has %q:\n%s", path, absent, page)
			}
		} else if _, after, found := strings.Cut(rest, text); found {
			rest = after
		} else {
			s.t.Errorf("%s lacks %q in its place:\n%s", path, text, page)
		}
	}
}

// spreadsheet downloads what a page links to, puts it in a workbook, and reads that back by the names of its columns.
func (s site) spreadsheet(page string) (rows []map[string]string) {
	s.t.Helper()
	link := regexp.MustCompile(`id="csv" href="([^"]*)"`).FindStringSubmatch(s.want(200, "", "GET "+page, "").body)
	if link == nil {
		s.t.Fatalf("%s offers no download", page)
	}
	text := s.want(200, "\uFEFF", "GET "+html.UnescapeString(link[1]), "").body
	book := excelize.NewFile()
	for i, record := range testenv.Must(csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\uFEFF"))).ReadAll()) {
		for j, cell := range record { // as a spreadsheet takes what is typed
			name := testenv.Must(excelize.CoordinatesToCellName(j+1, i+1))
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				testenv.Check(s.t, book.SetCellFloat("Sheet1", name, number, -1, 64))
			} else if cell != "" && strings.ContainsAny(cell[:1], "=+-@") {
				s.t.Errorf("%s would be run as a formula", cell)
			} else {
				testenv.Check(s.t, book.SetCellStr("Sheet1", name, cell))
			}
		}
	}
	reopened := testenv.Must(excelize.OpenReader(testenv.Must(book.WriteToBuffer())))
	cells := testenv.Must(reopened.GetRows("Sheet1", excelize.Options{RawCellValue: true}))
	for _, line := range cells[1:] {
		row := map[string]string{}
		for i, cell := range line {
			row[cells[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

func TestPages(t *testing.T) {
	shared := fillShowcase(start(t, showcase))
	run := func(name string, test func(s site)) {
		t.Run(name, func(t *testing.T) {
			s := shared
			s.t = t
			test(s)
		})
	}

	run("a study", func(s site) {
		// Two of the three arms gain 400 of a comparison's 12,000 a day, from 1 March.
		s.reads("/studies/checkout", "Continue", "c is worse than old on crashed", "Each arm against old", "bought", "points",
			"crashed", "guardrail", "c dropped ✗ Worse", "spend", "Not tested yet", "of 12,000 observations", "the horizon comes on about",
			"bought by segment", "country=", "Data quality", "History")
		if date := regexp.MustCompile(`about (\d+ \w+) 2026`).FindStringSubmatch(s.text("/studies/checkout")); date == nil ||
			!slices.Contains([]string{"30 March", "31 March", "1 April"}, date[1]) {
			s.t.Errorf("the horizon is expected on %q, want 31 March", date)
		}
		s.reads("/monitors/checkout", "Each arm against old")
		s.want(404, "no study", "GET /studies/relapse", "")
	})

	run("trouble comes first", func(s site) {
		s.reads("/", "Gates failed 1", "Alarms firing 1", "Needs a person", "errors", "Alarm", "x-canary", "Gate failed",
			"regions", "Worse 1", "country=DE, device=android: Worse", "relapse", "Don't adopt", "Studies and monitors", "sealed", "Blinded")
		s.reads("/?owner=growth", "checkout", "!Needs a person")
	})

	run("a family is searched, filtered and sorted", func(s site) {
		for query, want := range map[string]int{
			"search=country%3DFR": 2, "search=COUNTRY%3Dfr,+device%3Dios": 1, "search=de+android": 1, "search=country%3DF": 0,
			"search=country%3DUnited+Kingdom": 2, "direction=above": 2, "direction=below": 1, "key.device=ios&direction=above": 1, "flagged=true": 0,
		} {
			if got := len(get[result.Hypotheses](s, "/monitors/regions/hypotheses?"+query).Hypotheses); got != want {
				s.t.Errorf("%s finds %d, want %d", query, got, want)
			} else if want > 0 && len(s.spreadsheet("/monitors/regions?"+query)) != want {
				s.t.Errorf("the download of %s doesn't have %d rows", query, want)
			}
		}
		states := get[result.Hypotheses](s, "/monitors/regions/hypotheses?order=estimate").Hypotheses
		if !slices.IsSortedFunc(states, func(a, b result.Record) int { return int(1e9 * (*a.Estimate - *b.Estimate)) }) || len(states) != 6 {
			s.t.Errorf("they are not in order of estimate: %+v", states)
		}
	})

	run("downloads keep all 15 digits that a spreadsheet does", func(s site) {
		for _, page := range []string{"/monitors/regions", "/monitors/relapse", "/studies/checkout"} {
			rows := s.spreadsheet(page)
			for _, row := range rows {
				query := ""
				for name, value := range row {
					if strings.HasPrefix(name, "key.") && value != "" {
						query += "&" + name + "=" + strings.ReplaceAll(value, " ", "+")
					}
				}
				want := get[result.Hypotheses](s, "/monitors/"+row["monitor"]+"/hypotheses?limit=1"+query).Hypotheses[0]
				for column, value := range map[string]float64{"n": float64(want.N), "log_e": want.LogE, "estimate": *want.Estimate} {
					if got, err := strconv.ParseFloat(row[column], 64); err != nil || math.Abs(got-value) > 1e-14*math.Abs(value) {
						s.t.Errorf("%s, %s%s: %s is %s, want %v", page, row["monitor"], query, column, row[column], value)
					}
				}
			}
			if len(rows) == 0 {
				s.t.Errorf("the download of %s is empty", page)
			}
		}
	})

	run("refusals can be mended", func(s site) {
		s.reads("/refusals?monitor=relapse", "All 3", "relapsed … is not one of 1, true", "2 rows", "week2.csv, line 603", "week2.csv, line 602", "Drugg", "!checkout", "!visits")
		s.reads("/refusals?monitor=checkout", "1 row", "refused by checkout.bought")
		s.reads("/refusals?monitor=checkout.spend", "refused by checkout.spend", "!checkout.bought")
		s.reads("/refusals?search=UNSURE", "line 602", "!line 603")
		rows := s.spreadsheet("/refusals?file=week2.csv&code=bad_value")
		if len(rows) != 2 || rows[1]["line"] != "603" || !strings.Contains(rows[1]["row"], "=1+1") || rows[1]["monitors"] != "relapse" {
			s.t.Errorf("the download has %q", rows)
		}
		blind := s.as("read")
		blind.reads("/refusals?monitor=sealed", "a value can't be used, in cured", "visits.csv, line 4", `patient "p3"`, "!smudged", "!drug")
		blind.reads("/refusals?search=smudged", "none to show")
		if text := fmt.Sprint(blind.spreadsheet("/refusals?monitor=sealed")); !strings.Contains(text, "line:4") || strings.Contains(text, "drug") {
			s.t.Errorf("the blinded download has %s", text)
		}
	})

	run("the audit log is in words, and has only views that happened", func(s site) {
		s.want(404, "no hypothesis 7", "GET /monitors/sealed/7?unblind=true", "")
		s.want(400, "order", "GET /monitors/regions?order=luck", "")
		if views := s.views(); len(views) > 0 {
			s.t.Errorf("there are views: %q", views)
		}
		s.reads("/monitors/sealed/0/loss?unblind=true", "Unblinded")
		s.reads("/audit", "committee saw sealed unblinded: the loss explorer.", "committee sent data for relapse.", "week2.csv:", "!GET /")
		s.reads("/audit?monitor=relapse", "corrected 2 units of relapse", "p0 and p1")
		s.reads("/audit?monitor=checkout", "created checkout", "(bought, bought.segments, crashed and spend)", "!relapse")
		s.reads("/monitors/relapse", "Latest uploads", "week2.csv", "week1.csv")
	})

	run("a guard that fires after a win is flagged", func(s site) {
		s.send("regions", randomised(9, 900, region("FR", "android"), arm{"b", 0.6}))
		s.reads("/", "regions", "Flagged 1")
		s.reads("/monitors/regions?flagged=true", "1 matches", "country=FR, device=android", "Flagged")
	})

	run("the loss explorer offers what works", func(s site) {
		s.reads("/monitors/relapse/0/loss", "!KL divergence", "!Don't act on the bounds")
		s.reads("/monitors/regions/1/loss", "Don't act on the bounds")
		const page = "/monitors/relapse/0/loss?type=table&cut=0&action=a&loss=1&loss=1&budget="
		s.reads(page+"2,5", "The safe stake is 1.25")
		s.reads(page+"2,500", "could be read in two ways")
	})
}

func TestAFailedGateLeadsHundredsOfMonitors(t *testing.T) {
	yaml := "monitors:\n"
	for i := range 115 {
		yaml += fmt.Sprintf("  - {name: m%03d, model: {type: gaussian, sd: 1}}\n", i)
	}
	s := start(t, yaml+"  - {name: zz, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}, "+
		"test: {alternative: greater, margin: 0.02}, gate: {worse: above}}")
	s.send("zz", randomised(1, 600, "", arm{"a", 0.02}, arm{"b", 0.5}, arm{"c", 0.02}))
	s.reads("/", "Gates failed 1", "Need a person 1", "Running 115", "zz", "Gate failed", "m000", "1 to 50 of 116", "!m049")
	s.reads("/?page=3", "m114", "101 to 116 of 116", "Previous")
	if o := get[api.Overview](s, "/overview?limit=1"); o.Summaries[0].Name != "zz" || !o.Summaries[0].GateFailed || o.Stages[result.UnderWay] != 115 {
		t.Errorf("the overview is %+v", o)
	}
	if n := get[api.Gate](s, "/monitors/zz/gate").N; n != 600 {
		t.Errorf("the gate has n = %d for 600 rows", n)
	}
}

func TestAnExpiredKeyKeepsItsHistory(t *testing.T) {
	s := start(t, "monitors: [{name: m, by: [site], expire: 1ms, model: {type: gaussian, sd: 1}}]")
	s.send("m", around("north", 1, 100))
	for range 1200 { // the daemon looks for idle keys at its ticks
		if get[result.Monitor](s, "/monitors/m").ExpiredKeys > 0 {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	s.reads("/monitors/m/0", "This key has expired", "site=north", "is above 0")
}

// BenchmarkStudies times whole requests to a daemon that has the showcase, and 500 studies more.
func BenchmarkStudies(b *testing.B) {
	more := "studies:\n  - {name: wide, by: [site], arms: {control: a, treatment: b}, model: {type: bernoulli},\n" +
		"     metrics: [{name: up, role: primary, better: above}]}\n"
	for i := range 500 {
		more += fmt.Sprintf(`  - {name: s%03d, source: many, arms: {control: a, treatment: b}, model: {type: bernoulli}, metrics: [
     {name: up, role: primary, better: above}, {name: safe, role: guardrail, better: above, test: {margin: 0.05}}]}`+"\n", i)
	}
	s := fillShowcase(start(b, strings.Replace(showcase, "studies:\n", more, 1)))
	s.send("many", randomised(1, 300, "", arm{"a", 0.5}, arm{"b", 0.2}))
	var rows strings.Builder
	for i := range 200 {
		rows.WriteString(randomised(uint64(i), 100, fmt.Sprintf(`,"site":%d`, i), arm{"a", 0.5}, arm{"b", 0.5}))
	}
	s.send("wide", rows.String())
	for _, page := range [][2]string{
		{"probe", "/-/healthy"}, {"study", "/studies/checkout"}, {"200-segments", "/studies/wide"}, {"overview", "/"}, {"refusals", "/refusals"},
	} {
		b.Run(page[0], func(b *testing.B) {
			s := s
			s.t = b
			s.want(200, "", "GET "+page[1], "")
			for b.Loop() {
				s.want(200, "", "GET "+page[1], "")
			}
		})
	}
}

func TestABlindedStudysPagesDontDependOnItsResults(t *testing.T) {
	const design = `
studies:
  - {name: trial, source: t, blinded: true, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}, metrics: [
     {name: cured, role: primary, better: above, by: [site], test: {horizon: 500}},
     {name: safe, role: guardrail, better: above, test: {margin: 0.1}}]}
`
	var seen [2]string
	for i, rate := range []float64{0.05, 0.9} {
		s := start(t, design+tokens).as("committee")
		s.send("t", randomised(uint64(i), 300, `,"site":"x"`, arm{"a", 0.5}, arm{"b", rate}, arm{"c", rate}))
		for _, path := range []string{"/", "/?stage=running", "/studies/trial", "/monitors/trial.cured", "/api/v1/overview"} {
			seen[i] += varying.ReplaceAllString(s.want(200, "trial", "GET "+path, "").body, "…")
		}
		s.reads("/studies/trial?unblind=true", []string{"Keep control", "Adopt"}[i])
	}
	if seen[0] != seen[1] {
		t.Errorf("the pages tell the two apart:\n%s", firstDifference(seen[0], seen[1]))
	}
}
