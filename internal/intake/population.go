// Package intake turns rows into outcomes. A row is a fact about a unit: it was assigned, something happened to it,
// a value was wrong, it withdrew. The evidence is a function of the units as they are now known, in order of entry,
// whatever the order in which the facts came.
package intake

import (
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/base/codec"
)

// Site is what all the populations of one engine share.
type Site struct {
	Ledger Ledger
	buffers
}

type buffers struct {
	marks                          changeMarks
	ledgerKey, value, chunk, entry []byte
	pages                          [][]byte // spare, for rosters
	input                          input
	record, counting               record
	facts                          factList
	only                           [1]fact
	outcome                        Outcome
}

// Share says which keys of a population are kept here: those whose hash leaves Index when divided by Of.
type Share struct{ Index, Of int }

// kind is how a population's rows become outcomes.
type kind int

const (
	plain    kind = iota // each row is an outcome, and no record is kept
	single               // a unit has one outcome, which may come apart from its entry
	windowed             // a unit's events make one outcome
	live                 // a unit enters, and later leaves
	table                // each upload has every unit
	totals               // a row replaces its arm's last
)

// Population is the units of one run, as far as one partition keeps them. The metrics of a study may share one.
type Population struct {
	keyReused bool // see ReusedKey

	// Changed is set by any input. Whoever stores the population clears it.
	Changed bool

	metrics []*Metric // by slot
	active  []*Metric // those that have a design
	// config is that of any metric: what the population reads of it is the same in all.
	config *config.Monitor
	kind   kind
	// waits says that a unit's outcome may be blank for now.
	waits bool
	// final says that an outcome can't be taken back, as an alarm or an expired key can't.
	final bool
	// timed says that units are in order of their times, and not of their arrival.
	timed bool
	// tied says that units of one time are in no order, so that they wait for each other. Where a unit is a single row
	// and its time is only that of its outcome, they stay in the order in which they came.
	tied bool
	// followed says that rows have durations of follow-up, which say what is known now and not what was known when.
	followed bool

	share   Share
	ledger  Ledger
	space   uint32
	clock   Clock
	scratch *buffers

	// paused is how much of the watch clock passed while a source was down, as of the last tick.
	paused  time.Duration
	down    bool
	strata  strata
	uploads []*upload // those that have begun and not ended
	upload  *upload   // that of the row at hand
	message upload    // stands for a message that is no part of one
	units
	tables [2]run // for each source
	// finished says that the data were last said to be complete.
	finished bool
	removed  run   // the rows that have gone from a table
	runs     int64 // how many have been numbered
	// tableDate is the date of the last table, by which its windows are due.
	tableDate int64
	old       *format1
}

// NewPopulation returns one with no units, which keeps its records in a space of the ledger.
func (s *Site) NewPopulation(space uint32, share Share) *Population {
	p := &Population{share: share, ledger: s.Ledger, space: space, scratch: &s.buffers}
	p.roster.population, p.upload = p, &p.message
	p.startUnits()
	return p
}

// MaxSlots is the most metrics that can share a population.
const MaxSlots = 256

// Metric returns the metric in a slot, which sends its outcomes to the sink.
func (p *Population) Metric(slot int, sink Sink) *Metric {
	for len(p.metrics) <= slot {
		p.metrics = append(p.metrics, &Metric{population: p, slot: len(p.metrics), Counts: Counts{Refused: map[Reason]int64{}}})
		p.message.receipts = append(p.message.receipts, Receipt{})
	}
	p.metrics[slot].sink = sink
	return p.metrics[slot]
}

func (p *Population) define(c *config.Monitor, d *config.Design) {
	f := &c.Fields
	revisable := f.Retract != "" || f.Revision != ""
	switch p.config = c; {
	case c.Rows == config.Table:
		p.kind = table
	case c.Rows == config.Totals:
		p.kind = totals
	case c.Window != nil:
		p.kind = windowed
	case c.Live():
		p.kind = live
	case f.Unit != "" || revisable:
		p.kind = single
	}
	p.waits = f.Unit != "" && p.kind != live && c.Detect == nil
	p.final = c.Detect != nil || c.Expire > 0 && len(c.By) > 0
	p.timed = (f.Time != "" || f.Entered != "") && (!p.final || p.kind == windowed)
	p.tied = p.timed && (p.kind != single || f.Entered != "" || c.Assignment != nil || revisable)
	p.followed = d.Survival && !c.Live()
}

