package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type multinomialOptions struct {
	Shares map[string]float64 `json:"shares,omitempty" doc:"multinomial: each label's share under the null."`
}

// multinomial holds one sample of labels against their known shares.
type multinomial struct{ usual }

// labels are in the order of their values.
func (m multinomial) labels() []string { return slices.Sorted(maps.Keys(m.Shares)) }

func (m multinomial) null() (shares []float64) {
	for _, label := range m.labels() {
		shares = append(shares, m.Shares[label])
	}
	return shares
}

// labelBytes is the memory that a hypothesis takes for each label.
const labelBytes = 64

func (m multinomial) Traits() Traits {
	return Traits{Estimand: "shares", Labelled: true, Unordered: true, Aggregate: "first", Tables: labelBytes * int64(len(m.Shares))}
}

func (multinomial) Keys() []string { return []string{"model.shares"} }

func (m multinomial) Check(refuse Refuse) {
	if m.Covariate || m.Denominator {
		refuse("fields", "multinomial takes no covariate or denominator: remove it")
	}
	if !slices.Contains([]string{"", "first", "last"}, m.Aggregate) {
		refuse("window.aggregate", "labels have no %s: use first or last", m.Aggregate)
	}
	refuse.Distinct("model.shares", m.labels())
}

func (m multinomial) Reading() Reading { return numbered(m.labels()) }

func (m multinomial) Words(outcome string) Words {
	var shares []string
	for _, label := range m.labels() {
		shares = append(shares, plain.Percent(m.Shares[label])+" "+label)
	}
	return Words{
		Measure: outcome, Mean: "Mean",
		Claim: fmt.Sprintf("the shares of %s differ from %s", outcome, plain.List(shares, "and")),
	}
}

func (m multinomial) Simulate(t Truth) (World, error) {
	if len(t.Shares) == 0 {
		return World{}, ErrShares
	}
	shares, err := t.sharesOf(m.labels())
	if err != nil {
		return World{}, err
	}
	w, null := World{Treatment: labelled(shares)}, m.null()
	total := floats.Sum(null)
	for i, share := range shares {
		expected := null[i] / total
		w.Mismatch += (share - expected) * (share - expected) / expected
	}
	return w, nil
}

// ErrShares refuses a plan that has the shares of labels and no use for them, or needs them and has none.
var ErrShares = errors.New("model.type multinomial needs the true shares, and only it and ordinal take them, as in --shares a=0.55,b=0.45")

func (m multinomial) Library() eprocess.ModelSpec {
	return eprocess.Multinomial{Shares: m.null(), Counts: m.Counts}
}
