package numeric

import "math"

// LogAddExp is ln(eᵃ + eᵇ).
func LogAddExp(a, b float64) float64 {
	hi, lo := max(a, b), min(a, b)
	if math.IsInf(hi, 0) {
		return hi
	}
	return hi + math.Log1p(math.Exp(lo-hi))
}

// LogNormalCDF is ln Φ(z), accurate in both tails.
func LogNormalCDF(z float64) float64 {
	switch {
	case z > 0:
		return math.Log1p(-math.Erfc(z/math.Sqrt2) / 2)
	case z > -30:
		return math.Log(math.Erfc(-z/math.Sqrt2) / 2)
	}
	// Mills's ratio by its asymptotic series, whose next term is under 2e-12.
	u := 1 / (z * z)
	return -z*z/2 - math.Log(-z*math.Sqrt(2*math.Pi)) + math.Log1p(-u*(1-3*u*(1-5*u*(1-7*u))))
}

// LogShortfall is y − ln(1 + y), accurate near 0, and +Inf from −1 down.
func LogShortfall(y float64) float64 {
	switch {
	case y <= -1:
		return math.Inf(1)
	case math.Abs(y) > 0.125:
		return y - math.Log(1+y)
	}
	// ln(1 + y) = 2 artanh(s), and y − 2s = sy.
	s := y / (2 + y)
	q := s * s
	return s * (y - 2*q*(1./3+q*(1./5+q*(1./7+q*(1./9+q/11)))))
}
