package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream"
)

// In a cluster a partition asks NATS only for the lanes of its own sources. It reaches the same state if it is
// given the others too, since it passes over them.

// lanes is what a partition stores once it passes over others' lanes. Nobody then reads the lane of a source with no
// monitor. So the first partition sweeps those, and copies their messages to where it reads and refuses them.
type lanes struct {
	// Swept is the message up to which strays have been refused.
	Swept uint64 `json:"swept"`
	// Turns are the changes since then of which sources have a monitor.
	Turns []turn `json:"turns,omitzero"`
}

type turn struct {
	Seq   uint64   `json:"seq"`
	Began []string `json:"began,omitzero"`
	Ended []string `json:"ended,omitzero"`
}

// noteSources takes the sorted sources that had a monitor before the change at seq.
func (r *replica) noteSources(seq uint64, before []string) {
	if r.engine.Partitions() == 1 {
		return
	} else if r.Lanes == nil || r.Lanes.Swept > seq { // the second, after a break
		r.Lanes = &lanes{Swept: seq}
		return
	}
	now := r.engine.Sources()
	if t := (turn{seq, without(now, before), without(before, now)}); len(t.Began)+len(t.Ended) > 0 {
		r.Lanes.Turns = append(r.Lanes.Turns, t)
	}
}

func without(list, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return among(sorted, s) })
}

func among(sorted []string, s string) bool {
	_, found := slices.BinarySearch(sorted, s)
	return found
}

func (r *replica) refuseStray(e *stream.Entry) {
	l := r.Lanes
	if l == nil || e.From.Seq <= l.Swept {
		return // a sweep that was made twice
	}
	if e.Source != "" {
		m := intake.Message{Seq: e.From.Seq, Time: time.Unix(0, e.From.Time), Source: e.Source, Body: e.Body}
		r.engine.Refuse(m, intake.NoMonitor.Code, intake.NoMonitor.Text)
	}
	l.Swept = e.From.Seq
	l.Turns = slices.DeleteFunc(l.Turns, func(t turn) bool { return t.Seq <= l.Swept })
}

// sweepPlan is the next stretch of the stream in which the same sources had monitors throughout.
type sweepPlan struct {
	after, upTo uint64
	read        map[string]bool
}

func (r *replica) planSweep() (p sweepPlan, _ error) {
	if r.Lanes == nil {
		return p, nil
	}
	p = sweepPlan{r.Lanes.Swept, r.At.Seq, setOf(r.engine.Sources())}
	for _, t := range slices.Backward(r.Lanes.Turns) {
		for _, source := range t.Began {
			delete(p.read, source)
		}
		for _, source := range t.Ended {
			p.read[source] = true
		}
		p.upTo = t.Seq
	}
	return p, nil
}

const (
	sweepEvery = time.Second
	// Of a stray, enough is kept to recognise it.
	straysAtOnce, strayBytes = 256, 1 << 10
)

// keepSweeping also gives every partition a message each second while rows arrive, so that its position moves on.
func (s *shift) keepSweeping() error {
	d, part := s.partition.Daemon, "sources with no monitor"
	defer d.troubles.forget(part)
	for settled := uint64(0); wait.For(s.ctx, sweepEvery); {
		if d.partitions() == 1 || !s.reading.Load() {
			continue
		}
		state, err := d.bus.Log(stream.Observations).State(s.ctx)
		if err == nil && state.Last != settled {
			settled, err = s.sweep(s.ctx)
		}
		if s.ctx.Err() == nil && !errors.Is(err, stream.ErrFull) {
			d.troubles.report(part, err)
		}
	}
	return nil
}

// sweep refuses the strays that are stored now, and returns the last message of which it knows that it is none.
func (s *shift) sweep(ctx context.Context) (uint64, error) {
	bus := s.partition.bus
	end, err := bus.End(ctx)
	for last := end; err == nil; {
		if err = s.reach(ctx, last); err != nil {
			break
		}
		plan, err := inspect(s.worker, (*replica).planSweep)
		if err != nil || plan.read == nil {
			return 0, err
		} else if plan.after >= end {
			if last-plan.after > 1 { // more has come than the sweep's own message
				last = plan.after
			}
			return last, nil
		}
		strays, err := bus.LaneMessages(ctx, func(source string) bool { return !plan.read[source] }, plan.after, plan.upTo, straysAtOnce)
		if err != nil {
			return 0, err
		}
		if last, err = bus.Append(ctx, strayEntries(strays, plan.upTo)...); err != nil {
			return 0, err
		}
	}
	return 0, err
}

func strayEntries(strays []*stream.Message, upTo uint64) (entries []stream.Entry) {
	for _, m := range strays {
		if inside, _ := m.AppendEntries(nil); len(inside) > 0 {
			e := inside[0]
			entries = append(entries, stream.Entry{
				Kind: stream.Stray, Source: e.Source, Body: e.Body[:min(len(e.Body), strayBytes)],
				From: stream.Position{Seq: m.Seq, Time: m.Time},
			})
		}
	}
	if len(strays) < straysAtOnce {
		entries = append(entries, stream.Entry{Kind: stream.Stray, From: stream.Position{Seq: upTo}})
	}
	return entries
}

// ownLanes sets a reader to the lanes that the worker needs now.
func (s *shift) ownLanes(reader *stream.Reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reader.At, reader.Log, s.rewired = s.At, s.partition.bus.Log(stream.Observations), false
	if reader.Filtered = s.Lanes != nil && !s.crowded.Load(); reader.Filtered {
		s.filtered.Store(true)
		reader.Log = s.partition.bus.Lanes(slices.DeleteFunc(s.engine.Sources(), func(source string) bool { return !s.engine.ReadsHere(source) }))
	}
}

// confirmPatience is how long a worker that is told to stop waits for NATS, before it gives up its last commit.
const confirmPatience = time.Second

// confirm checks that no message since the last commit was removed before the worker came to it. Among the holes that
// other lanes leave, a reader would not notice. It outlasts an outage, during which nothing new is read anyway.
func (s *shift) confirm(since stream.Position) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer cancel()
	defer context.AfterFunc(s.ctx, func() { time.AfterFunc(confirmPatience, cancel) })()
	var state stream.State
	err := retry(ctx, func(err error) bool { return !errors.Is(err, stream.ErrNoStream) }, func() (err error) {
		state, err = s.partition.bus.Log(stream.Observations).State(ctx)
		return err
	})
	if err == nil && state.First > since.Seq+1 && since.Epoch == s.position().Epoch { // an accepted loss begins an epoch
		err = fmt.Errorf("%w: it no longer has message %d", errOvertaken, since.Seq+1)
	}
	return err
}
