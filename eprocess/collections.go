package eprocess

// A CollectionSpec is a way to weigh the alternatives to each θ: [Mixture], [Planned], [SavageDickey], [TwoPoint] or
// [LikelihoodRatio]; or, at a sample size fixed in advance, [BBW], [Kiefer], [Vovk] or [Starred].
// Equation numbers are those of Grünwald, "The e-posterior" (2023).
type CollectionSpec interface {
	// check refuses the settings that no model can use.
	check() error
}

// Mixture mixes alternatives on a geometric ladder of distances from θ.
type Mixture struct{}

// SavageDickey has one prior for every θ. For [Simple], the default prior is even.
type SavageDickey struct{ Prior Prior }

// TwoPoint has one alternative on each side of θ, at a KL divergence of C/N: equation (39).
// It reaches a log e-value of about C, by default 1, after N observations.
type TwoPoint struct {
	N int64
	C float64
}

// LikelihoodRatio has the one alternative Null + Effect, or Null − Effect for the side Below.
type LikelihoodRatio struct{}

// BBW is Berger, Brown and Wolpert's conditional test of a [Simple] model after N observations: equation (31).
// W is the weight of H1, by default a half.
type BBW struct {
	N int64
	W float64
}

// Kiefer is the exact confidence interval after N observations, at the error e⁻ᶜ.
type Kiefer struct {
	N int64
	C float64
}

// Vovk is a confidence interval after N observations whose error depends on the data. It is sharpest near e⁻ᶜ.
type Vovk struct {
	N int64
	C float64
}

// Starred replaces a collection, by default [Mixture], with S* of equation (35) after N observations.
type Starred struct {
	Of CollectionSpec
	N  int64
}

func (Mixture) check() error         { return nil }
func (SavageDickey) check() error    { return nil }
func (LikelihoodRatio) check() error { return nil }
func (BBW) check() error             { return nil }
func (Kiefer) check() error          { return nil }
func (Vovk) check() error            { return nil }

func (c TwoPoint) check() error {
	switch {
	case c.N < 1:
		return refuse("Collection.N", "two-point needs the sample size that it is tuned for")
	case !(c.C >= 0 && c.C <= largestLogE):
		return refuse("Collection.C", "must be between 0 and %d", largestLogE)
	}
	return nil
}

func (c Starred) check() error { return orMixture(c.Of).check() }

// largestLogE keeps an e-value that a collection aims at finite.
const largestLogE = 600

func orMixture(c CollectionSpec) CollectionSpec {
	if c == nil {
		return Mixture{}
	}
	return c
}

// fixedSize is a collection that is no e-process, and so speaks only at one sample size.
type fixedSize interface{ size() int64 }

func (c BBW) size() int64     { return c.N }
func (c Kiefer) size() int64  { return c.N }
func (c Vovk) size() int64    { return c.N }
func (c Starred) size() int64 { return c.N }

// FixedSize reports whether the collection speaks only at a sample size fixed in advance.
func (d Design) FixedSize() bool {
	_, fixed := d.Collection.(fixedSize)
	return fixed
}

// A Prior is a distribution of θ: [Normal], [Beta], [Gamma], [Dirichlet], [Points] or [Around].
type Prior interface{ prior() }

// Normal is the conjugate prior of [Gaussian].
type Normal struct{ Mean, SD float64 }

// Beta is the conjugate prior of [Bernoulli].
type Beta struct{ A, B float64 }

// Gamma is the conjugate prior of [Poisson], and of 1/θ for [Exponential].
type Gamma struct{ Shape, Rate float64 }

// Dirichlet is the prior of [Multinomial]. It is centred on the shares, and worth Size observations.
type Dirichlet struct{ Size float64 }

// Points is any discrete prior.
type Points []Point

// Point is an atom of a discrete prior. Weights are positive, and need not sum to 1.
type Point struct{ Theta, Weight float64 }

// Around is a discrete prior that depends on the θ under test: the generalised Savage-Dickey collection.
type Around func(theta float64) Points

func (Normal) prior()    {}
func (Beta) prior()      {}
func (Gamma) prior()     {}
func (Dirichlet) prior() {}
func (Points) prior()    {}
func (Around) prior()    {}