// Signature is equal for monitors that can share a population, and empty for one that can't.
func Signature(c *config.Monitor) string {
	f := c.Fields
	if f.Unit == "" || c.Traits().Survival || c.Detect != nil || c.Expire > 0 || c.Arms == nil {
		return ""
	}
	shared := config.Monitor{
		Source: c.Source, By: c.By, Rows: c.Rows, Arms: c.Arms, Where: c.Where, Start: c.Start,
		Partition: c.Partition, Shards: c.Shards, MaxKeys: c.MaxKeys, Family: config.Family{Size: c.Family.Size},
		Fields: config.Fields{
			Arm: f.Arm, ID: f.ID, Time: f.Time, Unit: f.Unit, Entered: f.Entered, Stratum: f.Stratum,
			Probability: f.Probability, Retract: f.Retract, Revision: f.Revision,
		},
	}
	if w := c.Window; w != nil {
		shared.Window = &config.Window{Length: w.Length, Grace: w.Grace}
	}
	if c.Assignment != nil {
		assignment := *c.Assignment
		assignment.Fields.Covariate = nil
		shared.Assignment, shared.Where = &assignment, nil
	}
	return string(canonical.JSON(shared))
}

// first picks the one shard that counts and refuses the rows that belong to no key.
func (p *Population) first() bool { return p.share.Index == 0 }

// keepsUnits reports whether units have records and a roster.
func (p *Population) keepsUnits() bool {
	return p.kind == single || p.kind == windowed || p.kind == live
}

// holds reports whether tests must wait for a look.
func (p *Population) holds() bool {
	return p.followed || p.recounting || len(p.uploads) > 0 && p.oneLook()
}

// Watched is the time for which the population's sources could be heard.
func (p *Population) Watched() time.Duration {
	if p.down {
		return p.clock.Ticked - p.paused
	}
	return p.clock.Elapsed - p.paused
}

// Tick lets time pass without rows. It stands still from the tick before one that finds a source down,
// until the first that doesn't.
func (p *Population) Tick(now time.Time, down bool) {
	if !p.ages() {
		return
	}
	p.clock.Advance(now)
	if down || p.down {
		p.paused += p.clock.Elapsed - p.clock.Ticked
	}
	p.Changed, p.down, p.clock.Ticked = true, down, p.clock.Elapsed
	if down {
		return
	}
	if p.abandonUploads(); p.keepsUnits() {
		p.migrate()
		p.tickUnits()
	}
}

// ages reports whether the passing of time alone can change the population as it stands.
func (p *Population) ages() bool {
	return p.config.Expire > 0 || p.kind == windowed || p.down || len(p.uploads) > 0 || p.config.Detect != nil ||
		p.keepsUnits() && (p.stale != afterAll || p.tied && p.roster.last.after(p.released))
}

// Now is the time of the last input, in Unix nanoseconds.
func (p *Population) Now() int64 { return p.clock.Last }

// Ages reports whether a monitor needs ticks.
func Ages(c *config.Monitor) bool {
	f := &c.Fields
	return c.Expire > 0 || c.Detect != nil && c.Detect.AbsentAfter > 0 || c.Rows == config.Events && (f.Unit != "" || f.Retract != "" || f.Revision != "")
}

// Complete counts every open window as it stands.
func (p *Population) Complete() {
	p.finished = p.finished || p.kind != table
	if p.Changed = true; p.keepsUnits() {
		p.migrate()
		p.completeUnits()
	}
	if p.kind != table && p.kind != totals {
		p.finish()
	}
}

// finish has the evidence take in the rows that it holds back, since no more will come.
func (p *Population) finish() {
	for _, m := range p.active {
		m.sink.Flush()
	}
	p.look()
}

// look tests what has been held.
func (p *Population) look() {
	for _, m := range p.active {
		if p.followed || p.kind == table {
			m.sink.EndTable()
		}
		m.sink.Look(codec.Time(m.Latest))
	}
}

// Strata are the labels of fields.stratum, by number.
func (p *Population) Strata() []string { return p.strata.labels }
