// Package numeric holds the few numerical routines that gonum lacks.
package numeric

import "math"

// Root returns a point at which f changes sign between a and b, to nearly full precision. f may be
// infinite or jump. If f has one sign at both ends, the end nearer to a root is returned.
func Root(f func(float64) float64, a, b float64) float64 {
	return RootFrom(f, a, f(a), b, f(b), 0)
}

// RootFrom is [Root] for known values at the ends. It stops once |f| is at most tolerance.
// The method is Chandrupatla's: inverse quadratic interpolation where that is safe, else bisection.
func RootFrom(f func(float64) float64, a, fa, b, fb, tolerance float64) float64 {
	t, floor := 0.5, 1e-30*math.Abs(b-a)
	for range 200 {
		least := (4e-16*max(math.Abs(a), math.Abs(b)) + floor) / math.Abs(b-a)
		if (fa < 0) == (fb < 0) || min(math.Abs(fa), math.Abs(fb)) <= tolerance || !(least < 0.5) {
			break
		}
		x := a + min(max(t, least), 1-least)*(b-a)
		fx := f(x)
		c, fc := a, fa
		if (fx < 0) != (fa < 0) {
			c, fc, b, fb = b, fb, a, fa
		}
		a, fa, t = x, fx, 0.5
		if xi, phi := (a-b)/(c-b), (fa-fb)/(fc-fb); phi*phi < xi && (1-phi)*(1-phi) < 1-xi {
			t = fa/(fb-fa)*fc/(fb-fc) + (c-a)/(b-a)*fa/(fc-fa)*fb/(fc-fb)
		}
	}
	if math.Abs(fa) <= math.Abs(fb) {
		return a
	}
	return b
}

// Climb returns a local maximum of f in [lo, hi] and its value, starting from a point x between
// them with f(x) = fx. It stops when the bracket has shrunk to tolerance times its first width.
// The method is Brent's: a parabola through the best three points, else a golden section.
func Climb(f func(float64) float64, lo, x, hi, fx, tolerance float64) (at, value float64) {
	const golden = 0.3819660112501051
	least := max(tolerance*(hi-lo), 4e-16*math.Abs(x)) / 2
	second, third, fSecond, fThird := x, x, fx, fx
	var step, before float64
	for range 200 {
		if !(max(x-lo, hi-x) > 2*least) {
			break
		}
		r, q := (x-second)*(fx-fThird), (x-third)*(fx-fSecond)
		vertex := ((x-second)*r - (x-third)*q) / (2 * (q - r))
		if math.Abs(vertex) < math.Abs(before)/2 && x+vertex > lo+least && x+vertex < hi-least {
			before, step = step, vertex
		} else {
			if before = hi - x; x-lo > hi-x {
				before = lo - x
			}
			step = golden * before
		}
		u := x + math.Copysign(max(math.Abs(step), least), step)
		fu := f(u)
		if (fu > fx) == (u < x) {
			hi = max(u, x)
		} else {
			lo = min(u, x)
		}
		switch {
		case fu > fx:
			third, fThird, second, fSecond, x, fx = second, fSecond, x, fx, u, fu
		case fu >= fSecond || second == x:
			third, fThird, second, fSecond = second, fSecond, u, fu
		case fu >= fThird || third == x || third == second:
			third, fThird = u, fu
		}
	}
	return x, fx
}
