package engine

import (
	"maps"
	"slices"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// leastRoutes is how many labels of one field must be claimed by monitors for it to be taken for the name of an
// experiment. A row with another experiment's name is then no more to a monitor than one filtered row.
const leastRoutes = 8

// router gives a row only to the readers that may want it, where many share a source and each has its own `where`.
type router struct {
	cell int
	// byLabel has the readers of each label, as typed and folded. Others are in all of those lists, and take any row.
	byLabel map[string][]*reader
	others  []*reader
	// rows counts those that have been routed. Each reader knows how many of them it has accounted for.
	rows, settled int64
	folded        []byte
}

// newRouter returns nil if no field parts the readers. It counts every partition's, so that all choose alike.
func newRouter(name string, from *source) *router {
	claimed := map[string]map[string]bool{}
	for _, s := range from.all {
		for field, labels := range intake.Routes(s.Config, name) {
			if claimed[field] == nil {
				claimed[field] = map[string]bool{}
			}
			claimed[field][labels[0]] = true
		}
	}
	best := ""
	for _, field := range slices.Sorted(maps.Keys(claimed)) {
		if len(claimed[field]) >= max(leastRoutes, len(claimed[best])+1) {
			best = field
		}
	}
	if best == "" {
		return nil
	}
	r := &router{cell: from.position(best), byLabel: map[string][]*reader{}}
	for _, to := range from.local {
		labels := intake.Routes(to.first.Config, name)[best]
		if to.routed = labels != nil; !to.routed {
			r.others = append(r.others, to)
			for label := range r.byLabel {
				r.byLabel[label] = append(r.byLabel[label], to)
			}
		}
		for _, label := range labels {
			folded := string(row.Fold(nil, []byte(label)))
			if r.byLabel[folded] == nil {
				r.byLabel[folded] = slices.Clone(r.others)
			}
			if !slices.Contains(r.byLabel[folded], to) {
				r.byLabel[folded] = append(r.byLabel[folded], to)
			}
		}
	}
	return r
}

// readersOf returns those that a row may be for. One with no label may be a stray outcome of any.
func (s *source) readersOf(r *row.Row) []*reader {
	router := s.router
	if router == nil {
		return s.local
	}
	router.rows++
	cell := &r.Cells[router.cell]
	if cell.Kind == row.Missing {
		return s.local
	}
	if readers, ok := router.byLabel[string(cell.Text)]; ok {
		return readers
	}
	router.folded = row.Fold(router.folded[:0], cell.Text)
	if readers, ok := router.byLabel[string(router.folded)]; ok {
		return readers
	}
	return router.others
}

// settleFiltered has each reader count the rows that passed it by. Whatever reads the counts calls it first.
func (e *Engine) settleFiltered() {
	for _, from := range e.routed {
		if r := from.router; r.settled != r.rows {
			r.settled = r.rows
			for _, to := range from.local {
				if to.routed && to.rows != r.rows {
					to.CountFiltered(r.rows - to.rows)
					to.rows = r.rows
				}
			}
		}
	}
}
