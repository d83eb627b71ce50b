package config

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// Question is a monitor's test in the library's terms: what is asked, and when to stop.
type Question struct {
	eprocess.Design
	decision.Test
	// Ratio says that θ is a ratio.
	Ratio bool
}

// Rule prepares the test.
func (q Question) Rule() *decision.Rule { return q.Test.Rule(q.Design) }

// question leaves out the design's model, which a combination doesn't have.
func (m *Monitor) question() Question {
	t := m.Test
	if m.Traits().Pair && t.Alternative != "less" {
		// The margin is h1 itself, so ruling h1 out ends the test as futile.
		t.Alternative, t.Margin = "greater", 1
	}
	q := Question{
		Design: eprocess.Design{
			Null: valueOf(t.NullValue), Alternative: sides[t.Alternative], Margin: t.Margin, Effect: math.Abs(t.Effect),
			Collection: m.collection(),
		},
		Test:  decision.Test{Alpha: t.Alpha, Horizon: t.Horizon},
		Ratio: t.Scale == "ratio",
	}
	q.Strata, q.Probabilities = m.Fields.Stratum != "", m.Fields.Probability != ""
	q.Ramped = m.ramped
	if m.Gate != nil {
		q.Swings, q.Passing = m.Fields.Count != "" && m.Rows != Totals, -sides[m.Gate.Worse]
	}
	if shares := m.shares(); len(shares) > 1 {
		allocation := pairAllocation(shares)
		if q.Arms = (eprocess.Difference{Allocation: allocation}); q.Ratio {
			q.Arms = eprocess.Ratio{Allocation: allocation}
		}
	}
	return q
}

func (m *Monitor) modelDesign() eprocess.Design {
	d := m.question().Design
	d.Model = m.Kind().Library()
	return d
}

func (m *Monitor) collection() (spec eprocess.CollectionSpec) {
	c := m.Collection
	logE := cmp.Or(c.C, -math.Log(m.Test.Alpha))
	switch c.Type {
	case "planned":
		spec = m.plannedCollection()
	case "savage-dickey":
		spec = eprocess.SavageDickey{Prior: m.prior()}
	case "two-point":
		spec = eprocess.TwoPoint{N: c.N, C: c.C}
	case "likelihood-ratio":
		spec = eprocess.LikelihoodRatio{}
	case "bbw":
		spec = eprocess.BBW{N: c.N, W: c.W}
	case "kiefer":
		spec = eprocess.Kiefer{N: c.N, C: logE}
	case "vovk":
		spec = eprocess.Vovk{N: c.N, C: logE}
	}
	if c.Starred {
		return eprocess.Starred{Of: spec, N: c.N}
	}
	return spec
}

// prior tells the kind of a prior from the keys that are set.
func (m *Monitor) prior() eprocess.Prior {
	p, traits := m.Collection.Prior, m.Traits()
	switch {
	case traits.Pair:
		w := cmp.Or(m.Collection.W, 0.5)
		return eprocess.Points{{Theta: 0, Weight: 1 - w}, {Theta: 1, Weight: w}}
	case traits.Unordered:
		return eprocess.Dirichlet{Size: p.A}
	case traits.Binary:
		return eprocess.Beta{A: p.A, B: p.B}
	case traits.Centred:
		return eprocess.Normal{Mean: p.Mean, SD: p.SD}
	}
	return eprocess.Gamma{Shape: p.Shape, Rate: p.Rate}
}

// configKeys has the key for each field that the library's errors name. Any other is one of a model's options.
var configKeys = map[string]string{
	"Design.Model": "model.type", "Design.Arms": "arms", "Arms.Allocation": "arms.allocation", "Ratio": "test.scale",
	"Design.Null": "test.null_value", "Design.Alternative": "test.alternative", "Design.Margin": "test.margin",
	"Design.Effect": "test.effect", "Test.Horizon": "test.horizon", "Study": "earlier",
	"Planned.Horizon": "test.horizon", "Planned.Events": "collection.events", "Planned.Alpha": "test.alpha",
	"Design.Strata": "fields.stratum", "Design.Probabilities": "fields.probability", "Model.Variance": "fields.variance",
	"Model.Counts": "fields.count", "Model.Covariate": "fields.covariate", "Model.Denominator": "fields.denominator",
	"Design.Collection": "collection.type", "Collection.N": "collection.n", "Collection.C": "collection.c",
	"SavageDickey.Prior": "collection.prior", "BBW.W": "collection.w", "Starred.Of": "collection.starred",
}

var (
	goField   = regexp.MustCompile(`\b[A-Z]\w*\.[A-Z]\w*`)
	goType    = regexp.MustCompile(`(Model |Collection )?eprocess\.(\w+)`)
	innerWord = regexp.MustCompile(`([a-z])([A-Z])`)
)

// configKey returns the key that sets a field of the library.
func configKey(field string) string {
	if key := cmp.Or(configKeys[field], detectKeys[field]); key != "" {
		return key
	}
	if goField.MatchString(field) {
		_, option, _ := strings.Cut(field, ".")
		return "model." + strings.ToLower(option)
	}
	return field
}

// inConfigWords rewrites the Go names in an error of the library: "Model eprocess.T" is "model.type t".
func inConfigWords(problem string) string {
	problem = goType.ReplaceAllStringFunc(problem, func(name string) string {
		name = strings.Replace(strings.Replace(name, " ", ".type ", 1), "eprocess.", "", 1)
		return strings.ToLower(innerWord.ReplaceAllString(name, "$1-$2"))
	})
	return goField.ReplaceAllStringFunc(problem, configKey)
}

// Margins returns the ends of the region of effects that don't matter.
func (t Test) Margins() (lo, hi float64) {
	d := eprocess.Design{Null: valueOf(t.NullValue), Margin: t.Margin}
	if t.Scale == "ratio" {
		d.Arms = eprocess.Ratio{}
	}
	return d.Margins()
}
