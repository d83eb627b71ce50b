package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/monitord/monitord/internal/api"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream"
)

// concern is something about one monitor that an operator has to settle.
type concern struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of concern. They are labels of a metric.
const (
	concernConflict = "conflict"
	concernGap      = "gap"
	concernHalted   = "halted"
	concernMemory   = "memory"
)

// concerns lists those of this partition's monitors. The first partition adds what every one knows.
func (r *replica) concerns() (list []concern) {
	add := func(monitor, kind, format string, args ...any) {
		list = append(list, concern{kind, fmt.Sprintf("monitor %q ", monitor) + fmt.Sprintf(format, args...)})
	}
	for _, d := range r.engine.Definitions() {
		name, first := d.Config.Name, r.site.index == 0
		if first && d.Conflict != nil {
			add(name, concernConflict, "%s", d.Conflict.Reason)
		}
		if first && d.Gap != nil && !d.Gap.Accepted && d.Active() {
			add(name, concernGap, "was archived until %s, and may have missed rows that can't be read again; "+
				"restart it, or send them again and run `monitord monitors accept-gap %s`", d.Gap.Until.Format(time.RFC3339), name)
		}
		if h, halted := r.Halted[name]; halted && d.Active() {
			add(name, concernHalted, "has stopped at message %d: %s; restart it as a new run, or archive it", h.Seq, h.Reason)
		}
	}
	for _, name := range r.engine.ShortOfMemory() {
		add(name, concernMemory, "has no memory left for new keys, and refuses their rows; "+
			"raise memory.max_megabytes, let keys `expire`, or restart a monitor that has too many")
	}
	return list
}

// partitionStatus is how a partition is doing.
type partitionStatus struct {
	Seq     uint64 `json:"seq"`
	Stopped bool   `json:"stopped,omitzero"`
	// Problems leave out those of the process that holds it.
	Problems []string `json:"problems,omitzero"`
	outlook
	// Troubles are those of that process which are about the partition.
	Troubles []string `json:"troubles,omitzero"`
}

var askStatus = define("status", func(s *shift, _ context.Context, _ none) (partitionStatus, error) {
	status := partitionStatus{
		Seq: s.counted.Load(), Stopped: s.broken.Load() != nil, outlook: *s.outlook.Load(),
		Troubles: s.partition.troubles.about(partitionPart(s.index)),
	}
	for _, r := range s.notifier.Status() {
		if r.Failing {
			status.Problems = append(status.Problems, r.Problem())
		}
		if r.Abandoned > 0 {
			status.Problems = append(status.Problems, "receiver "+r.Receiver+": deliveries were given up; `monitord decisions` has them all")
		}
	}
	return status, nil
})

const healthTimeout = 2 * time.Second

// Health says what needs an operator. A worker is ready while it can store observations, whether or not they are
// counted: taking it out of service would only lose them.
func (d *Daemon) Health(ctx context.Context) api.Health {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	health := api.Health{Started: d.started, Ready: d.canStore(), Problems: d.troubles.list()}
	state, err := d.bus.Log(stream.Observations).State(ctx)
	if err != nil {
		health.Ready, health.Problems = false, append(health.Problems, "NATS: "+err.Error())
	} else if crowded(state) {
		health.Problems = append(health.Problems, "the observation stream is nearly full, and will then turn publishers away")
	}
	listed := setOf(health.Problems)
	add := func(problems ...string) {
		for _, problem := range problems {
			if !listed[problem] {
				listed[problem], health.Problems = true, append(health.Problems, problem)
			}
		}
	}
	for index := range d.partitions() {
		status, err := askStatus.askOnce(ctx, d, index, none{})
		if err != nil {
			add(partitionPart(index) + ": " + err.Error())
			continue
		}
		health.Lag = max(health.Lag, state.Last-min(status.Seq, state.Last))
		health.Stopped = health.Stopped || status.Stopped && d.held[index].Load() != nil
		add(slices.Concat(status.Troubles, status.Problems)...)
		for _, c := range status.Concerns {
			add(c.Text)
		}
	}
	return health
}

var errNoMonitor = errors.New("some were stored and not counted; `monitord refusals` names their source")

func (d *Daemon) noteRefusals(refusals []intake.Refusal) {
	for _, r := range refusals {
		if r.Code == intake.NoMonitor.Code {
			d.metrics.unread.Inc()
			d.troubles.reportLoss("messages for a source with no monitor", errNoMonitor)
		}
	}
}

// crowded says that the stream is three quarters full. Retention keeps it under half.
func crowded(state stream.State) bool {
	return state.Limit > 0 && state.Bytes > uint64(state.Limit)/4*3
}

// counting is false for a partition that reads but can't commit, which starts over again and again.
func (d *Daemon) counting(index int) bool {
	s := d.shiftOf(index)
	return s != nil && s.reading.Load() && !d.troubles.has(workerPart(index))
}

const (
	storingPart = "storing observations"
	diskPart    = "the data folder"

	probeEvery = 500 * time.Millisecond
	// A daemon is ready again after this many good probes in a row. A disk that is all but full takes some writes.
	probesToRecover = 4
	probeBytes      = 64 << 10
)

// storing follows whether writes to the stream succeed.
type storing struct{ goodProbes atomic.Int32 }

func (d *Daemon) canStore() bool { return d.ready.Load() && !d.troubles.has(storingPart) }

// noteStored takes the result of a write to the stream. A failure that is not the request's own ends readiness.
func (d *Daemon) noteStored(err error) {
	if err != nil && !errors.Is(err, stream.ErrTooLarge) && !errors.Is(err, stream.ErrFull) {
		d.storing.goodProbes.Store(0)
		if !d.troubles.has(storingPart) { // the first cause is the telling one
			d.troubles.report(storingPart, err)
		}
	}
}

// keepProbing finds a full disk before a publisher does, and finds out when writes succeed again.
func (d *Daemon) keepProbing(ctx context.Context) {
	filler, path := make([]byte, probeBytes), filepath.Join(d.options.Dir, "probe")
	for wait.For(ctx, probeEvery) {
		err := os.WriteFile(path, filler, 0o600)
		os.Remove(path)
		if d.troubles.report(diskPart, err); d.server == nil {
			err = nil // an outside NATS has its own disk
		}
		if err == nil && d.troubles.has(storingPart) {
			_, err = d.bus.Append(ctx, stream.Entry{Kind: stream.Passed})
		}
		if d.noteStored(err); d.storing.goodProbes.Add(1) > probesToRecover {
			d.troubles.report(storingPart, nil)
		}
	}
}
