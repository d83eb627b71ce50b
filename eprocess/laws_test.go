package eprocess_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/monitord/monitord/decision"
	. "github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/testenv"
)

var allSides = []Side{Below, Both, Above}

// errorRates holds the shares of runs in which the truth was ever rejected, by side, and in which a guard ever fired.
type errorRates struct {
	rejected [3]float64
	faulted  float64
	runs     int
}

// A quick law holds an error rate to within tolerance of its promise. It takes as many runs as that needs, up to mostRuns.
const tolerance, mostRuns = 0.015, 4000

// watch looks after every row. Rejecting the truth is a false rejection where it is the null, and a miss
// of the interval wherever it is. It makes at least so many runs, and more while the rates are in doubt.
func (c lawCase) watch(start func() Process, runs, rows int, alpha float64) (rates errorRates) {
	logThreshold := -math.Log(alpha)
	var rejections [3]float64
	faults := 0.0
	for rates.runs < runs || rates.runs < mostRuns && (rates.runs%100 != 0 || rates.inDoubt(alpha)) {
		p, next := start(), c.stream(rates.runs)
		var rejected [3]bool
		faulted := false
		for range rows {
			p.Observe(next())
			for i, side := range allSides {
				rejected[i] = rejected[i] || p.Reaches(c.truth, side, logThreshold)
			}
			faulted = faulted || p.Fault() != ""
		}
		rates.runs++
		for i := range rejected {
			rejections[i] += flag(rejected[i])
			rates.rejected[i] = rejections[i] / float64(rates.runs)
		}
		faults += flag(faulted)
		rates.faulted = faults / float64(rates.runs)
	}
	return rates
}

// inDoubt is true until the worst rate is two standard errors under alpha plus the tolerance, or four over it.
func (e errorRates) inDoubt(alpha float64) bool {
	limit := alpha + tolerance
	z := (slices.Max(e.rejected[:]) - limit) / math.Sqrt(limit*(1-limit)/float64(e.runs))
	return z > -2 && z < 4
}

func (e errorRates) String() string {
	return fmt.Sprintf("of %d runs, %.4f rejected the truth (below, both, above), and %.4f fired a guard", e.runs, e.rejected, e.faulted)
}

// exceeds allows a share of so many runs three standard errors, and one run.
func exceeds(share, limit float64, runs int) bool {
	return share > limit+3*math.Sqrt(limit*(1-limit)/float64(runs))+1/float64(runs)
}

func (e errorRates) exceed(alpha float64, _ int) bool {
	worst := slices.Max(e.rejected[:])
	return worst > alpha+tolerance || exceeds(worst, alpha, e.runs)
}

// TestLawErrorsStayWithinAlpha has a long form.
func TestLawErrorsStayWithinAlpha(t *testing.T) {
	runs, rows := testenv.Runs(200, 10_000), testenv.Runs(300, 1000)
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		rates := c.watch(m.NewProcess, runs, rows, 0.05)
		t.Logf("below, both, above: %.4f; guard: %.4f", rates.rejected, rates.faulted)
		if rates.exceed(0.05, runs) || exceeds(rates.faulted, GuardAlpha, runs) {
			t.Errorf("too many errors at an alpha of 0.05: %v", rates)
		}
	})
}

// lossOverBound stops as soon as the data mislead, and returns the mean of the loss over its bound, with a standard error.
func (c lawCase) lossOverBound(t *testing.T, start func() Process, runs int) (mean, stdErr float64) {
	ratios := make([]float64, runs)
	for run := range ratios {
		p, next := start(), c.stream(run)
		for row := 0; row < 300 && !p.Reaches(c.truth, Both, 0.7); row++ {
			p.Observe(next())
		}
		best, err := decision.Minimax(p, decision.Capped, decision.Squared)
		if err != nil {
			t.Fatal(err)
		}
		ratios[run] = (c.truth - best.Action) * (c.truth - best.Action) / best.Bound
	}
	mean, sd := stat.MeanStdDev(ratios, nil)
	return mean, sd / math.Sqrt(float64(runs))
}

