package engine

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
)

// phase is the arms' shares from some time on, in Unix nanoseconds.
type phase struct {
	from   int64
	shares []float64
}

// compilePhases lists a run's allocations, or nothing if all arms have had one share throughout.
func (d *Design) compilePhases(definition catalog.Definition) {
	changes := definition.AllPhases()
	if d.ratio == nil || len(changes) == 0 && !slices.Contains(d.Shares, 0) {
		return
	}
	d.phases = []phase{{math.MinInt64, d.Shares}}
	for _, change := range changes {
		d.phases = append(d.phases, phase{time.Time(change.From).UnixNano(), d.Config.Arms.SharesIn(change)})
	}
}

// allocation is how the unit of one outcome was assigned.
type allocation struct {
	// shares are those of its phase, or nil if they have never changed.
	shares []float64
	// straggler: the guard has gone on to a later phase.
	straggler bool
	// chances are the latest that a bandit has logged for each arm, or nil.
	chances []float64
}

// allocate counts the unit of an outcome in its key's split, after taking that into the unit's phase.
func (m *Metric) allocate(g *group, o *intake.Outcome) (a allocation) {
	d, units := m.design, float64(o.Size)
	if d.Exposure {
		units = 1 // a unit with no exposure was randomised too
	} else if d.live && !o.Entry {
		units = 0
	}
	if o.Chance > 0 && d.Config.Fields.Probability != "" {
		a.chances = d.ratio.Logged(&g.split, o.Group, o.Chance)
	} else if d.phases != nil && (!d.live || o.Entry) {
		a = m.enterPhase(g, o)
	}
	if d.live {
		a.shares = nil // risk sets hold everyone who has entered, since each exit must find its entry
	}
	if a.straggler || d.live && !o.Entry {
		g.split.Tally(o.Group, units)
		return a
	}
	moving := g.split.Moving()
	if d.ratio.Add(&g.split, o.Group, units); moving && !g.split.Moving() {
		m.closeBlocks(g)
	}
	return a
}

func (m *Metric) enterPhase(g *group, o *intake.Outcome) allocation {
	d := m.design
	p := d.phases[sort.Search(len(d.phases), func(i int) bool { return d.phases[i].from > o.Entered })-1]
	current, rebased := g.split.Phase()
	if !rebased {
		current = math.MinInt64
	}
	if p.from > current {
		m.closeBlocks(g)
		guard := d.ratio
		if !d.rowsFollow(p.shares) {
			guard = guard.Idle()
		}
		guard.Rebase(&g.split, p.from, p.shares)
	}
	return allocation{shares: p.shares, straggler: p.from < current}
}

// closeBlocks keeps units of two allocations from being compared with each other.
func (m *Metric) closeBlocks(g *group) {
	for i := range g.hypotheses {
		eprocess.Flush(g.hypotheses[i].process())
	}
}

// compares reports whether an outcome belongs in the comparison of an arm with the control, which has only units from
// times at which both could be given. For a bandit it also sets the unit's chance of that arm, of the two.
func (a allocation) compares(g *group, o *intake.Outcome, arm int) bool {
	if o.Group != 0 && o.Group != arm {
		return false
	}
	if a.chances != nil {
		o.Probability = a.chances[arm] / (a.chances[0] + a.chances[arm])
		return o.Probability > 0 && o.Probability < 1
	}
	return a.shares == nil || a.shares[0] > 0 && a.shares[arm] > 0 &&
		(a.straggler || g.split.Open(0) && g.split.Open(arm))
}

// left marks the treatments that had a share, and have none now that others do.
func (m *Metric) left() []bool {
	current, rebased := m.groups[0].split.Phase()
	phases := m.design.phases
	i := slices.IndexFunc(phases, func(p phase) bool { return p.from == current })
	if !rebased || i < 0 || slices.Max(phases[i].shares[1:]) == 0 {
		return nil
	}
	left := make([]bool, m.design.width)
	for treatment := range left {
		has := func(p phase) bool { return p.shares[treatment+1] > 0 }
		left[treatment] = slices.ContainsFunc(phases[:i], has) && !slices.ContainsFunc(phases[i:], has)
	}
	return left
}
