package eprocess

import (
	"math"
	"slices"

	stored "github.com/monitord/monitord/internal/base/codec"
)

// Product multiplies the e-values of independent studies of one θ, of which there must be at least one.
// That is an e-process again, even if each study was begun or ended in view of the others. Form the
// posterior, capped or dampened, from the product and not from each part, and pass it through [Reconcile] first.
//
// It pays for the unknown effect in each factor, where a [Pool] pays once.
//
// Observe feeds the last part; observe the others directly.
func Product(parts ...Process) Process { return product(parts) }

type product []Process

func (p product) Observe(o Observation) { p[len(p)-1].Observe(o) }

func (p product) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p product) Evidence(theta float64, side Side) (logE float64) {
	for _, part := range p {
		logE = multiply(logE, part.Evidence(theta, side))
	}
	return logE
}

// multiply adds log e-values. A θ that one study rules out stays ruled out.
func multiply(a, b float64) float64 {
	if math.IsInf(a, 1) || math.IsInf(b, 1) {
		return math.Inf(1)
	}
	return a + b
}

// Reaches: a sum reaches the threshold only if one of its terms reaches an equal share of it.
func (p product) Reaches(theta float64, side Side, logThreshold float64) bool {
	for _, part := range p {
		if part.Reaches(theta, side, logThreshold/float64(len(p))-roundingSlack) {
			return p.Evidence(theta, side) >= logThreshold
		}
	}
	return false
}

// roundingSlack keeps a cheap bound on the safe side of the exact log e-value.
const roundingSlack = 1e-6

func (p product) Fault() string {
	for _, part := range p {
		if fault := part.Fault(); fault != "" {
			return fault
		}
	}
	return ""
}

func (p product) Summary() Summary {
	summaries := make([]Summary, len(p))
	for i, part := range p {
		summaries[i] = part.Summary()
	}
	return pool(summaries)
}

func (p product) Support() []float64 { return supportOf(p[0]) }

func supportOf(c Collection) []float64 {
	if d, ok := c.(Discrete); ok {
		return d.Support()
	}
	return nil
}

// pool gives the fixed-effect estimate, on the log scale where θ is a rate or a ratio.
func pool(studies []Summary) Summary {
	pooled := Summary{Lo: math.Inf(-1), Hi: math.Inf(1)}
	var known []Summary
	for _, s := range studies {
		pooled.N, pooled.Stepped = pooled.N+s.N, pooled.Stepped || s.Stepped
		pooled.tail = pooled.tail.with(s.tail)
		pooled.Lo, pooled.Hi = max(pooled.Lo, s.Lo), min(pooled.Hi, s.Hi)
		for arm, a := range s.Arms {
			if into := &pooled.Arms[arm]; a.N > 0 {
				into.N += a.N
				pooled.exposure[arm] += s.size(Arm(arm))
				into.Mean += (a.Mean - into.Mean) * (s.size(Arm(arm)) / pooled.exposure[arm])
			}
		}
		if s.Known {
			known = append(known, s)
		}
	}
	pooled.Known = len(known) > 0
	switch {
	case len(known) == 0:
	case len(known) == 1:
		pooled.Estimate, pooled.StdErr = known[0].Estimate, known[0].StdErr
	case pooled.Lo == 0 && math.IsInf(pooled.Hi, 1) && !slices.ContainsFunc(known, func(s Summary) bool { return s.Estimate <= 0 }):
		for i, s := range known {
			known[i].Estimate, known[i].StdErr = math.Log(s.Estimate), s.StdErr/s.Estimate
		}
		logEstimate, relativeErr := average(known)
		pooled.Estimate = math.Exp(logEstimate)
		pooled.StdErr = pooled.Estimate * relativeErr
	default:
		pooled.Estimate, pooled.StdErr = average(known)
	}
	return pooled
}

// average weighs studies by their precision, or by their size while one of them has no standard error.
func average(studies []Summary) (estimate, stdErr float64) {
	sharpest := math.Inf(1)
	for _, s := range studies {
		sharpest = min(sharpest, s.StdErr)
	}
	var total, spread float64
	for _, s := range studies {
		weight := float64(max(s.N, 1))
		if sharpest > 0 {
			weight = max((sharpest/s.StdErr)*(sharpest/s.StdErr), 1e-300)
		}
		total += weight
		spread = math.Hypot(spread, weight*s.StdErr)
		estimate += (s.Estimate - estimate) * (weight / total)
	}
	return estimate, spread / total
}

// code has no version of its own: each part has one.
func (p product) code(c codec) codec {
	for _, part := range p {
		c.Nested(part)
	}
	return c
}

func (p product) AppendBinary(b []byte) ([]byte, error) {
	return p.code(codec{stored.Fields{Bytes: b}}).written()
}

func (p product) UnmarshalBinary(b []byte) error {
	return p.code(codec{stored.Fields{Bytes: b, Reading: true}}).read()
}

func (p product) flush(whole bool) {
	for _, part := range p {
		flush(part, whole)
	}
}
