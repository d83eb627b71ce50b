package eprocess

import "math"

// tail measures an arm's heavy tail by the gaps between neighbouring rows. Those are blind to drift and to the
// other arm, and exactly 0 along the zeros between rare purchases.
type tail struct {
	value, denominator float64 // of the last row
	sizes, squares     float64 // the sums of the gaps' sizes, and of their squares
}

func (t *tail) add(value, denominator float64, first bool) {
	gap := value - t.value
	if denominator != t.denominator {
		gap = 2 * (value*t.denominator - t.value*denominator) / (denominator + t.denominator)
	}
	if gap = math.Abs(gap); !first {
		t.sizes, t.squares = t.sizes+gap, t.squares+gap*gap
	}
	t.value, t.denominator = value, denominator
}

// addSummary takes the gaps of a row that gives only its squared deviations to be those of normal data.
func (t *tail) addSummary(count, deviations float64) {
	sd := math.Sqrt(deviations / (count - 1))
	t.sizes, t.squares = t.sizes+count*2*sd/math.SqrtPi, t.squares+count*2*sd*sd
}

func (t *tail) absorb(other *tail) { t.sizes, t.squares = t.sizes+other.sizes, t.squares+other.squares }

// jump is the size of the values that make the tail heavier than normal: the gaps' size-weighted mean size, less
// what that is for normal data. A few rows can't rule out such values, so it is never below two gaps over their number.
func (t *tail) jump(rows float64) float64 {
	if t.squares == 0 {
		return 0
	}
	gap := math.Sqrt(t.squares / (rows - 1))
	return max(t.squares/t.sizes-math.Sqrt(math.Pi/2)*gap, 0) + 2*gap/rows
}

func (p *means) jump() float64 {
	return max(p.tails[Control].jump(p.data[Control].rows), p.tails[Treatment].jump(p.data[Treatment].rows))
}

func (p *means) smallerArm() float64 { return min(p.arms[Control].n, p.arms[Treatment].n) }

// The cases of lognormal values and rare purchases in TestLawErrorsStayWithinAlpha and
// TestOrdinaryDataKeepThePromise fix these.
const (
	// unseenFactor is how many times the variance of jumps like those seen is allowed for, as the unseen are larger.
	unseenFactor = 3
	// fewJumps is the number of large gaps below which that factor grows, with the inverse square of their number.
	fewJumps = 20
	// mostUnlike is the most that an effect counts for, in mean gaps.
	mostUnlike = 3
)

// unseen is the variance that rare large values would bring to the contrast, for each unit by which they moved it.
// Two arms that are alike lack them equally often, so it grows with the effect, a distance in the contrast.
// Data that have never varied set it no limit.
func (p *means) unseen(effect float64) float64 {
	both := p.tails[Control]
	if both.absorb(&p.tails[Treatment]); both.squares == 0 {
		return math.Inf(1)
	}
	// One jump moves the contrast by its size times a row's factor, and adds the square of that to the variance.
	perJump := p.jump() * p.weight / p.smallerArm()
	meanGap := both.sizes / (p.arms[Control].n + p.arms[Treatment].n)
	unlike := min(effect/p.weight/meanGap, mostUnlike)
	if p.model.design.Ratio {
		unlike = min(unlike, 1) // a ratio's variance already grows with θ
	}
	// The gaps are worth sizes²/squares equal ones.
	few := fewJumps * (both.squares / both.sizes) / both.sizes
	return perJump * unlike * (unseenFactor + few*few)
}
