package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// rank learns what is normal from the series itself. Three things can open an incident:
//
//	a gauge beyond its limit, in the plain view of the series or in the view of what its season leaves
//	a bet on ranks that has won enough, which finds small lasting changes
//	a flat line
//
// Nothing is learnt during an incident. "rank" in docs/methods/detection.md describes the whole.
type rank struct {
	model *Model
	spec  *Rank

	origin          float64 // all else is kept as singles, relative to this
	start, position int64   // of the first row and the latest, in seconds of local time or in rows
	step            float64 // the usual distance between rows
	plain, seasonal view
	season          season
	tallies         []tally // of the bets
	flatline        flatline
	stirrings       stirrings
	trail           trail
	busy            float64 // the recent share of rows that were in incidents
	frequent        float64 // the number of incidents that have passed, fading over two days
	incident        incident

	// These describe the alarm that the latest row ended, and are not stored.
	ended       Change
	endedMoving bool // it lasted, and had not settled
}

func newRank(m *Model) watcher {
	return &rank{model: m, spec: m.rank, season: newSeason(*m.rank), tallies: make([]tally, len(m.rankBets))}
}

// A row is a value on its way through the detector.
type row struct {
	moment
	value    float64 // less the origin
	forecast forecast
	seasonal bool       // it is judged against the forecast
	swings   [2]float64 // of the two views, before it
	caution  caution
}

func (r *rank) view(seasonal bool) *view {
	if seasonal {
		return &r.seasonal
	}
	return &r.plain
}

// unit turns a distance in the row's view into the units of the values.
func (w *row) unit() float64 {
	if w.seasonal {
		return w.forecast.scale
	}
	return 1
}

// observe takes a row of counts as one value: its mean.
func (r *rank) observe(o eprocess.Observation, now moment) Event {
	value := o.Value / size(o)
	if r.plain.seen < firstFit {
		r.begin(value, now)
		return None
	}
	w := r.read(value, now)
	flat := r.flatline.read(value, w.caution, !now.paused)
	found := r.departure(&w)
	if r.incident.open {
		return r.follow(&w, found)
	}
	won, stirred := r.bet(&w), r.stirred(&w)
	switch {
	case found.excess > 0:
		r.openDeparture(&w, found)
	case won != nil:
		r.openShift(&w, won)
	case stirred:
		r.openStirred(&w)
	case flat:
		r.openFlat(&w)
	default:
		r.learn(&w)
		return None
	}
	return r.report()
}

// begin collects the first values, whose median is the origin.
func (r *rank) begin(value float64, now moment) {
	if r.advance(now); now.paused {
		return
	}
	r.trail.add(mark{micros: now.micros, value: value, below: -1})
	if len(r.trail.marks) < firstFit {
		return
	}
	var values [firstFit]float64
	for i := range values {
		values[i] = r.trail.back(i).value
	}
	r.origin = median(values[:])
	for i := firstFit - 1; i >= 0; i-- {
		value := r.trail.back(i).value - r.origin
		r.season.add(r.position-int64(float64(i)*r.step), value)
		r.plain.read(narrow(value))
		r.plain.learn(caution{})
	}
}

// advance finds a row's position in the season, and learns the step between rows. One long gap is not a new step.
func (r *rank) advance(now moment) {
	position := now.n
	if r.spec.Period == 0 {
		if r.spec.Location != nil {
			_, now.offset = time.UnixMicro(now.micros).In(r.spec.Location).Zone()
		}
		position = now.micros/1e6 + int64(now.offset)
	}
	switch gap := float64(position - r.position); {
	case len(r.trail.marks) == 0:
		r.start = position
	case gap > 0 && (r.step == 0 || gap < 2*r.step):
		r.step = gap
	case gap > 0:
		r.step = min(gap, 1.5*r.step)
	}
	r.position = position
}

// rowsADay counts rows as at least five minutes apart, so that a fast series has no shorter a memory in rows.
func (r *rank) rowsADay() float64 {
	if r.spec.Period > 0 {
		return dailyBins
	}
	return secondsADay / max(r.step, secondsADay/dailyBins)
}

