package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/selection"
	"github.com/monitord/monitord/stream/row"
)

// monitor is one run of a monitor: this partition's share of it, which may be nothing.
type monitor struct {
	Definition
	engine *Engine
	design *design
	space  uint32
	shard  int // which share of the keys is kept here, or elsewhere
	reader *reader
	feeds  []feed

	groups   []*group // in order of arrival
	byKey    keyTable
	arrived  int // groups ever created
	family   *selection.Family
	priors   priors
	windows  windowQueue
	counts   Counts
	verdicts verdictCounts
	sweptAt  time.Duration // on the watch clock
	lastSeen int64         // when the last observation was received, in Unix nanoseconds
	latest   int64         // the latest fields.time accepted, likewise
	offered  bool          // in a cluster: its source has had a message

	// What has changed since the last AppendChanges.
	redefined, dirty bool
	changed          []*group
	expired          []string
}

// Counts says what became of the rows that a monitor has read.
type Counts struct {
	Accepted int64 `json:"accepted"`
	// Duplicates repeated an id, and Filtered did not match `where`.
	Duplicates int64 `json:"duplicates"`
	Filtered   int64 `json:"filtered"`
	// RepeatedMessages had an idempotency key that was seen before.
	RepeatedMessages int64            `json:"repeated_messages"`
	Refused          map[Reason]int64 `json:"refused"`
	ExpiredKeys      int64            `json:"expired_keys"`
}

// group is one key: a hypothesis for each treatment, and the guard that they share.
type group struct {
	key        string
	hypotheses []hypothesis
	only       [1]hypothesis // backs hypotheses when there is one, which saves a cache miss
	split      eprocess.Split
	seenAt     time.Duration // on the watch clock
	ordinal    int
	open       int32 // windows not yet closed
	dirty      bool
	shortKey   [19]byte // backs key where it fits, for the same reason; it fills the allocator's 160 bytes
}

type hypothesis struct {
	process  eprocess.Process
	detector *detect.Detector // in place of process
	outcome  *Outcome
	n        int64
	// rank caches the log e-value for sorting, when ranked is set.
	rank      float32
	points    uint16 // history slots passed
	ranked    bool
	candidate bool // the family holds its e-value
}

func newMonitor(e *Engine, d Definition, compiled *design, space uint32) *monitor {
	m := &monitor{Definition: d, engine: e, design: compiled, space: space, byKey: newKeyTable(), dirty: true}
	m.shard = e.shardHere(d)
	m.counts.Refused = map[Reason]int64{}
	m.family = selection.NewFamily(compiled.Family, compiled.alpha, compiled.familySize)
	return m
}

// begin gives a new run the hypotheses that it has before any data.
func (m *monitor) begin() {
	switch {
	case !m.local():
	case len(m.Parts) > 0:
		m.adoptParts()
	case len(m.Config.By) == 0:
		m.addGroup(nil)
	}
}

func (m *monitor) active() bool { return m.ArchivedBy == "" }

// hasData must give the same answer in every partition, and only the owner knows what was accepted.
func (m *monitor) hasData() bool {
	if m.engine.options.Partitions > 1 {
		return m.offered || len(m.Parts) > 0
	}
	return m.counts.Accepted > 0
}

func (m *monitor) observe(msg *Message, r *row.Row) {
	m.dirty = true
	if !m.reader.selects(r) {
		if m.first() {
			m.counts.Filtered++
		}
		return
	}
	key, f := m.reader.key(m.engine.scratch.key[:0], r)
	m.engine.scratch.key = key
	if f != nil {
		if m.first() {
			m.refuse(msg, r, f, nil)
		}
		return
	}
	if !m.owns(key) {
		return
	}
	if f := m.accept(msg, r, key); f != nil {
		m.refuse(msg, r, f, m.design.labels(string(key), absent))
	}
}

// accept counts a row, unless it is a duplicate or there is a fault. Every check comes before the
// first change of state.
func (m *monitor) accept(msg *Message, r *row.Row, key []byte) *fault {
	var ev event
	if f := m.reader.read(&ev, r); f != nil {
		return f
	}
	if ev.id != nil {
		if duplicate, f := m.checkID(key, &ev); duplicate || f != nil {
			return f
		}
	}
	g := m.byKey.get(key)
	if g == nil {
		if f := m.roomForKey(); f != nil {
			return f
		}
	}
	var f *fault
	switch {
	case m.Config.Window != nil:
		f = m.addToWindow(key, &ev, msg.Time)
	case m.design.live:
		f = m.followUp(key, g, &ev)
	case ev.unit != nil:
		f = m.claimUnit(key, &ev)
	}
	if f != nil {
		return f
	}

	if ev.id != nil {
		m.claimID(key, &ev)
	}
	if g == nil {
		g = m.addGroup(key)
	}
	m.counts.Accepted++
	m.lastSeen = m.engine.clock.last
	if at := nanos(ev.at); m.design.timed && (m.latest == 0 || at > m.latest) {
		m.latest = at
	}
	m.touch(g)
	if m.Config.Window == nil {
		if m.design.Detector != nil && ev.at.IsZero() {
			ev.at = msg.Time
		}
		m.count(g, &ev)
		return nil
	}
	if ev.opens {
		g.open++
	}
	m.closeWindows(m.windows.watermark)
	return nil
}

func (m *monitor) refuse(msg *Message, r *row.Row, f *fault, key Key) {
	m.countRefusal(f.code)
	m.engine.refuseRow(msg, r, f, m.Config.Name, key)
}

func (m *monitor) countRefusal(code Reason) {
	m.counts.Refused[code]++
	m.dirty = true
}

func (m *monitor) roomForKey() *fault {
	if size := m.design.familySize; size > 0 && (m.arrived+1)*m.design.width > size {
		return faultf(ReasonLimit, "this key is beyond family.size (%d hypotheses), so no alpha is left for it; "+
			"check its spelling, or start a new run with a larger size or none", m.Config.Family.Size)
	}
	if len(m.groups) >= m.design.maxKeys {
		return faultf(ReasonLimit, "the monitor already has %d keys; raise max_keys, or set expire", len(m.groups))
	}
	return nil
}

func (m *monitor) addGroup(key []byte) *group {
	g := m.design.newGroup(key, m.arrived)
	m.arrived++
	m.groups = append(m.groups, g)
	m.byKey.add(g)
	m.verdicts.add(g, 1)
	m.touch(g)
	return g
}

func (m *monitor) touch(g *group) {
	g.seenAt = m.engine.clock.elapsed
	m.markChanged(g)
}

func (m *monitor) markChanged(g *group) {
	m.dirty = true
	if !g.dirty {
		g.dirty = true
		m.changed = append(m.changed, g)
	}
}

// member numbers a hypothesis in its family.
func (m *monitor) member(g *group, treatment int) int { return g.ordinal*m.design.width + treatment }

// groupOf returns the group of a member, and its treatment; the group is nil if it has expired.
func (m *monitor) groupOf(member int) (*group, int) {
	i, found := m.search(member / m.design.width)
	if !found {
		return nil, 0
	}
	return m.groups[i], member % m.design.width
}

func (m *monitor) search(ordinal int) (int, bool) {
	return slices.BinarySearchFunc(m.groups, ordinal, func(g *group, o int) int { return cmp.Compare(g.ordinal, o) })
}

// logThreshold is the log e-value that a member's share of alpha calls for.
func (m *monitor) logThreshold(member int) float64 { return -math.Log(m.family.Level(member)) }
