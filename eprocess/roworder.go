package eprocess

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

// rowOrder guards a survival table that is looked at after every row. If it is sorted by its events, or by rising
// duration, its first rows were chosen by their outcome. That draws their hazard ratio towards 1, and makes an arm
// with more dropouts look safer. Falling durations do no harm, as every risk set is then complete.
type rowOrder struct {
	// last is the last duration, and tied how many rows on end have had it.
	last, tied float64
	// sorted is minus the log of the chance that no duration falls in a random order, until one has fallen.
	sorted float64
	fallen bool
	// outcome is the last row's value, and switches how often a value has differed from the one before.
	outcome, switches float64
	// rises is how often a duration has been longer than the one before.
	rises float64
}

const (
	// surelySorted is a chance of one in a million.
	surelySorted = 6 * math.Ln10
	// fewestSorted is how many events, and censorings, show an order. Censored durations alone also rise when the
	// latest entries come first.
	fewestSorted = 3
)

// watch takes the row that brings the table to this size.
func (r *rowOrder) watch(o *Observation, size float64) {
	if o.Duration > r.last && size > 1 {
		r.rises, r.tied = r.rises+1, 0
	}
	if r.fallen = r.fallen || o.Duration < r.last; !r.fallen {
		r.tied++
		r.sorted += math.Log(size / r.tied)
	}
	r.last, r.outcome, r.switches = o.Duration, o.Value, r.switches+indicator(size > 1 && o.Value != r.outcome)
}

// forget leaves an order that the guard has nothing against, since a whole table has no first rows.
func (r *rowOrder) forget() { *r = rowOrder{fallen: true, switches: 2} }

func (r *rowOrder) order() *rowOrder { return r }

// absorb adds another stratum's order. Durations must rise in all strata to count as sorted.
func (r *rowOrder) absorb(other *rowOrder) {
	r.sorted, r.fallen, r.rises = r.sorted+other.sorted, r.fallen || other.fallen, r.rises+other.rises
	r.switches += other.switches
}

// withheld is true while no duration has fallen and the guard has yet to decide.
func (r *rowOrder) withheld() bool { return !r.fallen && r.sorted < surelySorted }

func (r *rowOrder) fault(s *survival) string {
	const advice = ", so its first rows are not a fair sample of the participants; put it in order of entry"
	switch size, events := s.size[Control]+s.size[Treatment], s.hits[Control]+s.hits[Treatment]; {
	case events < fewestSorted:
	case !r.fallen && r.sorted >= surelySorted:
		return "the table is sorted by duration" + advice
	case r.switches == 1 && r.rises > 0 && size-events >= fewestSorted &&
		combin.LogGeneralizedBinomial(size, events) >= surelySorted:
		return "the table is sorted by whether there was an event" + advice
	}
	return ""
}

func (r *rowOrder) code(c *codec) *codec {
	sorted := r.sorted
	if r.fallen {
		sorted = -1 // as the stored format has it
	}
	if c.floats(&r.last, &r.tied, &sorted, &r.outcome, &r.switches, &r.rises); c.Reading {
		r.sorted, r.fallen = max(sorted, 0), sorted < 0
	}
	return c
}
