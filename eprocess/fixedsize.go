package eprocess

import (
	"fmt"
	"math"
)

// MaxFixedSize is the largest sample size of a collection that needs a fixed one.
const MaxFixedSize = 1_000_000

func (t *totalsModel) fixSize() error {
	n := t.design.Collection.(fixedSize).size()
	if n < 1 || n > MaxFixedSize {
		return refuse("Collection.N", "this collection holds only at a sample size fixed in advance, from 1 to %d; "+
			"to look at any time, use the default collection", MaxFixedSize)
	}
	t.size = float64(n)
	check := t.checkValue
	t.checkValue = func(o Observation) error {
		switch {
		case !t.byRows && t.count(&o) > t.size:
			return fmt.Errorf("a count of %v is more than the whole sample of %v", t.count(&o), t.size)
		case check == nil:
			return nil
		}
		return check(o)
	}
	return nil
}

// buildFixedSize is the builder for the mean of an exponential family at a fixed sample size.
func buildFixedSize(m *Model) error {
	d := m.design
	family, isFamily := d.Model.(Family)
	var inner Design
	collection := d.Collection
	starred, isStarred := collection.(Starred)
	if isStarred {
		collection = starred.Of
		inner = d.Design
		inner.Collection = collection
	}
	var logE float64
	switch c := collection.(type) {
	case BBW:
		return refuse("Design.Collection", "bbw decides between two distributions: use Model eprocess.Simple, or Collection eprocess.Kiefer for a mean")
	case Kiefer:
		logE = c.C
	case Vovk:
		logE = c.C
	}
	switch {
	case !isFamily:
		return refuse("Design.Collection", "a fixed-size collection needs Model eprocess.Gaussian, bernoulli, poisson, exponential or simple; "+
			"for %T, use the default collection with a Test.Horizon", d.Model)
	case inner.FixedSize():
		return refuse("Starred.Of", "applies to an e-process, which %T is not: remove it", collection)
	case !isStarred && !(logE > 0 && logE < largestLogE):
		return refuse("Collection.C", "%T needs the log e-value that it is to reach, ln(1/alpha)", collection)
	}
	t, members, err := newTotalsModel(m, family, d.Null, inner)
	if err != nil {
		return err
	}
	m.lo, m.hi, m.divergence = members.lo, members.hi, members.divergence
	t.estimate = func(s sample, into *Summary) {
		into.Estimate = t.centre + s.excess/s.count
		into.StdErr = t.law(s, into.Estimate).stdDev / s.count
	}
	switch c := d.Collection.(type) {
	case Kiefer:
		t.evidence = t.kiefer(c)
	case Vovk:
		t.evidence = t.vovk(c)
	default:
		t.evidence = func(s sample, theta float64, side Side) float64 {
			p := members.NewProcess()
			p.Observe(Observation{Value: t.sum(s), Count: s.count})
			return p.Evidence(theta, side)
		}
		t.star(func(theta float64) float64 { return theta })
	}
	return t.fixSize()
}

func (t *totalsModel) logPValue(s sample, theta float64, side Side) float64 {
	return math.Log(max(t.law(s, min(max(theta, t.lo), t.hi)).pValue(t.sum(s), side), 1e-300))
}

// kiefer is the confidence estimator whose partition has one cell: the exact interval at the error e⁻ᶜ.
func (t *totalsModel) kiefer(c Kiefer) totalsEvidence {
	return func(s sample, theta float64, side Side) float64 {
		// The step rises a little past e^C, so that a search for where it reaches that finds its edge.
		if logE := c.C + roundingSlack; t.logPValue(s, theta, side) <= -logE {
			return logE
		}
		return logZero
	}
}

// vovk is a confidence estimator whose error depends on the data: the widest exact interval that
// leaves out the null, with the error 1/f(p), where p is the null's p-value and f(p) = κp^(κ−1). A θ
// outside has a p-value of at most p, so its e-value is at most f of its own p-value, whose mean is 1.
func (t *totalsModel) vovk(c Vovk) totalsEvidence {
	return func(s sample, theta float64, side Side) float64 {
		kappa := 1 / (c.C + 2)
		logP := t.logPValue(s, t.design.Null, side)
		if logE := math.Log(kappa) + (kappa-1)*logP; logE > 0 && t.logPValue(s, theta, side) <= logP {
			return logE
		}
		return logZero
	}
}

// star turns the evidence S into S* = max(S, 1)/E[max(S, 1)], equation (35). The mean of S is at
// most 1, so the divisor is taken as 1 + E[(1 − S)⁺], whose integrand is bounded.
func (t *totalsModel) star(meanOf func(theta float64) float64) {
	const cells = 400
	plain := t.evidence
	t.evidence = func(s sample, theta float64, side Side) float64 {
		logE := plain(s, theta, side)
		if math.IsInf(logE, 1) {
			return logE
		}
		law := t.law(s, meanOf(min(max(theta, t.lo), t.hi)))
		lo, hi := law.lo, law.hi
		width, middle := (hi-lo)/cells, (hi-lo)/cells/2
		if law.discrete {
			width = math.Ceil((hi - lo + 1) / cells)
			middle = math.Floor(width / 2)
		}
		divisor := 2.0
		below, _ := law.tails(lo)
		for cell := range cells {
			from := lo + float64(cell)*width
			if from > hi {
				break
			}
			next, _ := law.tails(from + width)
			there := sample{s.count, min(from+middle, hi) - s.count*t.centre}
			divisor -= (next - below) * math.Exp(min(0, plain(there, theta, side)))
			below = next
		}
		return max(logE, 0) - math.Log(divisor)
	}
}

// ConfidenceSet is any confidence estimator of Kiefer's or Vovk's kind, as a collection: the e-value
// is 1/Alpha outside the interval from Lo to Hi and 0 inside. Alpha may depend on the data, provided that
// the mean of 1{θ is outside}/Alpha is at most 1, which is equation (33).
type ConfidenceSet struct {
	Lo, Hi, Alpha float64
	// Data describes the sample, and gives the range of θ.
	Data Summary
}

// LogE is the log e-value against theta.
func (c ConfidenceSet) LogE(theta float64) float64 {
	if theta < c.Lo || theta > c.Hi {
		return -math.Log(c.Alpha)
	}
	return logZero
}

// Summary returns Data.
func (c ConfidenceSet) Summary() Summary { return c.Data }
