package eprocess

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// flusher is a process that holds some rows back from its evidence, or minds their order.
type flusher interface {
	// flush weighs the rows held back. With whole, the rows so far are a whole table, whose order means nothing.
	flush(whole bool)
}

// Flush says that no more rows come for now, so that the evidence takes in all that it has: two arms close their
// open block. The process can go on afterwards. When to flush must not depend on the outcomes held back.
// A horizon is such a time, and so is a change of allocation.
func Flush(p Process) { flush(p, false) }

// EndTable is [Flush] for rows that are a whole table. A [Logrank] test then gives the same result in any order.
func EndTable(p Process) { flush(p, true) }

func flush(p Process, whole bool) {
	if f, ok := p.(flusher); ok {
		f.flush(whole)
	}
}

// Look returns a process that has taken one look at a whole table, and is the same whatever the order of the rows.
// It is for tables whose order says nothing of when their units came, such as one sorted by arm, and for running
// totals, which are a row of counts for each arm. It reorders the rows, each of which must have passed [Model.Check].
//
// Looks may be repeated as the table grows. docs/methods/e-processes.md says for which models that is exact.
func (m *Model) Look(rows []Observation) Process {
	p := m.NewProcess()
	LookAt(p, rows)
	return p
}

// LookAt is [Model.Look] for a process that has seen no rows, such as one that continues from [Earlier] studies.
func LookAt(p Process, rows []Observation) {
	if plan := plannedIn(p); plan != nil {
		plan.beginTable()
	}
	slices.SortFunc(rows, func(a, b Observation) int { return compareRows(&a, &b) })
	// Sorted and then shuffled, an arm's rows are in an order that their outcomes have no part in.
	random := rand.New(rand.NewPCG(uint64(len(rows)), 0))
	for len(rows) > 0 {
		var arms [2][]Observation
		stratum := rows[0].Stratum
		for arm := range arms {
			size := 0
			for size < len(rows) && rows[size].Stratum == stratum && rows[size].Arm == Arm(arm) {
				size++
			}
			own := rows[:size]
			random.Shuffle(size, func(i, j int) { own[i], own[j] = own[j], own[i] })
			arms[arm], rows = own, rows[size:]
		}
		observeEvenly(p, arms)
	}
	EndTable(p)
}

// observeEvenly feeds two arms' rows in turn, so that both run out together.
func observeEvenly(p Process, arms [2][]Observation) {
	var taken [2]int
	controls, treated := len(arms[Control]), len(arms[Treatment])
	for range controls + treated {
		arm := Control
		if taken[Control] == controls || (2*taken[Treatment]+1)*controls < (2*taken[Control]+1)*treated {
			arm = Treatment
		}
		o := arms[arm][taken[arm]]
		o.MidRound = false
		p.Observe(o)
		taken[arm]++
	}
}

func compareRows(a, b *Observation) int {
	order := cmp.Or(cmp.Compare(a.Stratum, b.Stratum), cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Value, b.Value))
	if order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Count, b.Count), cmp.Compare(a.Duration, b.Duration), cmp.Compare(a.Covariate, b.Covariate),
		cmp.Compare(a.Denominator, b.Denominator), cmp.Compare(a.Variance, b.Variance),
		cmp.Compare(a.Probability, b.Probability), slices.Compare(a.MoreCovariates, b.MoreCovariates))
}
