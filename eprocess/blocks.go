package eprocess

import "math"

// blocks cuts two arms' observations into short runs, and compares the arms within each, so that a
// base rate that drifts cancels whatever the order of arrival. Where a block ends, and its weight,
// depend on the counts and on earlier blocks alone. See "Two arms" in docs/methods/e-processes.md.
type blocks struct {
	arms [2]armBlocks
	// weight is the sum of the closed blocks' weights.
	weight float64
}

type armBlocks struct {
	n, sum         float64 // all observations
	openN, openSum float64 // those of the open block
	score          float64 // the sum over closed blocks of weight × mean
}

// closed returns the size and the sum of the arm's closed blocks.
func (a *armBlocks) closed() (n, sum float64) { return a.n - a.openN, a.sum - a.openSum }

// fullBlock is the information n₀n₁/(n₀ + n₁) of the longest blocks: 32 observations an arm, if equal.
const fullBlock = 16

// add reports whether the open block is due to be closed. Its information must reach half the root of the whole
// sample's, which balances the wait for a block to close against the one observation that each block wastes.
// In a stratum it must reach the whole root: the wait then costs as much, and a flush ends it.
// TestStrataKeepThePooledPower fixes that.
func (b *blocks) add(o *Observation, count, sum float64, inStratum bool) (due bool) {
	a := &b.arms[o.Arm&1]
	a.n, a.sum, a.openN, a.openSum = a.n+count, a.sum+sum, a.openN+count, a.openSum+sum
	c, t := &b.arms[Control], &b.arms[Treatment]
	product, size, times := c.openN*t.openN, c.openN+t.openN, 4.0
	if inStratum {
		times = 1
	}
	// Both sides of the last comparison are squared, and multiplied out.
	return !o.MidRound &&
		(product >= fullBlock*size || product > 0 && times*product*product*(c.n+t.n) >= c.n*t.n*size*size)
}

// comparable reports whether the open block has both arms.
func (b *blocks) comparable() bool { return b.arms[Control].openN > 0 && b.arms[Treatment].openN > 0 }

// Two rates are grossly apart at this ratio, if that is also so many standard errors.
const grossRatio, grossErrors = 3, 6

// grosslyApart reports whether the open block's counts of events need not wait for the end of their round.
// Arms that are level may yet be of neighbouring periods, if a row was lost, but those differ by less than this.
func (b *blocks) grosslyApart(allocation float64) bool {
	c, t := &b.arms[Control], &b.arms[Treatment]
	if !b.comparable() || !roughly([]float64{c.openN, t.openN}, []float64{1 - allocation, allocation}) {
		return false
	}
	control, treatment := c.openSum/c.openN, t.openSum/t.openN
	variance := (c.openSum + t.openSum) / (c.openN * t.openN)
	return max(control, treatment) > grossRatio*min(control, treatment) &&
		math.Abs(treatment-control) > grossErrors*math.Sqrt(variance)
}

// absorb adds another stratum's blocks, whose values were added less an origin that is higher by offset.
func (b *blocks) absorb(other *blocks, offset float64) {
	b.weight += other.weight
	for arm := range b.arms {
		a, o := &b.arms[arm], &other.arms[arm]
		a.n, a.sum = a.n+o.n, a.sum+o.sum+offset*o.n
		a.openN, a.openSum = a.openN+o.openN, a.openSum+o.openSum+offset*o.openN
		a.score += o.score + offset*other.weight
	}
}

// information is the inverse variance of a difference of means of unit variance.
func information(n0, n1 float64) float64 { return n0 * n1 / (n0 + n1) }

func (b *blocks) openInformation() float64 {
	return information(b.arms[Control].openN, b.arms[Treatment].openN)
}

func (b *blocks) close(weight float64) {
	b.weight += weight
	for i := range b.arms {
		a := &b.arms[i]
		a.score += weight * a.openSum / a.openN
		a.openN, a.openSum = 0, 0
	}
}

// A contrast is a weighted difference of the arms whose mean is 0 at the θ under test.
type contrast struct {
	sum float64
	// share is the factor on each arm: at most 1, and 1 on both for a difference.
	share [2]float64
}

// shares weighs the arms so that their means are equal at a ratio of θ.
func shares(theta float64) [2]float64 { return [2]float64{min(1, theta), min(1, 1/theta)} }

