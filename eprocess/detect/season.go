package detect

import (
	"math"
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// A season forecasts a series from earlier days and weeks, and keeps score of whether that helps.
type season struct {
	daily  profile // or of the period that the design gives
	weekly profile // unused, with no bins, beside a period other than a day or a week

	flatError, dailyError       average // without a season and with the daily one
	weeklyError, dailyErrorThen average // with the weekly one, and with the daily one on the same rows
	roughness                   [roughnessBins]average
	overallRoughness            average

	// Until this position a new level is still entering the profiles, and any recent day is a fair forecast.
	unsettledUntil int64
}

const (
	secondsADay   = 24 * 60 * 60
	secondsAWeek  = 7 * secondsADay
	dailyBins     = 288
	weeklyBins    = 336
	weeksKept     = 3
	roughnessBins = 12
)

func newSeason(r Rank) season {
	s := season{daily: profile{length: secondsADay, bins: dailyBins, periods: mostPeriods}, unsettledUntil: math.MinInt64}
	switch length := int64(r.Season / time.Second); {
	case r.Period > 0:
		s.daily.length, s.daily.bins = r.Period, min(r.Period, dailyBins+weeklyBins/2)
	case length == 0, length == secondsADay, length == secondsAWeek:
		s.weekly = profile{length: secondsAWeek, bins: weeklyBins, periods: weeksKept}
	default:
		s.daily.length, s.daily.bins = length, min(length, dailyBins)
	}
	return s
}

// A forecast is what a season expects of one row.
type forecast struct {
	known         bool
	daily, weekly float64 // weekly is NaN during the first week
	best          float64
	lo, hi        float64 // any value between these is as expected
	noise         float64 // forecasts that are closer than this are the same one
	ready         bool    // it rests on more than one period, so that one incident can't have made it
	scale         float64 // the usual error at this time, relative to the usual error
}

// residual is a value's distance from the forecast, on a scale that is the same at all times. Where another forecast
// is far from the best one and fits the value, that one counts.
func (f *forecast) residual(value float64) float64 {
	expected := f.best
	if nearest := min(max(value, f.lo), f.hi); math.Abs(nearest-f.best) > f.noise {
		expected = nearest
	}
	if math.Abs(value-expected) <= rounding*math.Abs(expected) {
		return 0
	}
	return (value - expected) / f.scale
}

func (f *forecast) allow(value float64) { f.lo, f.hi = min(f.lo, value), max(f.hi, value) }

func (s *season) forecast(position int64, step float64) (f forecast) {
	days, known := s.daily.recall(position, step)
	if !known {
		return forecast{scale: 1}
	}
	usual, steepness := days.usual(math.NaN())
	f = forecast{known: true, daily: usual, weekly: math.NaN(), best: usual, lo: usual, hi: usual, scale: s.scaleAt(position)}
	const noise = 3 // usual errors
	f.ready, f.noise = len(days.before) > 1, noise*s.overallRoughness.mean*f.scale
	if len(days.before) == 2 {
		f.allow(float64(days.before[0]))
		f.allow(float64(days.before[1]))
	}
	if weeks, known := s.weekly.recall(position, step); known {
		var weeklySteepness float64
		f.weekly, weeklySteepness = weeks.usual(f.daily)
		switch several := len(weeks.before) > 1; {
		case several && s.weeksDiffer():
			f.best, f.lo, f.hi, steepness = f.weekly, f.weekly, f.weekly, weeklySteepness
		case !several || s.weeklyError.mean <= s.dailyErrorThen.mean:
			f.allow(f.weekly) // it may be a weekend, or the echo of an incident: neither is held against the value
		}
	}
	// Where the pattern is steep, a straight line between two bins misses it by up to this share of the rise.
	const slack = 0.5
	f.lo, f.hi = f.lo-slack*steepness, f.hi+slack*steepness
	if position < s.unsettledUntil {
		for _, mean := range days.before {
			f.allow(float64(mean))
		}
		f.best = float64(days.before[0])
	}
	return f
}

func (s *season) weeksDiffer() bool {
	const gain = 0.9
	return s.weeklyError.mean < gain*s.dailyErrorThen.mean
}

// helps reports whether the forecasts beat the series' centre.
func (s *season) helps() bool {
	best := s.dailyError.mean
	if s.weeksDiffer() {
		best *= s.weeklyError.mean / s.dailyErrorThen.mean
	}
	return best < seasonGain*s.flatError.mean
}

func (s *season) roughnessAt(position int64) *average {
	if position %= s.daily.length; position < 0 {
		position += s.daily.length
	}
	return &s.roughness[int(float64(position)/float64(s.daily.length)*roughnessBins)%roughnessBins]
}

// scaleAt is drawn towards 1 while it rests on few values.
func (s *season) scaleAt(position int64) float64 {
	const priorValues, least = 12, 0.2
	here, overall := s.roughnessAt(position), s.overallRoughness.mean
	if overall == 0 {
		return 1
	}
	return min(max((here.mean/overall*here.count+priorValues)/(here.count+priorValues), least), 1/least/least)
}

// score compares the forecasts with a value. No one value counts for more than a few usual errors.
func (s *season) score(f *forecast, value, step float64, plain *sample) {
	const memory, mostErrors = 1000, 4
	most := math.Inf(1)
	if s.flatError.count > warmUp && s.flatError.mean > 0 {
		most = mostErrors * max(s.flatError.mean, plain.scale())
	}
	miss := func(forecast float64) float64 { return smaller(math.Abs(value-forecast), most) }
	s.flatError.add(miss(plain.centre()), memory)
	s.dailyError.add(miss(f.daily), memory)
	if !math.IsNaN(f.weekly) {
		week := max(secondsAWeek/max(step, 1), warmUp)
		s.weeklyError.add(miss(f.weekly), week)
		s.dailyErrorThen.add(miss(f.daily), week)
	}
}

// learnRoughness takes the error at a normal value.
func (s *season) learnRoughness(f *forecast, position int64, value, grain float64) {
	const memory, mostErrors = 200, 6
	miss := math.Abs(value - f.best)
	if s.overallRoughness.count > warmUp {
		miss = smaller(miss, mostErrors*s.overallRoughness.mean*f.scale+grain)
	}
	s.roughnessAt(position).add(miss, memory)
	s.overallRoughness.add(miss, memory*roughnessBins)
}

// add takes every value, normal or not: the medians leave out an incident, and take in a nightly job.
func (s *season) add(position int64, value float64) {
	if s.daily.add(position, value); s.weekly.bins > 0 {
		s.weekly.add(position, value)
	}
}

// unsettle follows a move to a new level. The medians have it after three periods.
func (s *season) unsettle(position int64) {
	if s.unsettledUntil = position + (mostPeriods/2+1)*s.daily.length; s.weeksDiffer() {
		s.unsettledUntil = position + (weeksKept/2+1)*secondsAWeek
	}
}

func (s *season) code(f *codec.Fields) {
	s.daily.code(f)
	s.weekly.code(f)
	f.Require(s.weekly.bins > 0 || s.weekly.means == nil)
	for _, a := range []*average{&s.flatError, &s.dailyError, &s.weeklyError, &s.dailyErrorThen, &s.overallRoughness} {
		a.code(f)
	}
	for i := range s.roughness {
		s.roughness[i].code(f)
	}
	codec.Int(f, &s.unsettledUntil)
}
