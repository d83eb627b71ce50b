// Package engine is monitord's state machine: observations, changes and ticks go in; decisions,
// refusals and audit entries come out. It has no I/O, clock or goroutine, so equal input gives equal
// state in the daemon, in replay and in simulations. An Engine is not safe for concurrent use.
package engine

import (
	"math"
	"time"

	"github.com/monitord/monitord/stream/row"
)

// Ledger keeps what grows with the data: ids, units, windows and history. Each run of a monitor has
// a space of its own. A ledger that fails to read must fail the commit that would store the result.
type Ledger interface {
	// Get returns a value that is valid until the next call.
	Get(space uint32, key []byte) (value []byte, ok bool)
	// Expect is a hint that Get will soon be asked for a key.
	Expect(space uint32, key []byte)
	// Put copies key and value.
	Put(space uint32, key, value []byte)
	Delete(space uint32, key []byte)
	Drop(space uint32)
}

// Options are fixed for the life of an engine's state.
type Options struct {
	// Partition is this engine's number among Partitions; the zero values mean the only one.
	// Every partition sees every input, and keeps only the monitors and keys placed on it.
	Partition, Partitions int
	// Ledger defaults to one in memory.
	Ledger Ledger
	// History keeps a bounded trail of each hypothesis, for plots.
	History bool
}

// Message is a body of observations from one source.
type Message struct {
	Seq    uint64    // position in the stream; 0 for a file
	Time   time.Time // when it was received
	Source string
	Key    string // optional idempotency key: each run of a monitor counts one message with it
	Body   []byte
}

// Output is what the inputs since the last Drain gave rise to, each list in order.
type Output struct {
	Decisions []Pending
	Refusals  []Refusal
	Audit     []AuditEntry
}

// Engine holds the monitors of one partition.
type Engine struct {
	options  Options
	monitors []*monitor // every partition's, in order of creation
	byName   map[string]*monitor
	sources  map[string]*source
	spaces   uint32 // ledger spaces handed out
	clock    watchClock
	output   Output
	scratch  scratch
}

// scratch holds buffers that the hot path reuses.
type scratch struct {
	marks                 changeMarks
	key, ledgerKey, value []byte
	warmth                uint64 // see warm
}

// New returns an engine with no monitors.
func New(options Options) *Engine {
	options.Partitions = max(options.Partitions, 1)
	if options.Ledger == nil {
		options.Ledger = memoryLedger{}
	}
	return &Engine{options: options, byName: map[string]*monitor{}}
}

// Observe counts each observation in the message, or refuses it with a reason.
func (e *Engine) Observe(m Message) {
	e.clock.advance(m.Time)
	s := e.sources[m.Source]
	if s == nil {
		e.Refuse(m, ReasonNoMonitor, "no active monitor reads this source")
		return
	}
	readers := e.admit(s, &m)
	if len(readers) == 0 {
		return
	}
	room, unlisted := len(e.output.Refusals)+maxRefusalsPerMessage, 0
	s.decoder.Reset(m.Body)
	for r, ok := s.next(readers); ok; r, ok = s.next(readers) {
		e.observeRow(s, readers, &m, r)
		if over := len(e.output.Refusals) - room; over > 0 {
			e.output.Refusals, unlisted = e.output.Refusals[:room], unlisted+over
		}
	}
	if unlisted > 0 {
		f := faultf(ReasonLimit, "%d more rows of this message were refused and counted, but are not listed; send it again once it is mended", unlisted)
		e.output.Refusals = append(e.output.Refusals, e.refusal(&m, f, m.Body))
	}
}

// Fields lists the fields that the monitors of a source read, in the order that ObserveRow expects.
func (e *Engine) Fields(source string) []string {
	if s := e.sources[source]; s != nil {
		return s.fields
	}
	return nil
}

// Reads reports whether an active monitor, in any partition, reads the source.
func (e *Engine) Reads(source string) bool { return e.sources[source] != nil }

// ObserveRow is Observe for a row that is already decoded. Body and Key of m are not used.
func (e *Engine) ObserveRow(m *Message, r *row.Row) {
	if s := e.sources[m.Source]; s != nil {
		e.observeRow(s, s.local, m, r)
	}
}

// NeedsTicks reports whether any monitor, in any partition, has windows or keys that expire.
func (e *Engine) NeedsTicks() bool {
	for _, m := range e.monitors {
		if m.active() && (m.Config.Window != nil || m.Config.Expire > 0) {
			return true
		}
	}
	return false
}

// Tick lets time pass without observations: windows close and idle keys expire. Send one at least
// every few seconds; a longer silence counts as an outage, during which nothing ages.
func (e *Engine) Tick(now time.Time) {
	e.clock.advance(now)
	for _, m := range e.monitors {
		if m.active() && m.local() {
			m.closeIdleWindows()
			m.expireKeys()
		}
	}
}

// CloseWindows counts every open window as it stands, for data that are known to be complete.
func (e *Engine) CloseWindows() {
	for _, m := range e.monitors {
		if m.Config.Window != nil {
			m.closeWindows(math.MaxInt64)
		}
	}
}

// HasDecisions reports whether Drain would return any decision.
func (e *Engine) HasDecisions() bool { return len(e.output.Decisions) > 0 }

// Backlog is the number of entries that Drain would return.
func (e *Engine) Backlog() int {
	return len(e.output.Decisions) + len(e.output.Refusals) + len(e.output.Audit)
}

// Drain hands over the output so far.
func (e *Engine) Drain() Output {
	out := e.output
	e.output = Output{}
	return out
}

// longestWatchedGap is the most that one silence between inputs adds to the watch clock.
const longestWatchedGap = time.Minute

// watchClock measures the time for which the stream was being watched. Publishers can't reach a
// daemon that is down, so an outage must not close their windows or expire their keys.
type watchClock struct {
	last    int64 // Unix nanoseconds of the newest input
	elapsed time.Duration
}

func (c *watchClock) advance(to time.Time) {
	if to.IsZero() {
		return
	}
	if now := to.UnixNano(); now > c.last {
		c.elapsed += min(time.Duration(now-c.last), longestWatchedGap)
		c.last = now
	}
}
