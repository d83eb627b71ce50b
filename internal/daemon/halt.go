package daemon

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/monitord/monitord/stream"
)

// A bug that one message brings out would come back at every start. So a panic ends only the worker. The next one
// gives that message to each monitor alone, to find those that fail. The third halts them just before it, with
// their state sound, and goes on with the others.

// halt says why a monitor counts no more.
type halt struct {
	Seq    uint64 `json:"seq"`
	Reason string `json:"reason"`
}

// fault is a panic at a message.
type fault struct {
	halt
	stack    []byte
	tried    bool // on each monitor alone
	monitors []string
}

func (f *fault) Error() string { return fmt.Sprintf("message %d: %s", f.Seq, f.Reason) }

// survive returns a panic as a *fault. Its text may hold a row's data, so only the stack is kept.
func survive(seq uint64, work func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = &fault{halt: halt{seq, "a bug in monitord kept it from being counted"}, stack: debug.Stack()}
		}
	}()
	return work()
}

// faults is what the earlier workers of a site have found, by message.
type faults map[uint64]*fault

func (f faults) at(seq uint64) *fault {
	if len(f) == 0 { // the usual case, and one on the path of every message
		return nil
	}
	return f[seq]
}

func (r *replica) takeGuarded(ctx context.Context, at stream.Position, m *stream.Message) error {
	take := func() error { return r.takeEntries(ctx, at, m) }
	known := r.site.faults.at(m.Seq)
	switch {
	case known == nil:
	case !known.tried:
		return r.tryEach(known, m)
	case len(known.monitors) == 0:
		r.refuseWhole(m, known.Reason)
		return nil
	default:
		reading := setOf(r.engine.Readers())
		r.haltAll(slices.DeleteFunc(slices.Clone(known.monitors), func(name string) bool { return !reading[name] }), known.halt)
	}
	err := survive(m.Seq, take)
	if f, ok := errors.AsType[*fault](err); ok {
		f.tried = f.tried || known != nil
		r.site.faults[m.Seq] = f
		r.site.log.Error("a message brought out a bug: please report it", "message", m.Seq, "stack", string(f.stack))
	}
	return err
}

// tryEach finds the monitors that fail on a message. It leaves the replica unfit, so it returns the fault.
func (r *replica) tryEach(f *fault, m *stream.Message) error {
	entries, _ := m.AppendEntries(nil)
	readers := r.engine.Readers()
	for i, name := range readers {
		unmute, marks := r.engine.Mute(slices.Concat(readers[:i], readers[i+1:])), slices.Clone(r.Relayed)
		if survive(m.Seq, func() error { return r.recount(m, entries, &marks) }) != nil {
			f.monitors = append(f.monitors, name)
		}
		unmute()
	}
	f.tried = true
	return f
}

func (r *replica) haltAll(names []string, h halt) {
	for _, name := range names {
		r.halt(name, h)
	}
	r.engine.Mute(names)
}

func (r *replica) halt(name string, h halt) {
	if r.Halted == nil {
		r.Halted = map[string]halt{}
	}
	r.Halted[name] = h
}

// faultsOf lets a worker that starts earlier halt the same monitors at the same messages.
func faultsOf(halted map[string]halt) faults {
	known := faults{}
	for name, h := range halted {
		if known[h.Seq] == nil {
			known[h.Seq] = &fault{halt: h, tried: true}
		}
		known[h.Seq].monitors = append(known[h.Seq].monitors, name)
	}
	return known
}
