package eprocess

// stratified has a process for each stratum that has had a row, and one until any has.
type stratified struct {
	newStratum func() Process
	strata     sumTree
	// numbers has each process's stratum, and places is its inverse.
	numbers []uint16
	places  map[uint16]int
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
	place, known := p.places[o.Stratum]
	if !known {
		if place = p.name(o.Stratum); place > 0 {
			p.strata.add(p.newStratum().(poolable))
		}
	}
	p.strata.observe(place, &o)
}

// name gives a stratum the next place, and returns that.
func (p *stratified) name(stratum uint16) int {
	if p.places == nil {
		p.places = map[uint16]int{}
	}
	p.places[stratum], p.numbers = len(p.numbers), append(p.numbers, stratum)
	return len(p.numbers) - 1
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
	numbers := p.numbers
	if codeLength(&c, &numbers); c.Reading {
		p.strata, p.numbers, p.places = nil, nil, nil
		p.strata.add(p.newStratum().(poolable))
	}
	for place, stratum := range numbers {
		number := float64(stratum)
		if c.floats(&number); !c.Reading {
			c.Nested(p.strata[0][place])
			continue
		}
		if c.Require(number >= 0 && number < MaxStrata && place < MaxStrata); c.Failed {
			break
		}
		if p.name(uint16(number)) > 0 {
			p.strata.add(p.newStratum().(poolable))
		}
		c.Nested(p.strata[0][place])
		p.strata.changed(place)
	}
	return c
}

func (p *stratified) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *stratified) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }

type stratifiedSurvival struct{ *stratified }

func (p stratifiedSurvival) AtRisk(arm Arm) int64 {
	return p.strata.total().(SurvivalProcess).AtRisk(arm)
}
