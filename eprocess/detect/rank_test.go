package detect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

func TestRankKeepsItsTimeBetweenFalseAlarms(t *testing.T) {
	exp := func(sigma float64) func(int, float64) float64 {
		return func(_ int, x float64) float64 { return math.Exp(sigma * x) }
	}
	cases := []struct {
		name   string
		series series
		season time.Duration
	}{
		{"independent", ar(0), 0},
		{"lognormal", ar(0).through(exp(1.5)), 0},
		{"cauchy", ar(0).through(func(_ int, x float64) float64 { return math.Tan(math.Pi / 2 * math.Erf(x/math.Sqrt2)) }), 0},
		{"ties", ar(0).through(func(_ int, x float64) float64 { return math.Floor(max(0, x)) }), 0},
		{"mostly zeros", ar(0).through(func(_ int, x float64) float64 { return math.Floor(max(0, x-1.5)) }), 0},
		{"AR -0.5", ar(-0.5), 0},
		{"AR 0.5", ar(0.5), 0},
		{"AR 0.8", ar(0.8), 0},
		{"lognormal AR 0.8", ar(0.8).through(exp(1)), 0},
		{"AR 0.8 with skewed shocks", func(r *rand.Rand) func(int) float64 {
			x := 5.0
			return func(int) float64 { x = 0.8*x + r.ExpFloat64(); return x }
		}, 0},
		{"daily wave", ar(0).through(func(i int, x float64) float64 { return x + 3*daily(i) }), day},
		{"daily wave on AR 0.8", ar(0.8).through(func(i int, x float64) float64 { return x + 3*daily(i) }), day},
		{"daily steps", ar(0).through(func(i int, x float64) float64 { return x + math.Copysign(5, daily(i)+0.01) }), day},
		{"daily factor", ar(0).through(func(i int, x float64) float64 { return math.Exp(0.3*x + daily(i)) }), day},
		{"weekly", ar(0).through(func(i int, x float64) float64 { return x + 3*daily(i)*float64(min(1, i/dayOfObs%7/2)) }), 7 * day},
		{"daily wave, undeclared", ar(0).through(func(i int, x float64) float64 { return x + 3*daily(i) }), 0},
		{"smooth daily wave", ar(0).through(func(i int, _ float64) float64 { return daily(i) }), day},
		{"random walk", func(r *rand.Rand) func(int) float64 {
			x := 0.0
			return func(int) float64 { x += r.NormFloat64(); return x }
		}, 0},
		{"drift of 1 sd in 1,000", ar(0).through(func(i int, x float64) float64 { return x + float64(i)/1000 }), 0},
		{"drift of 1 sd in 200", ar(0).through(func(i int, x float64) float64 { return x + float64(i)/200 }), 0},
		{"each value 36 times", func(r *rand.Rand) func(int) float64 {
			x := r.NormFloat64()
			return func(i int) float64 {
				if i%36 == 0 {
					x = r.NormFloat64()
				}
				return x
			}
		}, 0},
	}
	every, streams, length := 10_000.0, testenv.Runs(5, 100), 20_000
	for seed, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			m, r, alarms := newModel(t, detect.Design{FalseAlarmEvery: every, Model: detect.Rank{Season: c.season}}), seeded(uint64(seed)), 0
			for range streams {
				alarms += alarmsIn(watch(m, length, values(c.series(r))))
			}
			allowed := float64(streams*length) / every
			t.Logf("%d false alarms, of %.0f allowed", alarms, allowed)
			// The quick form has few alarms to count, so it allows for two standard errors.
			if float64(alarms) > allowed+float64(testenv.Runs(2, 0))*math.Sqrt(allowed) {
				t.Error("too many")
			}
		})
	}
}

func TestRankFindsAShiftOfOneStandardDeviation(t *testing.T) {
	m, r := newModel(t, detect.Design{FalseAlarmEvery: 10_000}), seeded(1)
	var found, delay, onsetError, size float64
	for range testenv.Runs(300, 5000) {
		onset, sign := 1000+r.IntN(1000), float64(2*r.IntN(2)-1)
		reports, quiet := from(watch(m, onset+250, values(ar(0).shifted(sign, onset, math.MaxInt)(r))), onset)
		switch {
		case !quiet:
		case len(reports) == 0:
			found, delay = found+1, delay+250
		case reports[0].Direction == eprocess.Side(sign):
			found, delay = found+1, delay+float64(reports[0].at-onset+1)
			onsetError += math.Abs(float64(reports[0].OnsetN) - float64(onset+1))
			size += sign * reports[0].Size
		}
	}
	t.Logf("mean delay %.1f, onset off by %.1f, size %.2f", delay/found, onsetError/found, size/found)
	if delay/found > 24 || onsetError/found > 6 || math.Abs(size/found-1.1) > 0.25 {
		t.Error("want a delay of at most 24, the onset within 6, and a size near 1")
	}
}

