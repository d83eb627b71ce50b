package eprocess

func (b *bets) modelOf() *Model { return b.model }

func (b *bets) base() *bets { return b }

func (b *bets) borrow(pool poolable) { b.pool = &baseOf(pool).blocks }

// earlier is what forecasts are made from.
func (b *bets) earlier() *blocks {
	if b.pool != nil {
		return b.pool
	}
	return &b.blocks
}

// setToSum adds up two strata. The second may be nil.
func (b *bets) setToSum(first, second *bets) {
	swings := b.swings
	*b = *first
	if b.pool = &b.blocks; second == nil {
		b.swings = poolSwings(swings, first.swings)
		return
	}
	b.swings = poolSwings(swings, first.swings, second.swings)
	b.absorb(&second.blocks, 0)
	for arm := range b.costs {
		b.costs[arm].merge(second.costs[arm], 1)
	}
}

// baseOf returns the bets of a process, or nil for none.
func baseOf(p poolable) *bets {
	if p == nil {
		return nil
	}
	return p.(interface{ base() *bets }).base()
}

// poolWorth is how many of a stratum's own observations the mean of all strata is worth, as a forecast.
// TestStrataKeepThePooledPower fixes it.
const poolWorth = 20

// centre draws an arm's own forecast towards the mean of all strata, while its stratum is small.
func (b *bets) centre(arm Arm, own float64) float64 {
	if b.pool == nil {
		return own
	}
	n, sum := b.pool.arms[arm].closed()
	seen, _ := b.arms[arm].closed()
	worth := min(n-seen, poolWorth)
	return min(max(own+((sum+0.5)/(n+1)-own)*worth/(worth+seen+1), 0), 1)
}
