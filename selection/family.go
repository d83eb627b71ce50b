package selection

import (
	"fmt"
	"math"
	"slices"
)

// ErrorRate is the kind of error that the members of a family share.
type ErrorRate uint8

const (
	// FDR bounds the expected share of false rejections, by weighted e-BH.
	FDR ErrorRate = iota
	// FWER bounds the chance of any false rejection, by a weighted union bound.
	FWER
	// None gives every member the whole of alpha.
	None
)

var errorRateNames = [...]string{FDR: "fdr", FWER: "fwer", None: "none"}

func (r ErrorRate) String() string { return errorRateNames[r] }

// MarshalText gives the name used in configs.
func (r ErrorRate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads "fdr", "fwer" or "none".
func (r *ErrorRate) UnmarshalText(text []byte) error {
	i := slices.Index(errorRateNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown error rate %q: use fdr, fwer or none", text)
	}
	*r = ErrorRate(i)
	return nil
}

// Family decides which of many hypotheses are rejected, at any time. Their e-values may be correlated, but under FDR
// one member's past must not predict another's future.
//
// Members are numbered 0, 1, 2… in order of arrival, and a number is never reused. Member i has a weight w(i), and
// the weights sum to at most 1. Under FDR every rejected member has e ≥ 1/(alpha·w·R), where e is its e-value when
// it was rejected and R the number rejected by now. So the share of false rejections is at most the sum of
// alpha·w·e over the true nulls, whose mean is at most alpha.
//
// Only candidates, the undecided members with e ≥ 1/alpha, take memory. To rebuild a family, call Restore and then
// Offer each candidate's current e-value, in any order. A Family is not safe for concurrent use.
type Family struct {
	rate       ErrorRate
	alpha      float64
	logFloor   float64
	size       int
	rejected   int
	candidates map[int]*candidate
	ranking    *candidate
}

// NewFamily returns a family of size members, or of a growing number when size is 0.
// A member numbered size or above has no share of alpha, and is never rejected.
func NewFamily(rate ErrorRate, alpha float64, size int) *Family {
	return &Family{rate: rate, alpha: alpha, logFloor: -math.Log(alpha), size: size, candidates: map[int]*candidate{}}
}

// Restore sets the number of members rejected before a restart.
func (f *Family) Restore(rejected int) { f.rejected = rejected }

// Rejected is the number of members rejected so far.
func (f *Family) Rejected() int { return f.rejected }

// Offer reports the current log e-value of an undecided member, and returns the members that are now rejected, in
// increasing order. One member's evidence can carry others with it.
//
// A candidate must be offered or withdrawn after each of its observations: its past e-values are not e-values now.
func (f *Family) Offer(member int, logE float64) []int {
	// The number of rejections, its own included, with which the member would pass.
	need := math.Ceil(math.Exp(f.logFloor + math.Log(f.divisor(member)) - logE))
	switch {
	case !(logE >= f.logFloor && need < math.Inf(1)):
		f.Withdraw(member)
		return nil
	case f.rate == FDR:
		f.rank(member, need)
		return f.stepUp()
	case need <= 1:
		f.rejected++
		return []int{member}
	}
	return nil
}

// Withdraw says that a member is no candidate: its e-value fell below 1/alpha, or it ended another way.
func (f *Family) Withdraw(member int) {
	if c, ok := f.candidates[member]; ok {
		f.ranking = f.ranking.without(c)
		delete(f.candidates, member)
	}
}

// Level is a member's share of alpha now. Intervals at these levels for the rejected members miss, on average, in
// at most alpha of the cases under FDR (e-BY), and hold all together under FWER.
func (f *Family) Level(member int) float64 { return f.levelWith(member, max(f.rejected, 1)) }

// LogThreshold is the log e-value at which an undecided member would be rejected now, on its own.
func (f *Family) LogThreshold(member int) float64 {
	return -math.Log(f.levelWith(member, f.rejected+1))
}

func (f *Family) levelWith(member, rejected int) float64 {
	if f.rate != FDR {
		rejected = 1
	}
	return f.alpha * min(1, float64(rejected)/f.divisor(member))
}

// divisor is 1/weight. In a growing family, block j = 0, 1, 2… ends at member 4·8^j and shares 2/((j+2)(j+3))
// equally. Those sum to 1, and fall so slowly that the millionth member pays only 33 times more than in a family
// of known size.
func (f *Family) divisor(member int) float64 {
	switch {
	case f.rate == None:
		return 1
	case f.size == 0:
		block, start, end := 0, 0.0, 4.0
		for float64(member) >= end {
			block, start, end = block+1, end, 8*end
		}
		return (end - start) * float64((block+2)*(block+3)/2)
	case member < f.size:
		return float64(f.size)
	}
	return math.Inf(1)
}

func (f *Family) rank(member int, need float64) {
	c, ok := f.candidates[member]
	switch {
	case !ok:
		c = newCandidate(member)
		f.candidates[member] = c
	case c.need == need:
		return
	default:
		f.ranking = f.ranking.without(c)
	}
	c.need = need
	f.ranking = f.ranking.with(c)
}

// stepUp rejects the largest set of candidates whose needs are all met once that set is rejected.
func (f *Family) stepUp() []int {
	var members []int
	for range f.ranking.passing(f.rejected) {
		member := f.ranking.first().member
		f.Withdraw(member)
		members = append(members, member)
	}
	f.rejected += len(members)
	slices.Sort(members)
	return members
}
