package eprocess

import (
	"math"

	stored "github.com/monitord/monitord/internal/base/codec"
)

// planned is the process of a [Planned] collection. The model's own process keeps the data.
type planned struct {
	plan  *plan
	own   scored
	clock planClock
	// blocks is own's, if it compares its arms in blocks.
	blocks *blocks
	// heldUntil is the size before which the open block may not close.
	heldUntil float64
	drift     blockDrift
	// lull spares most rows from being tested.
	lull lull
	// inTable is set while the rows of one look come in.
	inTable bool
	// atHorizon is own as it was at the horizon, once there are data beyond that.
	atHorizon scored
}

// planClock says how far a plan has got, in the unit of its size.
type planClock struct {
	// seen counts all the data, and weighed those that the score has taken in.
	seen, weighed float64
	// events is counted where follow-up grows.
	events float64
	// marks are the last two points at which the score's variance was noted, the older first.
	marks [2]struct{ weighed, variance float64 }
}

// plannedSurvival is a planned live logrank test.
type plannedSurvival struct{ *planned }

func (p plannedSurvival) AtRisk(arm Arm) int64 { return p.own.(SurvivalProcess).AtRisk(arm) }

// blocked is a process with one series of blocks.
type blocked interface{ ownBlocks() *blocks }

func (b *blocks) ownBlocks() *blocks { return b }

func (p *plan) newProcess() Process {
	process := &planned{plan: p, own: p.base.NewProcess().(scored)}
	if b, ok := process.own.(blocked); ok {
		process.blocks = b.ownBlocks()
	}
	if _, live := process.own.(SurvivalProcess); live {
		return plannedSurvival{process}
	}
	return process
}

// plannedIn returns a process as a planned one, or nil.
func plannedIn(p Process) *planned {
	if live, ok := p.(plannedSurvival); ok {
		return live.planned
	}
	own, _ := p.(*planned)
	return own
}

// sizeOf is how far a row takes the plan.
func (p *plan) sizeOf(o *Observation) float64 {
	switch {
	case o.Entry:
		return 0
	case p.byEvents:
		return o.Value
	case p.byCounts:
		return o.Count
	}
	return 1
}

// PlanEnded reports whether a process has a planned collection that has come to its horizon.
func PlanEnded(p Process) bool {
	own := plannedIn(p)
	return own != nil && own.ended()
}

func (p *planned) ended() bool { return p.clock.weighed >= p.plan.size }

func (p *planned) Observe(o Observation) {
	if p.ended() {
		p.observeBeyond(&o)
		return
	}
	c := &p.clock
	if c.seen += p.plan.sizeOf(&o); p.plan.byFollowUp() {
		c.events += o.Value
	}
	wait := o.MidRound || p.inTable
	o.MidRound = o.MidRound || c.seen < min(p.heldUntil, p.plan.size)
	p.own.Observe(o)
	switch {
	case wait:
	case c.seen >= p.plan.size:
		p.flush(false)
	case p.blocks == nil:
		p.weigh()
	case !o.MidRound && p.blocks.arms[Control].openN+p.blocks.arms[Treatment].openN == 0:
		p.hold()
		p.weigh()
	case p.plan.scoresOpen:
		p.weigh()
	}
}

// hold keeps the next block of rows open for longer than the default collection would. Early blocks stay short, so
// that a model soon learns its centre.
func (p *planned) hold() {
	if p.plan.scoresOpen {
		p.heldUntil = p.clock.seen + min(p.clock.seen, longestHeldBlock)
	}
	if p.plan.variance != nil {
		p.drift.add(p.blocks, p.plan.variance)
	}
}

// marksPerPlan is how many times on the way to the horizon the score's variance is noted.
const marksPerPlan = 16

func (p *planned) weigh() {
	c := &p.clock
	if c.weighed = c.seen; (c.weighed-c.marks[1].weighed)*marksPerPlan >= p.plan.size {
		c.marks[0] = c.marks[1]
		c.marks[1].weighed, c.marks[1].variance = c.weighed, p.nullVariance()
	}
	if c.weighed >= p.lull.until && !p.ended() {
		p.listen()
	}
}

func (p *planned) nullVariance() float64 {
	return p.plannedScore(p.plan.base.design.Null, Above).variance
}

