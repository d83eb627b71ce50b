package eprocess

import "math"

// A ladder is a prior on the distance of an alternative, in standard deviations of one observation.
type ladder struct{ rungs []rung }

type rung struct{ distance, logWeight float64 }

func newLadder() *ladder {
	l := &ladder{}
	for k := range 16 {
		l.rungs = append(l.rungs, rung{math.Ldexp(2, -k), -math.Log(16)})
	}
	return l
}

// logE mixes the likelihood ratios of a Gaussian walk that is at sum after time.
func (l *ladder) logE(sum, time float64, side Side) float64 {
	total := newLogSum()
	for _, r := range l.rungs {
		base := r.logWeight - r.distance*r.distance*time/2
		if side != Below {
			total.add(base + r.distance*sum)
		}
		if side != Above {
			total.add(base - r.distance*sum)
		}
	}
	if side == Both {
		return total.log() - math.Ln2
	}
	return total.log()
}

// logSum adds numbers that are given as logarithms.
type logSum struct{ top, scaled float64 }

func newLogSum() logSum { return logSum{top: math.Inf(-1)} }

func (s *logSum) add(x float64) {
	switch {
	case x > s.top:
		s.top, s.scaled = x, s.scaled*math.Exp(s.top-x)+1
	case x > s.top-37:
		s.scaled += math.Exp(x - s.top)
	}
}

func (s *logSum) log() float64 { return s.top + math.Log(s.scaled) }
