package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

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
	// Native is the message after which the state was computed by the present format's engine. It is nil in format 1.
	Native *uint64 `json:"native,omitzero"`
	// Memory is the bytes that the keys of all partitions may take, or 0 if no change has said.
	Memory   int64    `json:"memory,omitzero"`
	Lanes    *lanes   `json:"lanes,omitzero"`
	Absences absences `json:"absences,omitzero"`
	IDs      *idAges  `json:"ids,omitzero"`
	// Audited is how far the first partition has taken the audit entries of each other one.
	Audited source.Marks `json:"audited,omitzero"`
	// Halted has the monitors of this partition that count no more, by name.
	Halted map[string]halt `json:"halted,omitzero"`
}

// replica is a partition's state: a pure function of the observation stream up to progress.At.
type replica struct {
	site   site
	engine *engine.Engine
	ledger *store.Ledger
	progress
	files    sentFiles
	outcomes []outcome
	entries  []stream.Entry // reused by take

	// rewritten says that the engine's state must be stored whole, and rewired that its sources have changed.
	rewritten, rewired bool
	// published reports whether every decision so far is in its stream.
	published func() bool
}

func (s site) loadReplica(st *store.Store) (*replica, error) {
	r := &replica{site: s, ledger: st.Ledger()}
	if err := errors.Join(loadValue(st, progressValue, &r.progress), loadValue(st, filesValue, &r.files.bySource)); err != nil {
		return nil, err
	}
	if r.Native == nil {
		r.Native = new(r.At.Seq)
	}
	if s.index >= s.founded && r.At.Stream == "" {
		return nil, errUnseeded
	}
	options := engine.Options{Partition: s.index, Partitions: s.founded, Ledger: forgetfulLedger{r.ledger, &r.progress}, History: true}
	if s.wrapLedger != nil {
		options.Ledger = s.wrapLedger(options.Ledger)
	}
	var err error
	if r.engine, err = engine.Restore(options, st.LoadState); err != nil {
		return nil, err
	}
	r.configure()
	return r, nil
}

// loadValue leaves into alone if the value was never stored.
func loadValue[T any](st *store.Store, name string, into *T) error {
	data, err := st.Value(name)
	if err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// take applies the message at a position. After errNotYet it has done nothing, and after any other error the
// replica must not be stored.
func (r *replica) take(ctx context.Context, at stream.Position, m *stream.Message) (err error) {
	if source, ok := m.Lane(); !ok || r.Lanes == nil || r.engine.ReadsHere(source) {
		err = r.takeGuarded(ctx, at, m)
	}
	if err == nil {
		r.At = at
	}
	return err
}

func (r *replica) takeEntries(ctx context.Context, at stream.Position, m *stream.Message) (err error) {
	r.entries, err = m.AppendEntries(r.entries[:0])
	if errors.Is(err, stream.ErrForeign) {
		r.refuseWhole(m, err.Error())
	} else if err != nil {
		return fmt.Errorf("message %d: %w", m.Seq, err)
	}
	for i := range r.entries {
		switch e := &r.entries[i]; e.Kind {
		case stream.Part:
			r.Parts.Add(e, m.Time)
		case stream.Changed:
			err = r.change(ctx, at, r.Parts.Join(e, m.Time))
		case stream.Stray:
			r.refuseStray(e)
		case stream.Audited:
			err = r.takeAudit(m, e)
		case stream.Ticked:
			r.ageIDs(m.Time)
			fallthrough
		default:
			err = r.count(m, e, &r.Relayed, &r.files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) refuseWhole(m *stream.Message, reason string) {
	whole := intake.Message{Seq: m.Seq, Time: time.Unix(0, m.Time), Source: "control", Body: m.Data}
	r.engine.Refuse(whole, intake.ReasonMalformed, reason)
}

// count gives the engine an entry of rows or a tick, unless the marks show that it was relayed before.
func (r *replica) count(m *stream.Message, e *stream.Entry, marks *source.Marks, files *sentFiles) error {
	if e.From.Stream != "" && !marks.Advance(source.Mark{Source: e.Source, From: e.From, Seen: m.Time}) {
		return nil
	}
	received := time.Unix(0, m.Time)
	message := intake.Message{Seq: m.Seq, Time: received, Source: e.Source, Key: e.Key, Body: e.Body, Backfill: e.Backfill}
	if e.Since != 0 {
		message.Since = time.Unix(0, e.Since)
	}
	switch e.Kind {
	case stream.Observed:
		if err := files.attach(&message, e.Upload); err != nil {
			return fmt.Errorf("message %d: %w: %w", m.Seq, stream.ErrNewer, err)
		}
		r.engine.Observe(message)
	case stream.Ticked:
		tick, err := e.Tick()
		if err != nil {
			return fmt.Errorf("message %d: %w", m.Seq, err)
		} else if tick.Resumed {
			tick.Down = r.engine.Sources()
		}
		r.engine.Tick(received, tick.Down...)
	case stream.Oversized:
		r.engine.Refuse(message, intake.ReasonLimit, "the message is too large to store: send smaller ones")
	}
	return nil
}