// TestLawLossStaysWithinItsBound has a long form.
func TestLawLossStaysWithinItsBound(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		mean, stdErr := c.lossOverBound(t, m.NewProcess, testenv.Runs(30, 10_000))
		t.Logf("E[loss/bound] = %.3f ± %.3f", mean, stdErr)
		if !(mean <= 1+2*stdErr) {
			t.Errorf("the bound is too low: E[loss/bound] is %.3f ± %.3f", mean, stdErr)
		}
	})
}

// overconfident has a planted error: it counts every row four times.
type overconfident struct{ Process }

func (p overconfident) Observe(o Observation) {
	for range 4 {
		p.Process.Observe(o)
	}
}

func TestLawsCatchAPlantedError(t *testing.T) {
	planted := map[string]bool{"gaussian, mixture": true, "bernoulli, arms": true, "bounded": true, "quantile": true, "logrank, table": true, "t, arms": true}
	for _, c := range lawCases() {
		if !planted[c.name] {
			continue
		}
		delete(planted, c.name)
		m := c.model(t)
		start := func() Process { return overconfident{m.NewProcess()} }
		if rates := c.watch(start, 200, 300, 0.05); !rates.exceed(0.05, 200) {
			t.Errorf("%s: the planted error passed, with %.3f", c.name, rates.rejected)
		}
	}
	if len(planted) > 0 {
		t.Errorf("no such cases: %v", planted)
	}
	understated := lawCase{design: Design{Model: Gaussian{SD: 0.4}, Collection: TwoPoint{N: 50}}, source: one(normal(0, 0, 1))}
	if mean, stdErr := understated.lossOverBound(t, understated.model(t).NewProcess, 500); mean <= 1+2*stdErr {
		t.Errorf("with too small an sd, E[loss/bound] passed at %.2f", mean)
	}
}

// nearby returns values of θ to ask about: the watched ones, and some around the truth.
func (c lawCase) nearby(r *rand.Rand, p Process) []float64 {
	s := p.Summary()
	lo, hi := c.design.Margins()
	return slices.Compact([]float64{c.truth, s.Lo, s.Hi, s.Estimate + 4*s.StdErr*r.NormFloat64(), c.design.Null, lo, hi})
}

func TestLawTheLazyTestIsExact(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		r := rand.New(rand.NewPCG(1, 1))
		for run := range 3 {
			p, next := m.NewProcess(), c.stream(run)
			for row := range 600 {
				if p.Observe(next()); row > 20 && row%17 != 0 {
					continue
				}
				for _, theta := range c.nearby(r, p) {
					for _, side := range allSides {
						logE := p.Evidence(theta, side)
						if math.IsInf(theta, 0) || math.IsInf(logE, 0) {
							continue
						}
						// A table's lazy test may be late, and so is held to the thresholds that tests use.
						late := (c.design.Layout().Durations || c.design.Layout().Times) && logE < 3
						if p.Reaches(theta, side, logE+1e-3*(1+math.Abs(logE))) || !late && !p.Reaches(theta, side, logE) {
							t.Fatalf("row %d, θ = %v, side %d: Reaches disagrees with the evidence %v", row, theta, side, logE)
						}
					}
				}
			}
		}
	})
}

func state(t *testing.T, p Process) []byte {
	t.Helper()
	b, err := p.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestLawStateSurvivesARoundTrip(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		for _, cut := range []int{0, 1, 7, 333, 1500} {
			unbroken, restored, next := m.NewProcess(), c.fed(m, 99, 400), c.stream(0)
			for row := range cut + 100 {
				if row == cut {
					if err := restored.UnmarshalBinary(state(t, unbroken)); err != nil {
						t.Fatal(err)
					}
				}
				o := next()
				unbroken.Observe(o)
				restored.Observe(o)
				restored.Reaches(c.truth, Both, 1) // no query may change a later answer
			}
			if !bytes.Equal(state(t, unbroken), state(t, restored)) || unbroken.Summary() != restored.Summary() || unbroken.LogE(c.truth) != restored.LogE(c.truth) {
				t.Fatalf("restored after %d rows, it goes another way", cut)
			}
		}
		b := state(t, c.fed(m, 0, 50))
		for _, damaged := range [][]byte{nil, b[:len(b)-1], append(b[:len(b):len(b)], 0), append([]byte{b[0] + 1}, b[1:]...)} {
			if m.NewProcess().UnmarshalBinary(damaged) == nil {
				t.Errorf("took a damaged state of %d bytes", len(damaged))
			}
		}
	})
}

