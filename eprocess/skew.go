package eprocess

import "math"

// skew guards a t test. For normal data, the side of the running mean on which a value falls is a fair
// coin, however far off it is. Data with a long right tail have near values to the left and far ones to the right.
// See "Guards" in docs/methods/e-processes.md.
type skew struct {
	// right and left count the values that speak for a long tail on that side.
	right, left float64
	// cubes sums the cubes of so many standardised deviations. Whole numbers can load the coin without being
	// skewed, so the guard wants these to agree.
	cubes, terms float64
}

// TestGuardsFire and TestGuardsLetHarmlessDataPass fix these between them.
const (
	// A value is near while its squared deviation is below nearSquare variances, and far from farSquare.
	nearSquare, farSquare = 0.5, 1.7
	// loadedCoin is the chance with which the alternative's coin falls one way.
	loadedCoin = 0.8
	// A cube is of at most widestCube standard deviations, and the first roughRows give none.
	widestCube, roughRows = 5, 10
	// The cubes must exceed a skewness of mildSkew by clearLean standard errors.
	mildSkew, clearLean = 0.4, 3
)

func (s *skew) add(deviation, variance float64) {
	if variance == 0 {
		return
	}
	u := min(max(deviation/math.Sqrt(variance), -widestCube), widestCube)
	if s.terms++; s.terms > roughRows {
		s.cubes += u * u * u
	}
	switch near := u*u < nearSquare; {
	case u == 0 || !near && u*u < farSquare:
	case near == (u < 0):
		s.right++
	default:
		s.left++
	}
}

// The log likelihood ratios of the loaded coin to a fair one, and the threshold for each of its two ways.
var skewWin, skewLoss, skewLimit = math.Log(2 * loadedCoin), math.Log(2 * (1 - loadedCoin)), math.Log(2 / GuardAlpha)

func (s *skew) fired() bool {
	const cubeVariance = 15 // of a standard normal
	logE := max(s.right, s.left)*skewWin + min(s.right, s.left)*skewLoss
	return logE >= skewLimit &&
		s.cubes*math.Copysign(1, s.right-s.left)-mildSkew*s.terms > clearLean*math.Sqrt(cubeVariance*s.terms)
}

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
	skewnessError := math.Sqrt(6 / (n + 6)) // nearly that of a normal sample
	excess := skewness - chanceSkew*skewnessError + earlySkew/(n*n)
	growth := 1 + tailGrowth*max(excess, 0)*min(math.Abs(gap), mostGap)
	return allowance(growth * growth)
}
