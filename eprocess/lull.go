package eprocess

import (
	"math"
	"slices"
)

// A lull is a run of rows in which some of a plan's tests are too far from its threshold to be worth making. In the
// rare case that a score leaps, the answer is late by at most 3% of the rows; it is never early.
type lull struct {
	// until is the size at which it ends.
	until float64
	// quiet has a bit for each watched θ and side whose test is left out.
	quiet int8
}

// nullBits are those of both sides of the null, which is watched first.
const nullBits = 0b11

func lullBit(watched int, side Side) int8 { return 1 << (2*watched + int(side+1)/2) }

const (
	// longestLull is a share of the size so far.
	longestLull = 1. / 32
	// lullDeviations is how many standard deviations a z must move within a lull to reach the boundary.
	lullDeviations = 5
	// leastGap is the distance of a z from the boundary below which it is tested after every row.
	leastGap = 0.25
)

// logReserveRoom is the log e-value, over the threshold, at which the reserve fills its half of a table's room.
var logReserveRoom = math.Log(reserveRoom / 2 / reserveShare)

// listen starts a lull.
func (p *planned) listen() {
	plan, size := p.plan, p.clock.weighed
	share := longestLull
	p.lull.quiet = 0
	for i, theta := range plan.base.watched {
		for _, side := range [2]Side{Below, Above} {
			s := p.plannedScore(theta, side)
			leap := 2 * max(s.jump, math.Abs(s.skew)) / math.Sqrt(s.variance)
			gap := plan.quietZ(plan.lullSide(i), size*(1+share)) - s.z(side) - leap
			if gap > leastGap && !p.own.Reaches(theta, side, plan.logFloor+logReserveRoom) {
				p.lull.quiet |= lullBit(i, side)
				share = min(share, gap*gap/(lullDeviations*lullDeviations))
			}
		}
	}
	p.lull.until = size * (1 + share)
}

// lullSide is Both if a watched θ's lull is measured from the boundary of two sides, which is the further one.
func (p *plan) lullSide(watched int) Side {
	if watched == 0 {
		return p.base.design.Alternative
	}
	return Above
}

// quietZ is a z below which the payoff stays short of the plan's floor up to a size.
func (p *plan) quietZ(side Side, size float64) float64 {
	return float64(p.scheduleOf(side).quiet[int(min(size*p.partsPerSize, quietParts-1))])
}

// Reaches goes by the lull, then by the table.
func (p *planned) Reaches(theta float64, side Side, logThreshold float64) bool {
	plan, may := p.plan, logThreshold < p.plan.logFloor-roundingSlack
	if d := &plan.base.design; !may && theta == d.Null && side == d.Alternative && p.lull.quiet&nullBits == nullBits {
		return false
	}
	i := slices.Index(plan.base.watched, theta)
	inLull := i >= 0 && (side == Both || plan.lullSide(i) != Both)
	for _, towards := range [2]Side{Below, Above} {
		if !may && side != -towards && (!inLull || p.lull.quiet&lullBit(i, towards) == 0) {
			may = p.near(theta, towards, plan.quietZ(side, p.clock.weighed)) ||
				p.own.Reaches(theta, side, logThreshold+logReserveRoom)
		}
	}
	return may && p.Evidence(theta, side) >= logThreshold
}

// near reports whether the score's z may be at quiet or above.
func (p *planned) near(theta float64, side Side, quiet float64) bool {
	if slow, ok := p.own.(slowlyScored); ok && p.atHorizon == nil && !slow.scoreMayReach(theta, side, quiet*quiet/2) {
		return false
	}
	return !(p.plannedScore(theta, side).z(side) < quiet)
}
