// Package model holds all that monitord knows of each model outside the library: a file for each, and one registry.
// Other packages ask a [Model] what they need, and never its name.
package model

import "github.com/monitord/monitord/eprocess"

// A Model is one kind of outcome, as one monitor uses it. A new one embeds usual, and overrides what differs.
type Model interface {
	Traits() Traits
	// Keys lists the keys of a config that apply to this model, and to no model that doesn't list them.
	Keys() []string
	// Check reports the options and uses that the model can't take. The library checks their numbers.
	Check(refuse Refuse)
	Reading() Reading
	// Words describes the model of the outcome that has this name.
	Words(outcome string) Words
	// Simulate gives the data that a plan runs on.
	Simulate(Truth) (World, error)
	// Library is the model in eprocess, which also settles the scale on which its estimate is adjusted for selection.
	Library() eprocess.ModelSpec
}

// Setting is what a model knows of its monitor.
type Setting struct {
	Options
	// TwoArms makes θ treatment less control, or with Ratio treatment over control.
	TwoArms, Ratio bool
	// Counts, Durations, Units, Covariate and Denominator say which fields the monitor reads.
	Counts, Durations, Units, Covariate, Denominator bool
	// Spread is set if a row of several observations also has their variance or their sum of squares.
	Spread bool
	// Timed is set if rows carry a time.
	Timed bool
	// Cap, if set, is the largest value that an outcome can count as.
	Cap *float64
	// Column is the name of the field that has the outcome, if one does.
	Column string
	// Aggregate is how a unit's events become its outcome. It is empty if each row is an outcome.
	Aggregate string
	// HasNull is set once the monitor has a value to test against.
	HasNull bool
	// Combined is set for a monitor that has no rows, and multiplies the evidence of others.
	Combined bool
}

// Refuse reports a mistake in a key of the monitor. The text should name the likely fix.
type Refuse func(key, format string, args ...any)

// Traits are the facts about a model that other packages act on.
type Traits struct {
	// Parameter: θ is a number, which can be estimated.
	Parameter bool
	// Estimand tells apart the models whose θ means different things. Only those that share one can be combined.
	Estimand string
	// Centred: one sample is compared with 0, unless the monitor names another null.
	Centred bool
	// NoEffect is θ when two arms are alike, unless θ is their ratio.
	NoEffect float64
	// Pair: θ is 0 or 1, for the two distributions with the means H0 and H1.
	Pair bool
	// Learns: there is no null. The model learns a baseline, and only detects changes from it.
	Learns bool

	// Binary: each outcome is 0 or 1.
	Binary bool
	// Labelled: each outcome is one of several labels, whose shares a plan can be given.
	Labelled bool
	// Unordered: outcomes are labels with no order, so a finding has no direction.
	Unordered bool
	// Survival: an outcome is an event or a censoring, at some time. Arms are compared by a ratio.
	Survival bool
	// Exposure: fields.count is an amount of time or space, not a number of observations.
	Exposure bool
	// FreeSpread: θ does not settle the standard deviation, which is learnt from the data.
	FreeSpread bool
	// Tables is the most memory, in bytes, that the tables of one hypothesis grow to. Most models keep only sums.
	Tables int64
	// Aggregate is how a unit's events become its outcome by default.
	Aggregate string
}

// Words are a model's part in sentences. Those that are whole sentences end in a full stop, and may be empty.
type Words struct {
	// Measure is what is measured in each arm: "the rate of bleed".
	Measure string
	// Contrast names θ for two arms if the test's scale doesn't: "hazard ratio".
	Contrast string
	// Mean heads a column of the arms' measures.
	Mean string
	// Claim is the alternative of a model with no numeric θ.
	Claim string
	// Reads says what the outcome's labels mean.
	Reads []string
	// Assumes says what must hold of the outcomes.
	Assumes string
	// Caveat says where the promise is not exact, as the table in docs/models.md does.
	Caveat string
}

// usual is the mean of a number, of which nothing is assumed.
type usual struct{ Setting }

func (usual) Traits() Traits { return Traits{Parameter: true, Estimand: "mean", Aggregate: "sum"} }

func (usual) Keys() []string { return nil }

func (usual) Check(Refuse) {}

func (usual) Reading() Reading { return Reading{} }

func (u usual) Words(outcome string) Words {
	w := Words{Measure: "the mean of " + outcome, Mean: "Mean"}
	if u.Covariate || u.Denominator {
		w.Caveat = u.largeSampleCaveat()
	}
	return w
}

// largeSampleCaveat is for two arms whose test learns the spread from the data.
func (u usual) largeSampleCaveat() string {
	switch {
	case !u.TwoArms:
		return ""
	case u.Counts:
		return "With rows of unequal counts this is a large-sample approximation, as intervals and margins always are."
	}
	return "That is exact when the arms have one distribution; " +
		"for equal means alone, and for intervals and margins, it is a large-sample approximation."
}

func (u usual) Simulate(t Truth) (World, error) {
	return u.spreadOut(t, func(level float64) (Law, error) { return normal(level, t.SD), nil })
}

func (usual) Library() eprocess.ModelSpec { return nil }

// Canonical returns options that are equal for any two ways to write one design.
func (o Options) Canonical() Options {
	o.Success, o.Failure, o.Event, o.Censored = sorted(o.Success), sorted(o.Failure), sorted(o.Event), sorted(o.Censored)
	return o
}

func valueOf(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}
