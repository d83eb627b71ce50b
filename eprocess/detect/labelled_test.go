package detect_test

import (
	"encoding/csv"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

// A labelled series has incidents, each from one row up to and including another.
type labelled struct {
	times     []time.Time
	values    []float64
	incidents [][2]int
	probation int // alarms before this row don't count
}

// rankAlarms uses the default settings.
func rankAlarms(t *testing.T, s labelled) (alarms []int) {
	d := newModel(t, detect.Design{FalseAlarmEvery: 10_000}).NewDetector()
	for i, value := range s.values {
		if event := d.Observe(eprocess.Observation{Value: value}, s.times[i]); event == detect.Alarm || event == detect.Escalated {
			alarms = append(alarms, i)
		}
	}
	return alarms
}

// sixDeviationAlarms is the simple rule: six standard deviations from the mean of the last 288, once an episode.
func sixDeviationAlarms(s labelled) (alarms []int) {
	const fewest = 30
	for i, firing := fewest, false; i < len(s.values); i++ {
		mean, sd := stat.MeanStdDev(s.values[max(i-288, 0):i], nil)
		was := firing
		if firing = math.Abs(s.values[i]-mean) > 6*sd; firing && !was {
			alarms = append(alarms, i)
		}
	}
	return alarms
}

// A tally scores alarms by the standard profile of the Numenta Anomaly Benchmark (Lavin and Ahmad 2015).
type tally struct {
	incidents, found, stray int
	points                  float64
}

func (c *tally) add(s labelled, alarms []int) {
	const strayCost = 0.11
	sigmoid := func(x float64) float64 { return 2/(1+math.Exp(5*x)) - 1 }
	c.incidents += len(s.incidents)
	found := map[int]bool{}
	for _, i := range alarms {
		latest := len(s.incidents) - 1
		for latest >= 0 && s.incidents[latest][0] > i {
			latest--
		}
		switch {
		case i < s.probation:
		case latest < 0:
			c.stray, c.points = c.stray+1, c.points-strayCost
		case i > s.incidents[latest][1]:
			in := s.incidents[latest]
			c.stray, c.points = c.stray+1, c.points+strayCost*sigmoid(float64(i-in[1])/float64(in[1]-in[0]))
		case !found[latest]:
			in := s.incidents[latest]
			found[latest], c.found = true, c.found+1
			c.points += 1 + sigmoid(-float64(in[1]-i+1)/float64(in[1]-in[0]+1))/sigmoid(-1)
		}
	}
}

// score runs from 0 for silence to 100.
func (c *tally) score() float64 { return 50 * c.points / float64(c.incidents) }

// readLabelled reads the benchmark's series in the order of their names.
func readLabelled(labels, folder string) (all []labelled) {
	var windows map[string][][2]string
	testenv.OK(json.Unmarshal(testenv.Must(os.ReadFile(labels)), &windows))
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		file := testenv.Must(os.Open(filepath.Join(folder, name)))
		var s labelled
		for _, row := range testenv.Must(csv.NewReader(file).ReadAll())[1:] {
			s.times = append(s.times, testenv.Must(time.Parse(time.DateTime, row[0])))
			s.values = append(s.values, testenv.Must(strconv.ParseFloat(row[1], 64)))
		}
		testenv.OK(file.Close())
		row := func(text string) int {
			at := testenv.Must(time.Parse(time.DateTime, text))
			return slices.IndexFunc(s.times, func(t time.Time) bool { return !t.Before(at) })
		}
		for _, window := range windows[name] {
			s.incidents = append(s.incidents, [2]int{row(window[0]), row(window[1])})
		}
		s.probation = min(len(s.values)*15/100, 750)
		all = append(all, s)
	}
	return all
}

// MONITORD_NAB names a copy of the benchmark's repository. The constants were tuned on the first series by name, the
// third, and so on.
func TestRankOnTheNumentaBenchmark(t *testing.T) {
	folder := os.Getenv("MONITORD_NAB")
	if folder == "" {
		t.Skip("MONITORD_NAB is not set")
	}
	var halves [2]tally
	var all, rule tally
	for i, s := range readLabelled(filepath.Join(folder, "labels/combined_windows.json"), filepath.Join(folder, "data")) {
		alarms := rankAlarms(t, s)
		halves[i%2].add(s, alarms)
		all.add(s, alarms)
		rule.add(s, sixDeviationAlarms(s))
	}
	for name, c := range map[string]tally{"tuning half": halves[0], "other half": halves[1], "all": all, "the rule": rule} {
		t.Logf("%s: score %.1f, %d of %d found, %d stray", name, c.score(), c.found, c.incidents, c.stray)
	}
	if all.score() < 65 || all.stray > 100 {
		t.Error("want a score of at least 65, with at most 100 stray alarms")
	}
}

