package detect

import "math"

// cautions returns, for each bet, a factor of at most 1 on its log gains. By Jensen's inequality a fair bet stays
// fair under it. It makes up for the ways in which residuals fall short of being exchangeable; its constants
// were set on simulated and public series, and docs/methods/detection.md has what they achieve.
//
// Independence is the share of the baseline's values that count as independent, for its mean.
func cautions(factors []float64, bets []rankBet, bins []int, residuals *histogram, independence float64) []float64 {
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
		factor := allowed / max(allowed, bestStretch(bet, bins, &table))
		if bet.spread {
			worstSpread = min(worstSpread, factor)
		} else {
			worstLevel = min(worstLevel, factor)
		}
		factors = append(factors, factor*factor)
	}

	// A short baseline gives a poor prediction.
	const halfTrusted = 20
	trust := n * independence / (n*independence + halfTrusted)
	for i, bet := range bets {
		switch {
		case bet.spread:
			const unevenSpread = 0.85 // real series are calmer at some times than at others
			factors[i] *= trust * worstSpread * unevenSpread
		case bet.asked:
			factors[i] *= trust * worstLevel
		default:
			// Real series drift by fractions of a standard deviation all the time, so such a change must last longer.
			standardDeviations := math.Abs(bet.shift) / math.Sqrt(independence)
			factors[i] *= trust * worstLevel * min(1, standardDeviations)
		}
	}
	return factors
}

// bestStretch is the most that a bet won in any stretch. One that is still open may be a change under
// way, and doesn't count.
func bestStretch(bet rankBet, bins []int, table *[binCount]scores) float64 {
	// Whole numbers let the loop run without branches, which here would be unpredictable.
	const unit = 1 << 20
	var gains [binCount]int64
	for bin, s := range table {
		gains[bin] = int64(unit * bet.logGain(s))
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
