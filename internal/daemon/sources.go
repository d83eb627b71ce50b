package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/stream"
)

func sourcePart(name string) string { return "source " + name }

// updateSources needs d.reloading held.
func (d *Daemon) updateSources(wanted []config.Source) {
	for _, c := range wanted {
		d.metrics.lost.WithLabelValues(c.Name) // from zero, so that an alert sees the first loss
	}
	d.sources.Update(sourceHost{d}, d.bus, wanted)
}

// sourceHost is the daemon as its sources see it.
type sourceHost struct{ *Daemon }

// Lead waits until this process has the first partition.
func (h sourceHost) Lead(ctx context.Context) (context.Context, source.Marks, error) {
	var s *shift
	if err := until(ctx, func() bool { s = h.shiftOf(0); return s != nil }); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	err := s.reachEnd(ctx)
	if s.ctx.Err() != nil {
		return s.ctx, nil, nil // a lead that is over already
	} else if err != nil {
		return nil, nil, err
	}
	marks, err := inspect(s.worker, func(r *replica) (source.Marks, error) { return slices.Clone(r.Relayed), nil })
	return s.ctx, marks, err
}

// Credentials never shows a source's server those that are meant for the daemon's own NATS.
func (h sourceHost) Credentials() []nats.Option {
	if h.server != nil {
		return h.natsOptions()
	} else if ca := h.Config().Access.NATS.CA; ca != "" {
		return []nats.Option{nats.RootCAs(string(ca))}
	}
	return nil
}

func (h sourceHost) Status(name string, err error) { h.troubles.report(sourcePart(name), err) }

func (h sourceHost) Forget(name string) { h.troubles.forget(sourcePart(name)) }

func (h sourceHost) Lost(name string, count int, why string) {
	h.metrics.lost.WithLabelValues(name).Add(float64(count))
	h.troubles.reportLoss("losses of "+sourcePart(name), errors.New(why))
	h.log.Error("observations are lost", "source", name, "count", count, "cause", why)
}

func (h sourceHost) Pass(name string, broken *stream.Break) error {
	if !h.acceptsLoss(broken) {
		return withWayOut(broken)
	}
	h.log.Warn("carrying on after a loss", "source", name, "loss", broken)
	return nil
}

const (
	tickEvery = time.Second
	// longestTickGap is the silence after which the daemon takes itself to have been down.
	longestTickGap = 3 * tickEvery
)

// tick puts the passing of time in the stream, while any monitor needs it.
func (s *shift) tick() error {
	d, pulse := s.partition.Daemon, time.NewTicker(tickEvery)
	defer pulse.Stop()
	for last := (time.Time{}); ; { // of the last tick that was stored
		select {
		case <-s.ctx.Done():
			return nil
		case <-pulse.C:
		}
		needed, _ := inspect(s.worker, func(r *replica) (bool, error) { return r.engine.NeedsTicks() || r.IDs != nil && r.IDs.Limit > 0, nil })
		if !needed || !s.reading.Load() || !d.ready.Load() {
			last = time.Time{}
			continue
		}
		now := time.Now().Round(0) // the wall clock, which goes on while a machine sleeps
		probing, cancel := context.WithTimeout(s.ctx, tickEvery)
		tick := stream.Tick{Down: d.sources.Down(probing, d.Config().Sources), Resumed: now.Sub(last) > longestTickGap}
		cancel()
		if _, err := d.bus.Append(s.ctx, tick.Entry()); err == nil {
			last = now
		}
	}
}
