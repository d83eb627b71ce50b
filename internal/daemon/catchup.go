package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/stream"
)

// absences is what a partition stores so that monitors can count earlier messages.
type absences struct {
	// Cuts let a monitor that was archived tell which relayed entries it had counted.
	Cuts []cut `json:"cuts,omitzero"`
	// Rereads are of any partition. They say what retention must leave, and where a verification can start.
	Rereads []reread `json:"rereads,omitzero"`
}

// cut is the marks as they were at a change that archived a monitor.
type cut struct {
	Seq     uint64       `json:"seq"`
	Relayed source.Marks `json:"relayed"`
}

// reread says that to take the change at Seq, a partition reads the stream again from the message From.
type reread struct {
	From uint64 `json:"from"`
	Seq  uint64 `json:"seq"`
}

// firstNeeded is the earliest message that a partition needs, once it has taken all up to and including seq.
func (a absences) firstNeeded(seq uint64) uint64 {
	first := seq + 1
	for _, r := range a.Rereads {
		if r.Seq > seq {
			first = min(first, r.From)
		}
	}
	return first
}

// catchUp lets the monitors of a change count the earlier messages that their steps ask for. All others wait.
func (r *replica) catchUp(ctx context.Context, at stream.Position, retained uint64, steps []catalog.Step) error {
	a := &r.Absences
	a.Cuts = slices.DeleteFunc(a.Cuts, func(c cut) bool { return c.Seq+1 < retained || c.Seq > at.Seq })
	a.Rereads = slices.DeleteFunc(a.Rereads, func(r reread) bool { return r.Seq < retained || r.Seq > at.Seq })
	behind, archived := map[uint64][]string{}, false
	for _, step := range steps {
		archived = archived || step.ArchivedAt.Seq == at.Seq
		if step.ReadFrom != 0 && step.ReadFrom < at.Seq {
			behind[step.ReadFrom] = append(behind[step.ReadFrom], step.Config.Name)
		}
	}
	if archived && len(r.Relayed) > 0 {
		a.Cuts = append(a.Cuts, cut{at.Seq, slices.Clone(r.Relayed)})
	}
	for _, from := range slices.Sorted(maps.Keys(behind)) {
		a.Rereads = append(a.Rereads, reread{from, at.Seq})
		if err := r.reread(ctx, from, at, behind[from]); err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) reread(ctx context.Context, from uint64, change stream.Position, names []string) error {
	wanted := setOf(names)
	others := slices.DeleteFunc(r.engine.Readers(), func(name string) bool { return wanted[name] })
	defer r.engine.Mute(others)()
	if names = r.engine.Readers(); len(names) == 0 {
		return nil
	}
	if known := r.site.faults.at(change.Seq); known != nil && slices.Contains(known.monitors, names[0]) {
		r.haltAll(names, known.halt)
		return nil
	}
	var marks source.Marks
	if i := slices.IndexFunc(r.Absences.Cuts, func(c cut) bool { return c.Seq+1 == from }); i >= 0 {
		marks = slices.Clone(r.Absences.Cuts[i].Relayed)
	}
	reader := &stream.Reader{Log: r.site.broker.Log(stream.Observations), At: stream.Position{Stream: change.Stream, Seq: from - 1}}
	var entries []stream.Entry
	err := reader.FollowTo(ctx, change.Seq-1, func(m *stream.Message) error {
		entries, _ = m.AppendEntries(entries[:0]) // one that can't be read was refused in its time
		err := survive(change.Seq, func() error { return r.recount(m, entries, &marks) })
		if f, ok := errors.AsType[*fault](err); ok {
			f.monitors, f.tried = names, true
		}
		return err
	})
	if _, broken := errors.AsType[*stream.Break](err); broken {
		r.haltAll(names, halt{change.Seq, "the earlier rows that it was to count were removed meanwhile"})
		return nil
	}
	return err
}

func (r *replica) recount(m *stream.Message, entries []stream.Entry, marks *source.Marks) error {
	for i := range entries {
		if e := &entries[i]; e.Kind == stream.Ticked || e.Kind == stream.Observed && r.engine.ReadsHere(e.Source) {
			if err := r.count(m, e, marks, &sentFiles{}); err != nil {
				return err
			}
		}
	}
	r.engine.LimitRefusals() // nothing is committed until the end
	return nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