func TestRankResolvesOnRecovery(t *testing.T) {
	m := newModel(t, detect.Design{FalseAlarmEvery: 1e5})
	reports := watch(m, 2000, values(ar(0).shifted(4, 1200, 1350)(seeded(2))))
	if len(reports) != 2 {
		t.Fatalf("want an alarm and its end, got %+v", reports)
	}
	alarm, end := reports[0], reports[1]
	if alarm.at > 1210 || alarm.Direction != eprocess.Above || alarm.Onset.Sub(timeOf(1200)).Abs() > 2*step {
		t.Errorf("alarm: %+v", alarm)
	}
	if end.at < 1350 || end.at > 1420 || end.NewLevel || end.Firing || math.Abs(end.Size-4) > 0.4 {
		t.Errorf("end: %+v", end)
	}
}

func TestRankAcceptsALastingLevel(t *testing.T) {
	wave := ar(0).through(func(i int, x float64) float64 { return x + 5*daily(i) })
	hourly := ar(0).through(func(i int, x float64) float64 { return x + 5*daily(12*i) })
	cases := map[string]struct {
		series series
		design detect.Design
	}{
		"small":        {ar(0).shifted(1.5, 2000, math.MaxInt), detect.Design{}},
		"large":        {ar(0).shifted(-100, 2000, math.MaxInt), detect.Design{}},
		"dependent":    {ar(0.8).shifted(5, 2000, math.MaxInt), detect.Design{}},
		"from a const": {ar(0).through(func(i int, _ float64) float64 { return float64(min(1, i/2000)) }), detect.Design{}},
		"seasonal":     {wave.shifted(4, 2000, math.MaxInt), detect.Design{Model: detect.Rank{Season: day}}},
		"short period": {hourly.shifted(4, 2000, math.MaxInt), detect.Design{Model: detect.Rank{Period: 24}}},
	}
	for name, c := range cases {
		c.design.FalseAlarmEvery = 1e5
		m, r, clean := newModel(t, c.design), seeded(3), 0
		const runs = 20
		for range runs {
			if reports := watch(m, 4000, values(c.series(r))); len(reports) == 2 && reports[0].at >= 2000 && reports[1].NewLevel {
				clean++
			}
		}
		if clean < runs*0.8 {
			t.Errorf("%s: only %d of %d runs had one alarm that ended as a new level", name, clean, runs)
		}
	}
}

// Time alone moves nothing: after any silence, a source that is still bad is still firing.
func TestSilenceIsNotRecovery(t *testing.T) {
	for name, design := range map[string]detect.Design{
		"rank":     {},
		"gaussian": {Model: detect.Declared{Model: eprocess.Gaussian{SD: 1}}},
		"t":        {Model: detect.Declared{Model: eprocess.T{}}},
	} {
		design.FalseAlarmEvery = 1e5
		d, next := newModel(t, design).NewDetector(), values(ar(0).shifted(5, 600, math.MaxInt)(seeded(4)))
		for i := range 750 {
			at := timeOf(i)
			if i >= 650 {
				at = at.Add(30 * day)
			}
			if d.Observe(next(i), at); i >= 649 && !d.Firing() {
				t.Fatalf("%s: not firing at %d", name, i)
			}
		}
		if s := d.Status(); s.Alarms != 1 {
			t.Errorf("%s: %d alarms", name, s.Alarms)
		}
	}
}

func TestRankAlarmsOnASpikeOnce(t *testing.T) {
	spiky := ar(0).through(func(i int, x float64) float64 {
		if i > 1000 && i%300 == 0 {
			return 40
		}
		return x
	})
	reports := watch(newModel(t, detect.Design{FalseAlarmEvery: 1e4}), 3000, values(spiky(seeded(5))))
	if len(reports) != 2 || reports[0].at != 1200 || math.Abs(reports[0].Size-40) > 1 || reports[0].LogE < reports[0].LogThreshold-1e-9 {
		t.Errorf("want one alarm at the first spike, got %+v", reports)
	}
}

func TestRankGetsUsedToANightlySpike(t *testing.T) {
	const minutes = 24 * 60
	d, next := newModel(t, detect.Design{FalseAlarmEvery: 1e5, Model: detect.Rank{Season: day}}).NewDetector(), ar(0)(seeded(9))
	for i := range 12 * minutes {
		value := next(i)
		if i%minutes == 182 {
			value += 50
		}
		d.Observe(eprocess.Observation{Value: value}, epoch.Add(time.Duration(i)*time.Minute))
	}
	if alarms := d.Status().Alarms; alarms > 1 {
		t.Errorf("%d alarms in 12 nights", alarms)
	}
}