// rowsToADay is the number of rows in a day, or in the design's period if that is longer.
func (r *rank) rowsToADay() float64 {
	if r.step == 0 || r.spec.Period > 0 {
		return float64(max(dailyBins/max(r.spec.Period, 1), 1) * max(r.spec.Period, 1))
	}
	return math.Round(float64(max(secondsADay, r.season.daily.length)) / r.step)
}

// read takes a value through the season and both views.
func (r *rank) read(value float64, now moment) row {
	r.advance(now)
	w := row{moment: now, value: value - r.origin, forecast: r.season.forecast(r.position, r.step)}
	w.swings = [2]float64{r.plain.motion[swingGauge], r.seasonal.motion[swingGauge]}
	if r.plain.read(narrow(w.value)); w.forecast.ready {
		r.seasonal.read(narrow(w.forecast.residual(w.value)))
		if w.seasonal = r.incident.seasonal; !r.incident.open {
			w.seasonal = r.seasonal.ready(valueGauge) && r.season.helps()
		}
	}
	if !now.paused {
		// An incident's first rows would count against a season that is sound. Its later ones may be the season.
		if w.forecast.known && (!r.incident.open || r.incident.rows > warmUp) {
			r.season.score(&w.forecast, w.value, r.step, &r.plain.sample)
		}
		r.season.add(r.position, w.value)
	}
	v := r.view(w.seasonal)
	d := &v.dependence[ofLevel]
	w.caution = caution{row: uint32(now.n), strictness: r.model.strictness, independent: d.independent()}
	w.caution.folds = foldsBase + r.model.strictness + foldsShortMemory*d.shortMemory()
	r.plain.guessGrain(w.caution)
	const busyMemory = 2000 // rows
	r.frequent -= r.frequent / (2 * r.rowsADay())
	if r.busy -= r.busy / busyMemory; r.incident.open {
		r.busy += 1.0 / busyMemory
	}

	// In the seasonal view, the band reaches from the ends of the forecast.
	m := mark{micros: now.micros, value: value, deviation: narrow((v.motion[valueGauge] - v.level) * w.unit()), below: -1}
	if v.ready(valueGauge) {
		reach, offset := &v.envelopes[valueGauge], v.level-v.centre()
		m.below = narrow(max(float64(reach[0].limit)+offset, 0) * w.unit())
		m.above = narrow(max(float64(reach[1].limit)-offset, 0) * w.unit())
	}
	r.trail.add(m)
	return w
}

// awaitingSeason reports whether the design gives a season that is not known yet: its first period, and two more days or periods.
func (r *rank) awaitingSeason() bool {
	length := max(int64(r.spec.Season/time.Second), r.spec.Period)
	return length > 0 && r.position-r.start < length+2*r.season.daily.length
}

// A finding is a departure in one of the views.
type finding struct {
	departure
	seasonal bool
}

func (r *rank) departure(w *row) finding {
	const patternError = 0.02 // of its scale: a pattern with no noise is still learnt with some error
	floor := rounding*math.Abs(r.plain.centre()) + 1e-12*math.Abs(r.origin) + math.SmallestNonzeroFloat32
	found := finding{departure: r.plain.departure(w.caution.row, r.rowsADay(), floor)}
	if w.seasonal {
		g := found.gauge
		left := r.seasonal.readings[g] * w.unit() * float64(found.side)
		if g != swingGauge && left < explainedShare*math.Abs(r.plain.readings[g]) {
			found.excess = 0
		}
		floor += patternError * r.plain.scale()
		if other := r.seasonal.departure(w.caution.row, r.rowsADay(), floor); other.excess > found.excess {
			found = finding{other, true}
		}
	}
	if found.excess > 0 && r.awaitingSeason() && !r.beyondAnySeason(w) {
		found.excess = 0
	}
	return found
}

// beyondAnySeason reports whether a value is too far out to be the first morning, or the first weekend.
func (r *rank) beyondAnySeason(w *row) bool {
	const dwarfs, weekend = 4, 2 // times the series' level; days
	if e, distance := r.plain.facing(valueGauge); distance >= dwarfs*max(float64(e.limit), math.Abs(r.origin+r.plain.centre())) {
		return true
	}
	if r.position-r.start <= (weekend+1)*r.season.daily.length {
		return false
	}
	lo, hi := r.season.daily.extremes()
	return w.value < lo-(hi-lo)/4 || w.value > hi+(hi-lo)
}

