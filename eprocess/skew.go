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

// temper scales down the evidence of a mean that errs towards the short tail, as far as the guard suspects
// one, so that fewer skewed data are rejected before it fires. Normal data soon leave it nothing to suspect.
func (s *skew) temper(logE, mean float64) float64 {
	if logE <= 0 || (mean < 0) != (s.right > s.left) || s.terms > 50 && s.lean() < 0 {
		return logE
	}
	return logE / (1 + min(max(s.logE(), 0), 3))
}

var skewWin, skewLoss, skewLimit = math.Log(1.6), math.Log(0.4), math.Log(2 / GuardAlpha)
