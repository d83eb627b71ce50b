package source

import (
	"context"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/outbound"
	"github.com/monitord/monitord/internal/source/poll"
	"github.com/monitord/monitord/stream"
)

// polledOrigin stands for Prometheus where a position names a stream.
const polledOrigin = "prometheus"

// prometheus stores each step with its time as its position, so that one which is polled twice counts once.
type prometheus struct {
	client *outbound.Client
	config *config.Prometheus
}

func openPrometheus(c *config.Prometheus) (Source, error) {
	client, err := outbound.New(c.URL, c.Credentials)
	return &prometheus{client, c}, err
}

func (*prometheus) Kind() Kind { return Polled }

func (p *prometheus) Close() { p.client.Close() }

func (p *prometheus) Read(ctx context.Context, after stream.Position, to Sink) error {
	var start time.Time
	if after.Seq != 0 {
		start = time.Unix(0, after.Time)
	}
	return poll.Run(ctx, p.config, p.client, start, func(step poll.Step) error {
		if step.LeftOut != nil {
			to.Lost(1, step.LeftOut.Error())
		}
		e := stream.Entry{Body: step.Body, Backfill: step.Backfill}
		e.From = stream.Position{Stream: polledOrigin, Seq: uint64(step.Time.UnixMilli()), Time: step.Time.UnixNano()}
		if len(step.Body) > 0 {
			e.Since = step.Since.UnixNano()
		}
		return to.Send(e)
	}, to.Status)
}

func (p *prometheus) End(context.Context, uint64) (uint64, error) {
	return uint64(poll.Newest(p.config).UnixMilli()), nil
}
