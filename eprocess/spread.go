package eprocess

import "math"

// GuardAlpha is the chance that a model's guard ever fires on data that meet the model's assumptions.
const GuardAlpha = 0.001

// A neighbour is an observation that waits for the next one of its arm. Comparing neighbours leaves a guard blind to drift.
type neighbour struct{ value, count float64 }

// pair returns the observation that was waiting, if one was; if not, this one waits.
func (n *neighbour) pair(value, count float64) (neighbour, bool) {
	waiting := *n
	if waiting.count == 0 {
		*n = neighbour{value, count}
		return waiting, false
	}
	*n = neighbour{}
	return waiting, true
}

// spread is the guard against data that vary more than the model allows. It sums the squares of
// independent terms that the model makes standard normal, or sub-Gaussian.
type spread struct{ squares, terms float64 }

// add takes a term with a weight of at most 1, which by Jensen's inequality keeps the tests valid.
func (s *spread) add(square, weight float64) {
	s.squares, s.terms = s.squares+float64(weight*square), s.terms+weight
}

// guardWeight keeps the larger arm from drowning out the smaller, whose spread matters more to the test.
func (m *Model) guardWeight(arm Arm) float64 {
	odds := m.design.Allocation / (1 - m.design.Allocation)
	if arm == Treatment {
		odds = 1 / odds
	}
	return min(odds, 1)
}

// spreadLines are the likelihood-ratio tests of three greater variances, each at a third of GuardAlpha,
// as lines that squares must not cross. The mildest lets a standard deviation 10% too small pass.
var spreadLines = func() (lines [3]struct{ start, slope float64 }) {
	for i, variance := range []float64{1.5, 3, 12} {
		gain := (1 - 1/variance) / 2
		lines[i].start, lines[i].slope = math.Log(3/GuardAlpha)/gain, math.Log(variance)/2/gain
	}
	return lines
}()

func (s *spread) fired() bool {
	if s.squares < spreadLines[2].start+spreadLines[0].slope*s.terms {
		return false
	}
	for _, line := range spreadLines {
		if s.squares >= line.start+line.slope*s.terms {
			return true
		}
	}
	return false
}

// temper divides the default collection's evidence by the excess variance, once a threefold excess is likelier
// than none. That keeps most wrong rejections from coming before the guard can fire, and widens the interval
// to fit the data. Lowering an e-value never breaks its promise.
func (s *spread) temper(m *Model, logE float64) float64 {
	if logE <= 0 || m.ladder == nil || s.squares <= spreadLines[1].slope*s.terms {
		return logE
	}
	return logE * s.terms / s.squares
}

// ratio is how many times the standard deviation exceeds the model's.
func (s *spread) ratio() float64 { return math.Sqrt(s.squares / s.terms) }
