package eprocess

// totalsModel is a collection for one sample of an exponential family, as a function of the count and the sum.
type totalsModel struct {
	*Model
	family Kind
	// centre is taken from each observation before it is summed, so that a large offset loses no digits.
	centre float64
	// size is the fixed sample size, or 0 for an e-process.
	size float64
	// evidence is the log e-value of a sample.
	evidence func(s sample, theta float64, side Side) float64
	// estimate fills in a Summary.
	estimate func(s sample, into *Summary)
	support  []float64
}

// A sample is a count, and the sum of that many observations less the model's centre.
type sample struct{ count, excess float64 }

func (t *totalsModel) sum(s sample) float64 { return s.excess + s.count*t.centre }

func (t *totalsModel) law(s sample, mean float64) sumLaw {
	return sumLaw{t.family, t.design.SD, s.count, mean}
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
		p.count += o.count()
		p.excess += o.Value - o.count()*p.model.centre
	}
	if p.model.family == Poisson {
		p.n++
	} else {
		p.n += o.count()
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
func newTotalsModel(m *Model, family Kind, null float64, collection Design) (*totalsModel, *Model, error) {
	d := m.design
	if d.TwoArms || d.Covariate || d.Denominator {
		return nil, nil, refuse("collection.type", "this design holds for one sample, with no covariate or denominator; "+
			"for more, use model.type %s with the default collection and a test.horizon", family)
	}
	collection.Model, collection.SD, collection.Null, collection.Counts = family, d.SD, null, true
	members, err := New(collection)
	if err != nil {
		return nil, nil, err
	}
	t := &totalsModel{Model: m, family: family}
	if family == Gaussian {
		t.centre = null
	}
	m.checkValue = members.checkValue
	m.newProcess = func() Process { return &totals{model: t} }
	return t, members, nil
}
