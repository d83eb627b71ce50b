package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/offline/replay"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream/table"
)

// replayed runs the monitors over a file.
func replayed(t testing.TB, monitors string, data io.Reader) result.Reader {
	t.Helper()
	c, err := config.Parse("", []byte("monitors:\n"+monitors))
	testenv.Check(t, err)
	file, err := table.Open(data, table.Options{})
	testenv.Check(t, err)
	replayed, err := replay.Run(t.Context(), replay.Options{Monitors: c.Monitors, History: true}, file)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, replayed.Close()) })
	if replayed.RefusedRows > 0 {
		t.Fatalf("refused: %+v", replayed.Refusals)
	}
	return result.OfEngine(replayed.Engine)
}

func written(t testing.TB, reader result.Reader, closed bool) (html, table string) {
	t.Helper()
	r, err := New(t.Context(), reader, Options{Closed: closed, Data: "a test", Now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)})
	testenv.Check(t, err)
	var page, cells bytes.Buffer
	testenv.Check(t, errors.Join(r.WriteHTML(t.Context(), &page), r.WriteCSV(t.Context(), &cells)))
	return page.String(), cells.String()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing", part)
		}
	}
}

const everyKind = `
  - {name: gaussian, fields: {value: x}, model: {type: gaussian, sd: 1}, test: {horizon: 500}}
  - {name: t, fields: {value: x}, arms: {control: a, treatment: [b, c]}, model: {type: t}, test: {alternative: less, margin: 0.2}}
  - {name: ratio, by: [site], fields: {value: event}, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}, test: {scale: ratio, margin: 0.25}}
  - {name: poisson, fields: {value: event}, model: {type: poisson}, test: {null_value: 0.1, alternative: greater}}
  - {name: bounded, fields: {value: event}, model: {type: bounded, min: 0, max: 1}, test: {null_value: 0.1}}
  - {name: mean, where: {arm: [a, b]}, fields: {value: x, covariate: days}, arms: {control: a, treatment: b}, model: {type: mean}}
  - {name: median, fields: {value: x}, model: {type: quantile, q: 0.5}, test: {null_value: 0}}
  - {name: survival, where: {arm: [a, b]}, fields: {value: event, duration: days}, arms: {control: a, treatment: b}, model: {type: logrank}}
  - {name: shares, fields: {value: arm}, model: {type: multinomial, shares: {a: 0.6, b: 0.2, c: 0.2}}}
  - {name: simple, fields: {value: event}, model: {type: simple, family: bernoulli, h0: 0.1, h1: 0.4}}
  - {name: fixed, fields: {value: event}, model: {type: simple, family: bernoulli, h0: 0.1, h1: 0.4}, collection: {type: bbw, n: 50}}
  - {name: rank, by: [site], fields: {value: x}, model: {type: rank}, detect: {}}
  - {name: shift, fields: {value: x}, model: {type: gaussian, sd: 1}, detect: {}}
`

// study gives rows in which arm b has this effect.
func study(seed uint64, n int, effect float64) io.Reader {
	rng := rand.New(rand.NewPCG(seed, 3))
	rows := bytes.NewBufferString("site,arm,x,event,days\n")
	for i := range n {
		arm, shift, event := []string{"a", "b", "c"}[rng.IntN(3)], 0.0, 0
		if arm == "b" {
			shift = effect
		}
		if rng.Float64() < 0.2+shift/2 {
			event = 1
		}
		fmt.Fprintf(rows, "s%d,%s,%f,%d,%d\n", i%2, arm, rng.NormFloat64()+shift, event, 1+rng.IntN(100))
	}
	return rows
}

// reachesOut matches whatever would make a browser fetch or run something.
var reachesOut = regexp.MustCompile(`<script|<img|@import|url\(|(src|href)="[^#d]`)

func TestEveryKindOfMonitorIsReportedAtEverySize(t *testing.T) {
	for _, n := range []int{0, 1, 3, 1500} {
		html, _ := written(t, replayed(t, everyKind, study(1, n, 1)), true)
		if bad := regexp.MustCompile(`.{0,80}(NaN|Inf\b|%!|&lt;nil|ZgotmplZ).{0,40}`).FindString(regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(html, "")); bad != "" {
			t.Errorf("with %d rows, the report has %s", n, bad)
		}
		if outside := reachesOut.FindString(html); outside != "" {
			t.Errorf("with %d rows, the report has %s", n, outside)
		}
		if n > 1000 {
			wantAll(t, html, "Evidence over time", "The interval over time", "The capped e-posterior", "Plain against adjusted",
				"Every hypothesis", "hazard ratio, treatment / control", "The estimates allow for days", "Alarm", "e-BH", "The debiased method")
		}
	}
}

