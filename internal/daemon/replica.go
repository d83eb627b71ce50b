package daemon

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// progressValue names the stored progress.
const progressValue = "progress"

// progress is how far a partition has read. It is stored with the state that it led to.
type progress struct {
	At      stream.Position `json:"at"`
	Relayed source.Marks    `json:"relayed,omitzero"`
	Parts   stream.Parts    `json:"parts,omitzero"`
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
		if e.From.Stream != "" && !r.Relayed.Advance(source.Mark{Source: e.Source, From: e.From, Seen: m.Time}) {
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
		case stream.Part:
			r.Parts.Add(e, m.Time)
		case stream.Changed:
			var change catalog.Change
			if err := json.Unmarshal(r.Parts.Join(e, m.Time), &change, json.RejectUnknownMembers(true)); err != nil {
				return fmt.Errorf("message %d: %w: %w", m.Seq, stream.ErrNewer, err)
			}
			change.Time = received
			r.outcomes = append(r.outcomes[max(len(r.outcomes)-keptOutcomes, 0):], outcome{change.ID, r.engine.Apply(change)})
		}
	}
	r.At = at
	return nil
}
