package detect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

const month = 30 * dayOfObs

// disk is 40% full until a row, and from there would take a month to be 99% full.
func disk(r *rand.Rand, from int, noise float64) func(int) float64 {
	return func(i int) float64 { return 40 + 59*float64(max(i-from, 0))/float64(month) + noise*r.NormFloat64() }
}

func TestAFillingDiskIsNeverCalledWell(t *testing.T) {
	for _, from := range []int{0, 1000} {
		for _, noise := range []float64{0, 0.05, 0.5} {
			mostly(t, func(r *rand.Rand) (bool, []report) {
				reports := watch(onCall(t, detect.Rank{}, eprocess.Above), from+month, values(disk(r, from, noise)))
				resolved := slices.ContainsFunc(reports, func(r report) bool { return r.Event == detect.Resolved })
				return between(len(reports), 1, 3) && reports[0].at < from+month*2/3 && !resolved, reports
			})
		}
	}
}

func TestALimitWarnsInTime(t *testing.T) {
	limit := detect.Rank{Limit: &detect.Limit{Value: 99, Within: 3 * day}}
	quiet := detect.Design{Model: limit, FalseAlarmEvery: 25_000, Direction: eprocess.Above, MinChange: detect.MinChange{Amount: 100}}
	mostly(t, func(r *rand.Rand) (bool, []report) {
		filling := disk(r, 0, 0.3)
		reports := watch(newModel(t, quiet), month+400, values(func(i int) float64 {
			if i >= month+300 {
				return 30 + 0.3*r.NormFloat64() // after a clean-up
			}
			return min(filling(i), 99)
		}))
		return len(reports) == 2 && reports[0].Kind == detect.Nearing && near(float64(month-reports[0].at), float64(3*dayOfObs), 0.1) &&
			reports[0].Reaches.Sub(timeOf(month)).Abs() < 6*time.Hour && between(reports[1].at, month+300, month+303), reports
	})
	// A leak that would fill it in ten hours.
	mostly(t, func(r *rand.Rand) (bool, []report) {
		reports := watch(newModel(t, quiet), 3120, values(func(i int) float64 { return 40 + float64(max(i-3000, 0))/2 + 0.3*r.NormFloat64() }))
		return len(reports) == 1 && between(reports[0].at, 3000, 3080), reports
	})
	for name, harmless := range map[string]series{
		"a daily wave": ar(0).through(func(i int, x float64) float64 { return 60 + 10*daily(i) + 0.3*x }),
		"a step":       ar(0).shifted(50, 0, month).shifted(10, 3000, month),
		"a slow rise":  ar(0).through(func(i int, x float64) float64 { return 20 + float64(i)/4320 + 0.05*x }),
	} {
		if reports := watch(newModel(t, quiet), month, values(harmless(seeded(1)))); len(reports) > 0 {
			t.Errorf("%s: %v", name, reports)
		}
	}
}

