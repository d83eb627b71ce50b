package eprocess

import "math"

// GuardAlpha is the chance that a model's guard ever fires on data that meet the model's assumptions.
const GuardAlpha = 0.001

// A neighbour is an observation that waits for the next one of its arm. Comparing neighbours leaves a guard
// blind to drift.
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

// spread measures how much more the data vary than their model says. It sums the squares of independent terms
// to which the model gives a variance of 1. See "Allowances" and "Guards" in docs/methods/e-processes.md.
type spread struct{ squares, terms float64 }

// add takes a term with a weight of at most 1, which by Jensen's inequality keeps the guard valid.
func (s *spread) add(square, weight float64) {
	s.squares, s.terms = s.squares+float64(weight*square), s.terms+weight
}

func (s *spread) absorb(other *spread) {
	s.squares, s.terms = s.squares+other.squares, s.terms+other.terms
}

// watch adds the standardised difference between neighbours. A value is the sum of count observations with this sd.
func (s *spread) watch(last *neighbour, value, count, sd, weight float64) {
	if other, ok := last.pair(value, count); ok {
		gap := value*other.count - other.value*count
		s.add(gap*gap*(1/(sd*sd*count*other.count*(count+other.count))), weight)
	}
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

// fired is the guard: the data are beyond doubt more spread out than the model says.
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

// ratio is how many times the standard deviation exceeds the model's.
func (s *spread) ratio() float64 { return math.Sqrt(s.squares / s.terms) }

// An allowance is a factor of at least 1 by which the evidence takes the variance to exceed the model's.
// Log likelihood ratios are divided by it, as in a quasi-likelihood (Wedderburn 1974).
type allowance float64

// on lowers a log likelihood ratio, and never raises it, so that data which fit the model keep their exact test.
func (a allowance) on(logRatio float64) float64 {
	if logRatio > 0 && a > 1 {
		return logRatio / float64(a)
	}
	return logRatio
}

// TestMisfitsKeepThePromise and TestAllowancesCostLittle fix these between them.
const (
	// An excess of variance is ignored up to chanceExcess standard errors, and counts in full from plainExcess.
	chanceExcess, plainExcess = 0.6, 1.6
	// A variance from k terms is raised by the factor 1 + fewTerms/k, as Student's t widens an interval.
	fewTerms = 4
)

// shown is the allowance for the excess that the terms show.
func (s *spread) shown() allowance {
	if s.squares <= s.terms {
		return 1
	}
	return 1 + allowance(credible(s.squares, s.terms)*(s.squares/s.terms*(1+fewTerms/max(s.terms, 1))-1))
}

// credible is how much of an excess to believe, from 0 to 1, given a sum of squares that is χ² without one.
func credible(squares, terms float64) float64 {
	z := (squares - terms) / math.Sqrt(2*terms)
	return min(max((z-chanceExcess)/(plainExcess-chanceExcess), 0), 1)
}

// earlyDoubt is the allowance while there are too few terms to show an excess. It starts at first, and
// falls to 1 by so many halvings.
func earlyDoubt(first, halvings float64) allowance {
	if halvings >= first {
		return 1
	}
	return allowance(max(first*math.Exp2(-halvings), 1))
}
