package detect

import (
	"math"
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

// A sample holds the latest normal values of a series, and what they say of its distribution.
type sample struct {
	values []float32 // a ring
	next   int       // the oldest, once the ring is full

	knots      [cells - 1]float32 // the quantiles that cut the values into equal cells
	level      float64            // the median, or the mean where values are tied, as counts are
	grain      float64            // the smallest gap between two values
	repeats    float64            // how many times each value comes in a row, as when a series is read faster than it changes
	wandering  float64            // from 0, if successive values are far apart, to 1 if they hardly differ
	shapes     [2]float64         // of the lower and the upper tail, averaged over the last fits
	shapesFrom float64            // how many fits
}

const (
	sampleSize = 288 // a day of five-minute values
	cells      = 32
)

func (s *sample) add(value float32) {
	if len(s.values) < sampleSize {
		s.values = append(slices.Grow(s.values, sampleSize-len(s.values)), value)
		return
	}
	s.values[s.next], s.next = value, (s.next+1)%sampleSize
}

// quantile is the value with so many cells below it.
func (s *sample) quantile(cellsBelow int) float64 { return float64(s.knots[cellsBelow-1]) }

func (s *sample) centre() float64 { return s.quantile(cells / 2) }

// scale is a standard deviation that ignores the outer sixteenths.
func (s *sample) scale() float64 {
	const normalWidth = 3.07
	return (s.quantile(cells-2) - s.quantile(2)) / normalWidth
}

// tied reports whether a good share of the values are equal to the median.
func (s *sample) tied() bool {
	return s.quantile(cells/2-1) == s.centre() || s.quantile(cells/2+1) == s.centre()
}

// meanWithout is the mean of all but the latest values, or of the older half if they are more than that.
func (s *sample) meanWithout(latest int) (mean float64) {
	older := max(len(s.values)-latest, (len(s.values)+1)/2)
	for i := range older {
		mean += float64(s.values[(s.next+i)%len(s.values)])
	}
	return mean / float64(older)
}

func (s *sample) fit() {
	var buffer [sampleSize]float32
	sorted := append(buffer[:0], s.values...)
	sortSingles(sorted)
	for i := range s.knots {
		s.knots[i] = sorted[(i+1)*len(sorted)/cells]
	}
	centre, grain := s.centre(), math.Inf(1)
	sum, steps, distances, changes := float64(sorted[0]), 0.0, 0.0, 1.0
	for i := 1; i < len(sorted); i++ {
		if gap := float64(sorted[i]) - float64(sorted[i-1]); gap > 0 && gap < grain {
			grain = gap
		}
		sum += float64(sorted[i])
		steps += math.Abs(float64(s.values[i]) - float64(s.values[i-1]))
		if s.values[i] != s.values[i-1] {
			changes++
		}
		distances += math.Abs(float64(sorted[i]) - centre)
	}
	if s.level = centre; s.tied() {
		s.level = sum / float64(len(sorted))
	}
	// Among values that are nearly all equal, a lone burst says nothing of the grain.
	if !math.IsInf(grain, 1) && (s.grain == 0 || grain < s.grain || s.scale() > 0) {
		s.grain = grain
	}
	// Few values that come in any order, as counts do, have long runs too. So do the zeros between bursts.
	if s.repeats = 1; changes <= 2*float64(len(slices.Compact(sorted))) && s.scale() > 0 {
		s.repeats = float64(len(s.values)) / changes
	}
	if s.wandering = 0; distances > 0 {
		s.wandering = max(0, 1-2*steps/distances)
	}
	s.fitShapes()
}

// fitShapes takes Pickands's (1975) estimate from the quantiles with a half, an eighth and a 32nd beyond them.
func (s *sample) fitShapes() {
	const averaged = 16
	if s.shapesFrom = min(s.shapesFrom+1, averaged); len(s.values) < sampleSize {
		s.shapesFrom = 1
	}
	for side, at := range [2][2]int{{cells / 8, 1}, {cells - cells/8, cells - 1}} {
		inner, outer := math.Abs(s.quantile(at[0])-s.centre()), math.Abs(s.quantile(at[1])-s.quantile(at[0]))
		shape := 0.0
		if inner > 0 && outer > 0 {
			shape = min(max(math.Log(outer/inner)/math.Log(4), -1), 1.5)
		}
		s.shapes[side] += (shape - s.shapes[side]) / s.shapesFrom
	}
}

// scores are normal scores of a rank U: Φ⁻¹(U) for the level, and Φ⁻¹(|2U − 1|) for the spread.
type scores [2]float64

const ofLevel, ofSpread = 0, 1

// scores averages over the cells that a value ties with. Breaking ties at random would make the scores standard
// normal; by Jensen's inequality their averages keep every bet fair, and a constant series never alarms.
func (s *sample) scores(value float32) scores {
	from, _ := slices.BinarySearch(s.knots[:], value)
	to := from + 1
	for to < cells && s.knots[to-1] == value {
		to++
	}
	lo, hi, width := &scoreIntegrals[from], &scoreIntegrals[to], float64(to-from)/cells
	return scores{(hi[ofLevel] - lo[ofLevel]) / width, (hi[ofSpread] - lo[ofSpread]) / width}
}

// scoreIntegrals integrates the scores up to each knot. The integral of Φ⁻¹(u) is −φ(Φ⁻¹(u)).
var scoreIntegrals = func() (table [cells + 1]scores) {
	density := func(u float64) float64 {
		z := math.Sqrt2 * math.Erfinv(2*u-1)
		return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi)
	}
	for i := range table {
		u := float64(i) / cells
		table[i] = scores{-density(u), -math.Copysign(density(math.Abs(2*u-1)), u-0.5) / 2}
	}
	return table
}()

func (s *sample) code(f *codec.Fields) {
	codec.List(f, &s.values, sampleSize, func(value *float32) { codeSingles(f, value) })
	f.Index(&s.next, sampleSize)
	for i := range s.knots {
		codeSingles(f, &s.knots[i])
	}
	f.Floats(&s.level, &s.grain, &s.repeats, &s.wandering, &s.shapes[0], &s.shapes[1], &s.shapesFrom)
}

// rounding is the share of a value within which singles can't be relied on.
const rounding = 1e-6

// narrow rounds to a single, within a range whose differences are finite too.
func narrow(x float64) float32 {
	const most = math.MaxFloat32 / 4
	switch {
	case x > most:
		return most
	case x < -most:
		return -most
	}
	return float32(x)
}

// median sorts a few values by insertion, and returns their median.
func median(values []float64) float64 {
	for i := 1; i < len(values); i++ {
		for j := i; j > 0 && values[j] < values[j-1]; j-- {
			values[j], values[j-1] = values[j-1], values[j]
		}
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// An average is a mean of all values at first, and then one that forgets.
type average struct{ mean, count float64 }

func (a *average) add(x, memory float64) {
	if a.count++; a.count > memory {
		a.count = memory
	}
	a.mean += (x - a.mean) / a.count
}

func (a *average) code(f *codec.Fields) { f.Floats(&a.mean, &a.count) }