func TestRankFindsARiseAmongZeros(t *testing.T) {
	m, r, found := newModel(t, detect.Design{FalseAlarmEvery: 1e4}), seeded(10), 0
	for range 20 {
		reports, _ := from(watch(m, 2200, values(func(i int) float64 { return coin(r, 0.001+0.1*float64(i/2000)) })), 2000)
		if len(reports) > 0 && reports[0].Direction == eprocess.Above && reports[0].Size > 0 {
			found++
		}
	}
	if found < 18 {
		t.Errorf("found in %d of 20 runs", found)
	}
}

func TestRankSizesAChangeInTheValuesUnits(t *testing.T) {
	skewed := ar(0).through(func(i int, x float64) float64 { return 100 * math.Exp(0.1*x+daily(i)) })
	onset := 6*dayOfObs + 200 // in the quiet hours, and lasting into the busy ones
	reports, _ := from(watch(newModel(t, detect.Design{FalseAlarmEvery: 1e5, Model: detect.Rank{Season: day}}), onset+300, values(skewed.shifted(60, onset, onset+120)(seeded(11)))), onset)
	if len(reports) < 2 || math.Abs(reports[0].Size-60) > 12 || math.Abs(reports[1].Size-60) > 12 {
		t.Errorf("got %+v", reports)
	}
}

func TestRankHeedsDirection(t *testing.T) {
	m := newModel(t, detect.Design{FalseAlarmEvery: 1e5, Direction: eprocess.Above})
	if reports := watch(m, 1400, values(ar(0).shifted(-50, 1200, 1400)(seeded(6)))); len(reports) > 0 {
		t.Errorf("a fall raised %+v", reports[0])
	}
}

func TestRankFindsAWiderSpread(t *testing.T) {
	wider := ar(0).through(func(i int, x float64) float64 { return x * float64(1+2*min(1, i/1500)) })
	m, r, spread := newModel(t, detect.Design{FalseAlarmEvery: 1e5}), seeded(7), 0
	for range 20 {
		d, next := m.NewDetector(), values(wider(r))
		for i := range 1600 {
			d.Observe(next(i), timeOf(i))
		}
		if s := d.Status(); s.Firing && s.Kind == detect.Swing {
			spread++
		}
	}
	if spread < 15 {
		t.Errorf("%d of 20 runs were firing for a wider spread", spread)
	}
}

func TestRankIgnoresUnits(t *testing.T) {
	m, base := newModel(t, detect.Design{FalseAlarmEvery: 1e4}), ar(0.5).shifted(3, 900, 1000)
	want := watch(m, 1500, values(base(seeded(8))))
	for _, unit := range []struct{ scale, offset float64 }{{1e-30, 0}, {1e30, 0}, {1, 1e9}} {
		got := watch(m, 1500, values(base.through(func(_ int, x float64) float64 { return unit.offset + unit.scale*x })(seeded(8))))
		if len(got) == 0 || !slices.EqualFunc(got, want, func(a, b report) bool { return a.at == b.at }) {
			t.Errorf("%+v: got %+v, want %+v", unit, got, want)
		}
	}
}

func TestRankFindsALeapWithinTheUsualRange(t *testing.T) {
	wave := ar(0).through(func(i int, x float64) float64 { return x + 30*daily(i) })
	const onset, end = 2200, 2230
	for _, c := range []struct {
		direction eprocess.Side
		by        float64
		alarms    int
	}{{eprocess.Both, 25, 1}, {eprocess.Above, 25, 1}, {eprocess.Below, 25, 0}} {
		m := newModel(t, detect.Design{FalseAlarmEvery: 10_000, Direction: c.direction})
		reports, quiet := from(watch(m, 2400, values(wave.shifted(c.by, onset, end)(seeded(1)))), onset)
		if !quiet || len(reports) != 2*c.alarms {
			t.Fatalf("%+v: %+v", c, reports)
		}
		if c.alarms > 0 && (reports[0].at != onset || math.Abs(reports[0].Size-c.by) > 5 || reports[1].at < end || reports[1].NewLevel) {
			t.Errorf("%+v: %+v", c, reports)
		}
	}
}

func TestRankSizesAGreatChangeAtItsAlarm(t *testing.T) {
	m := newModel(t, detect.Design{FalseAlarmEvery: 10_000, Direction: eprocess.Above})
	for _, onset := range []int{100, 300} {
		for seed := range uint64(30) {
			reports, quiet := from(watch(m, onset+30, values(ar(0).shifted(20, onset, onset+30)(seeded(seed)))), onset+1)
			if quiet && len(reports) > 0 && math.Abs(reports[0].Size-20) > 3 {
				t.Errorf("seed %d: %+v", seed, reports[0])
			}
		}
	}
}
