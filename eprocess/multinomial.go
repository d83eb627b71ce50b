package eprocess

import (
	"fmt"
	"math"
	"slices"
)

// MaxLabels is the most labels that a multinomial model takes.
const MaxLabels = 10_000

// EmptyCount is the Count of a multinomial row which says that its label did not occur, since 0 means 1.
// Such a row adds nothing, but a round of rows is not complete without it.
const EmptyCount = math.SmallestNonzeroFloat64

func buildMultinomial(m *Model) error {
	d := &m.design
	switch total := totalOf(d.Shares); {
	case d.TwoArms:
		return refuse("arms", "multinomial holds one sample against known shares; to compare arms, use model.type bernoulli for each label")
	case d.Covariate || d.Denominator:
		return refuse("fields", "multinomial takes no covariate or denominator: remove it")
	case len(d.Shares) < 2 || len(d.Shares) > MaxLabels:
		return refuse("model.shares", "multinomial needs the shares of 2 to %d labels, such as {a: 0.5, b: 0.5}", MaxLabels)
	case slices.ContainsFunc(d.Shares, func(share float64) bool { return !(share >= 1e-12) }):
		return refuse("model.shares", "each share must be above 0: leave out a label that can't occur")
	case math.Abs(total-1) > 0.0101:
		return refuse("model.shares", "must sum to 1, but sum to %.4g", total)
	case d.Alternative != Both:
		return refuse("test.alternative", "shares can differ in any direction: remove it, or test one label with model.type bernoulli")
	case d.Collection != Mixture && d.Collection != SavageDickey || d.Starred:
		return refuse("collection.type", "multinomial takes mixture or savage-dickey")
	case d.Collection == SavageDickey && !(d.Prior.A > 0 && d.Prior.A <= 1e9):
		return refuse("collection.prior", "needs a, the size of the Dirichlet prior around the shares, such as {a: 100}")
	default:
		d.Shares = slices.Clone(d.Shares)
		for i := range d.Shares {
			d.Shares[i] /= total // thirds are written as 0.333
		}
	}
	m.checkValue = func(o Observation) error {
		if o.Value != math.Floor(o.Value) || o.Value < 0 || o.Value >= float64(len(d.Shares)) {
			return fmt.Errorf("there is no label %v", o.Value)
		}
		return nil
	}
	m.newProcess = func() Process {
		return &multinomial{model: m, split: Split{wide: &wideSplit{counts: make([]float64, len(d.Shares)), batched: d.Counts}}}
	}
	return nil
}

// multinomial tests that labels occur with the design's shares. It has no parameter, so θ and the
// side are ignored. A row with a count is that many of its label.
type multinomial struct {
	model *Model
	split Split
	// ceiling is at least the log e-value, and at most ceilingSlack above where that last was.
	ceiling, risen float64
}

const ceilingSlack = 2

func (p *multinomial) Observe(o Observation) {
	w, label := p.split.wide, int(o.Value)
	share := p.model.design.Shares[label]
	// Every prior predicts the label at between its share and its frequency so far, and ln x ≤ x − 1.
	if gain := w.counts[label]/(w.total*share) - 1; gain > 0 {
		p.ceiling, p.risen = p.ceiling+gain, p.risen+gain
	}
	w.add(label, math.Floor(o.count()), share)
	if w.batched || p.risen > ceilingSlack {
		p.ceiling, p.risen = p.LogE(0), 0
	}
}

func (p *multinomial) LogE(float64) float64 {
	var scratch [8]float64
	d := &p.model.design
	counts := p.split.wide.comparable(d.Shares, scratch[:0])
	if d.Collection == SavageDickey {
		return dirichletLogE(counts, d.Shares, d.Prior.A)
	}
	return dirichletMixtureLogE(counts, d.Shares)
}

func (p *multinomial) Evidence(float64, Side) float64 { return p.LogE(0) }

func (p *multinomial) Reaches(_ float64, _ Side, logThreshold float64) bool {
	// The log-gamma terms grow with the count, and their rounding with them.
	return p.ceiling+roundingSlack+1e-13*p.split.wide.total >= logThreshold && p.LogE(0) >= logThreshold
}

func (p *multinomial) Fault() string { return "" }

func (p *multinomial) Summary() Summary { return p.model.summary(p.split.wide.total) }

// Counts returns how often each label has occurred.
func (p *multinomial) Counts() []float64 { return slices.Clone(p.split.counts()) }

func (p *multinomial) AppendBinary(b []byte) ([]byte, error) {
	return p.split.AppendBinary(append(b, stateFormat))
}

func (p *multinomial) UnmarshalBinary(b []byte) error {
	if len(b) == 0 || b[0] != stateFormat || p.split.UnmarshalBinary(b[1:]) != nil {
		return errDamaged
	}
	p.ceiling, p.risen = p.LogE(0), 0
	return nil
}
