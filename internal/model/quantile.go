package model

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type quantileOptions struct {
	Q float64 `json:"q,omitzero" doc:"quantile: which one, such as 0.5 for the median."`
}

// quantile is about one quantile of an outcome of any distribution.
type quantile struct{ usual }

func (q quantile) Traits() Traits {
	t := q.usual.Traits()
	t.Estimand, t.FreeSpread = fmt.Sprint("quantile ", q.Q), true
	t.Tables = 60 << 10
	return t
}

func (quantile) Keys() []string { return []string{"model.q"} }

func (q quantile) Words(outcome string) Words {
	w := q.usual.Words(outcome)
	w.Mean = plain.Percent(q.Q) + " quantile"
	if w.Measure = "the " + w.Mean + " of " + outcome; q.Q == 0.5 {
		w.Measure = "the median of " + outcome
	}
	return w
}

func (q quantile) Simulate(t Truth) (World, error) {
	z := distuv.UnitNormal.Quantile(q.Q)
	return q.spreadOut(t, func(level float64) (Law, error) {
		law := normal(level-z*t.SD, t.SD)
		law.Variance *= q.Q * (1 - q.Q) / math.Pow(distuv.UnitNormal.Prob(z), 2)
		return law, nil
	})
}

func (q quantile) Library() eprocess.ModelSpec {
	return eprocess.Quantile{Q: q.Q}
}

func (q quantile) Check(refuse Refuse) {
	if q.Counts {
		refuse("fields.count", "a sum says nothing of a quantile: send a row for each value, or test the mean")
	}
	if q.Covariate || q.Denominator {
		refuse("model.type", "quantile takes no covariate or denominator: remove it, or use model.type mean")
	}
}
