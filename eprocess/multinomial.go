package eprocess

import (
	"fmt"
	"math"
	"slices"
)

// MaxLabels is the most labels that a multinomial model takes.
const MaxLabels = 10_000

// Multinomial tests that labels occur with known shares. An observation's Value is an index into Shares.
type Multinomial struct {
	Shares []float64
	// Counts says that a row is Count of its label. That may be 0: a round of rows needs one for every label.
	Counts bool
}

func (s Multinomial) rows() Rows { return Rows{Counts: s.Counts} }

func (s Multinomial) build(m *Model) error {
	d := &m.design
	_, mixture := d.Collection.(Mixture)
	withPrior, savageDickey := d.Collection.(SavageDickey)
	prior, _ := withPrior.Prior.(Dirichlet)
	switch total := totalOf(s.Shares); {
	case d.TwoArms:
		return refuse("Design.Arms", "multinomial holds one sample against known shares; to compare arms, use Model eprocess.Bernoulli for each label")
	case len(s.Shares) < 2 || len(s.Shares) > MaxLabels:
		return refuse("Multinomial.Shares", "multinomial needs the shares of 2 to %d labels, such as {a: 0.5, b: 0.5}", MaxLabels)
	case slices.ContainsFunc(s.Shares, func(share float64) bool { return !(share >= 1e-12) }):
		return refuse("Multinomial.Shares", "each share must be above 0: leave out a label that can't occur")
	case math.Abs(total-1) > 0.0101:
		return refuse("Multinomial.Shares", "must sum to 1, but sum to %.4g", total)
	case d.Alternative != Both:
		return refuse("Design.Alternative", "shares can differ in any direction: remove it, or test one label with Model eprocess.Bernoulli")
	case !mixture && !savageDickey:
		return refuse("Design.Collection", "multinomial takes mixture or savage-dickey")
	case savageDickey && !(prior.Size > 0 && prior.Size <= 1e9):
		return refuse("SavageDickey.Prior", "needs a, the size of the Dirichlet prior around the shares, such as {a: 100}")
	default:
		s.Shares = slices.Clone(s.Shares)
		for i := range s.Shares {
			s.Shares[i] /= total // thirds are written as 0.333
		}
		d.Model = s
	}
	m.checkCount = func(count float64) error {
		if count == 0 {
			return nil
		}
		return checkWholeCount(count)
	}
	m.checkValue = func(o Observation) error {
		if o.Value != math.Floor(o.Value) || o.Value < 0 || o.Value >= float64(len(s.Shares)) {
			return fmt.Errorf("there is no label %v", o.Value)
		}
		return nil
	}
	m.newProcess = func() Process {
		return &multinomial{model: m, shares: s.Shares, split: Split{wide: &wideSplit{counts: make([]float64, len(s.Shares)), batched: d.Counts}}}
	}
	return nil
}

// multinomial tests that labels occur with the design's shares. It has no parameter, so θ and the
// side are ignored. A row with a count is that many of its label.
type multinomial struct {
	model  *Model
	shares []float64
	split  Split
	// ceiling is at least the log e-value, and at most ceilingSlack above where that last was.
	ceiling, risen float64
}

const ceilingSlack = 2

func (p *multinomial) Observe(o Observation) {
	w, label := p.split.wide, int(o.Value)
	share := p.shares[label]
	// Every prior predicts the label at between its share and its frequency so far, and ln x ≤ x − 1.
	if gain := w.counts[label]/(w.total*share) - 1; gain > 0 {
		p.ceiling, p.risen = p.ceiling+gain, p.risen+gain
	}
	w.add(label, p.model.count(&o), share)
	if w.batched || p.risen > ceilingSlack {
		p.ceiling, p.risen = p.LogE(0), 0
	}
}

func (p *multinomial) LogE(float64) float64 {
	var scratch [8]float64
	counts := p.split.wide.comparable(p.shares, scratch[:0])
	if c, ok := p.model.design.Collection.(SavageDickey); ok {
		return dirichletLogE(counts, p.shares, c.Prior.(Dirichlet).Size)
	}
	return dirichletMixtureLogE(counts, p.shares)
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