// bet settles the bets on a row, and returns one that has won enough to open an incident.
func (r *rank) bet(w *row) (won *rankBet) {
	v := r.view(w.seasonal)
	s := v.scores(float32(v.motion[valueGauge]))
	var stirring [2]bool
	for i := range r.tallies {
		b, t := &r.model.rankBets[i], &r.tallies[i]
		d := &v.dependence[b.score]
		stake := d.stake
		// The noise of a seasonal series falls with its level, as on a weekend, and that is no news.
		if r.awaitingSeason() || w.seasonal && b.score == ofSpread && b.shift < 0 {
			stake = 0
		}
		const stirringRun = 2
		t.add(stake*b.logGain(d.unbiased(s[b.score], b.shift)), w.moment)
		stirring[b.score] = stirring[b.score] || t.run > stirringRun
		if t.run > stirringRun && t.sum*stake*b.weight >= r.model.design.FalseAlarmEvery {
			won = b
		}
	}
	if !w.paused {
		v.dependence[ofLevel].add(s[ofLevel], stirring[ofLevel])
		v.dependence[ofSpread].add(s[ofSpread], stirring[ofSpread])
	}
	return won
}

func (r *rank) stirred(w *row) bool {
	idle := r.plain.quantile(cells/8) == r.plain.quantile(cells-cells/8)
	if !idle && r.stirrings.tally.run == 0 {
		return false
	}
	return r.stirrings.read(r.plain.readings[valueGauge] != 0, w.moment, r.model.design.FalseAlarmEvery)
}

func (r *rank) learn(w *row) {
	if w.paused {
		return
	}
	if r.plain.learn(w.caution); w.forecast.known {
		r.season.learnRoughness(&w.forecast, r.position, w.value, r.plain.grain)
	}
	if w.forecast.ready {
		r.seasonal.learn(w.caution.ofSeason())
	}
}

func (c caution) ofSeason() caution {
	c.folds += foldsSeasonal
	return c
}

func (r *rank) firing() bool { return r.incident.reported }

func (r *rank) describe(s *Status) {
	// A gauge stakes all on passing its limit, so until then only the bets have any evidence.
	if s.LogE = r.model.logThreshold; !r.firing() {
		s.LogE = min(logSum(r.tallies, func(i int) float64 { return r.model.rankBets[i].weight }), s.LogE)
	}
	switch {
	case r.firing():
		s.Baseline = r.incident.baseline
	case len(r.trail.marks) == 0 || r.trail.back(0).below < 0:
		s.Learning = true
	default:
		s.Baseline = r.expected()
	}
	if r.spec.Period == 0 && r.seasonal.ready(valueGauge) && r.season.helps() {
		if s.Season = time.Duration(r.season.daily.length) * time.Second; r.season.weeksDiffer() {
			s.Season = secondsAWeek * time.Second
		}
	}
}

// expected is the level that was expected of the latest row.
func (r *rank) expected() float64 {
	m := r.trail.back(0)
	if m.deviation == narrow(r.plain.motion[valueGauge]-r.plain.level) {
		return r.origin + r.plain.level // exactly, which a difference from a far value is not
	}
	return m.value - float64(m.deviation)
}

func (r *rank) recent(most int, n int64) []Point {
	points := make([]Point, min(most, len(r.trail.marks)))
	for i := range points {
		points[i] = r.trail.point(len(points)-1-i, n)
	}
	return points
}

func (r *rank) code(f *codec.Fields, _ bool) {
	f.Floats(&r.origin, &r.step, &r.busy, &r.frequent)
	codec.Int(f, &r.start)
	codec.Int(f, &r.position)
	r.plain.code(f)
	r.seasonal.code(f)
	r.season.code(f)
	for i := range r.tallies {
		r.tallies[i].code(f)
	}
	r.flatline.code(f)
	r.stirrings.code(f)
	r.trail.code(f)
	r.incident.code(f)
	f.Require(!r.incident.open || len(r.trail.marks) > 0)
}