// checkSane wants every number finite, and an interval that is the right way up and inside θ's range.
func checkSane(t *testing.T, what string, m *Model, p Process) {
	t.Helper()
	s, null := p.Summary(), m.Design().Null
	numbers := []float64{s.Estimate, s.StdErr, s.Arms[0].Mean, s.Arms[1].Mean}
	for _, side := range allSides {
		numbers = append(numbers, p.Evidence(null, side))
		for _, alpha := range []float64{0.05, 0.000002} {
			if lo, hi := Interval(p, side, alpha); !(s.Lo <= lo && lo <= hi && hi <= s.Hi) {
				t.Errorf("%s: the interval for side %d is [%v, %v]", what, side, lo, hi)
			}
		}
		for _, theta := range []float64{s.Lo, s.Hi, -1e30, 1e-30, 1e30} {
			if !math.IsInf(theta, 0) && math.IsNaN(p.Evidence(theta, side)) {
				t.Errorf("%s: the evidence against %v on side %d is NaN", what, theta, side)
			}
		}
	}
	if w, ok := m.Walk(p); ok {
		numbers = append(numbers, w.Time, w.Drift, w.Theta(w.Drift/2), w.Boundary.LogE(w.Time, w.Drift))
	}
	for i, x := range numbers {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			t.Errorf("%s: number %d is %v", what, i, x)
		}
	}
	if err := m.NewProcess().UnmarshalBinary(state(t, p)); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

func TestLawNothingIsNaNOrInf(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		for _, n := range []int{0, 1, 2, 3, 2000} {
			checkSane(t, "a sample", m, c.fed(m, 0, n))
		}
		changes := map[string]func(r *rand.Rand, o *Observation){
			"zeros": func(_ *rand.Rand, o *Observation) {
				*o = Observation{Arm: o.Arm, Entry: o.Entry, Bookkeeping: o.Bookkeeping, Count: o.Count}
			},
			"constant":  func(_ *rand.Rand, o *Observation) { o.Value, o.Covariate, o.Duration = max(o.Count, 1), 1, 1 },
			"one arm":   func(_ *rand.Rand, o *Observation) { o.Arm = Treatment },
			"separated": func(_ *rand.Rand, o *Observation) { o.Value = float64(o.Arm) },
			"offset":    func(_ *rand.Rand, o *Observation) { o.Value += 1e9 * max(o.Count, 1) },
			"wild": func(r *rand.Rand, o *Observation) {
				size := func() float64 { return math.Pow(10, 110*r.Float64()-60) }
				o.Value, o.Covariate, o.Denominator, o.Duration = size(), size(), size(), size()
			},
		}
		for what, change := range changes {
			changed := c
			changed.source = edited(c.source, change)
			p, next := m.NewProcess(), changed.stream(0)
			for range 300 {
				if o := next(); m.Check(o) == nil {
					p.Observe(o)
				}
			}
			checkSane(t, what, m, p)
		}
	})
}

// TestLawABillionObservations feeds them as rows of counts, to the models that take those.
func TestLawABillionObservations(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		if c.design.Strata {
			return // its arms' means don't give its estimate
		}
		sample := c.fed(m, 0, 1000).Summary()
		if c.design.Model = testenv.With(c.design.Model, "Counts", true); !c.design.Layout().Counts {
			return
		}
		m, err := New(c.design)
		if err != nil {
			return
		}
		means := [2]float64{sample.Estimate, sample.Estimate}
		if c.design.Layout().TwoArms {
			means = [2]float64{sample.Arms[Control].Mean, sample.Arms[Treatment].Mean}
		}
		p := m.NewProcess()
		for row := range 100 {
			p.Observe(Observation{Arm: Arm(row % 2), Count: 1e7, Value: math.Round(1e7*means[row%2]) + float64(row%7*10), Denominator: 1e7})
		}
		checkSane(t, "a billion", m, p)
		if s := p.Summary(); math.Abs(s.Estimate-sample.Estimate) > 1e-3*(1+math.Abs(s.Estimate)) {
			t.Errorf("the estimate is %v, not %v", s.Estimate, sample.Estimate)
		}
	})
}

