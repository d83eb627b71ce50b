package daemon

import (
	"context"
	"reflect"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

// Monitors and States let a notifier see which of the partition's alarms are firing.
func (s *shift) Monitors(ctx context.Context) ([]engine.Status, error) {
	return askMonitors.answer(s, ctx, none{})
}

func (s *shift) States(ctx context.Context, q result.Query) (records []result.Record, next string, err error) {
	view, err := askQuery.answer(s, ctx, q)
	if err == nil {
		records, err = s.partition.renderer.States(view)
	}
	return records, view.Next, err
}

// notify delivers to the receivers of the config in force.
func (s *shift) notify() error {
	d, part := s.partition.Daemon, partitionPart(s.index)+", receivers"
	defer d.troubles.forget(part)
	// A state that is still catching up would resend alarms that have ended.
	patience, cancel := context.WithTimeout(s.ctx, failoverPatience)
	_ = s.reachEnd(patience)
	cancel()
	for s.ctx.Err() == nil {
		receivers := d.Config().Receivers
		ctx, cancel := context.WithCancel(s.ctx)
		go func() {
			defer cancel()
			d.awaitConfig(ctx, func(c *config.Config) bool { return !reflect.DeepEqual(c.Receivers, receivers) })
		}()
		d.troubles.forget(part)
		if err := s.notifier.Run(ctx, receivers); err != nil && ctx.Err() == nil {
			d.troubles.report(part, err)
			wait.For(ctx, time.Minute)
			cancel()
		}
		<-ctx.Done()
	}
	return nil
}
