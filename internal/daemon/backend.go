package daemon

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

var errStarting = errors.New("the daemon is starting: try again")

// Ingest returns once the body is stored. A body with a key that was seen before is not counted again.
func (d *Daemon) Ingest(ctx context.Context, source, key string, body []byte) error {
	return d.ingest(ctx, stream.Entry{Source: source, Key: key, Body: body}, false)
}

// ingest keeps an entry out of its source's lane if it is for all partitions.
func (d *Daemon) ingest(ctx context.Context, e stream.Entry, forAll bool) error {
	if !d.ready.Load() {
		return errStarting
	}
	if err := d.checkSource(ctx, e.Source); err != nil {
		return err
	}
	store := func(ctx context.Context, e stream.Entry) (uint64, error) { return d.bus.Append(ctx, e) }
	if _, known := d.checkedSources.Load(e.Source); known && d.partitions() > 1 && !forAll {
		store = d.bus.AppendToLane
	}
	_, err := store(ctx, e)
	d.noteStored(err)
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

// flushing asks that all up to a message be counted and published.
type flushing struct {
	Seq uint64 `json:"seq"`
	// Blinded asks that of blinded records too. Only the unblinded may learn how long it takes.
	Blinded bool `json:"blinded,omitzero"`
}

// askFlush answers with the number of partitions.
var askFlush = define("flush", func(s *shift, ctx context.Context, f flushing) (int, error) {
	if err := s.flush(ctx, f); err != nil {
		return 0, err
	}
	return inspect(s.worker, func(r *replica) (int, error) { return r.engine.Partitions(), nil })
})

// Sync returns once everything that was stored before the call is counted, and its open decisions published.
func (d *Daemon) Sync(ctx context.Context) error {
	_, err := d.sync(ctx, false)
	return err
}

// sync returns the last message that it has waited for.
func (d *Daemon) sync(ctx context.Context, blinded bool) (uint64, error) {
	end, err := d.end(ctx)
	for partition := 0; partition < d.partitions() && err == nil; partition++ {
		var count int
		count, err = askFlush.ask(ctx, d, partition, flushing{end, blinded})
		d.learn(count)
	}
	return end, err
}

// end returns a message that every partition reads, and that nothing stored so far comes after.
func (d *Daemon) end(ctx context.Context) (uint64, error) {
	if d.leases != nil || d.partitions() > 1 { // another worker may just have added partitions
		return d.bus.End(ctx)
	}
	state, err := d.bus.Log(stream.Observations).State(ctx)
	return state.Last, err
}

var askMonitors = define("monitors", func(s *shift, _ context.Context, _ none) ([]engine.Status, error) {
	return inspect(s.worker, func(r *replica) ([]engine.Status, error) { return r.engine.Monitors(), nil })
})

// Monitors lists every monitor, with the counts of all partitions.
func (d *Daemon) Monitors(ctx context.Context) ([]engine.Status, error) {
	if d.unconfigured.Load() {
		return nil, errStarting
	}
	return d.allMonitors(ctx)
}

// errChanging says that two partitions have answered from either side of a change.
var errChanging = fmt.Errorf("%w: a monitor is being changed", errUnavailable)

// steadily asks again until all partitions answer about the same monitors in the same places.
func steadily[T any](ctx context.Context, ask func() (T, error)) (answer T, err error) {
	giveUp := time.Now().Add(failoverPatience)
	err = retry(ctx, func(err error) bool { return errors.Is(err, errChanging) && time.Now().Before(giveUp) }, func() error {
		answer, err = ask()
		return err
	})
	return answer, err
}

func (d *Daemon) allMonitors(ctx context.Context) ([]engine.Status, error) {
	return steadily(ctx, func() ([]engine.Status, error) {
		all, err := askMonitors.ask(ctx, d, 0, none{})
		for _, m := range all {
			d.learn(slices.Max(append([]int{0}, m.Placed...)) + 1)
		}
		for partition := 1; partition < d.partitions() && err == nil; partition++ {
			var more []engine.Status
			more, err = askMonitors.ask(ctx, d, partition, none{})
			// Monitors are in order of creation everywhere, but a partition may be a change ahead or behind.
			for i := range min(len(all), len(more)) {
				if more[i].Config.Name != all[i].Config.Name || more[i].Run != all[i].Run {
					continue
				}
				involved := slices.Contains(all[i].Placed, partition) || slices.Contains(more[i].Placed, partition)
				if involved && !slices.Equal(more[i].Placed, all[i].Placed) {
					return nil, errChanging
				}
				all[i].Add(more[i])
			}
		}
		return all, err
	})
}

var askQuery = define("query", func(s *shift, _ context.Context, q result.Query) (result.View, error) {
	return inTurns(s.worker, func(r *replica, pause func()) (result.View, error) { return q.RunInTurns(r.engine, pause) })
})

// inTurns is inspect for a search that takes turns with counting.
// Long searches go one at a time, so that counting has every other turn and a core.
func inTurns[T any](w *worker, search func(r *replica, pause func()) (T, error)) (T, error) {
	long := false
	defer func() {
		if long {
			w.searching.Unlock()
		}
	}()
	return inspect(w, func(r *replica) (T, error) {
		return search(r, func() {
			w.mu.Unlock()
			defer w.mu.Lock()
			if !long {
				w.searching.Lock()
				long = true
			}
			runtime.Gosched()
		})
	})
}

// Query returns a page of a monitor's hypotheses, from all of its partitions.
func (d *Daemon) Query(ctx context.Context, q result.Query) (result.View, error) {
	if d.unconfigured.Load() {
		return result.View{}, errStarting
	}
	return steadily(ctx, func() (result.View, error) { return d.query(ctx, q) })
}

func (d *Daemon) query(ctx context.Context, q result.Query) (result.View, error) {
	first, err := askQuery.ask(ctx, d, 0, q)
	if err != nil || d.partitions() == 1 && first.Definition.Placed == nil {
		return first, err
	}
	views := []result.View{first}
	for _, partition := range first.Definition.Partitions(d.founded) {
		if partition == 0 {
			continue
		}
		view, err := askQuery.ask(ctx, d, partition, q)
		if errors.Is(err, catalog.ErrNotFound) {
			return view, errChanging
		} else if err != nil {
			return view, err
		}
		a, b := first.Definition, view.Definition
		if a.Run != b.Run || a.Config.Fingerprint() != b.Config.Fingerprint() || !slices.Equal(a.Placed, b.Placed) {
			return result.View{}, errChanging
		}
		views = append(views, view)
	}
	return q.Merge(views...), nil
}
