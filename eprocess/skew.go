package eprocess

import "math"

// skew guards a t test. For normal data, the side of the running mean on which a value falls is a fair
// coin, however far off it is. Data with a long right tail have near values to the left and far ones to the right.
type skew struct {
	right, left float64
	// cubes sums the cubes of so many standardised deviations. Whole numbers can load the coin without being
	// skewed, so the guard wants these to agree.
	cubes, terms float64
}

func (s *skew) add(deviation, variance float64) {
	if variance == 0 {
		return
	}
	u := min(max(deviation/math.Sqrt(variance), -5), 5)
	if s.terms++; s.terms > 10 { // before that, the variance is too rough
		s.cubes += u * u * u
	}
	switch near := u*u < 0.5; {
	case u == 0 || !near && u*u < 1.7:
	case near == (u < 0):
		s.right++
	default:
		s.left++
	}
}

// logE is the log likelihood ratio of a coin that falls one way 4 times in 5.
func (s *skew) logE() float64 { return max(s.right, s.left)*skewWin + min(s.right, s.left)*skewLoss }

// lean is how far the cubes exceed a mild skewness on the coin's side, in the standard errors of normal data.
func (s *skew) lean() float64 {
	return (s.cubes*math.Copysign(1, s.right-s.left) - 0.4*s.terms) / math.Sqrt(15*s.terms)
}

func (s *skew) fired() bool { return s.logE() >= skewLimit && s.lean() > 3 }

var skewWin, skewLoss, skewLimit = math.Log(1.6), math.Log(0.4), math.Log(2 / GuardAlpha)

// shape holds the first three central moments of some values, by the updates of Pébay (2008).
type shape struct{ rows, mean, squares, cubes float64 }

func (s *shape) add(x float64) {
	s.rows++
	step := (x - s.mean) / s.rows
	square := step * step * s.rows * (s.rows - 1)
	s.cubes += square*step*(s.rows-2) - 3*step*s.squares
	s.mean, s.squares = s.mean+step, s.squares+square
}

// TestMisfitsKeepThePromise and TestAllowancesCostLittle fix these between them.
const (
	// chanceSkew is how many standard errors of a normal sample's skewness are ignored.
	chanceSkew = 1.0
	// earlySkew over the square of the number of rows is the skewness that so few can hide.
	earlySkew = 70.0
	// tailGrowth is how fast the sd grows as the mean moves into a long tail, for each unit of skewness.
	tailGrowth = 2.0
	// mostGap is where that growth ends, so that the evidence against a far θ still grows without limit.
	mostGap = 5
)

// allowance is for a θ that is gap standard deviations above the mean. If θ holds and the tail on that side
// is long, the sample lacks its share of large values, and so of their variance.
func (s *shape) allowance(gap float64) allowance {
	if s.squares == 0 {
		return 1
	}
	n := s.rows
	skewness := s.cubes / s.squares / math.Sqrt(s.squares/n) * math.Copysign(1, gap)
	excess := skewness - chanceSkew*math.Sqrt(6/(n+6)) + earlySkew/(n*n)
	growth := 1 + tailGrowth*max(excess, 0)*min(math.Abs(gap), mostGap)
	return allowance(growth * growth)
}
