// Package source copies observations from where users have them into the observation stream, each once:
// from NATS subjects, from JetStream streams and from Prometheus.
package source

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/stream"
)

// A Source is one place to fetch observations from.
type Source interface {
	Kind() Kind
	// Read sends, in order, all that comes after a position. It outlasts an outage, and ends with ctx or a fault.
	Read(ctx context.Context, after stream.Position, to Sink) error
	// End returns the number of the newest entry that Read has to send, or any lower one if that is stored already.
	// It fails if the source can't be reached.
	End(ctx context.Context, stored uint64) (uint64, error)
	Close()
}

// Kind says what a source's positions count.
type Kind uint8

// The kinds of source.
const (
	Live     Kind = iota // the messages of one subscription, which nothing keeps; every worker listens
	Streamed             // the messages of a stream; one worker reads
	Polled               // the milliseconds up to the end of a step; one worker reads
)

// Sink takes what a Source reads, and what it has to report.
type Sink struct {
	// Send waits while storing lags behind. An entry's From lets the workers drop it if it comes twice.
	Send func(stream.Entry) error
	// Status is told of each failure, and of nil when reading works.
	Status func(error)
	// Lost is told of messages or steps that will never be counted.
	Lost func(count int, why string)
	// Pass returns nil if reading may go on after a break, or else what to tell the user.
	Pass func(*stream.Break) error
}

// open connects to a source. Own is the daemon's NATS, and credentials are for any other.
func open(c config.Source, own *stream.Bus, credentials []nats.Option) (Source, error) {
	if c.Prometheus != nil {
		return openPrometheus(c.Prometheus)
	}
	link := link{own, func() {}}
	if c.Server != "" {
		bus, err := stream.Dial(c.Server.Reveal(), c.Domain, append(credentials, nats.RetryOnFailedConnect(true))...)
		if err != nil {
			return nil, err
		}
		link.bus, link.hangUp = bus, bus.Close
	}
	if c.Stream != "" {
		return &userStream{link, link.bus.Log(c.Stream), c}, nil
	}
	return openSubject(link, c), nil
}

// A link is a connection to NATS, the source's own or the daemon's.
type link struct {
	bus    *stream.Bus
	hangUp func()
}

func (l link) Close() { l.hangUp() }
