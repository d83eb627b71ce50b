package daemon

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/source/poll"
	"github.com/monitord/monitord/stream"
)

// source copies observations from where a config.Source has them into the observation stream.
type source struct {
	config config.Source
	stop   func()
}

func sourcePart(name string) string { return "source " + name }

// updateSources leaves alone those that have not changed. The caller holds d.reloading.
func (d *Daemon) updateSources(wanted []config.Source) {
	for name, running := range d.sources {
		if !slices.ContainsFunc(wanted, func(c config.Source) bool { return reflect.DeepEqual(c, running.config) }) {
			running.stop()
			delete(d.sources, name)
			d.troubles.forget(sourcePart(name))
		}
	}
	for _, c := range wanted {
		if d.sources[c.Name] != nil {
			continue
		}
		stop, err := d.startSource(c)
		if d.troubles.report(sourcePart(c.Name), err); err == nil {
			d.sources[c.Name] = &source{c, stop}
		}
	}
}

func (d *Daemon) startSource(c config.Source) (_ func(), err error) {
	if c.Prometheus != nil {
		return d.lead(c, func(ctx context.Context, s *shift) error { return d.poll(ctx, s, c) }), nil
	}
	origin, hangUp := d.bus, func() {}
	if c.Server != "" {
		report := func(err error) { d.troubles.report(sourcePart(c.Name), err) }
		origin, err = stream.Dial(c.Server.Reveal(), append(d.sourceCredentials(),
			nats.RetryOnFailedConnect(true), nats.NoCallbacksAfterClientClose(),
			nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { report(err) }),
			nats.ConnectHandler(func(*nats.Conn) { report(nil) }), nats.ReconnectHandler(func(*nats.Conn) { report(nil) }),
		)...)
		if err != nil {
			return nil, err
		}
		hangUp = origin.Close
	}
	var stop func()
	if c.Stream != "" {
		stop = d.lead(c, func(ctx context.Context, s *shift) error { return d.relayStream(ctx, s, c, origin.Log(c.Stream)) })
	} else if stop, err = d.relaySubject(c, origin); err != nil {
		hangUp()
		return nil, err
	}
	return func() { stop(); hangUp() }, nil
}

// sourceCredentials never shows a source's server those that are meant for the daemon's own NATS.
func (d *Daemon) sourceCredentials() []nats.Option {
	if d.server == nil {
		return natsOptions(config.OutsideNATS{CA: d.Config().Access.NATS.CA})
	}
	return natsOptions(d.Config().Access.NATS)
}

// relaySubject runs on every worker, so that none's failure leaves the subject unheard.
func (d *Daemon) relaySubject(c config.Source, origin *stream.Bus) (stop func(), err error) {
	subscription, err := origin.Subscribe(c.Name, c.Subject)
	if err != nil {
		return nil, err
	}
	lost := d.metrics.lost.WithLabelValues(c.Name)
	return spawn(func(ctx context.Context) {
		err := d.bus.RelaySubject(ctx, subscription, func(messages int) {
			lost.Add(float64(messages))
			d.log.Error("messages arrived faster than they could be stored, and are lost: publish them to a stream", "source", c.Name, "messages", messages)
		})
		if ctx.Err() == nil {
			d.troubles.report(sourcePart(c.Name), err)
		}
	}), nil
}

// lead runs a source whenever this process has the first partition, and that has read all that is stored.
func (d *Daemon) lead(c config.Source, run func(context.Context, *shift) error) (stop func()) {
	part := sourcePart(c.Name)
	during := func(ctx context.Context, s *shift) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		err := s.reachEnd(ctx)
		if err == nil {
			err = run(ctx, s)
		}
		if ctx.Err() == nil {
			d.troubles.report(part, err)
		}
		if _, broken := errors.AsType[*stream.Break](err); broken {
			<-ctx.Done() // a stream that went backwards may later seem to continue
		}
		return err
	}
	return spawn(func(ctx context.Context) {
		for ctx.Err() == nil {
			if s := d.shiftOf(0); s == nil {
				d.troubles.forget(part)
				wait.For(ctx, 100*time.Millisecond)
			} else if during(ctx, s) != nil {
				wait.For(ctx, time.Second)
			}
		}
	})
}

func (d *Daemon) relayStream(ctx context.Context, s *shift, c config.Source, log stream.Log) error {
	at, err := inspect(s.worker, func(r *replica) (stream.Position, error) { return r.relayedFrom(c.Name, false), nil })
	if err != nil {
		return err
	}
	reader := &stream.Reader{Log: log, At: at, Sparse: true, Connected: func(err error) { d.troubles.report(sourcePart(c.Name), err) }}
	for {
		err := d.bus.RelayStream(ctx, c.Name, c.Subject, reader)
		broken, ok := errors.AsType[*stream.Break](err)
		if !ok {
			return err
		}
		if !d.acceptsLoss(broken) {
			return withWayOut(broken)
		}
		if err := reader.Skip(ctx); err != nil {
			return err
		}
		d.log.Warn("carrying on after a loss", "source", c.Name, "loss", broken, "from", reader.At.Seq+1)
	}
}

// poll stores each step with its time as its position, so that one which is polled twice counts once.
func (d *Daemon) poll(ctx context.Context, s *shift, c config.Source) error {
	at, err := inspect(s.worker, func(r *replica) (stream.Position, error) { return r.relayedFrom(c.Name, true), nil })
	if err != nil {
		return err
	}
	var after time.Time
	if at.Seq != 0 {
		after = time.Unix(0, at.Time)
	}
	return d.bus.Relay(ctx, func(send func(stream.Entry) error) error {
		return poll.Run(ctx, c.Prometheus, after, func(steps []poll.Step) error {
			for _, step := range steps {
				from := stream.Position{Stream: polledOrigin, Seq: uint64(step.Time.UnixMilli()), Time: step.Time.UnixNano()}
				if err := send(stream.Entry{Source: c.Name, Body: step.Body, From: from}); err != nil {
					return err
				}
			}
			return nil
		}, func(err error) { d.troubles.report(sourcePart(c.Name), err) })
	})
}
