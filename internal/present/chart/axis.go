package chart

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"

	"github.com/monitord/monitord/internal/base/plain"
)

// An Axis spans the data unless Min < Max.
type Axis struct {
	Label    string
	Whole    bool // values are counts
	Min, Max float64
	Decades  bool           // values are base-10 logarithms, so that an e-value of 1e5000 has a place; ticks name the powers
	Ratios   bool           // values are base-10 logarithms of ratios near 1; ticks name the ratios
	Clock    *time.Location // values are Unix seconds; ticks name the times there
	Rows     []string       // names of the positions 0, 1, 2…, which run downward
}

// The largest magnitude that leaves room for margins and clipping.
const largest = 1e300

func (a Axis) apply(axis *plot.Axis, values []float64) {
	axis.Label.Text = a.Label
	axis.Label.TextStyle, axis.Tick.Label = lettering(axis.Label.TextStyle), lettering(axis.Tick.Label)
	axis.Label.Padding, axis.Padding, axis.Tick.Length = 5, 0, 4
	axis.Color, axis.Tick.Color = Muted, Muted
	axis.Min, axis.Max = a.span(values)
	switch {
	case a.Rows != nil:
		ticks := make(plot.ConstantTicks, len(a.Rows))
		for i, name := range a.Rows {
			ticks[i] = plot.Tick{Value: float64(i), Label: name}
		}
		axis.Tick.Marker, axis.Scale = ticks, plot.InvertedScale{Normalizer: plot.LinearScale{}}
	case a.Ratios && axis.Max-axis.Min <= 4:
		axis.Tick.Marker = ratioTicks(axis.Min, axis.Max)
	case a.Decades, a.Ratios:
		axis.Tick.Marker = roundTicks(axis.Min, axis.Max, 1, powerLabel)
	case a.Clock != nil:
		axis.Tick.Marker = clockTicks(axis.Min, axis.Max, a.Clock)
	case a.Whole:
		axis.Tick.Marker = roundTicks(axis.Min, axis.Max, 1, numberLabel)
	default:
		axis.Tick.Marker = roundTicks(axis.Min, axis.Max, 0, numberLabel)
	}
}

func (a Axis) span(values []float64) (lo, hi float64) {
	if a.Rows != nil {
		return -0.6, float64(len(a.Rows)) - 0.4
	}
	lo, hi = a.Min, a.Max
	if !(lo < hi) {
		values = slices.DeleteFunc(values, func(v float64) bool { return !finite(v) })
		if len(values) == 0 {
			return 0, 1
		}
		lo, hi = slices.Min(values), slices.Max(values)
		margin := hi/25 - lo/25
		lo, hi = lo-margin, hi+margin
	}
	lo, hi = min(max(lo, -largest), largest), min(max(hi, -largest), largest)
	// Ticks need more room than the rounding error of the ends.
	if size := max(math.Abs(lo), math.Abs(hi)); hi-lo <= max(1e-13*size, 1/largest) {
		margin := max(1, size/10)
		return lo - margin, hi + margin
	}
	return lo, hi
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten. The library's own choice of three ticks often
// leaves out zero, which is the value that a reader of these charts looks for first.
func roundTicks(lo, hi, leastStep float64, label func(v, step float64) string) plot.ConstantTicks {
	const mostSteps = 6
	decade := math.Pow(10, math.Floor(math.Log10((hi-lo)/mostSteps)))
	step := 10 * decade
	for _, multiple := range []float64{5, 2, 1} {
		if (hi-lo)/(multiple*decade) <= mostSteps {
			step = multiple * decade
		}
	}
	step = max(step, leastStep)
	var ticks plot.ConstantTicks
	for i := math.Ceil(lo / step); i*step <= hi; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: label(i*step, step)})
	}
	return ticks
}

// ratioTicks marks round ratios on an axis of their logarithms.
func ratioTicks(lo, hi float64) (ticks plot.ConstantTicks) {
	if hi-lo < 0.8 {
		ticks = roundTicks(math.Pow(10, lo), math.Pow(10, hi), 0, numberLabel)
		for i := range ticks {
			ticks[i].Value = math.Log10(ticks[i].Value)
		}
		return ticks
	}
	multiples := []float64{1, 2, 5}
	if hi-lo > 2.2 {
		multiples = multiples[:1]
	}
	for decade := math.Floor(lo); decade <= hi && len(ticks) < 10; decade++ {
		for _, multiple := range multiples {
			if at := decade + math.Log10(multiple); lo <= at && at <= hi {
				ticks = append(ticks, plot.Tick{Value: at, Label: strconv.FormatFloat(math.Pow(10, at), 'g', 3, 64)})
			}
		}
	}
	return ticks
}

func numberLabel(v, step float64) string {
	if v == 0 {
		return "0"
	}
	decimals := int(math.Ceil(-math.Log10(step) - 1e-9))
	if decimals > 6 || decimals < -6 {
		return strconv.FormatFloat(v, 'g', max(1, int(math.Log10(math.Abs(v)))+decimals+1), 64)
	}
	if decimals <= 0 {
		return plain.Within(v, step)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func powerLabel(exponent, _ float64) string {
	if math.Abs(exponent) <= 3 {
		return strconv.FormatFloat(math.Pow10(int(exponent)), 'f', -1, 64)
	}
	return "1e" + strconv.FormatFloat(exponent, 'f', 0, 64)
}
