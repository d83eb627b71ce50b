package selection

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// stop is the event that a walk crossed its boundary by the horizon.
type stop struct {
	seen    Estimate
	horizon float64
	// share is the part of the data that a walk with the mean seen needs to reach the boundary. It is below 1 after
	// an overshoot, as when one row brings thousands of observations.
	share float64
	// early and late are the crossings before and after that time.
	early, late passages
	// lastZ is the boundary at the horizon.
	lastZ float64
	// met is the boundary at the time that parts early from late.
	met passage
}

// farOut is the number of standard errors beyond which a likelihood, at e^−24 of its peak, no longer counts.
const farOut = 7

// reach leaves out what is that much rarer than a crossing with no drift at the time seen.
func (s *stop) reach() float64 {
	return math.Hypot(s.seen.Value/s.seen.StdErr*math.Sqrt(s.share), farOut)
}

// crossings sums over the early and the late ones.
func (s *stop) crossings(theta float64) (chance, score, square float64) {
	chance, score, square = s.early.sums(theta, s.reach())
	lateChance, lateScore, lateSquare := s.late.sums(theta, s.reach())
	return chance + lateChance, score + lateScore, square + lateSquare
}

// given uses that the information, E[τ] + ∂² ln φ given selection, is the variance of the score given selection.
func (s *stop) given(theta float64) (logChance, information float64) {
	up, upScore, upSquare := s.crossings(theta)
	down, downScore, downSquare := s.crossings(-theta)
	chance := up + down
	score := (upScore - downScore) / chance
	// A drift too steep for the table still ends beyond the boundary.
	atLeast := max(chance, normalCDF(math.Abs(theta)*math.Sqrt(s.horizon)-s.lastZ), s.beyondWhenMet(math.Abs(theta)))
	if information = (upSquare+downSquare)/chance - score*score; !(information > 0) {
		information = math.Exp(-leastPast) * s.met.rootTime * s.met.rootTime // the time within which such a drift crosses
	}
	return math.Log(atLeast), information
}

// beyondWhenMet is the chance of being past the boundary at the time met, which is a floor to that of crossing by then.
func (s *stop) beyondWhenMet(theta float64) float64 {
	return normalCDF(theta*s.met.rootTime - s.met.z)
}

// tail orders results stagewise: the earlier the crossing, the higher. What an overshoot adds was not selected on,
// and joins in as an independent z-value, weighted by the root of its share.
func (s *stop) tail(theta float64) float64 {
	higher, _, _ := s.early.sums(theta, s.reach())
	higher = max(higher, s.beyondWhenMet(theta)) // as in given
	late, _, _ := s.late.sums(theta, s.reach())
	down, _, _ := s.crossings(-theta)
	return s.withOvershoot(theta, higher, late+down)
}

// stagewiseTail is tail for a walk that is sure to be selected in the end.
func (s *stop) stagewiseTail(theta float64) float64 {
	higher, _, _ := s.early.sums(theta, s.reach())
	higher = min(max(higher, s.beyondWhenMet(theta)), 1)
	return s.withOvershoot(theta, higher, 1-higher)
}

// withOvershoot takes the chances of a higher and of a lower crossing.
func (s *stop) withOvershoot(theta, higher, lower float64) float64 {
	const leastChance = 1e-300
	crossing := mathext.NormalQuantile(max(min(higher, lower)/(higher+lower), leastChance))
	if lower < higher {
		crossing = -crossing
	}
	return normalCDF(math.Sqrt(s.share)*crossing + (1-s.share)*(theta-s.seen.Value)/s.seen.StdErr)
}

// mostSpent leaves the rest of alpha to the error of the Gaussian limit. TestStoppedBiasAndCoverage fixes it.
const mostSpent = 0.7

// interval spans the θ that are accepted. The tail is not monotone: an early crossing fits a steep drift,
// but also a fluke with no drift, so the θ between those are spanned though their own test refuses them. They then
// waste the alpha of their lower end. The upper end takes it up, until mostSpent of alpha is spent in all.
func (s *stop) interval(alpha float64) Interval {
	lo := s.lowest(func(theta float64) float64 { return s.tail(theta) - alpha/2 })
	// Only after one of these crossings does the interval leave out the null, and with it any positive θ from below.
	earliest := slices.Concat(s.early, s.late).first(alpha)
	return Interval{lo, s.highest(func(theta float64) float64 {
		tail := s.tail(theta)
		if tail > 1-alpha/4 || theta <= 0 {
			return tail - (1 - alpha/2)
		}
		chance, _, _ := earliest.sums(theta, s.reach())
		logChance, _ := s.given(theta)
		return tail - (1 - max(alpha/2, mostSpent*alpha-chance/math.Exp(logChance)))
	})}
}

// lowest returns the least θ at which f is not negative.
func (s *stop) lowest(f func(theta float64) float64) float64 {
	grid := s.grid(s.seen)
	i := 1
	for i < len(grid)-1 && f(grid[i]) < 0 {
		i++
	}
	return solve(f, grid[i-1], grid[i])
}

// highest returns the greatest θ at which f is not positive.
func (s *stop) highest(f func(theta float64) float64) float64 {
	grid := s.grid(s.seen)
	i := len(grid) - 2
	for i > 0 && f(grid[i]) > 0 {
		i--
	}
	return solve(f, grid[i], grid[i+1])
}

// grid runs across the null, where φ is least, and is finest there, where φ changes on the scale of the horizon.
func (s *stop) grid(e Estimate) []float64 {
	const (
		pastNull = 3 // standard errors
		// A step is at most this share of a standard error, and this share of the distance from the null.
		ofError, ofDistance = 0.5, 0.2
	)
	lo := min(e.Value-farOut*e.StdErr, max(-pastNull*e.StdErr, e.Value-furthestZ*e.StdErr))
	hi := max(e.Value+farOut*e.StdErr, min(pastNull*e.StdErr, e.Value+furthestZ*e.StdErr))
	finest := ofError / math.Sqrt(s.horizon)
	grid := []float64{lo}
	for theta := lo; theta < hi; {
		theta = max(theta+min(ofError*e.StdErr, ofDistance*math.Hypot(theta, finest)), math.Nextafter(theta, hi))
		grid = append(grid, theta)
	}
	return grid
}
