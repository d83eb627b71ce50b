package detect

import (
	"math"

	"github.com/monitord/monitord/internal/base/codec"
)

// A profile is a periodic function. It keeps each bin's mean in each of the last few periods.
type profile struct {
	length  int64 // of the period, in seconds or in rows
	bins    int64
	periods int
	means   []float32 // bin by bin, newest first, and NaN where there is none; nil until a bin has closed

	slot int64 // the bin being filled, counted from position 0
	open level
}

// mostPeriods is how many days are kept. Their median ignores two incidents at the same time of day.
const mostPeriods = 5

func (p *profile) width() float64 { return float64(p.length) / float64(p.bins) }

// place is a position in bins. The half keeps whole positions off the bins' edges.
func (p *profile) place(position int64) float64 { return (float64(position) + 0.5) / p.width() }

func (p *profile) bin(slot int64) []float32 {
	if slot %= p.bins; slot < 0 {
		slot += p.bins
	}
	return p.means[int(slot)*p.periods:][:p.periods]
}

func (p *profile) allocate() {
	p.means = make([]float32, int(p.bins)*p.periods)
	for i := range p.means {
		p.means[i] = float32(math.NaN())
	}
}

func (p *profile) add(position int64, value float64) {
	slot := int64(math.Floor(p.place(position)))
	if slot != p.slot && p.open.count > 0 {
		if p.means == nil {
			p.allocate()
		}
		bin := p.bin(p.slot)
		copy(bin[1:], bin)
		bin[0], p.open = narrow(p.open.sum/p.open.count), level{}
	}
	p.slot, p.open = slot, p.open.plus(level{value, 1})
}

// A past is what one bin held in earlier periods, newest first.
type past []float32

func (p *profile) past(slot int64) past {
	bin := p.bin(slot)
	n := len(bin)
	for n > 0 && math.IsNaN(float64(bin[n-1])) {
		n--
	}
	return bin[:n]
}

// usual is the median. Of two periods either may have been an incident, so a third opinion joins them.
func (p past) usual(third float64) float64 {
	switch len(p) {
	case 3:
		return float64(medianOfThree(p[0], p[1], p[2]))
	case 5:
		return float64(medianOfFive(p[0], p[1], p[2], p[3], p[4]))
	}
	var buffer [mostPeriods]float64
	values := buffer[:len(p)]
	for i, mean := range p {
		values[i] = float64(mean)
	}
	if len(p) == 2 && !math.IsNaN(third) {
		values = append(values, third)
	}
	return median(values)
}

// extremes are the lowest and the highest of the usual values.
func (p *profile) extremes() (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for slot := range int64(len(p.means) / p.periods) {
		if past := p.past(slot); len(past) > 0 {
			usual := past.usual(math.NaN())
			lo, hi = min(lo, usual), max(hi, usual)
		}
	}
	return lo, hi
}

// A recollection is what a profile holds around one position.
type recollection struct {
	before, after past
	weight        float64 // of after
}

// recall looks up a position of a series whose rows are step apart.
func (p *profile) recall(position int64, step float64) (r recollection, known bool) {
	if p.means == nil {
		return r, false
	}
	at, rowsWidth := p.place(position), step/p.width()
	if rowsWidth < 1 {
		// A bin's mean is of several rows, and stands for the middle one.
		at += (rowsWidth - 1) / 2
		slot := math.Floor(at)
		r = recollection{p.past(int64(slot)), p.past(int64(slot) + 1), at - slot}
		return r, len(r.before) > 0 && len(r.after) > 0
	}
	// Rows may come at other times in each period, so the nearest bin within half a step will do.
	slot := int64(math.Floor(at))
	for distance := int64(0); float64(2*distance) <= min(rowsWidth, float64(p.bins)/8); distance++ {
		if r.before = p.past(slot + distance); len(r.before) == 0 {
			r.before = p.past(slot - distance)
		}
		if len(r.before) > 0 {
			break
		}
	}
	return r, len(r.before) > 0
}

// usual interpolates, and also returns how steep the profile is from one bin to the next.
func (r recollection) usual(third float64) (value, steepness float64) {
	if value = r.before.usual(third); r.weight == 0 {
		return value, 0
	}
	rise := r.after.usual(third) - value
	return value + r.weight*rise, math.Abs(rise)
}

func (p *profile) code(f *codec.Fields) {
	started := p.means != nil
	if f.Flag(&started); started && f.Reading {
		p.allocate()
	}
	f.Singles(p.means)
	codec.Int(f, &p.slot)
	p.open.code(f)
}
