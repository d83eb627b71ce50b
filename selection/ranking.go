package selection

import "math/rand/v2"

// candidate is a node of a treap ordered by need. Each node knows the least of need − rank in its subtree, so the
// step-up of e-BH is one walk down from the root.
type candidate struct {
	left, right *candidate
	member      int
	need        float64
	priority    uint64
	count       int
	shortfall   float64
}

func newCandidate(member int) *candidate {
	return &candidate{member: member, priority: rand.NewPCG(uint64(member), uint64(member)).Uint64()}
}

func (c *candidate) before(d *candidate) bool {
	return c.need < d.need || c.need == d.need && c.member < d.member
}

func (c *candidate) size() int {
	if c == nil {
		return 0
	}
	return c.count
}

func (c *candidate) link(left, right *candidate) *candidate {
	rank := left.size() + 1
	c.left, c.right, c.count = left, right, rank+right.size()
	c.shortfall = c.need - float64(rank)
	if left != nil {
		c.shortfall = min(c.shortfall, left.shortfall)
	}
	if right != nil {
		c.shortfall = min(c.shortfall, right.shortfall-float64(rank))
	}
	return c
}

func (c *candidate) with(d *candidate) *candidate {
	switch {
	case c == nil || d.priority > c.priority:
		return d.link(c.split(d))
	case d.before(c):
		return c.link(c.left.with(d), c.right)
	}
	return c.link(c.left, c.right.with(d))
}

func (c *candidate) without(d *candidate) *candidate {
	switch {
	case c == d:
		return c.left.join(c.right)
	case d.before(c):
		return c.link(c.left.without(d), c.right)
	}
	return c.link(c.left, c.right.without(d))
}

func (c *candidate) split(at *candidate) (below, above *candidate) {
	if c == nil {
		return nil, nil
	}
	if c.before(at) {
		below, above = c.right.split(at)
		return c.link(c.left, below), above
	}
	below, above = c.left.split(at)
	return below, c.link(above, c.right)
}

func (c *candidate) join(above *candidate) *candidate {
	switch {
	case c == nil:
		return above
	case above == nil:
		return c
	case c.priority > above.priority:
		return c.link(c.left, c.right.join(above))
	}
	return above.link(c.join(above.left), above.right)
}

func (c *candidate) first() *candidate {
	for c.left != nil {
		c = c.left
	}
	return c
}

// passing is the largest rank whose need is at most rejected + rank, or 0.
func (c *candidate) passing(rejected int) int {
	if c == nil || c.shortfall > float64(rejected) {
		return 0
	}
	rank := c.left.size() + 1
	if more := c.right.passing(rejected + rank); more > 0 || c.need <= float64(rejected+rank) {
		return rank + more
	}
	return c.left.passing(rejected)
}
