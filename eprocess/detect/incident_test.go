package detect_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

// onCall allows one false alarm a quarter, with a value every five minutes.
func onCall(t *testing.T, rank detect.Rank, direction eprocess.Side) *detect.Model {
	return newModel(t, detect.Design{Model: rank, Direction: direction, FalseAlarmEvery: 25_000})
}

// mostly fails unless nine runs in ten pass, since any one may meet a false alarm.
func mostly(t *testing.T, run func(r *rand.Rand) (ok bool, reports []report)) {
	t.Helper()
	runs, failed := testenv.Runs(10, 100), [][]report{}
	for seed := range runs {
		if ok, reports := run(seeded(uint64(seed))); !ok {
			failed = append(failed, reports)
		}
	}
	if len(failed) > runs/10 {
		t.Errorf("%d of %d runs failed, first with %v", len(failed), runs, failed[:2])
	}
}

func between(i, from, to int) bool { return i >= from && i < to }

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*math.Abs(want) }

// factor is by within a stretch, and 1 outside it.
func factor(by float64, i, from, to int) float64 {
	if between(i, from, to) {
		return by
	}
	return 1
}

func office(hour float64) float64 { return 100 + 200/(1+math.Exp(16-2*hour))/(1+math.Exp(2*hour-36)) }

func TestAHarmlessDriftAlarmsAtMostOnce(t *testing.T) {
	for _, noise := range []float64{0.01, 0.05, 0.2} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			reports := watch(onCall(t, detect.Rank{}, eprocess.Above), 30*dayOfObs, values(func(i int) float64 {
				return math.Round(100*(20+float64(i)/4320+noise*r.NormFloat64())) / 100
			}))
			return alarmsIn(reports) <= 1, reports
		})
	}
}

func TestAnOutageHasItsOwnAlarmDuringASmallerOne(t *testing.T) {
	for _, first := range []float64{1.08, 0.92} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			reports, _ := from(watch(onCall(t, detect.Rank{}, eprocess.Both), 3250, values(func(i int) float64 {
				return (100 + 3*r.NormFloat64()) * factor(first, i, 3000, 4000) * factor(50, i, 3100, 3124)
			})), 3000)
			if len(reports) < 2 || !near(reports[0].Size, 100*(first-1), 0.4) {
				return false, reports
			}
			outage := reports[1]
			ok := outage.Event == detect.Escalated && outage.at == 3100 && near(outage.Size, 5000*first, 0.15)
			if first > 1 {
				return ok && len(reports) == 2, reports // the smaller rise goes on, and so does the alarm
			}
			return ok && len(reports) > 2 && between(reports[2].at, 3124, 3132) && !reports[2].NewLevel, reports
		})
	}
}

func TestTheSizeFollowsTheSeriesBackDown(t *testing.T) {
	d, r := onCall(t, detect.Rank{}, eprocess.Above).NewDetector(), seeded(1)
	for i := range 1150 {
		d.Observe(eprocess.Observation{Value: r.NormFloat64() + 10*factor(100, i, 1100, 1140)*float64(i/1000)}, timeOf(i))
	}
	if s := d.Status(); !s.Firing || !near(s.Size, 10, 0.2) {
		t.Errorf("want a size of 10, got %+v", s)
	}
}

func TestARepeatedOutagePagesEveryTime(t *testing.T) {
	for _, c := range []struct {
		apart, length int
		by            []float64
	}{{900, 12, []float64{10}}, {300, 4, []float64{0}}, {600, 24, []float64{1.5}}, {400, 12, []float64{20, 3}}} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			var starts []int
			for k := range 9 {
				starts = append(starts, c.apart*(k+1)+r.IntN(c.apart/4))
			}
			reports := watch(onCall(t, detect.Rank{}, eprocess.Both), 10*c.apart, values(func(i int) float64 {
				value := 100 + 5*r.NormFloat64()
				for k, start := range starts {
					value *= factor(c.by[k%len(c.by)], i, start, start+c.length)
				}
				return value
			}))
			for _, start := range starts {
				own, _ := from(reports, start)
				if len(own) < 2 || own[0].at >= start+c.length/2 || own[1].Event != detect.Resolved || own[1].at > start+c.length+6 {
					return false, own
				}
			}
			return alarmsIn(reports) <= len(starts)+1, reports
		})
	}
}

func TestAnOutageLeavesNoEcho(t *testing.T) {
	for _, season := range []time.Duration{0, day, 7 * day} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			reports, _ := from(watch(onCall(t, detect.Rank{Season: season}, eprocess.Both), 28*dayOfObs, values(func(i int) float64 {
				return office(float64(i%dayOfObs)/12) * (1 + 0.03*r.NormFloat64()) * factor(0.01, i, 1560, 1584)
			})), 1560)
			echo := slices.ContainsFunc(reports, func(r report) bool { return r.at > 1600 && between(r.at%dayOfObs, 115, 150) })
			return len(reports) >= 2 && reports[0].at == 1560 && reports[1].at < 1590 && !echo, reports
		})
	}
}

