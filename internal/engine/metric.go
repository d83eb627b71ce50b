package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/selection"
)

// Metric is the hypotheses of one measure of a study: one for each key and treatment.
type Metric struct {
	study   *study
	design  *Design
	feeds   []feed
	adviser *adviser // nil unless it is part of a study, or has a gate

	groups []*group // in order of arrival
	byKey  keyTable
	// selected is the group of the key that the population is speaking of, if it has one.
	selected       *group
	selectedKey    []byte
	held           []*group        // those that await a look, and some that have had it
	before         map[int]float64 // by member: the support that a verdict had when its evidence was rewound
	values         valueRange
	arrived        int // groups ever created
	family         *selection.Family
	priors         priors
	verdicts       verdictCounts
	sweptAt        time.Duration // on the watch clock
	silenceSweptAt time.Duration // not stored

	// What has changed since the last call of Changes.
	changed []*group
	expired []string
}

// group is one key: a hypothesis for each treatment, and the guard that they share.
type group struct {
	key        string
	hypotheses []hypothesis
	only       [1]hypothesis // backs hypotheses when there is one, which saves a cache miss
	split      eprocess.Split
	seenAt     time.Duration // on the watch clock
	ordinal    int
	notes      *notes
	open       int32 // windows not yet closed
	dirty      bool
	// held outcomes have not been tested. The key is then listed, and may have been rewound and corrected.
	held, listed, rewound, corrected bool
	shortKey                         [15]byte // backs key where it fits, for the same reason; it fills the allocator's 160 bytes
}

func newMetric(s *study, d *Design) *Metric {
	return &Metric{study: s, design: d, byKey: newKeyTable(), family: selection.NewFamily(d.Family, d.alpha, d.familySize)}
}

// count adds an outcome to the hypotheses of its arm, and tests them.
func (m *Metric) count(g *group, o *intake.Outcome) {
	m.watchSilenceInFile(o.At)
	d, settled := m.design, true
	var assigned allocation
	if d.ratio != nil {
		assigned = m.allocate(g, o)
		settled = g.split.Fired() || d.ratio.Settled(&g.split)
	}
	// One unit of a treatment tells the other treatments' tests nothing.
	alone := o.Group > 0 && !g.held && !o.Held && d.Config.Fields.Count == "" && !g.split.Fired()
	if m.note(g, o); o.Held {
		m.hold(g)
	} else {
		g.held = false
	}
	if o.Group == 0 && len(g.hypotheses) > 1 {
		// Else a control's row could lift one treatment, and that one carry another whose e-value has yet to see the row.
		for i := range g.hypotheses {
			m.at(g, i).retract()
		}
	}
	for i := range g.hypotheses {
		if alone && o.Group != i+1 {
			continue
		}
		h := m.at(g, i)
		if d.observed(o) && assigned.compares(g, o, i+1) {
			o.MidRound = d.ratio != nil && d.ratio.MidRound(&g.split, i+1)
			h.n += o.Size
			h.ranked = false
			d.observe(h, o)
			if !o.Held {
				h.remember(o.At)
			}
		}
		if o.Held {
			h.retract()
			continue
		}
		if h.outcome != nil && settled && (d.periods || dueForReview(h.n, o.Size)) {
			h.review(o.At)
		}
		d.judge(h, settled, o.At)
	}
	for _, f := range m.feeds {
		if !o.Held && !o.Unknown {
			f.pass(m, g, o, settled)
		}
	}
}

// observed is false for a row with a count of zero, unless the model has a use for it.
func (d *Design) observed(o *intake.Outcome) bool { return !o.Unknown && (!o.Empty || d.Unordered) }

func (m *Metric) roomForKey() *intake.Fault {
	if size := m.design.familySize; size > 0 && (m.arrived+1)*m.design.width > size {
		return intake.BeyondFamily(m.design.Config.Family.Size)
	}
	if len(m.groups) >= m.design.maxKeys {
		return intake.BeyondMaxKeys(len(m.groups))
	}
	if !m.affordsKey() {
		return intake.BeyondMemory
	}
	return nil
}

func (m *Metric) addGroup(key []byte) *group {
	g := m.design.newGroup(key, m.arrived)
	m.arrived++
	m.study.engine.budget.used += m.design.keyBytes
	m.groups = append(m.groups, g)
	m.byKey.add(g)
	m.verdicts.add(g, 1)
	m.touch(g)
	return g
}

func (m *Metric) touch(g *group) {
	g.seenAt = m.study.cohort.Watched()
	m.markChanged(g)
}

func (m *Metric) markChanged(g *group) {
	m.study.dirty = true
	if !g.dirty {
		g.dirty = true
		m.changed = append(m.changed, g)
	}
}

func (m *Metric) search(ordinal int) (int, bool) {
	return slices.BinarySearchFunc(m.groups, ordinal, func(g *group, o int) int { return cmp.Compare(g.ordinal, o) })
}
