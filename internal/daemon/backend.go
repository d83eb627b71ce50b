package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

var errStarting = errors.New("the daemon is starting: try again")

// Ingest returns once the body is stored. A body with a key that was seen before is not counted again.
func (d *Daemon) Ingest(ctx context.Context, source, key string, body []byte) error {
	if !d.ready.Load() {
		return errStarting
	}
	if err := d.checkSource(ctx, source); err != nil {
		return err
	}
	_, err := d.bus.Append(ctx, stream.Entry{Source: source, Key: key, Body: body})
	return err
}

// sourceMemory is how long a source is taken to have a monitor without asking again.
const sourceMemory = 2 * time.Second

var askReads = define("reads", func(s *shift, _ context.Context, source string) (bool, error) {
	return inspect(s.worker, func(r *replica) (bool, error) { return r.engine.Reads(source), nil })
})

// checkSource fails only if it is sure that no monitor reads the source. Otherwise the stream takes
// the observations, as it does from NATS, so that a partition that is moving turns nobody away.
func (d *Daemon) checkSource(ctx context.Context, source string) error {
	if checked, ok := d.checkedSources.Load(source); ok && time.Since(checked.(time.Time)) < sourceMemory {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	reads, err := askReads.askOnce(ctx, d, 0, source)
	if err == nil && !reads {
		d.checkedSources.Delete(source)
		return fmt.Errorf("%w: none that is active reads the source %q; `monitord monitors` lists their sources", catalog.ErrNotFound, source)
	}
	if reads {
		d.checkedSources.Store(source, time.Now())
	}
	return nil
}

var askFlush = define("flush", func(s *shift, ctx context.Context, seq uint64) (none, error) {
	return none{}, s.flush(ctx, seq)
})

// Sync returns once everything that was stored before the call is counted, and its decisions published.
func (d *Daemon) Sync(ctx context.Context) error {
	state, err := d.bus.Log(stream.Observations).State(ctx)
	for partition := 0; partition < len(d.held) && err == nil; partition++ {
		_, err = askFlush.ask(ctx, d, partition, state.Last)
	}
	return err
}

var askMonitors = define("monitors", func(s *shift, _ context.Context, _ none) ([]engine.Status, error) {
	return inspect(s.worker, func(r *replica) ([]engine.Status, error) { return r.engine.Monitors(), nil })
})

// Monitors lists every monitor, with the counts of all partitions.
func (d *Daemon) Monitors(ctx context.Context) ([]engine.Status, error) {
	if d.unconfigured.Load() {
		return nil, errStarting
	}
	all, err := askMonitors.ask(ctx, d, 0, none{})
	for partition := 1; partition < len(d.held) && err == nil; partition++ {
		var more []engine.Status
		more, err = askMonitors.ask(ctx, d, partition, none{})
		// Monitors are in order of creation everywhere, but a partition may be a change ahead or behind.
		for i := range min(len(all), len(more)) {
			if more[i].Config.Name == all[i].Config.Name && more[i].Run == all[i].Run {
				all[i].Add(more[i])
			}
		}
	}
	return all, err
}

var askQuery = define("query", func(s *shift, _ context.Context, q result.Query) (result.View, error) {
	return inspect(s.worker, func(r *replica) (result.View, error) { return q.Run(r.engine) })
})

// Query returns a page of a monitor's hypotheses, from all of its partitions.
func (d *Daemon) Query(ctx context.Context, q result.Query) (result.View, error) {
	if d.unconfigured.Load() {
		return result.View{}, errStarting
	}
	first, err := askQuery.ask(ctx, d, 0, q)
	if err != nil || len(d.held) == 1 {
		return first, err
	}
	views := []result.View{first}
	for _, partition := range first.Definition.Partitions(len(d.held)) {
		if partition == 0 {
			continue
		}
		view, err := askQuery.ask(ctx, d, partition, q)
		if err != nil {
			return view, err
		}
		if view.Definition.Run != first.Definition.Run || view.Definition.Config.Fingerprint() != first.Definition.Config.Fingerprint() {
			return result.View{}, errors.New("the monitor is being changed: try again")
		}
		views = append(views, view)
	}
	return q.Merge(views...), nil
}

// storedChange says where to find a change in the stream.
type storedChange struct {
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

var errOutcomeUnknown = errors.New("the change is stored, but its worker was replaced before it answered: see the audit log")

var askOutcome = define("outcome", func(s *shift, ctx context.Context, c storedChange) (none, error) {
	if err := s.reach(ctx, c.Seq); err != nil {
		return none{}, err
	}
	if s.commit() != nil { // so that the audit log has it
		return none{}, errUnavailable
	}
	return inspect(s.worker, func(r *replica) (none, error) {
		i := slices.IndexFunc(r.outcomes, func(o outcome) bool { return o.change == c.ID })
		if i < 0 {
			return none{}, errOutcomeUnknown
		}
		err := r.outcomes[i].err
		if err != nil && !errors.Is(err, catalog.ErrNotFound) && !errors.Is(err, catalog.ErrConflict) {
			err = fmt.Errorf("%w: %w", web.ErrInvalid, err)
		}
		return none{}, err
	})
})

// Change returns once the change is stored and applied, or with why it was refused.
func (d *Daemon) Change(ctx context.Context, c catalog.Change) error {
	stored, err := d.storeChange(ctx, c)
	if err == nil {
		_, err = askOutcome.ask(ctx, d, 0, stored)
	}
	if c.Action != catalog.Look {
		d.checkedSources.Clear()
	}
	return err
}

func (d *Daemon) storeChange(ctx context.Context, c catalog.Change) (stored storedChange, err error) {
	c.ID = rand.Text()
	stored.ID = c.ID
	stored.Seq, err = d.bus.AppendChange(ctx, c.ID, canonical.JSON(c))
	return stored, err
}

// partitionStatus is how a partition is doing.
type partitionStatus struct {
	Seq     uint64 `json:"seq"`
	Problem string `json:"problem,omitzero"`
	// Failing has the problems of receivers.
	Failing []string `json:"failing,omitzero"`
}

var askStatus = define("status", func(s *shift, _ context.Context, _ none) (partitionStatus, error) {
	status := partitionStatus{Seq: s.counted.Load()}
	if broken := s.broken.Load(); broken != nil {
		status.Problem = withWayOut(broken).Error()
	}
	for _, r := range s.notifier.Status() {
		if r.Failing {
			status.Failing = append(status.Failing, r.Problem())
		}
	}
	return status, nil
})

const healthTimeout = 2 * time.Second

// Health says what needs an operator. A worker is ready unless the fault is its own or that of NATS,
// so that one worker's failure doesn't take the others out of service.
func (d *Daemon) Health(ctx context.Context) api.Health {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	health := api.Health{Started: d.started, Ready: d.ready.Load(), Problems: d.troubles.list()}
	state, err := d.bus.Log(stream.Observations).State(ctx)
	if err != nil {
		health.Ready, health.Problems = false, append(health.Problems, "NATS: "+err.Error())
	}
	for index := range d.held {
		status, err := askStatus.askOnce(ctx, d, index, none{})
		if err == nil {
			health.Lag = max(health.Lag, state.Last-min(status.Seq, state.Last))
		} else {
			status.Problem = err.Error()
		}
		for _, problem := range status.Failing {
			if !slices.Contains(health.Problems, problem) {
				health.Problems = append(health.Problems, problem)
			}
		}
		if d.held[index].Load() != nil {
			health.Ready = health.Ready && d.counting(index)
			health.Stopped = health.Stopped || err == nil && status.Problem != ""
		} else if status.Problem != "" {
			health.Problems = append(health.Problems, partitionPart(index)+": "+status.Problem)
		}
	}
	return health
}

func (d *Daemon) counting(index int) bool {
	s := d.shiftOf(index)
	return s != nil && s.reading.Load()
}
