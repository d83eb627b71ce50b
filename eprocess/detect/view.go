package detect

import (
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// A gauge is one measure of how far a series is from its centre.
type gauge int

const (
	valueGauge  gauge = iota // the value itself
	fastGauge                // its mean over about 5 rows
	mediumGauge              // 20 rows
	slowGauge                // 80 rows
	leapGauge                // its distance from both the value before and the medium mean
	swingGauge               // the mean distance between successive values
	gauges
)

// Each mean moves by one part in so many towards a new value.
var inertia = [gauges]float64{valueGauge: 1, fastGauge: 3, mediumGauge: 10, slowGauge: 40, leapGauge: 1, swingGauge: 16}

// A gauge offers its envelopes one peak for each block of rows. So a change is judged for a while before it is learnt.
var blockLength = [gauges]int64{shortestBlock, shortestBlock, 16, 32, shortestBlock, 16}

const (
	shortestBlock = 4
	// firstFit is the number of values from which a centre is first taken, and refitEvery how often it is later.
	firstFit, refitEvery = 12, 96
	// warmUp is the fewest values from which anything is learnt.
	warmUp = 24
)

// A view watches a series, or what a season leaves of it, through all the gauges.
type view struct {
	sample
	seen       int64 // values learnt
	motion     motion
	readings   [gauges]float64
	envelopes  [gauges][2]envelope // below and above
	movements  [gauges]movement
	dependence [2]dependence // of the level's scores, and of the spread's
}

// A motion is the running means behind the gauges, with the latest value in the place of valueGauge.
type motion [gauges]float64

// A movement is how far a gauge usually moves from the end of one block to the next.
type movement struct {
	last     float64
	usual    average
	distance average // of the gauge from the centre, on either side
}

func (v *view) fitted() bool { return v.seen >= firstFit }

// ready reports whether a gauge has learnt enough to depart. The value's is ready for the 50th value.
func (v *view) ready(g gauge) bool { return v.seen >= max(2*warmUp, warmUp+3*blockLength[g]) }

// read moves the gauges.
func (v *view) read(value float32) {
	x, m := float64(value), &v.motion
	if v.seen == 0 {
		*m = motion{x, x, x, x}
	}
	step, fromMean := x-m[valueGauge], x-m[mediumGauge]
	if v.readings[leapGauge] = 0; step*fromMean > 0 {
		if v.readings[leapGauge] = step; math.Abs(fromMean) < math.Abs(step) {
			v.readings[leapGauge] = fromMean
		}
	}
	centre, rows := v.centre(), float64(v.seen+1)
	m[valueGauge], v.readings[valueGauge] = x, x-centre
	for g := fastGauge; g <= slowGauge; g++ {
		m[g] += (x - m[g]) / smaller(inertia[g], rows)
		v.readings[g] = m[g] - centre
	}
	m[swingGauge] += (math.Abs(step) - m[swingGauge]) / smaller(inertia[swingGauge], rows)
	v.readings[swingGauge] = m[swingGauge]
}

// smaller is min without its care for NaN, which costs time.
func smaller(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

// facing returns the envelope on a reading's side, and the reading's distance from the centre.
func (v *view) facing(g gauge) (*envelope, float64) {
	if v.readings[g] < 0 {
		return &v.envelopes[g][0], -v.readings[g]
	}
	return &v.envelopes[g][1], v.readings[g]
}

func (v *view) envelope(g gauge, side eprocess.Side) *envelope { return &v.envelopes[g][max(side, 0)] }

// track notes the readings in the block or the incident that is under way.
func (v *view) track() {
	for g := range gauges {
		if e, distance := v.facing(g); distance > float64(e.open) {
			e.open = narrow(distance)
		}
	}
}

// A caution is what the limits of all gauges owe to the design and to the series' dependence.
type caution struct {
	row         uint32
	folds       float64
	strictness  float64 // the part of folds that is owed to FalseAlarmEvery
	independent float64 // from 0 to 1
}

// learn takes the value that was last read as normal.
func (v *view) learn(c caution) {
	v.add(float32(v.motion[valueGauge]))
	v.seen++
	refit := v.seen%refitEvery == 0 || v.seen == firstFit || v.seen == 2*firstFit || v.seen == 4*firstFit
	if refit {
		v.fit()
	}
	if v.seen <= firstFit {
		return
	}
	if v.track(); v.seen%shortestBlock != 0 {
		return
	}
	for g := range gauges {
		if v.seen&(blockLength[g]-1) != 0 {
			continue
		}
		const blocks = 64
		m := &v.movements[g]
		if m.distance.add(math.Abs(v.readings[g]), blocks); inertia[g] > 1 {
			m.usual.add(math.Abs(v.readings[g]-m.last), blocks)
			m.last = v.readings[g]
		}
		for side := range v.envelopes[g] {
			if v.closeBlock(g, side, c.row) || refit || v.seen < refitEvery {
				v.setLimit(g, side, c)
			}
		}
	}
}

// closeBlock offers the envelope its open peak, and reports whether it was kept.
func (v *view) closeBlock(g gauge, side int, row uint32) bool {
	e := &v.envelopes[g][side]
	height := e.open
	e.open = 0
	return e.add(peak{height, row}, uint32(2*blockLength[g]))
}

func (v *view) setLimit(g gauge, side int, c caution) {
	r := reach{
		values: max(min(float64(v.seen), peakMemory)/max(v.repeats/shortestBlock, 1), firstFit), block: float64(blockLength[g]), grain: v.grain / inertia[g],
		room: movementMargin * v.movements[g].usual.mean, shape: v.shapes[side], strictness: c.strictness,
		ceiling: ceilingBase,
	}
	if g != swingGauge {
		// One side may have had no peaks yet, by chance.
		r.least = v.movements[g].distance.mean * (leastTypical + youngTypical*math.Sqrt(r.block/r.values))
	}
	r.folds = c.folds + foldsInfant*100/r.values
	if age := math.Log(r.values/matureValues) - matureSpanPower*math.Log(r.block/shortestBlock); age < 0 {
		r.folds -= foldsYoung * age
	} else {
		r.folds += foldsOld * age
	}
	switch g {
	case valueGauge:
	case leapGauge:
		r.folds, r.ceiling = r.folds+foldsLeap, ceilingLeap
	case swingGauge:
		r.folds += foldsSwing
	default:
		r.folds += foldsMeans
	}
	if g != valueGauge {
		r.folds += foldsIndependent * c.independent
	}
	if g < leapGauge {
		r.room += wanderMargin * v.scale() * v.wandering
	} else {
		r.shape = max(v.shapes[0], v.shapes[1]) // a step may be to or from either tail
	}
	r.shape += shapeBodyOffset + shapeIndependent*c.independent
	e := &v.envelopes[g][side]
	e.forget(c.row)
	e.fit(r)
}

func (v *view) setLimits(c caution) {
	for g := range gauges {
		v.setLimit(g, 0, c)
		v.setLimit(g, 1, c)
	}
}

// guessGrain takes the first move of a series that has been constant for one step of a count. However long the zeros
// have lasted, one restart is no incident: it takes several at once, or one that stays.
func (v *view) guessGrain(c caution) {
	if distance := math.Abs(v.readings[valueGauge]); v.grain == 0 && distance > 0 {
		v.grain = min(distance, 1)
		v.setLimits(c)
	}
}

// A departure is a gauge beyond its limit.
type departure struct {
	excess float64 // its reading over the limit, or 0 for no departure
	gauge  gauge
	side   eprocess.Side
}

// departure returns the gauge that is furthest beyond its limit, and beyond floor.
func (v *view) departure(row uint32, rowsADay, floor float64) (worst departure) {
	for g := range gauges {
		e, distance := v.facing(g)
		if distance <= float64(e.limit) || distance <= floor || !v.ready(g) {
			continue
		}
		most := precedentCap
		if v.tied() {
			most = math.MaxFloat32 // the limit of an idle series says nothing of the size of its bursts
		}
		if excess := distance / max(e.bar(row, rowsADay, most), floor); excess > max(worst.excess, 1) {
			worst = departure{excess, g, sideOf(v.readings[g])}
		}
	}
	return worst
}

// closeIncident makes the peaks of an incident part of what is normal, or else only a precedent.
func (v *view) closeIncident(normal bool, c caution) {
	for g := range gauges {
		for side := range v.envelopes[g] {
			e := &v.envelopes[g][side]
			if normal && v.fitted() && v.closeBlock(g, side, c.row) {
				v.setLimit(g, side, c)
			}
			if e.open > e.limit {
				e.precedent = peak{e.open, c.row}
			}
			e.open = 0
		}
	}
}

// resume forgets an incident's pull on the means.
func (v *view) resume(swing float64) {
	level := v.level
	v.motion = motion{v.motion[valueGauge], level, level, level, swingGauge: swing}
}

// shift takes the series as it was, at another level.
func (v *view) shift(by float64) {
	for i, value := range v.values {
		v.values[i] = narrow(float64(value) + by)
	}
	v.fit()
	for g := range gauges {
		v.envelopes[g][0].open, v.envelopes[g][1].open = 0, 0
	}
}

// move takes values at a new level as normal. The peaks are distances from the centre, so they are kept, in proportion.
func (v *view) move(values []float32, c caution) {
	before := v.scale()
	v.values, v.next = append(v.values[:0], values...), 0
	v.fit()
	const noticeable = 1.5
	factor := v.scale() / before
	if before == 0 || factor == 0 || max(factor, 1/factor) < noticeable {
		factor = 1
	}
	for g := range gauges {
		for side := range v.envelopes[g] {
			e := &v.envelopes[g][side]
			e.open, e.precedent = 0, peak{}
			e.stretch(factor)
		}
		m := &v.movements[g]
		m.usual.mean, m.distance.mean = float64(narrow(factor*m.usual.mean)), float64(narrow(factor*m.distance.mean))
	}
	v.motion[valueGauge] = float64(values[0])
	v.resume(v.scale())
	v.values = v.values[:len(values)/2]
	for i, value := range values[len(values)/2:] {
		v.read(value)
		then := c
		then.row -= uint32((len(values)+1)/2 - 1 - i)
		v.learn(then)
	}
	v.setLimits(c)
}

func (v *view) code(f *codec.Fields) {
	v.sample.code(f)
	codec.Int(f, &v.seen)
	f.Require(v.seen >= 0)
	for g := range gauges {
		f.Floats(&v.motion[g], &v.readings[g], &v.movements[g].last)
		v.movements[g].usual.code(f)
		v.movements[g].distance.code(f)
		v.envelopes[g][0].code(f)
		v.envelopes[g][1].code(f)
	}
	v.dependence[ofLevel].code(f)
	v.dependence[ofSpread].code(f)
}