func TestSilenceRaisesAnAlarmThatTheNextValueEnds(t *testing.T) {
	d := newModel(t, detect.Design{FalseAlarmEvery: 1e4, AbsentAfter: time.Hour}).NewDetector()
	d.Observe(eprocess.Observation{Value: 1}, epoch)
	got := []detect.Event{d.Silent(59 * time.Minute), d.Silent(time.Hour), d.Silent(2 * time.Hour)}
	if s := d.Status(); s.Kind != detect.Absent || !s.Onset.Equal(epoch) {
		t.Errorf("%+v", s)
	}
	got = append(got, d.Observe(eprocess.Observation{Value: 1}, epoch.Add(3*time.Hour)))
	if want := []detect.Event{detect.None, detect.Alarm, detect.None, detect.Resolved}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A service has 3,000 requests a minute, and an objective of one error in a thousand.
const requests, objective, minutesADay = 3000, 0.001, 24 * 60

// bursty returns each minute's errors. Bursts begin so often a day, and their lengths vary about a mean.
func bursty(r *rand.Rand, days int, burstsADay, minutes, rate float64) []float64 {
	errors, left := make([]float64, days*minutesADay), 0.0
	for i := range errors {
		if left <= 0 && r.Float64() < burstsADay/minutesADay {
			left = math.Ceil(minutes * r.ExpFloat64())
		}
		p := objective / 10
		if left--; left >= 0 {
			p = rate
		}
		errors[i] = distuv.Poisson{Lambda: requests * p, Src: r}.Rand()
	}
	return errors
}

// burnRatePages returns the minutes at which the usual rules begin to fire: 14.4 times the objective over an hour and
// five minutes, or 6 times over six hours and thirty minutes (Beyer et al. 2018, The Site Reliability Workbook).
func burnRatePages(errors []float64) (pages []int) {
	sums, firing := make([]float64, len(errors)+1), false
	for i, count := range errors {
		sums[i+1] = sums[i] + count
		burn := func(minutes int) float64 {
			return (sums[i+1] - sums[max(i+1-minutes, 0)]) / float64(minutes) / requests / objective
		}
		was := firing
		if firing = min(burn(60), burn(5)) > 14.4 || min(burn(360), burn(30)) > 6; firing && !was {
			pages = append(pages, i)
		}
	}
	return pages
}

func objectivePages(t *testing.T, errors []float64) (pages []int, d *detect.Detector) {
	d = newModel(t, detect.Design{
		Model: detect.Objective{Rate: objective, Counts: true}, Direction: eprocess.Above, FalseAlarmEvery: 500_000,
	}).NewDetector()
	for i, count := range errors {
		event := d.Observe(eprocess.Observation{Value: min(count, requests), Count: requests}, epoch.Add(time.Duration(i)*time.Minute))
		if event == detect.Alarm || event == detect.Escalated {
			pages = append(pages, i)
		}
	}
	return pages, d
}

// Where bursts are nearly large enough for the rules, a few more of them page, as docs/methods/detection.md says.
func TestAnObjectiveBeatsTheBurnRateRules(t *testing.T) {
	for name, c := range map[string]struct{ burstsADay, minutes, rate, extra float64 }{
		"ten bursts a day, of a minute at 3%":    {10, 0.2, 0.03, 0},
		"three a day, of about 5 minutes at 3%":  {3, 5, 0.03, 0.5},
		"one a day, of about 3 minutes at 10%":   {1, 3, 0.1, 0.5},
		"one a day, of about half an hour at 1%": {1, 30, 0.01, 0.5},
	} {
		ours, theirs, r := 0, 0, seeded(1)
		months := testenv.Runs(2, 24)
		for range months {
			errors := bursty(r, 30, c.burstsADay, c.minutes, c.rate)
			pages, _ := objectivePages(t, errors)
			ours, theirs = ours+len(pages), theirs+len(burnRatePages(errors))
		}
		if t.Logf("%s: %d pages, and %d by the rules", name, ours, theirs); ours > theirs+int(c.extra*float64(months)) {
			t.Errorf("want at most %v more a month", c.extra)
		}
	}
	for _, rate := range []float64{0.004, 0.01, 0.03, 0.1, 1} {
		const onset = 5 * minutesADay
		errors := bursty(seeded(2), 7, 10, 0.2, 0.03)
		for i := onset; i < len(errors); i++ {
			errors[i] = requests * rate
		}
		pages, _ := objectivePages(t, errors)
		ours, theirs := append(pages, math.MaxInt32)[0]-onset+1, append(burnRatePages(errors), math.MaxInt32)[0]-onset+1
		if t.Logf("an outage at %v: %d minutes, and %d by the rules", rate, ours, theirs); len(pages) != 1 || ours < 1 || ours >= max(theirs, 2) {
			t.Errorf("want one page, and sooner; got %v", pages)
		}
	}
}

func TestAnObjectiveShowsItsBudget(t *testing.T) {
	errors := bursty(seeded(3), 30, 10, 0.2, 0.03)
	used := 0.0
	for _, count := range errors {
		used += count / float64(len(errors)) / requests / objective
	}
	if _, d := objectivePages(t, errors); !near(d.Status().BudgetUsed, used, 0.05) {
		t.Errorf("%v used, want %v", d.Status().BudgetUsed, used)
	}
}

func TestAnObjectiveOfSuccessesResolvesSoonAfterAnOutage(t *testing.T) {
	m := newModel(t, detect.Design{Model: detect.Objective{Rate: 0.999, Counts: true}, Direction: eprocess.Below, FalseAlarmEvery: 500_000})
	reports := watch(m, 1100, func(i int) eprocess.Observation {
		return eprocess.Observation{Value: 15_000 - factor(1500, i, 1000, 1012), Count: 15_000}
	})
	if len(reports) != 2 || reports[0].OnsetN != 1001 || !near(reports[0].Size, -0.099, 0.01) || !between(reports[1].at, 1012, 1016) {
		t.Errorf("got %v", reports)
	}
}
