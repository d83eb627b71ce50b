package eprocess

// blockDrift measures how far the level of the data moves within a plan's long blocks, by how far it moves between
// them. A model that takes its variance as known must add that, or a drift would pass for an effect.
type blockDrift struct {
	// n and sum are of all closed blocks, and size and level of the last one.
	n, sum, size, level float64
	// squares is the sum of squares that the drift is taken to have added within the blocks.
	squares float64
}

// driftShare is the variance within a block for each squared step between blocks. A steady drift gives 1/12, and a
// jump up to this. TestTrapsDoNotRaiseFalseRejections fixes it.
const driftShare = 1. / 3

// add takes the blocks after one of them has closed. variance is that of an observation at a level.
func (d *blockDrift) add(b *blocks, variance func(level float64) float64) {
	n, sum := b.arms[Control].n+b.arms[Treatment].n, b.arms[Control].sum+b.arms[Treatment].sum
	size := n - d.n
	level := (sum - d.sum) / size
	if d.n > 0 {
		noise := variance(sum/n) * (1/size + 1/d.size)
		d.squares += size * driftShare * ((level-d.level)*(level-d.level) - noise)
	}
	d.n, d.sum, d.size, d.level = n, sum, size, level
}

// widening is the factor by which the drift raises the variance.
func (d *blockDrift) widening(variance func(level float64) float64) float64 {
	if !(d.squares > 0) {
		return 1
	}
	return 1 + d.squares/(d.n*variance(d.sum/d.n))
}

// knownVariance returns the variance of an observation at a level, for the processes that take it as known.
// For two rates of 0 or 1 it is right whatever the drift.
func knownVariance(p scored) func(level float64) float64 {
	switch p := p.(type) {
	case *gaussianArms:
		return func(float64) float64 { return p.model.sd * p.model.sd }
	case *poissonArms:
		return func(rate float64) float64 { return rate }
	}
	return nil
}