func TestRankOnServerMetrics(t *testing.T) {
	var c tally
	labels := testenv.Data(t, "nab/windows.json")
	for _, s := range readLabelled(labels, filepath.Dir(labels)) {
		c.add(s, rankAlarms(t, s))
	}
	if t.Logf("%+v", c); c.found < 8 || c.stray > 12 {
		t.Error("want at least 8 incidents found and at most 12 stray alarms")
	}
}

func logUniform(r *rand.Rand, lo, hi float64) float64 { return lo * math.Pow(hi/lo, r.Float64()) }

// hourly draws a series of one of six kinds, with up to six spikes, bursts and dips of 3 to 30 standard deviations.
func hourly(r *rand.Rand, kind int) (s labelled) {
	start := epoch.Add(time.Duration(r.IntN(168)) * time.Hour)
	wave, sigma, rate := 0.8*r.Float64(), logUniform(r, 0.04, 0.3), logUniform(r, 0.1, 5)
	noise, slow, weekend := ar(0.7*r.Float64())(r), ar(0.995)(r), []float64{1, 0.5 + 0.4*r.Float64()}[r.IntN(2)]
	count := func(mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: r}.Rand() }
	for i := range 300 + r.IntN(900) {
		at, x, level := start.Add(time.Duration(i)*time.Hour), noise(i), 0.08*slow(i)
		load := math.Exp(wave*math.Sin(float64(at.Hour())*math.Pi/12)) * factor(weekend, int(at.Weekday()+1)%7, 0, 2)
		s.times, s.values = append(s.times, at), append(s.values, [...]float64{
			100 * load * math.Exp(sigma*x+level),                                                  // traffic
			100 * math.Exp(sigma*x+level),                                                         // a gauge
			count(rate * load * math.Exp(0.4*x)),                                                  // errors
			100 + 20*math.Exp(0.7*x)*math.Sqrt(load),                                              // latency
			100*(math.Sqrt(load)+level) + 3*x/math.Sqrt(distuv.ChiSquared{K: 4, Src: r}.Rand()/4), // heavy tails
			count(20*rate*load*math.Exp(sigma*x)) / load,                                          // a rate
		}[kind])
	}
	sd := stat.StdDev(s.values, nil)
	for range 1 + r.IntN(6) {
		length, from := []int{1 + r.IntN(2), 3 + r.IntN(16)}[r.IntN(2)], 50+r.IntN(len(s.values)-75)
		if slices.ContainsFunc(s.incidents, func(in [2]int) bool { return from < in[1]+12 && from+length+12 > in[0] }) {
			continue
		}
		size, dip := logUniform(r, 3, 30)*sd, kind != 2 && r.IntN(7) == 0
		for i := from; i < from+length; i++ {
			if dip {
				s.values[i] /= 10
			} else {
				s.values[i] += size * factor(logUniform(r, 0.3, 1.3), length, 3, math.MaxInt)
			}
		}
		s.incidents = append(s.incidents, [2]int{from, from + length})
	}
	slices.SortFunc(s.incidents, func(a, b [2]int) int { return a[0] - b[0] })
	return s
}

func TestRankBeatsSixStandardDeviationsOnHourlySeries(t *testing.T) {
	var ours, rule tally
	r := seeded(1)
	for i := range 600 {
		s := hourly(r, i%6)
		ours.add(s, rankAlarms(t, s))
		rule.add(s, sixDeviationAlarms(s))
	}
	t.Logf("of %d incidents, rank finds %d with %d stray alarms, and the rule %d with %d", ours.incidents, ours.found, ours.stray, rule.found, rule.stray)
	if ours.found <= rule.found || ours.stray >= rule.stray {
		t.Error("want more found and fewer stray")
	}
}
