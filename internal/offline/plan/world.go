package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
)

// A world is the truth that a plan assumes.
type world struct {
	monitor *config.Monitor
	test    decision.Test
	labels  []string

	effect float64
	// side is where θ lies from the null, or Both if it is on the null or there is no θ.
	side eprocess.Side
	// allocation is the treatment's share; 1 for one sample, which has only that arm.
	allocation         float64
	control, treatment outcome
	// variance is that of the estimate from one observation if θ were as given. For a ratio it is that of the logarithm.
	variance func(theta float64) float64
	// mismatch is multinomial's χ² for each observation.
	mismatch float64
}

func newWorld(m *config.Monitor, d *config.Design, o Options) (*world, error) {
	w := &world{monitor: m, test: d.Test, labels: d.Labels, allocation: 1}
	if m.Arms != nil {
		w.allocation = d.Shares[1] / (d.Shares[0] + d.Shares[1])
	}
	learnsSpread := slices.Contains([]string{"t", "mean", "quantile", "bounded"}, m.Model.Type)
	switch {
	case !(o.SD >= 0 && o.SD < eprocess.MaxValue):
		return nil, errors.New("--sd must be a number above 0")
	case o.SD != 0 && !learnsSpread:
		return nil, fmt.Errorf("model.type %s settles the spread: leave out --sd", m.Model.Type)
	case o.Baseline != nil && m.Arms == nil:
		return nil, errors.New("one sample is compared with test.null_value: leave out --baseline")
	case o.Effect != nil && !m.HasParameter():
		return nil, errors.New("--effect needs a numeric parameter: simple is planned for model.h1, and multinomial for --shares")
	case (len(o.Shares) > 0) != (m.Model.Type == "multinomial"):
		return nil, errors.New("model.type multinomial, and no other, needs the true shares, as in --shares a=0.55,b=0.45")
	case m.Model.Type == "multinomial":
		return w, w.chooseShares(d.Model.Design().Shares, o.Shares)
	case m.Model.Type == "simple":
		w.effect, w.side = *m.Model.H1-*m.Model.H0, eprocess.Above
		w.test = decision.Test{Null: *m.Model.H0, Alternative: sideOf(w.effect)}
		return w, w.chooseArms(o)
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
	return w, w.chooseArms(o)
}

func sideOf(x float64) eprocess.Side { return eprocess.Side(cmp.Compare(x, 0)) }

func (w *world) chooseShares(null []float64, given map[string]float64) error {
	shares, total := make([]float64, len(null)), 0.0
	for i, label := range w.labels {
		share, ok := given[label]
		if !ok || !(share >= 0) || len(given) != len(null) {
			return fmt.Errorf("--shares needs a share for each of %s, and no other", strings.Join(w.labels, ", "))
		}
		shares[i], total = share, total+share
	}
	if math.Abs(total-1) > 0.0101 {
		return fmt.Errorf("--shares must sum to 1, but sum to %.4g", total)
	}
	for i := range shares {
		shares[i] /= total
		w.mismatch += (shares[i] - null[i]) * (shares[i] - null[i]) / null[i]
	}
	w.treatment = labelled(shares)
	return nil
}

func (w *world) chooseArms(o Options) (err error) {
	m, baseline := w.monitor, 0.0
	switch kind := m.Model.Type; {
	case o.Baseline != nil:
		baseline = *o.Baseline
	case kind == "logrank":
		return errors.New("a plan needs --baseline, the share of the control arm that has an event during follow-up")
	case m.Arms != nil && (w.test.Ratio || kind != "gaussian" && kind != "t" && kind != "mean" && kind != "quantile"):
		return errors.New("a plan needs --baseline, the control arm's mean or rate")
	}
	// arm gives the distribution at a level, with the variance that is on the test's scale.
	arm := func(level float64) (outcome, error) {
		a, err := newOutcome(m.Model, level, o.SD)
		if w.test.Ratio {
			a.variance /= level * level
		}
		return a, err
	}
	switch {
	case !(math.Abs(baseline) < eprocess.MaxValue) || w.test.Ratio && baseline <= 0:
		return errors.New("--baseline must be a number, and for a ratio above 0")
	case m.Model.Type == "logrank" && baseline > 1:
		return errors.New("--baseline is the share of the control arm that has an event, so at most 1")
	case m.Model.Type == "logrank":
		baseline = -math.Log(max(1-baseline, 1e-9))
		arm = func(hazard float64) (outcome, error) { return survival(hazard), nil }
	}
	treated := func(theta float64) (outcome, error) {
		if w.test.Ratio {
			return arm(baseline * theta)
		}
		return arm(baseline + theta)
	}
	if m.Arms != nil {
		if w.control, err = arm(baseline); err != nil {
			return err
		}
	}
	w.treatment, err = treated(w.test.Null + w.effect)
	w.variance = func(theta float64) float64 {
		if m.Arms == nil {
			if there, err := treated(theta); err == nil {
				return there.variance
			}
			return w.treatment.variance
		}
		return w.control.variance/(1-w.allocation) + w.treatment.variance/w.allocation
	}
	return err
}

func (w *world) describe() string {
	text := w.treatment.name
	if w.monitor.Arms != nil {
		text = fmt.Sprintf("control: %s; treatment: %s", w.control.name, w.treatment.name)
	}
	if f := w.monitor.Fields; f.Covariate != "" || f.Denominator != "" {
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
	if len(w.labels) > 0 {
		return noncentrality(len(w.labels)-1, alpha, power) / w.mismatch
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
