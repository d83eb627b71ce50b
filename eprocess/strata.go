package eprocess

// stratified has a process for each stratum.
type stratified struct {
	newStratum func() Process
	strata     sumTree
}

// stratify gives a model that has been built a process for each stratum.
func (m *Model) stratify() error {
	newStratum := m.newProcess
	sample := newStratum()
	if _, ownStrata := sample.(*cox); ownStrata {
		return nil
	}
	if _, ok := sample.(poolable); !ok {
		return refuse("Design.Strata", "%T can't add up its evidence over strata: "+
			"remove it, or use Model eprocess.Mean", m.design.Model)
	}
	_, live := sample.(SurvivalProcess)
	m.newProcess = func() Process {
		p := &stratified{newStratum: newStratum}
		if p.strata.add(newStratum().(poolable)); live {
			return stratifiedSurvival{p}
		}
		return p
	}
	return nil
}

func (p *stratified) Observe(o Observation) {
	for len(p.strata[0]) <= int(o.Stratum) {
		p.strata.add(p.newStratum().(poolable))
	}
	p.strata.observe(int(o.Stratum), &o)
}

func (p *stratified) flush(whole bool) { p.strata.flush(whole) }

func (p *stratified) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *stratified) Evidence(theta float64, side Side) float64 {
	return p.strata.total().Evidence(theta, side)
}

func (p *stratified) Reaches(theta float64, side Side, logThreshold float64) bool {
	return p.strata.total().Reaches(theta, side, logThreshold)
}

func (p *stratified) clock() float64 {
	if c, ok := p.strata.total().(clocked); ok {
		return c.clock()
	}
	return 0
}

func (p *stratified) Fault() string { return p.strata.total().Fault() }

func (p *stratified) Summary() Summary { return p.strata.total().Summary() }

func (p *stratified) code(c codec) codec {
	strata := p.strata[0]
	if n := codeLength(&c, &strata); n == 0 || n > MaxStrata {
		c.Failed = true
		return c
	}
	if c.Reading {
		p.strata = nil
	}
	for _, stratum := range strata {
		if c.Reading {
			stratum = p.newStratum().(poolable)
		}
		if c.Nested(stratum); c.Reading {
			p.strata.add(stratum)
		}
	}
	return c
}

func (p *stratified) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *stratified) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }

type stratifiedSurvival struct{ *stratified }

func (p stratifiedSurvival) AtRisk(arm Arm) int64 {
	return p.strata.total().(SurvivalProcess).AtRisk(arm)
}
