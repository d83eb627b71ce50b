package detect

import (
	"math"

	"github.com/monitord/monitord/internal/base/codec"
)

// An envelope learns how far one gauge goes on one side while all is well, from the highest peaks that it has reached.
type envelope struct {
	peaks [mostPeaks]peak // highest first
	count int32
	limit float32 // a reading beyond it is a departure
	open  float32 // the highest reading of the block, or of the incident, that is under way
	// precedent is the height of the last incident that was kept out of the peaks. It fades within days.
	precedent peak
}

type peak struct {
	height float32
	row    uint32 // only differences are used, so it may wrap
}

const (
	mostPeaks = 12
	// peakMemory is for how many rows a peak is kept: two weeks of minutes, so that a weekly job alarms once.
	peakMemory = 20_160
)

// add offers a peak, and reports whether it was kept. Of two that are within gap rows, only the higher counts.
func (e *envelope) add(p peak, gap uint32) bool {
	if p.height <= 0 || e.count == mostPeaks && p.height < e.peaks[mostPeaks-1].height {
		return false
	}
	for i, other := range e.peaks[:e.count] {
		if p.row-other.row > gap {
			continue
		}
		if other.height >= p.height {
			return false
		}
		copy(e.peaks[i:], e.peaks[i+1:e.count])
		e.count--
		break
	}
	i := min(e.count, mostPeaks-1)
	for ; i > 0 && e.peaks[i-1].height <= p.height; i-- {
		e.peaks[i] = e.peaks[i-1]
	}
	e.peaks[i], e.count = p, min(e.count+1, mostPeaks)
	return true
}

func (e *envelope) forget(row uint32) {
	kept := int32(0)
	for _, p := range e.peaks[:e.count] {
		if row-p.row < peakMemory {
			e.peaks[kept] = p
			kept++
		}
	}
	e.count = kept
}

// height is that of the i-th highest peak, or of the lowest if there are fewer.
func (e *envelope) height(i int32) float64 {
	if e.count == 0 {
		return 0
	}
	return float64(e.peaks[min(i, e.count-1)].height)
}

// A reach is what a limit depends on besides the peaks.
type reach struct {
	values     float64 // how many the peaks were drawn from
	block      float64 // values to a block
	grain      float64 // the smallest step that the gauge can take
	room       float64 // the least distance from the highest peak
	least      float64 // the least limit
	folds      float64 // e-folds of rarity beyond the highest peak
	strictness float64 // how many of those are owed to a design that allows fewer false alarms than the default
	ceiling    float64 // of the quantile, as a multiple of the highest peak
	shape      float64 // of the tail, as the body of the distribution has it: 0 is exponential, and 1 is Cauchy's
}

// fit sets the limit to the larger of a margin over the highest peak and a generalised Pareto quantile.
func (e *envelope) fit(r reach) {
	if e.count == 0 {
		const unseenGrains = 4
		e.limit = narrow(max(unseenGrains*r.grain, r.least))
		return
	}
	top := e.height(0)
	limit := top*(1+peakMargin+youngMargin*math.Sqrt(r.block/shortestBlock)/r.values) + r.grain

	// Peaks far below the highest are of another kind, as is the noise between bursts.
	const otherKind, fewest, blocksToAPeak = 30, 3, 3
	k := e.count
	for e.height(k-1) < top/otherKind {
		k--
	}
	if k = min(k, max(fewest, int32(r.values/r.block/blocksToAPeak))); k < fewest {
		limit += top
	} else {
		// A dozen peaks say little of what lies much further out, unless the body of the distribution agrees.
		ceiling := max(top*r.ceiling, r.least*ceilingLeast) * math.Exp(ceilingShape*max(r.shape, 0)+ceilingFolds*r.strictness)
		limit = max(limit, min(e.quantile(k, r), ceiling))
	}
	e.limit = narrow(max(limit, top+r.room, r.least))
}

// quantile extrapolates from the k highest peaks, with Hill's (1975) estimate of their spacing.
func (e *envelope) quantile(k int32, r reach) float64 {
	base, ratios := e.height(k-1), 1.0
	for i := range k - 1 {
		ratios *= e.height(i) / base
	}
	spacing := math.Log(ratios) / float64(k-1)
	folds := math.Log(float64(k)) + r.folds
	shape := min(shapeGain*min(r.shape, spacing+shapePeakOffset/math.Log(max(r.values/float64(k), 3))), 1)
	if shape > 0 {
		folds = math.Expm1(shape*folds) / shape
	}
	return base * (1 + spacing*folds)
}

// bar is the limit, raised by what is left of the precedent up to most times the limit.
func (e *envelope) bar(row uint32, rowsADay, most float64) float64 {
	days, limit := float64(row-e.precedent.row)/rowsADay, float64(e.limit)
	left := precedentMargin * float64(e.precedent.height) * math.Exp2(-days/precedentHalfLife)
	return min(max(left, limit), most*limit)
}

func (e *envelope) stretch(factor float64) {
	for i := range e.count {
		e.peaks[i].height = max(narrow(factor*e.height(i)), math.SmallestNonzeroFloat32)
	}
}

func (e *envelope) code(f *codec.Fields) {
	count := int(e.count)
	f.Index(&count, mostPeaks+1)
	e.count = int32(count)
	for i := range count {
		e.peaks[i].code(f)
		f.Require(e.peaks[i].height > 0)
	}
	codeSingles(f, &e.limit, &e.open)
	e.precedent.code(f)
}

func (p *peak) code(f *codec.Fields) {
	row := int64(p.row)
	codeSingles(f, &p.height)
	codec.Int(f, &row)
	p.row = uint32(row)
}
