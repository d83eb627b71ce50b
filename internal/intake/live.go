package intake

import (
	"time"

	"github.com/monitord/monitord/internal/base/codec"
)

// In live survival a unit has two places in the roster: its entry, and its event or censoring. At one time,
// entries come first and censorings last.
const (
	rankEntry = iota
	rankEvent
	rankCensoring
)

// followUp returns a unit's entry and exit, either of which may be nil.
func followUp(facts []fact) (entry, exit *fact) {
	for i := range facts {
		switch f := &facts[i]; {
		case len(f.values) == 0:
		case f.values[0].Entry && (entry == nil || f.start < entry.start):
			entry = f
		case !f.values[0].Entry && (exit == nil || f.at < exit.at):
			exit = f
		}
	}
	return entry, exit
}

// liveConflict checks that a participant enters once, and leaves once after that.
func (p *Population) liveConflict(r *record, in *input) *Fault {
	if len(in.values) == 0 {
		return nil
	}
	entry, exit := followUp(p.factsOf(r))
	enters := in.values[0].Entry
	switch in.enters = in.enters && enters; {
	case enters && !in.enters:
		return &Fault{ReasonMissing, p.config.Fields.Arm + " is missing"}
	case enters && entry != nil:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already entered; add fields.id if this is a resend", in.unit)
	case !enters && exit != nil:
		return faultf(ReasonRepeatedUnit, "unit %.60q has already had its event or been censored", in.unit)
	case !enters && entry == nil && !p.timed:
		return faultf(ReasonNotAtRisk, "unit %.60q has not entered; send `entry` first, or set fields.duration for a table", in.unit)
	case p.timed && (!enters && entry != nil && in.at < entry.start || enters && exit != nil && exit.at < in.start):
		return faultf(ReasonNotAtRisk, "unit %.60q would leave before it entered; check the times of both rows", in.unit)
	}
	return nil
}

func (p *Population) reviseLive(r *record, added *input) {
	entry, exit := followUp(p.factsOf(r))
	if added == nil || r.withdrawn {
		for _, at := range [...]position{r.entry, r.exit} {
			if at.serial != 0 && (!r.inherited || at != r.entry) {
				if p.markChanged(at.serial); p.passed(at) {
					p.reopen(at, true)
				}
			}
		}
		if r.exit = (position{}); !r.inherited {
			p.move(r, nil)
		}
	}
	if entry != nil && !r.withdrawn {
		if !r.entered() {
			r.arm = entry.arm
			p.move(r, &entry.head)
		}
		if exit != nil && r.exit.serial == 0 && (!p.timed || exit.at >= entry.start) {
			rank := uint32(rankCensoring)
			if exit.values[0].Value == 1 {
				rank = rankEvent
			}
			r.exit = p.place(r, exit.at, rank)
			p.enlist(r, r.exit)
		}
	}
	p.save(r)
}

func (p *Population) countLive(r *record, at position) {
	m := p.active[0]
	if at != r.entry && at != r.exit || m.sink.Select(r.key) != nil {
		return
	}
	entry, event := followUp(p.factsOf(r))
	if at == r.entry {
		event = entry
	} else {
		m.counted++
	}
	o := &p.scratch.outcome
	m.outcomeOf(o, &entry.head, &event.values[0])
	o.At, o.Time, o.Serial = codec.Time(event.at), float64(event.at)/float64(time.Second), r.entry.serial
	if r.inherited {
		o.Serial-- // format 1 numbered from 0
	} else if p.timed {
		// The library needs numbers that rise with the order of entry, and that a float64 holds.
		const tieBits = 11
		o.Serial = r.entry.time/int64(time.Millisecond)<<tieBits + int64(r.entry.tie>>(30-tieBits))
	}
	m.emit(o)
}
