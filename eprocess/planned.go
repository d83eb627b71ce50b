package eprocess

import (
	"cmp"
	"math"

	"github.com/monitord/monitord/internal/base/numeric"
)

// Planned spends its error by a horizon, and so has nearly the power of a test that looks only there. It takes every
// model whose θ is a number. Its promise is exact for [Gaussian], and holds in large samples for the others, as that
// of a group sequential design does. Past the horizon, a small reserve in the default collection goes on.
type Planned struct {
	// Horizon is the largest sample size. A live [Logrank] test counts those whose follow-up has ended.
	Horizon int64
	// Events, for [Logrank], is a horizon in events.
	Events int64
	// Growing, for [Logrank] with Durations, says that each look has longer follow-up of the same participants.
	// Without Events, the plan then spends little before its horizon.
	Growing bool
	// Alpha is the test's level, by default 0.05. If so many Hypotheses share it, the test is sharpest at one share.
	Alpha      float64
	Hypotheses int
}

const (
	defaultAlpha = 0.05
	// leastAlpha and mostAlpha keep the boundaries finite and above 0.
	leastAlpha, mostAlpha = 1e-100, 0.5
	// reserveShare is the default collection's weight. Each hundredth of it costs about 0.3% in sample size.
	reserveShare = 0.02
)

var logReserve, logSpent = math.Log(reserveShare), math.Log1p(-reserveShare)

func (c Planned) check() error {
	switch {
	case c.Horizon < 0 || c.Events < 0 || c.Horizon == 0 && c.Events == 0:
		return refuse("Planned.Horizon", "is needed by a planned collection, which spends its alpha by then")
	case c.Hypotheses < 0:
		return refuse("Planned.Hypotheses", "can't be negative")
	case c.Alpha != 0 && !(c.Alpha >= leastAlpha && c.Alpha <= mostAlpha):
		return refuse("Planned.Alpha", "must be from %g to %g for a planned collection", leastAlpha, mostAlpha)
	}
	return nil
}

func (c Planned) logThreshold() float64 {
	return math.Log(float64(max(c.Hypotheses, 1)) / cmp.Or(c.Alpha, defaultAlpha))
}

// A plan is a checked [Planned].
type plan struct {
	// base is the model with the default collection, which keeps the state and gives the reserve.
	base *Model
	// size is the horizon, and partsPerSize turns a size into a place in a schedule's table.
	size, partsPerSize float64
	// byEvents and byCounts say what the size counts, where that is not rows.
	byEvents, byCounts bool
	// growing says that each look has longer follow-up of the same participants.
	growing bool
	// single is for alternatives on one side, and half for each of two.
	single, half *schedule
	// logThreshold is where the plan is sharpest, and logFloor the least threshold that its tables hold for.
	logThreshold, logFloor float64
	// scoresOpen says that the score takes in the open block. With rows of counts, an arm's may be still to come.
	scoresOpen bool
	// variance is that of an observation at a level, where a drift within the open block would add to it.
	variance func(level float64) float64
}

// longestHeldBlock is the size to which a plan holds blocks of rows open, since each wastes the information of one
// observation. TestPlannedSampleSizes fixes it.
const longestHeldBlock = 128

// newPlanned builds the model with the default collection, untuned, and has a plan watch its score.
func newPlanned(d Design, layout Layout, c Planned) (*Model, error) {
	plain := d
	plain.Collection, plain.Effect = Mixture{}, 0
	if err := (&settings{d, layout}).check(); err != nil {
		return nil, err
	}
	base, err := newModel(plain, layout)
	if err != nil {
		return nil, err
	}
	blank, ok := base.NewProcess().(scored)
	if !ok {
		return nil, refuse("Design.Collection", "planned needs a model whose θ is a number; "+
			"for this design of %T, use the default collection", d.Model)
	}
	if c.Events > 0 && !base.scale.ByEvents {
		return nil, refuse("Planned.Events", "applies only to Model eprocess.Logrank")
	}
	base.weighByInformation()
	c.Alpha = cmp.Or(c.Alpha, defaultAlpha)
	p := &plan{base: base, size: float64(c.Horizon), byEvents: c.Events > 0, logFloor: -math.Log(c.Alpha)}
	p.logThreshold = c.logThreshold()
	if p.byEvents {
		p.size = float64(c.Events)
	}
	_, exposure := d.Model.(Poisson)
	p.byCounts, p.partsPerSize = layout.Counts && !exposure, quietParts/p.size
	p.single, p.half = scheduleFor(p.logThreshold, p.logFloor), scheduleFor(p.logThreshold+math.Ln2, p.logFloor+math.Ln2)
	_, open := openScore(blank, d.Null, Above)
	if p.scoresOpen = open && !layout.Counts; p.scoresOpen {
		p.variance = knownVariance(blank)
	}
	p.growing = c.Growing && layout.Durations
	m := *base
	m.design.Design, m.design.Collection, m.plan, m.newProcess = d, c, p, p.newProcess
	return &m, nil
}

// weighByInformation makes a model that bets weigh each block by its information, as a fixed-sample test would.
func (m *Model) weighByInformation() {
	if m.leverage > 0 {
		m.ladder, m.leverage = evenLadder(typicalLogOdds, 0, largestBet), 1
	}
}

// byFollowUp says that the share of the information that has come is known only to be at least events/size.
func (p *plan) byFollowUp() bool { return p.growing && !p.byEvents }

func (p *plan) scheduleOf(side Side) *schedule {
	if side == Both {
		return p.half
	}
	return p.single
}

// logE mixes the payoff with the reserve: (2) of docs/methods/planned.md. z gives the score towards each side.
func (p *plan) logE(t float64, side Side, z func(Side) float64, reserve float64) float64 {
	var spent float64
	if side == Both {
		spent = numeric.LogAddExp(p.half.logE(t, z(Below)), p.half.logE(t, z(Above))) - math.Ln2
	} else {
		spent = p.single.logE(t, z(side))
	}
	return max(numeric.LogAddExp(spent+logSpent, reserve+logReserve), logZero)
}

// Boundary returns the z at which a Gaussian walk rejects, as a function of its share of the horizon.
// It leaves out the reserve, which lowers it a little.
func (c Planned) Boundary(side Side) func(share float64) float64 {
	logThreshold := c.logThreshold() - logSpent
	if side == Both {
		logThreshold += math.Ln2
	}
	p := newPayoff(logThreshold)
	return func(share float64) float64 { return p.boundary(min(share, 1), logThreshold) }
}
