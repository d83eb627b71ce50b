package detect

import "math"

// Residuals are ranked in bins of an eighth of their spread. That loses under 0.2% of the information,
// and keeps a tiny weight in the predictor from putting tied values in a systematic order.
const (
	binsPerSpread = 8
	binCount      = 129
)

func binOf(residual float64) int {
	return int(min(max(residual*binsPerSpread+binCount/2.0, 0), binCount-1))
}

// A histogram counts, for each bin, the residuals below it.
type histogram struct{ below [binCount + 1]uint16 }

func (h *histogram) fill(bins []int) {
	for _, bin := range bins {
		h.below[bin+1]++
	}
	for bin := range binCount {
		h.below[bin+1] += h.below[bin]
	}
}

func (h *histogram) add(bin int) {
	later := h.below[bin+1:]
	for i := range later {
		later[i]++
	}
}

func (h *histogram) median() (bin int) {
	for 2*int(h.below[bin+1]) < int(h.below[binCount]) {
		bin++
	}
	return bin
}

func (h *histogram) ranks(bin int) cell {
	n := float64(h.below[binCount])
	return cell{float64(h.below[bin]) / n, float64(h.below[bin+1]) / n}
}

// A cell is a range of ranks within (0, 1), shared by tied values.
type cell struct{ lo, hi float64 }

// scores are normal scores of a rank U: Φ⁻¹(U), and Φ⁻¹(|2U − 1|) for its distance from the median.
type scores struct{ level, spread float64 }

// scores averages over the cell. Breaking ties at random would make the scores exactly standard normal;
// by Jensen's inequality their averages keep every bet fair, and a constant series never alarms.
func (c cell) scores() scores {
	integral := func(u float64) float64 { return -math.Copysign(densityAtRank(math.Abs(2*u-1)), u-0.5) / 2 }
	return scores{c.level(), (integral(c.hi) - integral(c.lo)) / (c.hi - c.lo)}
}

func (c cell) level() float64 { return (densityAtRank(c.lo) - densityAtRank(c.hi)) / (c.hi - c.lo) }

// densityAtRank is φ(Φ⁻¹(u)), whose derivative is −Φ⁻¹(u). Reading it off a table averages each score
// over whole steps of the table, which keeps the bets fair for the same reason.
func densityAtRank(u float64) float64 {
	position := u * densitySteps
	i := min(int(position), densitySteps-1)
	return densities[i] + (densities[i+1]-densities[i])*(position-float64(i))
}

const densitySteps = 4096

var densities = func() (table [densitySteps + 1]float64) {
	for i := range table {
		z := math.Sqrt2 * math.Erfinv(2*float64(i)/densitySteps-1)
		table[i] = math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi)
	}
	return table
}()

func normalCDF(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }
