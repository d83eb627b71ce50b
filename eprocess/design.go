package eprocess

import (
	"fmt"
	"math"
)

// Kind names a model.
type Kind string

// The models. docs/models.md has their assumptions.
const (
	Gaussian    Kind = "gaussian"
	T           Kind = "t"
	Bernoulli   Kind = "bernoulli"
	Poisson     Kind = "poisson"
	Exponential Kind = "exponential"
	Bounded     Kind = "bounded"
	Mean        Kind = "mean"
	Quantile    Kind = "quantile"
	Logrank     Kind = "logrank"
	Multinomial Kind = "multinomial"
	Simple      Kind = "simple"
)

// CollectionKind names a way to weigh the alternatives to each θ.
type CollectionKind string

// The collections.
const (
	// Mixture, the default, mixes alternatives on a geometric ladder of distances from θ.
	Mixture CollectionKind = "mixture"
	// SavageDickey has one prior for every θ.
	SavageDickey CollectionKind = "savage-dickey"
	// TwoPoint has one alternative on each side of θ, at a KL divergence of C/N.
	TwoPoint CollectionKind = "two-point"
	// LikelihoodRatio has the one alternative Null + Effect, or Null − Effect for the side Below.
	LikelihoodRatio CollectionKind = "likelihood-ratio"
	// BBW, Kiefer and Vovk hold only at the sample size N.
	BBW    CollectionKind = "bbw"
	Kiefer CollectionKind = "kiefer"
	Vovk   CollectionKind = "vovk"
)

// Design is all that must be fixed before the data arrive.
type Design struct {
	Model Kind
	// SD is the known standard deviation of gaussian.
	SD float64
	// Min and Max are the limits of bounded.
	Min, Max float64
	// Q says which quantile.
	Q float64
	// Shares are multinomial's under the null. An observation's Value is an index into them.
	Shares []float64
	// Pair is the two distributions of simple.
	Pair Pair

	// TwoArms makes θ treatment less control, or with Ratio treatment over control.
	TwoArms bool
	Ratio   bool
	// Allocation is the treatment's share of the two arms' units. 0 means a half.
	Allocation float64

	// Counts, Durations, Covariate and Denominator say which fields of an [Observation] are in use.
	Counts, Durations, Covariate, Denominator bool

	// Null is the value of θ under test, and Alternative the side on which it is expected to fail.
	// A process answers for every θ and side; these two only say where it should be sharpest.
	Null        float64
	Alternative Side
	// Effect is the expected distance of θ from Null, or 0. It tunes the default collection.
	Effect float64
	// Watch lists any other values of θ that will be tested after every observation, such as the ends of a
	// margin. It only makes those tests faster or sharper.
	Watch []float64

	// Collection is [Mixture] if empty.
	Collection CollectionKind
	// Prior is that of [SavageDickey].
	Prior Prior
	// N and C tune [TwoPoint] to reach a log e-value of about C after N observations.
	// N is also the sample size of the collections that need one.
	N int64
	C float64
	// W is the weight of H1 in simple's [SavageDickey] and [BBW]. 0 means a half.
	W float64
	// Starred replaces the collection by S* of Grünwald's equation (35), which holds only at the sample size N.
	Starred bool
}

// Pair is two members of a family, by their means. θ is 0 under H0 and 1 under H1.
type Pair struct {
	// Family is [Gaussian] (with the design's SD), [Bernoulli], [Poisson] or [Exponential].
	Family Kind
	H0, H1 float64
}

// Prior is a distribution of θ. Set one group of fields.
type Prior struct {
	Mean, SD    float64 // normal
	A, B        float64 // beta
	Shape, Rate float64 // gamma; for exponential, of 1/θ
	// Points is any discrete prior.
	Points []Point
	// Around is a discrete prior that may depend on the θ under test: the generalised Savage-Dickey collection.
	Around func(theta float64) []Point
}

// Point is an atom of a discrete prior. Weights are positive, and need not sum to 1.
type Point struct{ Theta, Weight float64 }

// check refuses what no model can use.
func (d Design) check() error {
	switch {
	case !(d.Allocation >= 1e-6 && d.Allocation <= 1-1e-6):
		return refuse("arms.allocation", "must be between 0 and 1")
	case d.Ratio && !d.TwoArms && d.Model != Logrank:
		return refuse("test.scale", "a ratio needs two arms")
	case !(math.Abs(d.Null) <= MaxValue):
		return refuse("test.null_value", "must be finite, and no larger than %g", MaxValue)
	case d.Ratio && !(d.Null >= 1/MaxValue):
		return refuse("test.null_value", "a ratio is positive, and 1 for no effect")
	case !(d.Effect >= 0 && d.Effect <= MaxValue):
		return refuse("test.effect", "is a distance from the null, and so positive; test.alternative gives its side")
	case d.Effect > 0 && (d.Null+d.Effect/2 == d.Null || d.Effect < 1/MaxValue):
		return refuse("test.effect", "is too small to tell from the null")
	case d.Alternative < Below || d.Alternative > Above:
		return refuse("test.alternative", "there is no side %d", d.Alternative)
	case d.Collection == TwoPoint && d.N < 1:
		return refuse("collection.n", "two-point needs the sample size that it is tuned for")
	case d.Collection == TwoPoint && !(d.C > 0 && d.C <= 600):
		return refuse("collection.c", "must be between 0 and 600")
	case d.Covariate && !d.TwoArms:
		return refuse("fields.covariate", "needs two randomised arms, in which its mean is the same; for one sample, remove it, or test the change from it")
	case d.Denominator && !d.TwoArms && d.Model != T:
		return refuse("fields.denominator", "for one sample, a ratio of sums needs model.type t")
	case d.Durations && d.Model != Logrank:
		return refuse("fields.duration", "applies only to model.type logrank")
	}
	return nil
}

// DesignError says why a design has no valid test, and names the nearest one that has.
type DesignError struct {
	// Key is the setting at fault as a config file spells it, such as "model.sd".
	Key     string
	Problem string
}

func (e *DesignError) Error() string { return e.Key + ": " + e.Problem }

func refuse(key, format string, args ...any) error {
	return &DesignError{key, fmt.Sprintf(format, args...)}
}