func TestASeasonFollowsTheLocalClock(t *testing.T) {
	berlin := testenv.Must(time.LoadLocation("Europe/Berlin"))
	start := time.Date(2026, 3, 15, 0, 0, 0, 0, time.UTC) // its clocks go forward 14 days later
	alarms := func(rank detect.Rank, carried *time.Location) (count int) {
		d, r := onCall(t, rank, eprocess.Both).NewDetector(), seeded(1)
		for i := range 18 * dayOfObs {
			at := start.Add(time.Duration(i) * step).In(berlin)
			value := office(float64(at.Hour())+float64(at.Minute())/60) * (1 + 0.05*r.NormFloat64())
			if d.Observe(eprocess.Observation{Value: value}, at.In(carried)) == detect.Alarm && i > 14*dayOfObs {
				count++
			}
		}
		return count
	}
	byOffset, byZone := alarms(detect.Rank{Season: day}, berlin), alarms(detect.Rank{Location: berlin}, time.UTC)
	if inUTC := alarms(detect.Rank{Season: day}, time.UTC); byOffset+byZone > 0 || inUTC == 0 {
		t.Errorf("alarms after the change: %d by offset and %d by zone, want none; %d in UTC, want some", byOffset, byZone, inUTC)
	}
}

func TestRankFindsItsOwnSeason(t *testing.T) {
	for season, weekend := range map[time.Duration]float64{day: 1, 7 * day: 0.2} {
		onset := 24*dayOfObs + 30 // a night, at a level that is usual by day
		mostly(t, func(r *rand.Rand) (bool, []report) {
			reports, _ := from(watch(onCall(t, detect.Rank{}, eprocess.Both), onset+60, values(func(i int) float64 {
				busy := (office(float64(i%dayOfObs)/12) - 100) * factor(weekend, i/dayOfObs%7, 5, 7)
				return (100 + busy) * (1 + 0.05*r.NormFloat64()) * factor(1.25, i, onset, onset+24)
			})), 8*dayOfObs)
			own, _ := from(reports, onset)
			return alarmsIn(reports) <= 2 && len(own) == 2 && own[0].at < onset+24 && own[0].Season == season &&
				near(own[0].Baseline, 100, 0.1), reports
		})
	}
}

func TestRankIsUsefulFromTheFiftiethValue(t *testing.T) {
	mostly(t, func(r *rand.Rand) (bool, []report) {
		reports := watch(onCall(t, detect.Rank{}, eprocess.Both), 50, values(ar(0).shifted(25, 49, 50)(r)))
		return len(reports) == 1 && reports[0].at == 49, reports
	})
}

func TestTiedValuesHaveTheirTrueLevelAndSize(t *testing.T) {
	for _, c := range []struct{ before, after float64 }{{0.3, 2}, {0.05, 0.6}, {3, 9}, {5, 0.5}} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			d := onCall(t, detect.Rank{}, eprocess.Both).NewDetector()
			for i := range 2120 {
				d.Observe(eprocess.Observation{Value: distuv.Poisson{Lambda: c.before * factor(c.after/c.before, i, 2000, 3000), Src: r}.Rand()}, timeOf(i))
			}
			s := d.Status()
			return s.Firing && s.Alarms <= 2 && math.Abs(s.Baseline-c.before) < 0.2*math.Sqrt(c.before) && near(s.Size, c.after-c.before, 0.4),
				[]report{{Status: s}}
		})
	}
	replicas := watch(onCall(t, detect.Rank{}, eprocess.Both), 600, values(func(i int) float64 { return 3 - float64(i/500) }))
	if len(replicas) != 1 || !between(replicas[0].at, 500, 516) || replicas[0].OnsetN != 501 || replicas[0].Baseline != 3 || replicas[0].Size != -1 {
		t.Errorf("3 replicas became 2: %v", replicas)
	}
}

func TestRankSeesASeriesGoQuiet(t *testing.T) {
	for kind, scale := range map[detect.Kind]float64{detect.Flat: 0, detect.Calm: 0.1} {
		mostly(t, func(r *rand.Rand) (bool, []report) {
			reports, _ := from(watch(onCall(t, detect.Rank{}, eprocess.Both), 1700, values(func(i int) float64 {
				return 50 + r.NormFloat64()*factor(scale, i, 1500, 1600)
			})), 1500)
			return len(reports) == 2 && reports[0].at < 1560 && between(reports[1].at, 1600, 1640) &&
				(reports[0].Kind == kind || reports[0].Kind == detect.Calm), reports
		})
	}
	stuck := ar(0.9).through(func(i int, x float64) float64 { return x * factor(0, i, 1500, 1600) })
	reports, _ := from(watch(onCall(t, detect.Rank{}, eprocess.Both), 1700, values(stuck(seeded(1)))), 1500)
	if len(reports) < 2 || reports[0].Kind != detect.Flat || reports[0].OnsetN != 1501 || !between(reports[1].at, 1600, 1606) {
		t.Errorf("a stuck sensor: %v", reports)
	}
}

