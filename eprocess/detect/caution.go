package detect

import "math"

// setStakes returns, for each bet, its price and its caution: a factor of at most 1 on its log gains. By Jensen's inequality a fair bet stays
// fair under it. It makes up for the ways in which residuals fall short of being exchangeable; its constants
// were set on simulated and public series, and docs/methods/detection.md has what they achieve.
//
// Independence is the share of the baseline's values that count as independent, for its mean.
func setStakes(stakes []stake, bets []rankBet, bins []int, residuals *histogram, independence float64) []stake {
	var table [binCount]scores
	for bin := range table {
		if ranks := residuals.ranks(bin); ranks.hi > ranks.lo {
			table[bin] = ranks.scores()
		}
	}
	// On independent ranks, a bet seldom wins more than ln n in any stretch of n. One that won more on the
	// baseline itself has met dependence that the predictor missed, which bodes ill for the others of its kind too.
	n := float64(len(bins))
	allowed := math.Log(n) + 0.5
	worstLevel, worstSpread := 1.0, 1.0
	for _, bet := range bets {
		price := fairPrice(bet, residuals, &table)
		factor := allowed / max(allowed, bestStretch(bet, price, bins, &table))
		if bet.spread {
			worstSpread = min(worstSpread, factor)
		} else {
			worstLevel = min(worstLevel, factor)
		}
		stakes = append(stakes, stake{price, factor * factor})
	}

	// A short baseline gives a poor prediction.
	const halfTrusted = 20
	trust := n * independence / (n*independence + halfTrusted)
	for i, bet := range bets {
		switch {
		case bet.spread:
			const unevenSpread = 0.85 // real series are calmer at some times than at others
			stakes[i].caution *= trust * worstSpread * unevenSpread
		case bet.asked:
			stakes[i].caution *= trust * worstLevel
		default:
			// Real series drift by fractions of a standard deviation all the time, so such a change must last longer.
			standardDeviations := math.Abs(bet.shift) / math.Sqrt(independence)
			stakes[i].caution *= trust * worstLevel * min(1, standardDeviations)
		}
	}
	return stakes
}

// fairPrice is the log of the mean of exp(shift × score). For a normal score that is shift²/2, but where
// most values are tied it is far less, and the full price would swamp the evidence of the others.
func fairPrice(bet rankBet, residuals *histogram, table *[binCount]scores) float64 {
	normal := bet.shift * bet.shift / 2
	if middle := residuals.ranks(residuals.median()); middle.hi-middle.lo < 0.5 {
		return normal
	}
	// Two values further out than any so far are allowed for, on each side.
	unseen := 2 / float64(residuals.below[binCount])
	mean := unseen * (math.Exp(bet.shift*bet.score(cell{0, unseen / 2}.scores())) + math.Exp(bet.shift*bet.score(cell{1 - unseen/2, 1}.scores())))
	for bin, s := range table {
		ranks := residuals.ranks(bin)
		mean += (ranks.hi - ranks.lo) * math.Exp(bet.shift*bet.score(s))
	}
	return min(normal, math.Log(mean))
}

// bestStretch is the most that a bet won in any stretch. One that is still open may be a change under
// way, and doesn't count.
func bestStretch(bet rankBet, price float64, bins []int, table *[binCount]scores) float64 {
	// Whole numbers let the loop run without branches, which here would be unpredictable.
	const unit = 1 << 20
	var gains [binCount]int64
	for bin, s := range table {
		gains[bin] = int64(unit * (bet.shift*bet.score(s) - price))
	}
	var run, peak, most int64
	for _, bin := range bins {
		run = max(run+gains[bin], 0)
		if peak = max(peak, run); run == 0 {
			most = peak
		}
	}
	return float64(most) / unit
}
