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

// jump is the size of the values that make the tail heavier than normal, which a few rows can't rule out.
func (t *tail) jump(rows float64) float64 {
	if t.squares == 0 {
		return 0
	}
	spread := math.Sqrt(t.squares / (rows - 1))
	return max(t.squares/t.sizes-math.Sqrt(math.Pi/2)*spread, 0) + 2*spread/rows
}

// unseen is the variance that rare large values would bring to the contrast, for each unit by which they moved it.
// Two arms that are alike lack them equally often, so it grows with the effect, a distance in the contrast. It is wide
// while only a few large values have been seen, and data that have never varied set it no limit. The constants
// come from simulations of lognormal values and rare purchases.
func (p *means) unseen(effect float64) float64 {
	c, t := &p.tails[Control], &p.tails[Treatment]
	sizes, squares := c.sizes+t.sizes, c.squares+t.squares
	if squares == 0 {
		return math.Inf(1)
	}
	n0, n1 := p.arms[Control].n, p.arms[Treatment].n
	jump := max(c.jump(p.data[Control].rows), t.jump(p.data[Treatment].rows))
	unlike := min(effect/p.weight*(n0+n1)/sizes, 3)
	if p.model.design.Ratio {
		unlike = min(unlike, 1) // a ratio's variance already grows with θ
	}
	few := 20 * (squares / sizes) / sizes
	return jump * p.weight / min(n0, n1) * unlike * (3 + few*few)
}
