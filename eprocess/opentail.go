package eprocess

import "math"

// RareShare is the share of an arm's values that must have had its chance to show before a [Mean] is said
// to be within a margin.
const RareShare = 1. / 500

// An openTail says that rare values, which no row has shown yet, could move θ.
type openTail struct {
	// rows is the size of the smaller arm. It is 0 for a model that rules such values out.
	rows float64
	// reach is how far θ would move if all of an arm's values were at the cap. It is +Inf without one.
	reach float64
}

// with is for the rows of two studies.
func (t openTail) with(other openTail) openTail {
	return openTail{t.rows + other.rows, max(t.reach, other.reach)}
}

// Rarest is the share of an arm's values that could be of a kind not seen yet, but for a chance of alpha.
// It is 0 for a model whose limits or distribution say what such values can do. For [Mean], intervals
// and risk bounds hold only if values rarer than this don't matter.
func (s Summary) Rarest(alpha float64) float64 {
	if s.tail.rows == 0 {
		return 0
	}
	// (1 − share)^rows = alpha.
	return -math.Expm1(math.Log(alpha) / s.tail.rows)
}

// Hides reports whether it is too early to say that θ is on the estimate's side of a limit: values as common
// as [RareShare] could still be unseen, and no cap keeps them from carrying θ that far.
func (s Summary) Hides(limit, alpha float64) bool {
	share := s.Rarest(alpha)
	return share > RareShare && share*s.tail.reach >= math.Abs(limit-s.Estimate)
}