func (p *planned) observeBeyond(o *Observation) {
	// The first rows of a table whose follow-up grows are not what an earlier look saw.
	if p.atHorizon == nil && !p.plan.growing {
		p.atHorizon = p.plan.base.NewProcess().(scored)
		state, _ := p.own.AppendBinary(nil) // the library's own processes always write and read themselves
		_ = p.atHorizon.UnmarshalBinary(state)
	}
	p.own.Observe(*o)
}

func (p *planned) beginTable() { p.inTable = true }

func (p *planned) flush(whole bool) {
	flush(p.own, whole)
	if p.inTable, p.lull = false, (lull{}); !p.ended() {
		p.weigh()
	}
}

// A surge is information that has come this many times faster of late than on average, which chance alone seldom does.
// A z is then divided by 1 + surgeCost·ln(that ratio), since the late rows are nearly a test of their own.
// TestPlannedKeepsAlphaWhenInformationSurges fixes both.
const leastSurge, surgeCost = 1.5, 0.05

// surge is the ratio of the recent rate of information to the average one, or 1 if that is no surge.
func (p *planned) surge() float64 {
	c := &p.clock
	if mark := c.marks[0]; mark.weighed > 0 && !p.plan.byFollowUp() {
		if ratio := (1 - mark.variance/p.nullVariance()) / (1 - mark.weighed/c.weighed); ratio > leastSurge {
			return ratio
		}
	}
	return 1
}

// time is the share of the plan's information that has come, if a surge goes on: (3) of docs/methods/planned.md.
func (p *planned) time(surge float64) float64 {
	switch c, size := &p.clock, p.plan.size; {
	case p.ended():
		return 1
	case p.plan.byFollowUp():
		return c.events / size
	default:
		return c.weighed / (c.weighed + surge*(size-c.weighed))
	}
}

// plannedScore is the score that the payoff watches.
func (p *planned) plannedScore(theta float64, side Side) (s score) {
	switch {
	case p.atHorizon != nil:
		s = p.atHorizon.scoreAt(theta, side)
	case p.plan.scoresOpen:
		s, _ = openScore(p.own, theta, side)
	default:
		s = p.own.scoreAt(theta, side)
	}
	s.variance *= p.drift.widening(p.plan.variance)
	return s
}

func (p *planned) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *planned) Evidence(theta float64, side Side) float64 {
	reserve, base := p.own.Evidence(theta, side), p.plan.base
	if math.IsInf(reserve, 1) || theta < base.lo || theta > base.hi {
		return reserve
	}
	surge := p.surge()
	z := func(side Side) float64 {
		if z := p.plannedScore(theta, side).z(side); !math.IsNaN(z) {
			return max(min(z, z/(1+surgeCost*math.Log(surge)), MaxValue), -MaxValue)
		}
		return 0 // at an end of θ's range
	}
	return p.plan.logE(p.time(surge), side, z, reserve)
}

func (p *planned) scoreAt(theta float64, side Side) score { return p.own.scoreAt(theta, side) }

func (p *planned) Fault() string { return p.own.Fault() }

func (p *planned) Summary() Summary {
	s := p.own.Summary()
	s.Stepped = s.Stepped || p.ended()
	return s
}

func (p *planned) code(c codec) codec {
	k := &p.clock
	c.floats(&k.seen, &k.weighed, &k.events, &p.heldUntil, &p.lull.until)
	stored.Int(&c.Fields, &p.lull.quiet)
	for i := range k.marks {
		c.floats(&k.marks[i].weighed, &k.marks[i].variance)
	}
	if d := &p.drift; p.plan.variance != nil {
		c.floats(&d.n, &d.sum, &d.size, &d.level, &d.squares)
	}
	c.Require(k.weighed >= 0)
	beyond := p.atHorizon != nil
	c.Flag(&p.inTable)
	c.Flag(&beyond)
	if c.Nested(p.own); c.Reading {
		if p.atHorizon = nil; beyond {
			p.atHorizon = p.plan.base.NewProcess().(scored)
		}
	}
	if beyond {
		c.Nested(p.atHorizon)
	}
	return c
}

func (p *planned) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *planned) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
