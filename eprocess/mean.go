package eprocess

import (
	"fmt"
	"math"
)

// Mean compares the means of two arms of any distribution.
type Mean struct {
	Counts, Variance, Covariate, Denominator bool // see [ModelSpec]
	// Cap, if set, is a value that no observation exceeds. It limits what rare values can hide: see [Summary.Hides].
	Cap *float64
}

func (s Mean) rows() Rows {
	return Rows{Counts: s.Counts, Variance: s.Variance, Covariate: s.Covariate, Denominator: s.Denominator}
}

func (s Mean) build(m *Model) error {
	if s.Cap != nil && !(math.Abs(*s.Cap) <= MaxValue) {
		return refuse("Mean.Cap", "must be finite, and no larger than %g", MaxValue)
	}
	m.scale.LearnsSpread = true
	return buildMean(m)
}

// buildMean is also the builder for every other model of two means that needs residuals.
func buildMean(m *Model) error {
	d := m.design
	_, binary := d.Model.(Bernoulli)
	switch {
	case !d.TwoArms:
		return refuse("Design.Model", "no test of one sample's mean is valid for every distribution: "+
			"use bounded if there are limits, quantile for the median, or t if the data are normal")
	case d.Covariate && d.Counts:
		return refuse("Model.Covariate", "needs a row for each unit: remove it, or Model.Counts")
	case d.Denominator && binary && !d.Counts:
		return refuse("Model.Denominator", "for successes out of trials use Model.Counts; "+
			"for a ratio of two sums, Model eprocess.Mean")
	}
	m.checkDenominator()
	m.ladder = m.scaledLadder(typicalDifference)
	m.newProcess = func() Process {
		p := &means{model: m}
		if d.Covariate {
			p.covariates = new(covariates)
		}
		return p
	}
	return m.onlyMixture()
}

func (m *Model) checkDenominator() {
	if !m.design.Denominator {
		return
	}
	check := m.checkValue
	m.checkValue = func(o Observation) error {
		switch {
		case o.Denominator < 0 || o.Denominator > 0 && o.Denominator < 1/MaxValue:
			return fmt.Errorf("a denominator must be 0 or positive, not %v", o.Denominator)
		case check == nil:
			return nil
		}
		return check(o)
	}
}
