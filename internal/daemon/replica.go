package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// progressValue names the stored progress.
const progressValue = "progress"

// progress is how far a partition has read. It is stored with the state that it led to.
type progress struct {
	At stream.Position `json:"at"`
	// Relayed is sorted by source and then by origin.
	Relayed []relayMark `json:"relayed,omitzero"`
}

// relayMark is the last entry that was counted from one origin of a source.
type relayMark struct {
	Source string          `json:"source"`
	From   stream.Position `json:"from"`
	Seen   int64           `json:"seen"` // when it was stored, in Unix nanoseconds
}

// keptOutcomes is how many changes can be in flight at once and still learn what became of them.
const keptOutcomes = 1024

// outcome is what became of a change.
type outcome struct {
	change string
	err    error
}

// replica is a partition's state: a pure function of the observation stream up to progress.At.
type replica struct {
	engine *engine.Engine
	progress
	outcomes []outcome
	entries  []stream.Entry // reused by take
}

func loadReplica(st *store.Store, index, partitions int) (*replica, error) {
	r := &replica{}
	err := loadValue(st, progressValue, &r.progress)
	if err == nil {
		r.engine, err = engine.Restore(engine.Options{Partition: index, Partitions: partitions, Ledger: st.Ledger(), History: true}, st.LoadState)
	}
	return r, err
}

// loadValue leaves into alone if the value was never stored.
func loadValue[T any](st *store.Store, name string, into *T) error {
	data, err := st.Value(name)
	if err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// take applies the message at a position. After an error the replica must not be stored.
func (r *replica) take(at stream.Position, m *stream.Message) (err error) {
	received := time.Unix(0, m.Time)
	r.entries, err = m.AppendEntries(r.entries[:0])
	if errors.Is(err, stream.ErrForeign) {
		r.engine.Refuse(intake.Message{Seq: m.Seq, Time: received, Source: "control", Body: m.Data}, intake.ReasonMalformed, err.Error())
	} else if err != nil {
		return fmt.Errorf("message %d: %w", m.Seq, err)
	}
	for i := range r.entries {
		e := &r.entries[i]
		if e.From.Stream != "" && !r.advance(relayMark{e.Source, e.From, m.Time}) {
			continue
		}
		message := intake.Message{Seq: m.Seq, Time: received, Source: e.Source, Key: e.Key, Body: e.Body}
		switch e.Kind {
		case stream.Observed:
			r.engine.Observe(message)
		case stream.Ticked:
			r.engine.Tick(received)
		case stream.Oversized:
			r.engine.Refuse(message, intake.ReasonLimit, "the message is too large to store: send smaller ones")
		case stream.Changed:
			var change catalog.Change
			if err := json.Unmarshal(e.Body, &change, json.RejectUnknownMembers(true)); err != nil {
				return fmt.Errorf("message %d: %w: %w", m.Seq, stream.ErrNewer, err)
			}
			change.Time = received
			r.outcomes = append(r.outcomes[max(len(r.outcomes)-keptOutcomes, 0):], outcome{change.ID, r.engine.Apply(change)})
		}
	}
	r.At = at
	return nil
}

// subscriptionMemory is how long the relay of a plain subject may take to retry a write.
const subscriptionMemory = 24 * time.Hour

// advance reports whether an entry is new, and if so remembers it.
func (p *progress) advance(mark relayMark) bool {
	i, found := slices.BinarySearchFunc(p.Relayed, mark, func(a, b relayMark) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.From.Stream, b.From.Stream))
	})
	if found {
		fresh := mark.From.After(p.Relayed[i].From)
		if fresh {
			p.Relayed[i] = mark
		}
		return fresh
	}
	p.Relayed = slices.DeleteFunc(slices.Insert(p.Relayed, i, mark), func(old relayMark) bool {
		return old.fromSubscription() && time.Duration(mark.Seen-old.Seen) > subscriptionMemory
	})
	return true
}

// fromSubscription tells the origins that end with the process which read them.
func (m relayMark) fromSubscription() bool { return m.From.Time == 0 }

// polledOrigin stands for Prometheus where a position names a stream.
const polledOrigin = "prometheus"

// relayedFrom is the position, in a user's stream or else a poll, of the last entry counted for a source.
func (p *progress) relayedFrom(source string, polled bool) stream.Position {
	var last relayMark
	for _, mark := range p.Relayed {
		if mark.Source == source && !mark.fromSubscription() && (mark.From.Stream == polledOrigin) == polled && mark.Seen >= last.Seen {
			last = mark
		}
	}
	return last.From
}
