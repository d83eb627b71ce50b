package detect

import (
	"math"
	"slices"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// firstRank is what rank needs of its state in the first format.
type firstRank struct {
	history  []float64 // values or, with a season, their standardised distances from it
	incident []float64 // the same since the alarm
	lead     int       // how many of history's last values came after the onset
	onset    moment
	side     eprocess.Side // Both for an alarm about spread
	rows     int64         // since the alarm
	season   *firstSeason
}

// firstSeason has five periods of means for each bin, less offset. Positions are in microseconds or in rows.
type firstSeason struct {
	means, phases               []float32
	length, start, latest, seen int64
	offset                      float64
}

const firstPeriods = 5

// migrate learns again from the values that the first format kept, and goes on with its alarm.
func (r *rank) migrate(f *codec.Fields, firing bool, n int64) {
	old := readFirstRank(f, r.model)
	if f.Failed {
		return
	}
	if !firing {
		old.lead, old.incident = 0, nil
	}
	normal := len(old.history) - old.lead
	values := slices.Concat(old.history, old.incident)
	if !f.Require(!firing || normal > 0 && len(values) > normal) {
		return
	}
	value, at := old.timeline(values, n, r.spec)

	// A season's earlier periods are played first, with the noise of the values that were kept.
	first := 0
	if s := old.season; s != nil && normal > 0 {
		const mostRows = 5000
		first = -int(min(max(s.seen-int64(len(values)), 0), 2*s.length/s.step(), mostRows))
	}
	for i := first; i < len(values); i++ {
		if r.plain.seen < firstFit {
			r.begin(value(i, normal), at(i))
			continue
		}
		w := r.read(value(i, normal), at(i))
		switch r.flatline.read(value(i, normal), w.caution, true); {
		case i < normal:
			r.bet(&w)
			r.learn(&w)
		case i == normal:
			r.reopen(&w, old)
		default:
			r.incident.sized++
			r.resize()
			r.incident.peak = max(r.incident.peak, r.outward())
			r.incident.paged = r.incident.peak
		}
	}
	clear(r.tallies)
	f.Require(r.firing() == firing)
}

func (r *rank) reopen(w *row, old *firstRank) {
	kind, side := Level, old.side
	if side == eprocess.Both {
		kind, side = Swing, sideOf(float64(r.trail.back(0).deviation))
	}
	in := r.open(w, kind, side, 0)
	in.reported, in.rows, in.change.OnsetN, in.change.Onset = true, old.rows, old.onset.n, old.onset.time()
	r.resize()
}

// timeline returns the i-th kept value and its moment. Before the first, the noise of the normal ones repeats.
func (old *firstRank) timeline(values []float64, n int64, spec *Rank) (func(i, normal int) float64, func(i int) moment) {
	s := old.season
	at := func(i int) moment {
		back := int64(len(values) - 1 - i)
		if s == nil || spec.Period > 0 {
			return moment{n: n - back, micros: old.onset.micros} // their times were not kept
		}
		return moment{n: n - back, micros: s.latest - back*s.step()}
	}
	return func(i, normal int) float64 {
		if s == nil {
			return values[i]
		}
		usual := s.usual(s.latest - int64(len(values)-1-i)*s.step())
		if i < 0 {
			// A stride that shares no factor with the periods keeps the noise from looking like a pattern.
			const stride = 7919
			i = -i * stride % normal
		}
		return usual + values[i]
	}, at
}

func (s *firstSeason) step() int64 { return max((s.latest-s.start)/max(s.seen-1, 1), 1) }

// usual is the median of the nearest bin that has any means.
func (s *firstSeason) usual(position int64) float64 {
	bins := len(s.phases)
	periods := (float64(position-s.start) + 0.5) / float64(s.length)
	bin := int((periods - math.Floor(periods)) * float64(bins))
	for distance := range bins {
		var means []float64
		for _, mean := range s.means[(bin-distance+bins)%bins*firstPeriods:][:firstPeriods] {
			if !math.IsNaN(float64(mean)) {
				means = append(means, float64(mean))
			}
		}
		if len(means) > 0 {
			return s.offset + median(means)
		}
	}
	return s.offset
}

func readFirstRank(f *codec.Fields, m *Model) *firstRank {
	const mostHistory, mostIncident = 4096, 256
	old := &firstRank{season: readFirstSeason(f, m.rank)}
	var unused float64
	var count int64
	codec.List(f, &old.history, mostHistory, func(value *float64) { f.Floats(value) })
	codec.Int(f, &count)

	// Each side had three bets, and one more for an effect. Two on the spread came last.
	var betSides []eprocess.Side
	for _, side := range sides(m.design.Direction) {
		if betSides = append(betSides, side, side, side); m.design.Effect > 0 {
			betSides = append(betSides, side)
		}
	}
	if m.design.Direction == eprocess.Both {
		betSides = append(betSides, eprocess.Both, eprocess.Both)
	}
	tallies := make([]tally, len(betSides))
	for i := range tallies {
		tallies[i].code(f)
	}
	const pastSpikes = 4
	for range pastSpikes {
		f.Floats(&unused)
		codec.Int(f, &count)
	}
	var leader int
	f.Floats(&unused)
	f.Index(&leader, len(tallies))
	f.Index(&old.lead, len(old.history)+1)
	codec.List(f, &old.incident, mostIncident, func(deviation *float64) { f.Floats(deviation, &unused) })
	var ending recovery
	ending.code(f)
	old.onset, old.side, old.rows = tallies[leader].onset, betSides[leader], max(ending.rows, 0)
	// The onset's estimate could reach back so far as to leave no baseline.
	old.lead = min(old.lead, max(len(old.history)-warmUp, 1))
	return old
}

func readFirstSeason(f *codec.Fields, spec *Rank) *firstSeason {
	const binLength, fewestBins, mostBins, binsToARoughness = 5 * time.Minute, 288, 2016, 36
	s := &firstSeason{length: spec.Season.Microseconds()}
	bins := min(max(int64(spec.Season/binLength), fewestBins), mostBins)
	if spec.Period > 0 {
		s.length, bins = spec.Period, min(spec.Period, mostBins)
	}
	if s.length == 0 {
		return nil
	}
	var unused float64
	readProfile := func(bins int64) (means, phases []float32) {
		means, phases = make([]float32, bins*firstPeriods), make([]float32, bins)
		f.Singles(means)
		f.Singles(phases)
		codec.Int(f, new(int64))
		f.Floats(&unused, &unused, &unused, &unused, &unused)
		return means, phases
	}
	s.means, s.phases = readProfile(bins)
	readProfile(max(bins/binsToARoughness, min(bins, 8)))
	codec.Int(f, &s.start)
	codec.Int(f, &s.latest)
	codec.Int(f, &s.seen)
	f.Floats(&s.offset, &unused, &unused, &unused, &unused, &unused)
	return s
}