// contrast is for observations that were added as (x − origin)/unit.
func (b *blocks) contrast(ratio bool, theta, origin, unit float64) contrast {
	c, t := b.arms[Control].score, b.arms[Treatment].score
	if !ratio {
		return contrast{t - c - b.weight*theta/unit, [2]float64{1, 1}}
	}
	share := shares(theta)
	return contrast{share[Treatment]*t - share[Control]*c + b.weight*origin/unit*(share[Treatment]-share[Control]), share}
}

// variance weighs the arms' own.
func (c contrast) variance(control, treatment float64) float64 {
	return c.share[Control]*c.share[Control]*control + c.share[Treatment]*c.share[Treatment]*treatment
}

// summary is given the variance of one observation of an arm with this mean.
func (b *blocks) summary(m *Model, origin, unit float64, variance func(arm Arm, mean float64) float64) Summary {
	var arms [2]armEstimate
	for i, a := range b.arms {
		if arms[i].n = a.n; a.n > 0 {
			arms[i].mean = origin + unit*a.sum/a.n
			arms[i].variance = variance(Arm(i), arms[i].mean) / a.n
		}
	}
	return m.compare(arms)
}

// armEstimate has the variance of the mean.
type armEstimate struct{ n, mean, variance float64 }

// compare gives the plain difference or ratio of two arms.
func (m *Model) compare(arms [2]armEstimate) Summary {
	c, t := arms[Control], arms[Treatment]
	s := m.summary(c.n + t.n)
	s.Arms = [2]ArmSummary{{N: int64(c.n), Mean: c.mean}, {N: int64(t.n), Mean: t.mean}}
	switch ratio := t.mean / c.mean; {
	case c.n == 0 || t.n == 0:
	case !m.design.Ratio:
		s.Known, s.Estimate, s.StdErr = true, t.mean-c.mean, math.Sqrt(c.variance+t.variance)
	case c.mean > 0 && ratio >= 0 && ratio < MaxValue:
		s.Known, s.Estimate, s.StdErr = true, ratio, math.Sqrt(t.variance+ratio*ratio*c.variance)/c.mean
	}
	return s
}

// A weighted estimate is the θ at which the blocks' contrast is 0, with its standard error.
type weighted struct{ estimate, stdErr float64 }

// weighted takes the variances of the arms' scores, for observations that were added as (x − origin)/unit.
// Its standard error is 0 where there is no estimate.
func (b *blocks) weighted(ratio bool, origin, unit float64, variances [2]float64) weighted {
	if b.weight == 0 {
		return weighted{}
	}
	control, treatment := b.arms[Control].score, b.arms[Treatment].score
	if !ratio {
		scale := unit / b.weight
		return weighted{(treatment - control) * scale, math.Sqrt(variances[Control]+variances[Treatment]) * scale}
	}
	control, treatment = control+b.weight*origin/unit, treatment+b.weight*origin/unit
	theta := treatment / control
	if !(control > 0 && theta >= 0 && theta < MaxValue) {
		return weighted{}
	}
	return weighted{theta, math.Sqrt(variances[Treatment]+theta*theta*variances[Control]) / control}
}

// TestARampBringsNoParadox fixes these.
const (
	// confoundedErrors is the size of Hausman's (1978) statistic from which the plain estimate counts as confounded.
	confoundedErrors = 3
	// fewestToTell is the information below which the standard errors are too rough for that test.
	fewestToTell = 25
)

// prefer replaces the plain estimate by the weighted one: always, or else where the two differ by more than
// chance and a standard error. They do when the allocation and the base rate have both changed.
func (s *Summary) prefer(w weighted, always bool) {
	if !s.Known || !(w.stdErr > 0 && w.stdErr < MaxValue) {
		return
	}
	byChance := confoundedErrors * math.Sqrt(max(w.stdErr*w.stdErr-s.StdErr*s.StdErr, 0))
	enough := information(float64(s.Arms[Control].N), float64(s.Arms[Treatment].N)) >= fewestToTell
	if always || enough && math.Abs(w.estimate-s.Estimate) > max(byChance, s.StdErr) {
		s.Estimate, s.StdErr = min(max(w.estimate, s.Lo), s.Hi), w.stdErr
	}
}

func (b *blocks) code(c *codec) *codec {
	for i := range b.arms {
		a := &b.arms[i]
		c.floats(&a.n, &a.sum, &a.openN, &a.openSum, &a.score)
	}
	return c.floats(&b.weight)
}
