package replay

import (
	"sync/atomic"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

// publisher renders decisions beside the reading of the file, and hands them on in order.
type publisher struct {
	queue  chan engine.Pending // nil when nobody wants them
	done   chan error
	broken atomic.Bool
}

func newPublisher(renderer *result.Renderer, deliver func(result.Record) error) *publisher {
	if deliver == nil {
		return &publisher{}
	}
	p := &publisher{queue: make(chan engine.Pending, 1024), done: make(chan error)}
	go func() {
		var err error
		for pending := range p.queue {
			if err != nil {
				continue
			}
			var record result.Record
			if record, err = renderer.Decision(pending); err == nil {
				err = deliver(record)
			}
			p.broken.Store(err != nil)
		}
		p.done <- err
	}()
	return p
}

func (p *publisher) add(pending engine.Pending) {
	if p.queue != nil {
		p.queue <- pending
	}
}

// failed reports whether close will return an error.
func (p *publisher) failed() bool { return p.broken.Load() }

func (p *publisher) close() error {
	if p.queue == nil {
		return nil
	}
	close(p.queue)
	return <-p.done
}
