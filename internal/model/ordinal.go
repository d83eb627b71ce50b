package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/numeric"
	"github.com/monitord/monitord/internal/base/plain"
)

type ordinalOptions struct {
	Levels []string `json:"levels,omitempty" doc:"ordinal: the labels that the outcome can have, lowest first."`
}

// ordinal compares two arms of ordered labels by the chance that a treated unit has the higher one.
type ordinal struct{ usual }

func (o ordinal) Traits() Traits {
	return Traits{
		Parameter: true, Estimand: "win probability", Labelled: true, NoEffect: 0.5, Aggregate: "last",
		Tables: labelBytes * int64(len(o.Levels)),
	}
}

func (ordinal) Keys() []string { return []string{"model.levels"} }

func (o ordinal) Check(refuse Refuse) {
	if !o.TwoArms {
		refuse("arms", "is missing: ordinal compares two arms. For one sample, use model.type multinomial")
	}
	if o.Counts {
		refuse("fields.count", "ordinal needs a row for each unit, in the order in which they came: remove it")
	}
	if o.Covariate || o.Denominator {
		refuse("fields", "ordinal takes no covariate or denominator: remove it, or compare within fields.stratum")
	}
	if !slices.Contains([]string{"", "first", "last", "max"}, o.Aggregate) {
		refuse("window.aggregate", "levels have no %s: use first, last or max", o.Aggregate)
	}
	refuse.Distinct("model.levels", o.Levels)
}

func (o ordinal) Reading() Reading {
	r := numbered(o.Levels)
	r.LabelHint = "model.levels lists them"
	return r
}

func (o ordinal) Words(outcome string) Words {
	return Words{
		Measure: "the level of " + outcome, Contrast: "win probability", Mean: "Mean level, from 0",
		Reads: []string{fmt.Sprintf("The levels are, from lowest to highest: %s. The win probability is the chance that a "+
			"treated unit has a higher level than a control, with a tie as a half.", strings.Join(o.Levels, ", "))},
		Caveat: "That is a large-sample approximation.",
	}
}

// Simulate gives the control the plan's shares, or else equal ones. The treatment's odds of being above each level are
// all the same multiple of the control's.
func (o ordinal) Simulate(t Truth) (World, error) {
	control := slices.Repeat([]float64{1 / float64(len(o.Levels))}, len(o.Levels))
	var err error
	if t.Baseline != nil {
		return World{}, errors.New("levels have no --baseline: give the control's shares with --shares")
	} else if len(t.Shares) > 0 {
		if control, err = t.sharesOf(o.Levels); err != nil {
			return World{}, err
		}
	}
	const furthestLogOdds, tolerance = 30, 1e-6
	shortfall := func(logOdds float64) float64 {
		return floats.Dot(midRanks(control), withOdds(control, logOdds)) - t.Theta
	}
	logOdds := numeric.Root(shortfall, -furthestLogOdds, furthestLogOdds)
	if !(math.Abs(shortfall(logOdds)) < tolerance) {
		return World{}, fmt.Errorf("a win probability of %.4g is out of reach with these levels: "+
			"it must be between %.3g and %.3g",
			t.Theta, control[0]/2, 1-control[len(control)-1]/2)
	}
	treatment := withOdds(control, logOdds)
	return World{Control: o.law(control, treatment), Treatment: o.law(treatment, control)}, nil
}

// law has the variance of a unit's rank in the other arm.
func (o ordinal) law(shares, other []float64) Law {
	law, named := labelled(shares), make([]string, len(shares))
	for i, share := range shares {
		named[i] = fmt.Sprintf("%s at %s", plain.Percent(math.Round(1000*share)/1000), o.Levels[i])
	}
	law.Name, law.Variance = strings.Join(named, ", "), stat.PopVariance(midRanks(other), shares)
	return law
}

// midRanks gives each level the share below it, and half of its own.
func midRanks(shares []float64) []float64 {
	ranks := floats.CumSum(make([]float64, len(shares)), shares)
	floats.AddScaled(ranks, -0.5, shares)
	return ranks
}

// withOdds multiplies the odds of being above each level.
func withOdds(shares []float64, logOdds float64) []float64 {
	moved := make([]float64, len(shares))
	above, movedAbove := 0.0, 0.0
	for i := len(shares) - 1; i > 0; i-- {
		above = min(above+shares[i], 1)
		atLeast := above / (above + (1-above)*math.Exp(-logOdds))
		moved[i], movedAbove = atLeast-movedAbove, atLeast
	}
	moved[0] = 1 - movedAbove
	return moved
}

func (o ordinal) Library() eprocess.ModelSpec { return eprocess.Ordinal{Levels: len(o.Levels)} }
