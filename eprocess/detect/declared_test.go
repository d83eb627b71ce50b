package detect_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

// A stream is a design with a source of rows, before and after a change upwards by size.
type stream struct {
	name   string
	design detect.Design
	size   float64
	row    func(r *rand.Rand, i int, change float64) eprocess.Observation
}

func coin(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

func declaredStreams() []stream {
	type design = detect.Declared
	type row = eprocess.Observation
	one := func(name string, d design, null, size float64, draw func(r *rand.Rand, theta float64) float64) stream {
		d.Null = null
		return stream{name, detect.Design{Model: d}, size, func(r *rand.Rand, _ int, change float64) row {
			return row{Value: draw(r, null+change)}
		}}
	}
	two := func(name string, d design, size float64, draw func(r *rand.Rand, lift float64) float64) stream {
		d.Arms = eprocess.Difference{}
		return stream{name, detect.Design{Model: d}, size, func(r *rand.Rand, _ int, change float64) row {
			arm := coin(r, 0.5)
			return row{Arm: eprocess.Arm(arm), Value: draw(r, arm*change)}
		}}
	}
	normal := func(r *rand.Rand, mean float64) float64 { return mean + r.NormFloat64() }
	binomial := func(r *rand.Rand, p float64) float64 { return distuv.Binomial{N: 500, P: p, Src: r}.Rand() }
	return []stream{
		one("gaussian", design{Model: eprocess.Gaussian{SD: 1}}, 1e9, 1, normal),
		one("bernoulli", design{Model: eprocess.Bernoulli{}}, 0.05, 0.25, coin),
		one("poisson", design{Model: eprocess.Poisson{}}, 2, 2, func(r *rand.Rand, rate float64) float64 { return distuv.Poisson{Lambda: rate, Src: r}.Rand() }),
		one("exponential", design{Model: eprocess.Exponential{}}, 3, 5, func(r *rand.Rand, mean float64) float64 { return mean * r.ExpFloat64() }),
		one("t", design{Model: eprocess.T{}}, 0, 1, normal),
		one("bounded", design{Model: eprocess.Bounded{Max: 1}}, 0.25, 0.2, func(r *rand.Rand, mean float64) float64 { return mean + (r.Float64()-0.5)/2 }),
		one("quantile", design{Model: eprocess.Quantile{Q: 0.5}}, 5, 1.5, normal),
		one("simple", design{Model: eprocess.Simple{Family: eprocess.Gaussian{SD: 1}, H0: 0, H1: 1}}, 0, 1, normal),
		two("gaussian, two arms", design{Model: eprocess.Gaussian{SD: 1}}, 2, normal),
		two("bernoulli, two arms", design{Model: eprocess.Bernoulli{}}, 0.5, func(r *rand.Rand, lift float64) float64 { return coin(r, 0.1+lift) }),
		two("mean, two arms", design{Model: eprocess.Mean{}}, 3, func(r *rand.Rand, lift float64) float64 { return lift + r.ExpFloat64() }),
		{"bernoulli counts", detect.Design{Model: detect.Declared{Model: eprocess.Bernoulli{Counts: true}, Null: 0.01}}, 0.01,
			func(r *rand.Rand, _ int, change float64) row { return row{Value: binomial(r, 0.01+change), Count: 500} }},
		{"bernoulli counts, two arms", detect.Design{Model: detect.Declared{Model: eprocess.Bernoulli{Counts: true}, Arms: eprocess.Difference{}}}, 0.02,
			func(r *rand.Rand, i int, change float64) row {
				return row{Arm: eprocess.Arm(i % 2), Value: binomial(r, 0.01+float64(i%2)*change), Count: 500}
			}},
		{"multinomial", detect.Design{Model: detect.Declared{Model: eprocess.Multinomial{Shares: []float64{0.45, 0.45, 0.1}}}}, 0.4,
			func(r *rand.Rand, _ int, change float64) row {
				return row{Value: max(2*coin(r, 0.1+change), coin(r, 0.5))}
			}},
	}
}

func (s stream) model(t testing.TB, every float64) *detect.Model {
	s.design.FalseAlarmEvery = every
	return newModel(t, s.design)
}

// changing is the stream with its change in force from one row up to another.
func (s stream) changing(r *rand.Rand, from, to int) func(int) eprocess.Observation {
	return func(i int) eprocess.Observation {
		if i >= from && i < to {
			return s.row(r, i, s.size)
		}
		return s.row(r, i, 0)
	}
}

func TestDeclaredNullsKeepTheirTimeBetweenFalseAlarms(t *testing.T) {
	const every = 300
	for seed, s := range declaredStreams() {
		t.Run(s.name, func(t *testing.T) {
			rows := testenv.Runs(20_000, 1_000_000)
			alarms := alarmsIn(watch(s.model(t, every), rows, s.changing(seeded(uint64(seed)), 0, 0)))
			t.Logf("%d false alarms, of %d allowed", alarms, rows/every)
			if alarms > rows/every {
				t.Error("too many")
			}
		})
	}
}

func TestDeclaredNullsDescribeAChangeAndItsEnd(t *testing.T) {
	for seed, s := range declaredStreams() {
		t.Run(s.name, func(t *testing.T) {
			m, r, runs := s.model(t, 1e5), seeded(uint64(seed)), testenv.Runs(10, 300)
			var clean, delay, onsetError, size, lag float64
			for range runs {
				onset := 100 + r.IntN(200)
				reports := watch(m, onset+1200, s.changing(r, onset, onset+600))
				if len(reports) != 2 || reports[0].at < onset || reports[1].at < onset+600 || reports[0].Direction != eprocess.Above {
					continue
				}
				clean++
				delay += float64(reports[0].at - onset + 1)
				onsetError += math.Abs(float64(reports[0].OnsetN) - float64(onset+1))
				size += reports[1].Size / s.size
				lag += float64(reports[1].at - onset - 599)
			}
			t.Logf("%.0f of %d clean; delay %.1f, onset off by %.1f, size %.2f of the truth, resolved after %.1f",
				clean, runs, delay/clean, onsetError/clean, size/clean, lag/clean)
			if clean < 0.8*float64(runs) || onsetError > delay || math.Abs(size/clean-1) > 0.25 {
				t.Error("want one alarm that lasts as long as the change, with its onset and size")
			}
		})
	}
}

func allStreams() []stream {
	noisyWave := func(r *rand.Rand, i int, change float64) eprocess.Observation {
		return eprocess.Observation{Value: r.NormFloat64() + daily(i) + change}
	}
	return append(declaredStreams(),
		stream{"rank", detect.Design{Model: detect.Rank{AcceptAfter: 100}}, 8, noisyWave},
		stream{"rank with a season", detect.Design{Model: detect.Rank{Season: day, AcceptAfter: 100}}, 8, noisyWave},
		stream{"rank with a limit", detect.Design{
			Model: detect.Rank{Limit: &detect.Limit{Value: 7, Within: day}}, AbsentAfter: day,
		}, 8, noisyWave},
		stream{"objective", detect.Design{Model: detect.Objective{Rate: 0.01, Counts: true}, Direction: eprocess.Above}, 0.3,
			func(r *rand.Rand, _ int, change float64) eprocess.Observation {
				return eprocess.Observation{Count: 500, Value: distuv.Binomial{N: 500, P: 0.005 + change, Src: r}.Rand()}
			}})
}

func stateOf(t *testing.T, d *detect.Detector) []byte {
	t.Helper()
	state, err := d.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestARestoredDetectorGoesOnExactlyAsAnUnbrokenOne(t *testing.T) {
	for _, s := range allStreams() {
		t.Run(s.name, func(t *testing.T) {
			m, r := s.model(t, 1000), seeded(1)
			unbroken, restored, next := m.NewDetector(), m.NewDetector(), s.changing(r, 700, 1000)
			for i := range 1500 {
				if i == 0 || r.IntN(30) == 0 {
					state := stateOf(t, restored)
					if restored = m.NewDetector(); restored.UnmarshalBinary(state) != nil {
						t.Fatalf("row %d: a sound state was refused", i)
					}
					if !bytes.Equal(state, stateOf(t, unbroken)) || restored.Status() != unbroken.Status() {
						t.Fatalf("row %d: restored %+v, unbroken %+v", i, restored.Status(), unbroken.Status())
					}
				}
				if o := next(i); restored.Observe(o, timeOf(i)) != unbroken.Observe(o, timeOf(i)) {
					t.Fatalf("row %d: the events differ", i)
				}
			}
			state := stateOf(t, unbroken)
			if unbroken.Status().Alarms == 0 {
				t.Error("no alarm was covered")
			}
			for _, damaged := range [][]byte{nil, state[:len(state)/2], state[:len(state)-1], append(state[:len(state):len(state)], 0), append([]byte{99}, state[1:]...)} {
				if m.NewDetector().UnmarshalBinary(damaged) == nil {
					t.Errorf("a damaged state of %d bytes was accepted", len(damaged))
				}
			}
		})
	}
}

func TestWildInputKeepsEveryNumberFinite(t *testing.T) {
	wild := []float64{0, 0, 1, -1, 5e-324, -5e-324, 1e-300, eprocess.MaxValue, -eprocess.MaxValue, 1e9, 1e9 + 1}
	for _, s := range allStreams() {
		m, r := s.model(t, 100), seeded(2)
		for range 12 {
			d, at, pool := m.NewDetector(), epoch, []float64{wild[r.IntN(len(wild))], wild[r.IntN(len(wild))]}
			for i := range 400 {
				o := s.row(r, i, 0)
				if o.Value = pool[r.IntN(2)]; r.IntN(50) == 0 {
					pool[r.IntN(2)] = wild[r.IntN(len(wild))]
				}
				if at = at.Add(time.Duration(r.IntN(9)-2) * time.Hour); m.Check(o) != nil || d.Observe(o, at) == detect.None && i%50 != 0 {
					continue
				}
				if st := d.Status(); math.IsNaN(st.LogE+st.Size+st.Baseline) || math.IsInf(st.LogE+st.Size+st.Baseline, 0) {
					t.Fatalf("%s: %+v", s.name, st)
				}
				if err := m.NewDetector().UnmarshalBinary(stateOf(t, d)); err != nil {
					t.Fatalf("%s: %v", s.name, err)
				}
			}
		}
	}
}

func TestDesignsWithNoPromiseAreRefused(t *testing.T) {
	gaussian := detect.Declared{Model: eprocess.Gaussian{SD: 1}}
	for key, d := range map[string]detect.Design{
		"Design.Model":           {FalseAlarmEvery: 100},
		"Design.FalseAlarmEvery": {FalseAlarmEvery: 0.001, Model: gaussian},
		"Design.Effect":          {FalseAlarmEvery: 100, Model: gaussian, Effect: -1},
		"Design.MinChange":       {FalseAlarmEvery: 100, Model: gaussian, MinChange: detect.MinChange{Share: 0.2}},
		"Design.Direction":       {FalseAlarmEvery: 100, Model: detect.Objective{Rate: 0.01}},
		"Rank.Period":            {FalseAlarmEvery: 100, Model: detect.Rank{Season: day, Period: 24}},
		"Rank.AcceptAfter":       {FalseAlarmEvery: 100, Model: detect.Rank{AcceptAfter: 3}},
		"Limit.Within":           {FalseAlarmEvery: 100, Model: detect.Rank{Limit: &detect.Limit{Value: 1}}},
		"Logrank.Durations":      {FalseAlarmEvery: 100, Model: detect.Declared{Model: eprocess.Logrank{}, Arms: eprocess.Difference{}}},
		"Model.Counts":           {FalseAlarmEvery: 100, Model: detect.Declared{Model: eprocess.Multinomial{Counts: true}}},
		"Gaussian.SD":            {FalseAlarmEvery: 100, Model: detect.Declared{Model: eprocess.Gaussian{}}},
	} {
		_, err := detect.New(d)
		if refusal, ok := errors.AsType[*eprocess.DesignError](err); !ok || refusal.Field != key {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

// BenchmarkObserve has a hand-written CUSUM for a known shift as its baseline.
func BenchmarkObserve(b *testing.B) {
	const rows = 1 << 14
	draw := func(s stream) (observations []eprocess.Observation) {
		next := s.changing(seeded(1), 0, 0)
		for i := range rows {
			observations = append(observations, next(i))
		}
		return observations
	}
	b.Run("baseline", func(b *testing.B) {
		observations, run := draw(declaredStreams()[4]), 0.0
		for i := 0; b.Loop(); i++ {
			run = max(0, run+observations[i%rows].Value-0.5)
		}
	})
	for _, s := range allStreams() {
		b.Run(s.name, func(b *testing.B) {
			d, observations := s.model(b, 1e4).NewDetector(), draw(s)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				d.Observe(observations[i%rows], timeOf(i))
			}
		})
	}
}

// A process that began in mid-round would compare Friday's treatment with Saturday's control.
func TestAWeeklyPatternInBothArmsRaisesNoAlarm(t *testing.T) {
	for _, model := range []eprocess.ModelSpec{eprocess.Bernoulli{Counts: true}, eprocess.Poisson{Counts: true}} {
		m := newModel(t, detect.Design{Model: detect.Declared{Model: model, Arms: eprocess.Difference{}}, FalseAlarmEvery: 1e4})
		r := seeded(3)
		reports := watch(m, 2000, func(i int) eprocess.Observation {
			rate := 0.05 + 0.02*float64(i/2%7/5)
			return eprocess.Observation{Arm: eprocess.Arm(i % 2), Count: 20_000, Value: distuv.Binomial{N: 20_000, P: rate, Src: r}.Rand()}
		})
		if alarmsIn(reports) > 1 {
			t.Errorf("%s: %d alarms", model, alarmsIn(reports))
		}
	}
}

func TestTheUnitOfExposureDoesNotMatter(t *testing.T) {
	for _, exposure := range []float64{1e-6, 1, 1e12} {
		m := newModel(t, detect.Design{Model: detect.Declared{Model: eprocess.Poisson{Counts: true}, Null: 10 / exposure}, FalseAlarmEvery: 1e4})
		reports := watch(m, 120, func(i int) eprocess.Observation {
			return eprocess.Observation{Count: exposure, Value: float64(10 + 10*(i/100))}
		})
		if len(reports) != 1 || reports[0].at < 100 || reports[0].at > 104 {
			t.Errorf("exposure %v: %+v", exposure, reports)
		}
	}
}