func TestAnOpenReportIsTheSameWhateverTheResults(t *testing.T) {
	// A filter on the arm would count its rows, so the monitors that have one are left out.
	monitors := regexp.MustCompile(`.*where.*\n`).ReplaceAllString(everyKind, "")
	works, useless := replayed(t, monitors, study(1, 600, 1)), replayed(t, monitors, study(2, 600, 0))
	for _, closed := range []bool{false, true} {
		html, table := written(t, works, closed)
		otherHTML, otherTable := written(t, useless, closed)
		if (html != otherHTML) != closed || (table != otherTable) != closed {
			t.Errorf("closed is %v, but the reports differ: %v, and their tables: %v", closed, html != otherHTML, table != otherTable)
		}
	}
}

func TestALargeFamilyIsCutOnPaperAndWholeInCSV(t *testing.T) {
	rows := bytes.NewBufferString("key,value\n")
	for i := range 2500 {
		fmt.Fprintf(rows, "k%d,%v\n", i, 0.001*float64(i))
	}
	html, table := written(t, replayed(t, "  - {name: m, by: [key], model: {type: gaussian, sd: 1}}", rows), true)
	wantAll(t, html, "the 200 with the most evidence, of 2,500", "key=k2499")
	if lines := strings.Count(table, "\n"); lines != 2501 || strings.Contains(html, "key=k7<") {
		t.Errorf("the table has %d lines, or the page has a weak hypothesis", lines)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	want := map[string]string{
		`=1+1`: `'=1+1`, `+1+1`: `'+1+1`, `-1+1`: `'-1+1`, `@SUM(A1)`: `'@SUM(A1)`, ` =1`: `' =1`, "\t=1": "'\t=1", `＝1`: `'＝1`,
		`a;=1+1`: `a;'=1+1`, `a;"=1`: `a;'"=1`, "a\n=1": "a\n'=1", "a\t=1": "a\t'=1",
		`-12.5`: `-12.5`, `a=b, "c"`: `a=b, "c"`, `Zürich`: `Zürich`,
	}
	for key, cell := range want {
		var out bytes.Buffer
		testenv.Check(t, WriteCSV(&out, []*config.Monitor{{By: []string{"k"}}}, false, func(yield func(result.Record, error) bool) {
			yield(result.Record{Key: intake.Key{"k": key}, Finding: &result.Finding{Estimate: new(-1e-7)}}, nil)
		}))
		rows, err := csv.NewReader(&out).ReadAll()
		testenv.Check(t, err)
		if rows[0][0] != "\uFEFFmonitor" || rows[1][2] != cell || rows[1][slices.Index(rows[0], "estimate")] != "-1e-07" {
			t.Errorf("%q gives %q, want the cell %q", key, rows, cell)
		}
	}
}

const stroke = `
  - {name: bleeding, fields: {value: major_bleed_14d, arm: heparin, unit: patient}, arms: {control: N, treatment: Y}, model: {type: bernoulli}}
  - {name: stroke, fields: {value: ischaemic_stroke_14d, arm: aspirin, unit: patient}, arms: {control: N, treatment: Y}, model: {type: bernoulli}}
  - {name: death, fields: {value: death_14d, arm: aspirin, unit: patient, time: month}, arms: {control: N, treatment: Y}, model: {type: bernoulli}}
`

func TestStrokeTrial(t *testing.T) {
	file, err := os.Open(testenv.Data(t, "stroke_trial.csv"))
	testenv.Check(t, err)
	defer file.Close()
	html, _ := written(t, replayed(t, stroke, file), true)
	text := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>|&nbsp;`).ReplaceAllString(html, " ")), " ")
	// The counts are those of the file.
	wantAll(t, text, "Data cut-off 1996-05-01", "bleeding ▲ Higher", "stroke ▼ Lower", "death ○ Undecided",
		"aspirin N control 9,715 242 2.49%", "aspirin Y treatment 9,720 153 1.57%", "aspirin N control 9,715 909", "aspirin Y treatment 9,720 872")
}

// BenchmarkReport times a closed report from a file, beside only replaying that file.
func BenchmarkReport(b *testing.B) {
	const design = "fields: {value: event}, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}}\n"
	for _, c := range []struct {
		name, monitors string
		rows           int
	}{
		{"trial", "  - {name: one, " + design + "  - {name: two, " + design, 20_000},
		{"every-model", everyKind, 20_000},
		{"million-rows", "  - {name: days, by: [site, days], " + design, 1_000_000},
	} {
		data, _ := io.ReadAll(study(rand.Uint64(), c.rows, 0.2))
		b.Run(c.name+"/replay-only", func(b *testing.B) {
			for b.Loop() {
				replayed(b, c.monitors, bytes.NewReader(data))
			}
		})
		b.Run(c.name+"/replay-and-report", func(b *testing.B) {
			for b.Loop() {
				written(b, replayed(b, c.monitors, bytes.NewReader(data)), true)
			}
		})
	}
}
