package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
	"github.com/monitord/monitord/internal/model"
)

// A world is the truth that a plan assumes.
type world struct {
	model.World
	monitor *config.Monitor
	design  *config.Design
	test    config.Question
	truth   model.Truth

	effect float64
	// side is where θ lies from the null, or Both if it is on the null or there is no θ.
	side eprocess.Side
	// allocation is the treatment's share; 1 for one sample, which has only that arm.
	allocation float64
}

func newWorld(m *config.Monitor, d *config.Design, o Options) (*world, error) {
	w := &world{monitor: m, design: d, test: d.Test, allocation: 1}
	if m.Arms != nil {
		w.allocation = d.Shares[1] / (d.Shares[0] + d.Shares[1])
	}
	w.truth = model.Truth{Baseline: o.Baseline, SD: o.SD, Shares: o.Shares}
	switch {
	case !(o.SD >= 0 && o.SD < eprocess.MaxValue):
		return nil, errors.New("--sd must be a number above 0")
	case o.SD != 0 && !d.FreeSpread:
		return nil, fmt.Errorf("model.type %s settles the spread: leave out --sd", m.Model.Type)
	case o.Baseline != nil && m.Arms == nil:
		return nil, errors.New("one sample is compared with test.null_value: leave out --baseline")
	case o.Effect != nil && !m.HasParameter():
		return nil, errors.New("--effect needs a numeric parameter: simple is planned for model.h1, and multinomial for --shares")
	case len(o.Shares) > 0 && !d.Labelled:
		return nil, model.ErrShares
	case d.Unordered:
		return w, w.simulate()
	case d.Pair:
		w.effect, w.side = *m.Model.H1-*m.Model.H0, eprocess.Above
		w.test = config.Question{Design: eprocess.Design{Null: *m.Model.H0, Alternative: sideOf(w.effect)}}
		return w, w.simulate()
	case o.Effect != nil:
		w.effect = *o.Effect
	case m.Test.Effect == 0:
		return nil, errors.New("a plan needs the true distance from the null: pass --effect or --truth, or set test.effect")
	case w.test.Alternative == eprocess.Both:
		w.effect = m.Test.Effect
	default:
		w.effect = math.Abs(m.Test.Effect) * float64(w.test.Alternative)
	}
	if !(math.Abs(w.effect) < eprocess.MaxValue) || w.test.Ratio && w.test.Null+w.effect <= 0 {
		return nil, fmt.Errorf("--effect %v is impossible: it is added to the null of %v, so for a ratio of 0.8 it is -0.2", w.effect, w.test.Null)
	}
	w.side = sideOf(w.effect)
	return w, w.simulate()
}

func sideOf(x float64) eprocess.Side { return eprocess.Side(cmp.Compare(x, 0)) }

func (w *world) simulate() (err error) {
	w.World, err = w.at(w.test.Null + w.effect)
	return err
}

func (w *world) at(theta float64) (model.World, error) {
	truth := w.truth
	truth.Theta = theta
	return w.monitor.Kind().Simulate(truth)
}

// variance is that of the estimate from one observation if θ were as given. For a ratio it is that of the logarithm.
func (w *world) variance(theta float64) float64 {
	if w.monitor.Arms != nil {
		return w.Control.Variance/(1-w.allocation) + w.Treatment.Variance/w.allocation
	}
	if there, err := w.at(theta); err == nil {
		return there.Treatment.Variance
	}
	return w.Treatment.Variance
}

func (w *world) describe() string {
	text := w.Treatment.Name
	if w.monitor.Arms != nil {
		text = fmt.Sprintf("control: %s; treatment: %s", w.Control.Name, w.Treatment.Name)
	}
	if f := w.monitor.Fields; len(f.Covariate) > 0 || f.Denominator != "" {
		text += "; no covariate or denominator, so --sd should be what is left after them"
	}
	return text
}

// target returns the verdict that the monitor should reach, and the value of θ that it must rule out for it.
func (w *world) target() (decision.Verdict, float64) {
	t, theta := w.test, w.test.Null+w.effect
	lo, hi := t.Margins()
	switch {
	case t.Margin == 0:
		return decision.Reject, t.Null
	case t.Alternative == eprocess.Above && theta < (t.Null+hi)/2:
		return decision.Futile, hi
	case t.Alternative == eprocess.Below && theta > (t.Null+lo)/2:
		return decision.Futile, lo
	case t.Alternative == eprocess.Both && theta >= t.Null && theta < (t.Null+hi)/2:
		return decision.Equivalent, hi
	case t.Alternative == eprocess.Both && theta < t.Null && theta > (t.Null+lo)/2:
		return decision.Equivalent, lo
	}
	return decision.Reject, t.Null
}

func (w *world) goal() decision.Verdict {
	verdict, _ := w.target()
	return verdict
}

// fixedSize is the sample size of the classical test, or +Inf if none has that power.
func (w *world) fixedSize(alpha, power float64) float64 {
	if w.design.Unordered {
		return noncentrality(len(w.design.Outcomes)-1, alpha, power) / w.Mismatch
	}
	verdict, against := w.target()
	theta := w.test.Null + w.effect
	distance := theta - against
	if w.test.Ratio {
		distance = math.Log(theta / against)
	}
	switch {
	case verdict == decision.Equivalent && w.effect == 0:
		power = (1 + power) / 2 // either margin can be missed
	case verdict != decision.Reject:
	case w.test.Alternative == eprocess.Both:
		alpha /= 2
	case w.test.Alternative != sideOf(distance):
		return math.Inf(1)
	}
	spread := -distuv.UnitNormal.Quantile(alpha)*math.Sqrt(w.variance(against)) + distuv.UnitNormal.Quantile(power)*math.Sqrt(w.variance(theta))
	return max(1, math.Pow(max(spread, 1e-300)/distance, 2))
}

// noncentrality is the one at which Pearson's test has this power: a noncentral χ² is a Poisson mixture of central ones.
func noncentrality(freedom int, alpha, power float64) float64 {
	critical := distuv.ChiSquared{K: float64(freedom)}.Quantile(1 - alpha)
	return numeric.Root(func(lambda float64) float64 {
		total := 0.0
		for j := range int(lambda + 50) {
			total += distuv.Poisson{Lambda: lambda / 2}.Prob(float64(j)) * distuv.ChiSquared{K: float64(freedom + 2*j)}.Survival(critical)
		}
		return total - power
	}, 1e-9, 200+20*math.Sqrt(float64(freedom)))
}
