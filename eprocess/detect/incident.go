package detect

import (
	"cmp"
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// An incident is a stretch of rows that rank keeps out of its baseline. It is an alarm only if it is in a direction
// and of a size that matter.
type incident struct {
	open, reported bool
	seasonal       bool // it is measured against the season's forecast
	byBet          bool
	change         Change
	baseline       float64
	anchor         float64 // the deviation that counts as normal; after a leap, the one from which the series leapt
	swings         [2]float64

	rows      int64   // since it opened
	earlier   int64   // rows of the incidents from which it escalated
	sized     int64   // rows since the onset or the last escalation, from which its size is taken
	mildest   float64 // the size of the incident from which it escalated on the same side, or 0
	earlySize float64 // a third of the way to AcceptAfter. A change that has grown much since is a trend
	peak      float64 // the largest recent deviation
	paged     float64 // the peak when it was last reported
	recovery  float64 // a CUSUM of the evidence that it is over
	calm      int64   // rows since that last stood at 0
}

const (
	// An alarm escalates at a deviation of so many times its peak so far, or its peak when it was last reported.
	suddenlyWorse, steadilyWorse = 2, 4
	// settlingRows is for how many rows after an alarm a growing deviation is still the same news.
	settlingRows = 2
	// recoveryRows is the least number of normal rows that end an incident.
	recoveryRows = 3
	// sizingRows is the most rows from which a size is taken, so that it follows the series.
	sizingRows = 48
)

func (r *rank) open(w *row, kind Kind, side eprocess.Side, rowsBack int) *incident {
	v := r.view(w.seasonal)
	onset := moment{n: w.n - int64(rowsBack), micros: r.trail.back(min(rowsBack, len(r.trail.marks)-1)).micros}
	r.incident = incident{
		open: true, seasonal: w.seasonal, change: onset.change(side), baseline: r.expected(),
		swings: w.swings, sized: int64(rowsBack) + 1,
		peak: max(math.Abs(float64(r.trail.back(0).deviation)), v.envelope(valueGauge, side).height(0)*w.unit()/2),
	}
	r.incident.change.Kind, r.incident.paged = kind, r.incident.peak
	if !w.seasonal && v.tied() {
		// Among rare values, the first of the change weigh much in the mean.
		r.incident.anchor = v.meanWithout(rowsBack) - v.level
		r.incident.baseline += r.incident.anchor
	}
	r.plain.track()
	r.seasonal.track()
	return &r.incident
}

func (r *rank) openDeparture(w *row, found finding) {
	v := r.view(w.seasonal)
	band, distance := v.facing(valueGauge)
	switch g := found.gauge; {
	case g == swingGauge:
		r.open(w, Swing, sideOf(v.readings[fastGauge]), min(int(inertia[swingGauge])/2, len(r.trail.marks)-1))
	case g == leapGauge && distance <= float64(band.limit):
		// The values may well be usual ones. What counts is how much of the leap is left.
		leap := r.view(found.seasonal).readings[leapGauge]
		if found.seasonal {
			leap *= w.forecast.scale
		}
		in := r.open(w, Leap, found.side, 0)
		in.baseline -= in.anchor
		in.anchor, in.peak, in.paged = float64(r.trail.back(0).deviation)-leap, math.Abs(leap), math.Abs(leap)
		in.baseline += in.anchor
	default:
		r.open(w, Level, found.side, r.onset(found.side, int(3*inertia[g])))
	}
	r.resize()
}

func (r *rank) openShift(w *row, won *rankBet) {
	var rowsBack int
	for i := range r.tallies {
		if &r.model.rankBets[i] == won {
			rowsBack = int(min(w.n-r.tallies[i].onset.n, trailLength-1))
		}
	}
	switch {
	case won.score == ofLevel:
		r.open(w, Level, sideOf(won.shift), r.onset(sideOf(won.shift), rowsBack+1))
	case won.shift > 0:
		r.open(w, Swing, sideOf(r.view(w.seasonal).readings[mediumGauge]), rowsBack)
	default:
		r.open(w, Calm, eprocess.Below, rowsBack)
	}
	r.incident.byBet = true
	r.resize()
}

func (r *rank) openStirred(w *row) {
	r.open(w, Level, sideOf(r.plain.readings[valueGauge]), int(min(w.n-r.stirrings.tally.onset.n, trailLength-1)))
	r.resize()
}

func (r *rank) openFlat(w *row) {
	side := eprocess.Below
	if r.trail.back(0).deviation > 0 {
		side = eprocess.Above
	}
	r.open(w, Flat, side, int(r.flatline.repeats))
	r.resize()
}

// onset returns how many rows back a change of level most likely began, within so many rows.
func (r *rank) onset(side eprocess.Side, within int) (rowsBack int) {
	var sum, best float64
	for i := range min(within, len(r.trail.marks)) {
		sum += float64(side) * float64(r.trail.back(i).deviation)
		if fit := sum / math.Sqrt(float64(i+1)); fit > best {
			best, rowsBack = fit, i
		}
	}
	return rowsBack
}

// deviation is that of a recent row, in the incident's terms.
func (r *rank) deviation(rowsBack int) float64 {
	return float64(r.trail.back(rowsBack).deviation) - r.incident.anchor
}

// resize takes the incident's size from its latest rows: the median, or the mean where values are tied.
func (r *rank) resize() {
	in := &r.incident
	var buffer [sizingRows]float64
	deviations, mean := buffer[:min(in.sized, sizingRows, int64(len(r.trail.marks)))], 0.0
	for i := range deviations {
		if deviations[i] = r.deviation(i); in.change.Kind.ofSpread() {
			deviations[i] = math.Abs(deviations[i]) * float64(in.change.Direction)
		}
		mean += deviations[i] / float64(len(deviations))
	}
	// When the last few rows are of another order of size, they are what the series is doing now.
	const few, otherOrder = 3, 4
	latest := median(append(make([]float64, 0, few), deviations[:min(few, len(deviations))]...))
	size, sign := median(deviations), float64(in.change.Direction)
	if r.plain.tied() || sign*size <= 0 {
		size = mean
	} else if noise := r.view(in.seasonal).scale(); math.Abs(size) > otherOrder*max(math.Abs(latest), otherOrder*noise) {
		size, in.sized = latest, few
	}
	if sign*size > 0 || !in.change.Sized {
		in.change.Size, in.change.Sized = size, true
	}
}

// matters reports whether the design wants to hear of the incident as it now is.
func (r *rank) matters() bool {
	c, d := &r.incident.change, &r.model.design
	if d.Direction != eprocess.Both && c.Direction != d.Direction {
		return false
	}
	return math.Abs(c.Size) >= d.MinChange.of(r.incident.baseline)
}

// report raises the alarm for an incident that has come to matter.
func (r *rank) report() Event {
	if in := &r.incident; !in.reported && r.matters() {
		in.reported, in.paged = true, in.peak
		return Alarm
	}
	return None
}

// follow takes a row during an incident.
func (r *rank) follow(w *row, found finding) Event {
	in := &r.incident
	in.rows++
	in.sized++
	r.plain.track()
	r.seasonal.track()
	if r.worse(found) {
		return r.escalate(w)
	}
	if in.peak = max(in.peak, r.outward()); in.rows <= settlingRows {
		in.paged = in.peak
	}

	threshold := recoveryShare * r.model.logThreshold
	in.calm++
	if in.recovery += min(r.recoveryGain(w), 1.001*threshold/recoveryRows); !(in.recovery > 0) {
		in.recovery, in.calm = 0, 0
		r.resize()
		if size := math.Abs(in.change.Size); in.paged > steadilyWorse*steadilyWorse*size && in.sized >= 2*sizingRows {
			// It has eased so far, and for so long, that a return to its worst would be news again.
			in.peak = steadilyWorse * size
			in.paged = in.peak
		}
	}
	if in.rows == r.spec.AcceptAfter/3 {
		in.earlySize = math.Abs(in.change.Size)
	}
	switch {
	case in.recovery >= threshold:
		return r.recover(w)
	case !w.paused && r.lasted():
		return r.accept(w)
	case in.calm > 0:
		return None
	}
	return r.report()
}

// recoveryShare is the log evidence that ends an incident, as a share of that which opens one.
const recoveryShare = 0.6

// outward is the latest deviation in the incident's direction.
func (r *rank) outward() float64 {
	if in := &r.incident; !in.change.Kind.ofSpread() {
		return float64(in.change.Direction) * r.deviation(0)
	}
	return math.Abs(r.deviation(0))
}

// worse reports whether the latest row departs far beyond the incident so far, or on its other side.
func (r *rank) worse(found finding) bool {
	in, outward := &r.incident, r.outward()
	if found.excess == 0 {
		return false
	}
	band, distance := r.view(in.seasonal).facing(valueGauge)
	if distance <= float64(band.limit) {
		return false
	}
	if side := sideOf(float64(r.trail.back(0).deviation)); side != in.change.Direction && !in.change.Kind.ofSpread() {
		return !in.reported || -outward > in.peak/2
	}
	// A ramp that has just left the noise grows fourfold several times before it amounts to anything.
	const material = 0.1 // of the baseline
	steadily := outward > steadilyWorse*in.paged && outward > material*math.Abs(in.baseline)
	return in.rows > settlingRows && (outward > suddenlyWorse*in.peak || steadily)
}

// escalate starts the incident afresh from the latest row.
func (r *rank) escalate(w *row) Event {
	before := r.incident
	in := r.open(w, Level, sideOf(float64(r.trail.back(0).deviation)), 0)
	in.swings, in.earlier = before.swings, before.earlier+before.rows
	if before.reported && before.rows >= warmUp && before.change.Kind == Level && before.change.Direction == in.change.Direction {
		in.mildest = cmp.Or(before.mildest, math.Abs(before.change.Size))
	}
	r.resize()
	switch event := r.report(); {
	case event == Alarm && before.reported:
		return Escalated
	case before.reported:
		r.ended, r.endedMoving = before.change, false
		return Resolved
	default:
		return event
	}
}

// recoveryGain is the log likelihood ratio, at the latest row, of the incident being over to its going on.
func (r *rank) recoveryGain(w *row) float64 {
	in, v := &r.incident, r.view(w.seasonal)
	size := math.Abs(in.change.Size)
	switch in.change.Kind {
	case Flat:
		if r.flatline.repeats > 0 {
			return math.Inf(-1)
		}
		return math.Inf(1)
	case Swing, Calm:
		bet := rankBet{score: ofSpread, shift: spreadShift}
		if in.change.Kind == Calm {
			bet.shift = -spreadShift
		}
		return -bet.logGain(v.scores(float32(v.motion[valueGauge]))[ofSpread])
	case Leap:
		return r.model.logThreshold * recoveryShare * (0.5 - r.outward()/max(size, in.paged/2))
	}
	// A change that has only shrunk is no recovery, so a large one counts as just beyond the usual values.
	const beyond = 5 // standard deviations
	sd := max(v.scale()*w.unit(), size/1e6, math.SmallestNonzeroFloat32)
	usual := v.envelope(valueGauge, in.change.Direction).height(mostPeaks/2) * w.unit()
	shift := min(max(size, sd), max(beyond*sd, 2*usual, r.plain.grain, r.model.design.MinChange.of(in.baseline)))
	if in.mildest > 0 {
		shift = min(shift, max(in.mildest, sd))
	}
	outward := r.outward()
	if band, distance := v.facing(valueGauge); distance > float64(band.limit) {
		outward = math.Abs(outward) // too far on the other side is not normal either
	}
	gain := shift / sd * (shift/2 - outward) / sd
	if r.plain.tied() && r.plain.grain > 0 {
		// Counts vary more as they rise, so a few low ones say little.
		gain = min(gain, size*(size/2-outward)/max(sd*sd, size*r.plain.grain))
	}
	return gain
}

// lasted reports whether the incident is to be the new baseline. After two periods it enters the season's medians.
func (r *rank) lasted() bool {
	in := &r.incident
	if in.seasonal && float64(in.rows)*r.step >= float64(mostPeriods/2*r.season.daily.length) && in.rows >= warmUp {
		return true
	}
	// A series that keeps escalating is not described by its baseline at all.
	return in.rows >= r.spec.AcceptAfter || in.rows >= warmUp && in.earlier >= min(2*r.spec.AcceptAfter, 2*r.plain.seen)
}

// recover ends an incident that has passed. One that was brief, slight or a habit joins the baseline.
func (r *rank) recover(w *row) Event {
	in, v := &r.incident, r.view(w.seasonal)
	rows, excess := in.rows+1-in.calm, 0.0
	for g := valueGauge; g <= slowGauge; g++ {
		e := v.envelope(g, in.change.Direction)
		excess = max(excess, float64(e.open)/max(float64(e.limit), math.SmallestNonzeroFloat32))
	}
	const blip, long = 14, 59 // minutes
	minutes := float64(rows) / r.rowsADay() * 24 * 60
	r.frequent++
	habit := r.frequent > habitCount ||
		r.busy > habitShare && r.busy > float64(in.rows)/1000 // at least twice this incident's own share
	normal := !w.paused && (minutes < blip || excess < slightExcess && in.change.Kind == Level && !in.byBet ||
		excess < clearExcess && minutes < long || habit)
	r.plain.closeIncident(normal, w.caution)
	r.seasonal.closeIncident(normal, w.caution.ofSeason())
	r.plain.resume(in.swings[0])
	r.seasonal.resume(in.swings[1])
	if r.stirrings.tally.run > 0 && !w.paused {
		r.stirrings.dependence.upset(rows)
	}
	if in.byBet && !w.paused {
		score := ofLevel
		if in.change.Kind.ofSpread() {
			score = ofSpread
		}
		v.dependence[score].upset(rows)
	}
	return r.close(false)
}

// accept makes the incident's latest values the baseline.
func (r *rank) accept(w *row) Event {
	in := &r.incident
	if in.change.NewLevel = true; in.byBet && !in.seasonal && !in.change.Kind.ofSpread() {
		r.plain.dependence[ofLevel].upset(in.rows)
	}
	marks := make([]float64, min(in.earlier+in.rows+1, int64(len(r.trail.marks))))
	for i := range marks {
		marks[len(marks)-1-i] = r.trail.back(i).value
	}
	const growth = 1.5
	size := math.Abs(in.change.Size)
	moving := in.change.Kind == Level && in.earlySize > 0 && size > max(growth*in.earlySize, in.earlySize+r.view(in.seasonal).scale())
	values := make([]float32, len(marks))
	for i, value := range marks {
		values[i] = narrow(value - r.origin)
	}
	// Singles lose the detail of a level that is very far from the origin, so that one is learnt afresh.
	const far = 1e5
	if centre := median(marks); math.Abs(centre-r.origin) > far*(marks[len(marks)-1]-marks[0]) && marks[0] < marks[len(marks)-1] {
		*r = rank{model: r.model, spec: r.spec, season: newSeason(*r.spec), tallies: r.tallies, incident: *in}
		return r.close(moving)
	}
	if in.seasonal && in.change.Kind == Level {
		r.plain.shift(in.change.Size) // the latest values may be only a part of the season
	} else {
		r.plain.move(values, w.caution)
	}
	r.seasonal, r.busy = view{}, 0
	r.season.unsettle(r.position)
	if in.change.Kind == Flat {
		r.flatline.longest.limit = math.MaxFloat32 // until the run ends, and is learnt
	}
	return r.close(moving)
}

func (r *rank) close(moving bool) Event {
	r.ended, r.endedMoving = r.incident.change, moving
	reported := r.incident.reported
	r.incident.open, r.incident.reported = false, false
	r.stirrings.tally = tally{}
	if clear(r.tallies); reported {
		return Resolved
	}
	return None
}

func (r *rank) change() Change {
	if r.firing() {
		return r.incident.change
	}
	return r.ended
}

func (in *incident) code(f *codec.Fields) {
	for _, flag := range []*bool{&in.open, &in.reported, &in.seasonal, &in.byBet} {
		f.Flag(flag)
	}
	in.change.code(f)
	f.Floats(&in.baseline, &in.anchor, &in.swings[0], &in.swings[1], &in.mildest, &in.earlySize, &in.peak, &in.paged, &in.recovery)
	for _, count := range []*int64{&in.rows, &in.earlier, &in.sized, &in.calm} {
		codec.Int(f, count)
		f.Require(*count >= 0)
	}
}
