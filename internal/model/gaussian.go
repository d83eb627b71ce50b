package model

import (
	"fmt"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type gaussianOptions struct {
	SD float64 `json:"sd,omitzero" doc:"gaussian: the known standard deviation."`
}

// gaussian is a normal outcome with a known standard deviation.
type gaussian struct{ usual }

func (g gaussian) Traits() Traits {
	t := g.usual.Traits()
	t.Centred = true
	return t
}

func (gaussian) Keys() []string { return []string{"model.sd"} }

func (g gaussian) Words(outcome string) Words {
	w := g.usual.Words(outcome)
	w.Assumes = fmt.Sprintf("Outcomes are normal, with a standard deviation of %s.", plain.Exact(g.SD))
	return w
}

func (g gaussian) Simulate(t Truth) (World, error) {
	return g.shifted(t, func(level float64) (Law, error) {
		law := normal(level, g.SD)
		law.Summable = true
		return law, nil
	})
}

func (g gaussian) Library() eprocess.ModelSpec {
	return eprocess.Gaussian{
		SD: g.SD, Counts: g.Counts, Variance: g.Spread, Covariate: g.Covariate, Denominator: g.Denominator,
	}
}

// UnitNormal is a normal outcome with a standard deviation of 1.
func UnitNormal() Options { return Options{Type: "gaussian", gaussianOptions: gaussianOptions{SD: 1}} }
