package eprocess

import "math"

// waits measures how much more waiting times vary than exponential ones, whose standard deviation is their mean.
type waits struct{ spread }

// TestMisfitsKeepThePromise and TestAllowancesCostLittle fix these between them.
const (
	// waitNoise is how many times as much a term of exponential data varies as one of normal data.
	waitNoise = 2
	// A row raises the mean that it is measured by as one of at most ownWaits more means would, or one long wait
	// would hide itself. That mean is never below a share of 1/mostUnderstated of the true one.
	ownWaits, mostUnderstated = 4, 16
	// waitDoubt is the earlyDoubt of exponential data, which halves every waitHalving observations.
	waitDoubt, waitHalving = 4, 2
	// A sample of n can hide an excess variance of earlyWaits/n. For the other two, see allowanceBelow.
	earlyWaits, waitGrowth, mostWaitGap = 24, 2.5, 2
)

// watch takes a row's sum and count, and those of the rows of its arm that came before.
func (w *waits) watch(sum, count, earlierSum, earlierCount float64) {
	if mean := (sum + earlierSum) / (count + earlierCount); earlierCount > 0 && mean > 0 {
		earlier := earlierSum / earlierCount
		unit := min(mean, max(earlier*(1+ownWaits/earlierCount), mean/mostUnderstated))
		gap := (sum/count - earlier) / unit
		w.add(gap*gap*information(count, earlierCount), 1)
	}
}

// allowance is for so many observations.
func (w *waits) allowance(n float64) allowance {
	asNormal := spread{w.squares / waitNoise, w.terms / waitNoise}
	return max(asNormal.shown(), earlyDoubt(waitDoubt, (n-1)/waitHalving))
}

// allowanceBelow is for a sample whose mean falls short of θ by gap times itself. If θ holds and the tail is
// longer than exponential, the sample lacks its share of long waits, and so of their variance. So any excess
// counts, and to a power that grows with the gap.
func (w *waits) allowanceBelow(n, gap float64) allowance {
	variance := (w.squares+1)/(w.terms+1) + earlyWaits/n
	return max(w.allowance(n), allowance(math.Pow(variance, 1+waitGrowth*min(gap, mostWaitGap))))
}

// code ends a state. One that was stored without this measure starts it now.
func (w *waits) code(c *codec) *codec {
	if !c.more(true) {
		*w = waits{}
		return c
	}
	return c.floats(&w.squares, &w.terms)
}
