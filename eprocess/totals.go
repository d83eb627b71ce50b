package eprocess

// totalsModel is a collection for one sample of an exponential family, as a function of the count and the sum.
type totalsModel struct {
	*Model
	family Family
	// byRows says that the sample size counts rows, since a Count is an exposure.
	byRows bool
	// centre is taken from each observation before it is summed, so that a large offset loses no digits.
	centre float64
	// size is the fixed sample size, or 0 for an e-process.
	size     float64
	evidence totalsEvidence
	// estimate fills in a Summary.
	estimate func(s sample, into *Summary)
	support  []float64
}

// totalsEvidence is the log e-value of a sample.
type totalsEvidence func(s sample, theta float64, side Side) float64

// A sample is a count, and the sum of that many observations less the model's centre.
type sample struct{ count, excess float64 }

func (t *totalsModel) sum(s sample) float64 { return s.excess + s.count*t.centre }

func (t *totalsModel) law(s sample, mean float64) sumLaw {
	return t.family.sumLaw(s.count, mean)
}

// logZero stands for an e-value of 0. It is finite, so that it can be added and printed, and its exponential is 0.
const logZero = -746

type totals struct {
	model *totalsModel
	n     float64
	sample
}

// Observe ignores what comes after a fixed size, but for counting it.
func (p *totals) Observe(o Observation) {
	if p.model.size == 0 || p.n < p.model.size {
		p.count += p.model.count(&o)
		p.excess += o.Value - p.model.count(&o)*p.model.centre
	}
	if p.model.byRows {
		p.n++
	} else {
		p.n += p.model.count(&o)
	}
}

func (p *totals) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

// Evidence is 0 before a fixed size, not 1: who could stop early with 1 would do so when the sample looked bad.
func (p *totals) Evidence(theta float64, side Side) float64 {
	if p.n < p.model.size {
		return logZero
	}
	return p.model.evidence(p.sample, theta, side)
}

func (p *totals) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.Evidence(theta, side) >= logThreshold
}

func (p *totals) Fault() string { return "" }

func (p *totals) Summary() Summary {
	s := p.model.summary(p.n)
	if s.Known = p.count > 0; s.Known {
		p.model.estimate(p.sample, &s)
	}
	return s
}

func (p *totals) Support() []float64 { return p.model.support }

func (p *totals) code(c codec) codec { return *c.floats(&p.n, &p.count, &p.excess) }

func (p *totals) AppendBinary(b []byte) ([]byte, error) { c := p.code(writer(b)); return c.written() }

func (p *totals) UnmarshalBinary(b []byte) error { c := p.code(reader(b)); return c.read() }

// newTotalsModel starts a model whose observations are those of a family with this mean under the null.
// It returns the family's own model too, with the collection given.
func newTotalsModel(m *Model, family Family, null float64, collection Design) (*totalsModel, *Model, error) {
	d := m.design
	if d.TwoArms || d.Covariate || d.Denominator {
		return nil, nil, refuse("Design.Collection", "this design holds for one sample, with no covariate or denominator; "+
			"for more, use Model %T with the default collection and a Test.Horizon", family)
	}
	collection.Model, collection.Null = family, null
	layout := d.Layout
	layout.Counts = true
	members, err := newModel(collection, layout)
	if err != nil {
		return nil, nil, err
	}
	t := &totalsModel{Model: m, family: family}
	switch family.(type) {
	case Gaussian:
		t.centre = null
	case Poisson:
		t.byRows = true
	}
	m.checkCount, m.scale.Fewest = members.checkCount, members.scale.Fewest
	if members.checkValue != nil {
		m.checkValue = func(o Observation) error {
			o.Count = m.count(&o)
			return members.checkValue(o)
		}
	}
	m.newProcess = func() Process { return &totals{model: t} }
	return t, members, nil
}
