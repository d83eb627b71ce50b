package detect

import "math"

// A profile is a periodic function, learnt as the median over recent periods of each bin's mean.
// Its argument is time in periods.
type profile struct {
	means  []float32 // bin by bin, the last periods of each; NaN where nothing was seen
	phases []float32 // where in each bin its values last fell, from 0 to 1; NaN for an empty bin

	slot     int64 // the bin being filled, counted from the start of the first period
	open     level
	phaseSum float64
	extremes span // of the open bin
	trimmed  bool // a bin's mean leaves out its extremes, so that one spike does not spread over its neighbours
}

func newProfile(bins int64) profile {
	p := profile{means: make([]float32, bins*remembered), phases: make([]float32, bins)}
	for _, values := range [][]float32{p.means, p.phases} {
		for i := range values {
			values[i] = float32(math.NaN())
		}
	}
	return p
}

func (p *profile) locate(at float64) (slot int64, phase float64) {
	bins := at * float64(len(p.phases))
	whole := math.Floor(bins)
	return int64(whole), bins - whole
}

func modulo(a int64, n int) int { return int((a%int64(n) + int64(n)) % int64(n)) }

func (p *profile) bin(slot int64) int { return modulo(slot, len(p.phases)) }

func (p *profile) mean(slot int64) *float32 {
	period := modulo(slot, len(p.means)) / len(p.phases)
	return &p.means[p.bin(slot)*remembered+period]
}

// advance closes the open bin if the time has left it, and reports whether it did.
func (p *profile) advance(at float64) bool {
	slot, _ := p.locate(at)
	closing := slot != p.slot && p.open.count > 0
	if closing {
		kept := p.open
		if p.trimmed && kept.count >= 4 {
			kept = level{kept.sum - p.extremes.lo - p.extremes.hi, kept.count - 2}
		}
		*p.mean(p.slot) = narrow(kept.sum / kept.count)
		p.phases[p.bin(p.slot)] = float32(p.phaseSum / p.open.count)
		p.open, p.phaseSum = level{}, 0
	}
	p.slot = slot
	return closing
}

func narrow(x float64) float32 { return float32(min(max(x, -math.MaxFloat32), math.MaxFloat32)) }

// add follows advance with the same time.
func (p *profile) add(at, value float64) {
	_, phase := p.locate(at)
	if value = float64(narrow(value)); p.open.count == 0 {
		p.extremes = span{value, value}
	}
	p.open, p.extremes = p.open.plus(level{value, 1}), span{min(p.extremes.lo, value), max(p.extremes.hi, value)}
	p.phaseSum += phase
}

// lower subtracts shift from all that was learnt since a time.
func (p *profile) lower(since, shift float64) {
	from, _ := p.locate(since)
	for slot := max(from, p.slot-int64(len(p.means))); slot < p.slot; slot++ {
		*p.mean(slot) = narrow(float64(*p.mean(slot)) - shift)
	}
	p.open.sum -= shift * p.open.count
	p.extremes = span{p.extremes.lo - shift, p.extremes.hi - shift}
}

// at interpolates between the nearest bins that have data, and returns false when none has.
func (p *profile) at(at float64) (float64, bool) {
	slot, phase := p.locate(at)
	before, behind, known := p.nearest(slot, phase, -1)
	if !known {
		return 0, false
	}
	const sameTime = 1e-4 // of a bin
	if behind < sameTime {
		return p.median(before), true
	}
	after, ahead, _ := p.nearest(slot, phase, +1)
	return (p.median(before)*ahead + p.median(after)*behind) / (ahead + behind), true
}

// nearest walks in one direction to the first bin with data, and returns how many bins away its values lie.
func (p *profile) nearest(slot int64, phase float64, direction int) (bin int, distance float64, found bool) {
	bin = p.bin(slot)
	for steps := range len(p.phases) + 1 {
		if distance = float64(steps) + float64(direction)*(float64(p.phases[bin])-phase); distance >= 0 {
			return bin, distance, true
		}
		bin = (bin + direction + len(p.phases)) % len(p.phases)
	}
	return 0, 0, false
}

func (p *profile) median(bin int) float64 {
	seen := make([]float64, 0, remembered)
	for _, mean := range p.means[bin*remembered:][:remembered] {
		if mean := float64(mean); !math.IsNaN(mean) {
			seen = append(seen, mean)
		}
	}
	if len(seen) == 0 {
		return 0
	}
	return middle(seen)
}

// overall is the median over the bins that have data, of which there must be one.
func (p *profile) overall() float64 {
	seen := make([]float64, 0, mostBins/roughnessBins)
	for bin, phase := range p.phases {
		if !math.IsNaN(float64(phase)) {
			seen = append(seen, p.median(bin))
		}
	}
	return middle(seen)
}

func (p *profile) code(c *codec) {
	c.singles(p.means)
	c.singles(p.phases)
	codeInt(c, &p.slot)
	p.open.code(c)
	c.floats(&p.phaseSum, &p.extremes.lo, &p.extremes.hi)
}
