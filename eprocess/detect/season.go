package detect

import (
	"math"
	"time"
)

// A season learns the usual level and the usual roughness at each time of a repeating period.
type season struct {
	length    int64 // in microseconds, or in observations
	byCount   bool
	level     profile // of values less offset
	roughness profile // of absolute second differences, which ignore the pattern's own slope

	start, latest int64
	seen          int64
	offset        float64    // moves with each lasting change, so that the pattern need not be learnt again
	previous      [2]float64 // values, newest first
	typical       float64    // the median roughness over the period

	expected, scale float64 // at the latest observation
}

const (
	// remembered is the number of periods over which medians are taken: two incidents leave no echo.
	remembered = 5
	// A period is cut into bins of binLength, but no fewer than a day has and no more than a week.
	binLength  = 5 * time.Minute
	fewestBins = int64(24 * time.Hour / binLength)
	mostBins   = 7 * fewestBins
	// roughnessBins is how many bins share one estimate of roughness.
	roughnessBins = 36
)

func newSeason(d Design) *season {
	s := &season{length: d.Season.Microseconds(), scale: 1}
	bins := min(max(int64(d.Season/binLength), fewestBins), mostBins)
	if d.Period > 0 {
		s.length, s.byCount, bins = d.Period, true, min(d.Period, mostBins)
	}
	if s.length == 0 {
		return nil
	}
	s.level, s.roughness = newProfile(bins), newProfile(max(bins/roughnessBins, min(bins, 8)))
	s.level.trimmed = true
	return s
}

func (s *season) position(at moment) int64 {
	if s.byCount {
		return at.n
	}
	return at.micros
}

// periods is a position in units of the period. The half step keeps whole positions off the bins' edges.
func (s *season) periods(position int64) float64 {
	return (float64(position-s.start) + 0.5) / float64(s.length)
}

// read compares a value with what earlier periods lead one to expect, and learns from it.
// It returns false during the first period.
func (s *season) read(value float64, now moment) (reading, bool) {
	if s.seen == 0 {
		s.start, s.offset = s.position(now), value
	}
	s.latest = s.position(now)
	s.seen++
	at := s.periods(s.latest)
	s.level.advance(at)
	if s.roughness.advance(at) {
		s.typical = s.roughness.overall()
	}
	usual, known := s.level.at(at)
	s.expected, s.scale = s.offset+usual, s.scaleAt(at)

	s.level.add(at, value-s.offset)
	if s.seen > 2 {
		s.roughness.add(at, math.Abs(value-2*s.previous[0]+s.previous[1]))
	}
	s.previous = [2]float64{value, s.previous[0]}
	return reading{value - s.expected, s.scale}, known && math.Abs(at) >= 1
}

// echoes reports whether a spike in an earlier period may still be part of the pattern: a median
// needs three values to ignore one.
func (s *season) echoes() bool { return math.Abs(s.periods(s.latest)) < 3 }

// trust is a factor on the bets: a scale that is far from the typical one is also less precisely known.
func (s *season) trust() float64 { return 1 / (1 + math.Abs(math.Log(s.scale))/4) }

// absorbing reports whether a change is about to enter the pattern, where it would pass for a recovery.
func (s *season) absorbing(onset moment) bool {
	return s.periods(s.latest)-s.periods(s.position(onset)) >= remembered/2
}

// scaleAt is the roughness at this time relative to the typical one, drawn towards 1 while it rests on few values.
func (s *season) scaleAt(at float64) float64 {
	const prior = 24 // values
	roughness, known := s.roughness.at(at)
	if !known || s.typical == 0 {
		return 1
	}
	evidence := float64(s.seen) / float64(len(s.roughness.phases)) * min(1, remembered/math.Abs(at))
	return math.Pow(min(max(roughness/s.typical, 0.1), 10), evidence/(prior+evidence))
}

// move takes a lasting change, which began at onset, out of the pattern and into the offset.
func (s *season) move(shift float64, onset moment) {
	s.offset += shift
	s.level.lower(s.periods(s.position(onset)), shift)
}

func (s *season) code(c *codec) {
	s.level.code(c)
	s.roughness.code(c)
	codeInt(c, &s.start)
	codeInt(c, &s.latest)
	codeInt(c, &s.seen)
	c.floats(&s.offset, &s.previous[0], &s.previous[1], &s.typical, &s.expected, &s.scale)
}
