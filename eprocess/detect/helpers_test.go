package detect_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
)

const (
	day      = 24 * time.Hour
	step     = 5 * time.Minute
	dayOfObs = int(day / step)
)

var epoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func timeOf(i int) time.Time { return epoch.Add(time.Duration(i) * step) }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0xde7ec7)) }

func newModel(t testing.TB, d detect.Design) *detect.Model {
	t.Helper()
	if d.Model == nil {
		d.Model = detect.Rank{}
	}
	m, err := detect.New(d)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// A series starts a stream of values, numbered from 0.
type series func(r *rand.Rand) func(i int) float64

// ar is a Gaussian autoregression with unit variance.
func ar(rho float64) series {
	return func(r *rand.Rand) func(int) float64 {
		x := r.NormFloat64()
		return func(int) float64 {
			x = rho*x + math.Sqrt(1-rho*rho)*r.NormFloat64()
			return x
		}
	}
}

func (s series) through(f func(i int, x float64) float64) series {
	return func(r *rand.Rand) func(int) float64 {
		next := s(r)
		return func(i int) float64 { return f(i, next(i)) }
	}
}

// shifted adds to the values numbered from one up to another.
func (s series) shifted(by float64, from, to int) series {
	return s.through(func(i int, x float64) float64 {
		if i >= from && i < to {
			return x + by
		}
		return x
	})
}

func daily(i int) float64 { return math.Sin(2 * math.Pi * float64(i) / float64(dayOfObs)) }

// A report is an event, with the number of the observation that set it off.
type report struct {
	detect.Event
	detect.Status
	at int
}

func (r report) String() string {
	return fmt.Sprintf("\n%s at %d: %s of %.4g from %.4g, since %d, new level %v",
		[]string{"state", "alarm", "resolved", "escalated"}[r.Event], r.at, r.Kind, r.Size, r.Baseline, r.OnsetN-1, r.NewLevel)
}

func watch(m *detect.Model, n int, next func(i int) eprocess.Observation) (reports []report) {
	d := m.NewDetector()
	for i := range n {
		if event := d.Observe(next(i), timeOf(i)); event != detect.None {
			reports = append(reports, report{event, d.Status(), i})
		}
	}
	return reports
}

func values(next func(int) float64) func(int) eprocess.Observation {
	return func(i int) eprocess.Observation { return eprocess.Observation{Value: next(i)} }
}

func alarmsIn(reports []report) (alarms int) {
	for _, r := range reports {
		if r.Event != detect.Resolved {
			alarms++
		}
	}
	return alarms
}

// from drops the alarms raised before an observation, with their ends. It returns false if one was still firing.
func from(reports []report, first int) ([]report, bool) {
	for len(reports) > 0 && reports[0].at < first {
		reports = reports[1:]
	}
	return reports, len(reports) == 0 || reports[0].Event == detect.Alarm
}