func TestMinChangeLetsOnlyLargerChangesThrough(t *testing.T) {
	for name, model := range map[string]detect.ModelSpec{
		"rank": detect.Rank{}, "gaussian": detect.Declared{Model: eprocess.Gaussian{SD: 1}, Null: 100},
		"t": detect.Declared{Model: eprocess.T{}, Null: 100},
	} {
		for _, least := range []detect.MinChange{{Amount: 20}, {Share: 0.2}} {
			m := newModel(t, detect.Design{Model: model, FalseAlarmEvery: 1e4, MinChange: least})
			series := ar(0).shifted(100, 0, 1000).shifted(10, 300, 500).shifted(-15, 600, 650).shifted(20, 450, 500)
			reports := watch(m, 1000, values(series(seeded(1))))
			if len(reports) != 2 || !between(reports[0].at, 450, 480) || !between(reports[1].at, 500, 560) {
				t.Errorf("%s, %+v: want one alarm, for the rise of 30, got %v", name, least, reports)
			}
		}
	}
}

func TestAPauseTeachesNothing(t *testing.T) {
	run := func(paused bool) (reports []report) {
		d, next := onCall(t, detect.Rank{AcceptAfter: 100}, eprocess.Both).NewDetector(), ar(0).shifted(30, 1000, 1400)(seeded(1))
		for i := range 1600 {
			observe := d.Observe
			if paused && between(i, 990, 1410) {
				observe = d.ObservePaused
			}
			if event := observe(eprocess.Observation{Value: next(i)}, timeOf(i)); event != detect.None {
				reports = append(reports, report{event, d.Status(), i})
			}
		}
		return reports
	}
	if got := run(true); len(got) != 2 || got[1].NewLevel || !between(got[1].at, 1400, 1406) {
		t.Errorf("want one alarm that lasts as long as the maintenance, got %v", got)
	}
	if got := run(false); len(got) < 3 || !got[1].NewLevel {
		t.Errorf("with no pause, want the maintenance taken for normal and an alarm at its end, got %v", got)
	}
}

func TestADeclaredModelFollowsAnAlarmThatWorsens(t *testing.T) {
	m := newModel(t, detect.Design{Model: detect.Declared{Model: eprocess.Gaussian{SD: 1}}, FalseAlarmEvery: 1e5})
	for _, first := range []float64{2, -2} {
		reports := watch(m, 400, values(ar(0).shifted(first, 100, 300).shifted(50, 200, 300)(seeded(1))))
		if len(reports) != 3 || reports[1].Event != detect.Escalated || reports[1].at > 202 || !near(reports[1].Size, 50, 0.3) || reports[2].at < 300 {
			t.Errorf("after a change of %v: %v", first, reports)
		}
	}
}

func TestAKeysStoredStateIsUnderTwentyKilobytes(t *testing.T) {
	// The second is what the rank model tells the memory budget.
	const keys, most, mostInMemory = 400, 20_000, 24 << 10
	m := onCall(t, detect.Rank{Limit: &detect.Limit{Value: 1e6, Within: day}}, eprocess.Both)
	d, r := m.NewDetector(), seeded(1)
	for i := range 25 * dayOfObs {
		d.Observe(eprocess.Observation{Value: 3*daily(i) + r.NormFloat64()}, timeOf(i))
	}
	state, heap := stateOf(t, d), func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools are emptied in two rounds
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, detectors := heap(), make([]*detect.Detector, keys)
	for i := range detectors {
		detectors[i] = m.NewDetector()
		testenv.Check(t, detectors[i].UnmarshalBinary(state))
	}
	inMemory := (heap() - before) / keys
	runtime.KeepAlive(detectors)
	runtime.KeepAlive(d)
	if t.Logf("%d bytes stored, %d in memory", len(state), inMemory); len(state) > most || inMemory > mostInMemory {
		t.Errorf("want at most %d and %d", most, mostInMemory)
	}
}

func TestARareEventIsNoIncident(t *testing.T) {
	const every, keys, week = 25_000, 40, 7 * dayOfObs
	m, r := newModel(t, detect.Design{FalseAlarmEvery: every}), seeded(1)
	for _, step := range []float64{1, 1.0 / 300} { // a count, and a rate
		for _, chance := range []float64{0.001, 0.005, 0.02} {
			alarms := 0
			for range keys {
				alarms += alarmsIn(watch(m, week, values(func(int) float64 { return step * coin(r, chance) })))
			}
			if alarms > keys*week/every {
				t.Errorf("steps of %v with a chance of %v: %d alarms", step, chance, alarms)
			}
		}
	}
	if reports := watch(m, 101, values(func(i int) float64 { return 50 * float64(i/100) })); len(reports) != 1 {
		t.Errorf("50 errors after none: %v", reports)
	}
}
