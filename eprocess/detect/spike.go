package detect

import (
	"math"

	"github.com/monitord/monitord/eprocess"
)

// A pastSpike is the largest recent spike on one side. It outlasts the baseline, so that a nightly or
// weekly job raises one alarm and not one each time.
type pastSpike struct {
	distance float64
	n        int64 // when it, or one like it, was last seen
}

// pastSpikes are those below and above.
type pastSpikes [2]pastSpike

func (p *pastSpikes) code(c *codec) {
	for i := range p {
		c.floats(&p[i].distance)
		codeInt(c, &p[i].n)
	}
}

// spikeMemory is for how many observations a spike is remembered: over two weeks of minutes.
const spikeMemory = 25_000

// briefest is the most observations for which a spike can last.
const briefest = 24

// spike returns the side on which a value is a new spike, or Both if it is none that matters.
func (r *rank) spike(past *pastSpikes, value, centre float64, usual span, now moment) eprocess.Side {
	side, distance := sideOf(value-centre), math.Abs(value-centre)
	last := &past[max(side, 0)]
	if now.n-last.n > spikeMemory {
		last.distance = 0
	}
	if last.distance > 0 && distance*pastRecord >= last.distance {
		last.n = now.n
	}
	if value >= usual.lo && value <= usual.hi || distance <= pastRecord*last.distance {
		return eprocess.Both
	}
	*last = pastSpike{distance, now.n}
	if side == -r.model.design.Direction || r.season != nil && r.season.echoes() {
		return eprocess.Both
	}
	return side
}

// outlier returns the side on which the newest value alone calls for an alarm, or Both. If it is no spike, but
// too far from the value before it, that leap is returned too.
func (r *rank) outlier(value float64, now moment) (side eprocess.Side, leap float64) {
	step := value - r.history[len(r.history)-2]
	side = r.spike(&r.spikes, value, r.baseline.marginal.median, r.baseline.usual, now)
	leapt := r.spike(&r.leaps, step, 0, r.baseline.steps, now)
	// The way back from a leap in a direction that doesn't matter is no news either.
	opposite := r.leaps[max(-leapt, 0)]
	returning := now.n-opposite.n <= r.model.design.AcceptAfter && math.Abs(step) <= pastRecord*opposite.distance
	if side != eprocess.Both || leapt == eprocess.Both || returning {
		return side, 0
	}
	return leapt, step
}