// TestLawAnOffsetChangesNothing is for the models of a location.
func TestLawAnOffsetChangesNothing(t *testing.T) {
	const offset = 1e9
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		d := c.design
		_, normal := c.prior().(Normal)
		if !slices.Contains([]string{"gaussian", "t", "mean", "quantile", "bounded"}, nameOf(d.Model)) ||
			d.Layout().Ratio || d.Layout().Denominator || c.prior() != nil && !normal {
			return
		}
		moved, shift := c, offset*flag(!d.Layout().TwoArms)
		moved.source = edited(c.source, func(_ *rand.Rand, o *Observation) { o.Value += offset * max(o.Count, 1) })
		moved.design.Null += shift
		if p, ok := c.prior().(Normal); ok {
			moved.design.Collection = SavageDickey{Normal{p.Mean + shift, p.SD}}
		}
		if b, ok := d.Model.(Bounded); ok {
			b.Min, b.Max = b.Min+offset, b.Max+offset
			moved.design.Model = b
		}
		here, there := c.fed(m, 0, 500), moved.fed(moved.model(t), 0, 500)
		if a, b := here.LogE(d.Null), there.LogE(d.Null+shift); !(math.Abs(a-b) < 1e-3*(1+math.Abs(a))) {
			t.Errorf("the log e-value goes from %v to %v", a, b)
		}
		if a, b := here.Summary().StdErr, there.Summary().StdErr; !(math.Abs(a-b) <= 1e-3*a) {
			t.Errorf("the standard error goes from %v to %v", a, b)
		}
	})
}

// TestLawTheIntervalIsSharp wants it to hold just the values that are not rejected, and to be of use: a
// process that never found any evidence would pass every other law.
func TestLawTheIntervalIsSharp(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		p := c.fed(m, 0, 20_000)
		s := p.Summary()
		for _, side := range allSides {
			lo, hi := Interval(p, side, 0.05)
			if c.design.Collection != nil && side != Both {
				continue // a fixed prior may have nothing on one side
			}
			for i := -40; i <= 40; i++ {
				theta := s.Estimate + float64(i)*s.StdErr/4
				if outside := theta < lo || theta > hi; theta >= s.Lo && outside != (p.Evidence(theta, side) >= math.Log(20)) {
					t.Fatalf("side %d: the interval is [%v, %v], and the evidence against %v is %v", side, lo, hi, theta, p.Evidence(theta, side))
				}
			}
		}
		lo, hi := Interval(p, Both, 0.05)
		tied := strings.Contains(c.name, "ties") && nameOf(c.design.Model) == "quantile"
		if best, err := decision.Minimax(p, decision.Capped, decision.Squared); c.design.Collection == nil && !(err == nil && best.Bound < 2*(hi-lo)*(hi-lo)+1e-9) && !tied {
			t.Errorf("the interval is [%v, %v], but the risk is %v: %v", lo, hi, best.Bound, err)
		}
		t.Logf("%.2f standard errors on each side; the estimate is %.2f from the truth", (hi-lo)/2/s.StdErr, (s.Estimate-c.truth)/s.StdErr)
		if c.design.Collection == nil && !tied && (hi-lo > 11*s.StdErr || hi-lo < 5*s.StdErr || math.Abs(s.Estimate-c.truth) > 4*s.StdErr) {
			t.Errorf("the estimate is %v ± %v, and the interval [%v, %v]", s.Estimate, s.StdErr, lo, hi)
		}
	})
}

func TestLawAnObservationAllocatesNothing(t *testing.T) {
	forEachCase(t, func(t *testing.T, c lawCase, m *Model) {
		if _, around := c.prior().(Around); around {
			return // the caller's own function allocates
		}
		p, rows := c.fed(m, 0, 3000), c.rows(0, 3301)[3000:]
		step := func() {
			p.Observe(rows[0])
			p.Reaches(c.design.Null, Both, 3)
			rows = rows[1:]
		}
		if allocations := testing.AllocsPerRun(300, step); allocations > 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}
