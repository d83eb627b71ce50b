package replay

import (
	"sync/atomic"
	"time"

	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/result"
)

// A pipe that is still open this long after a decision, with its rows in order so far, is taken for a live stream.
const livePatience = 2 * time.Second

// What becomes of a publisher's decisions. Only holding can change.
const (
	holding int32 = iota
	delivering
	discarding
)

// publisher renders decisions beside the reading of the file, and hands them on in order.
type publisher struct {
	renderer *result.Renderer
	deliver  func(result.Record) error // nil when nobody wants them
	// onLive is nil unless there is a pipe.
	onLive func()

	queue           chan engine.Pending
	done            chan error
	state           atomic.Int32
	doubted, broken atomic.Bool
}

func (p *publisher) start(hold bool) {
	if !hold {
		p.state.Store(delivering)
	}
	p.queue, p.done = make(chan engine.Pending, 1024), make(chan error)
	go func() {
		err := p.run()
		p.broken.Store(err != nil)
		for range p.queue {
		}
		p.done <- err
	}()
}

func (p *publisher) run() error {
	var held []result.Record
	var patience <-chan time.Time
	for open := true; open; {
		var pending engine.Pending
		select {
		case pending, open = <-p.queue:
			if open && !p.discarded() {
				record, err := p.renderer.Decision(pending)
				if err != nil {
					return err
				}
				held = append(held, record)
			}
		case <-patience:
			if patience = nil; !p.doubted.Load() && p.state.CompareAndSwap(holding, delivering) {
				p.onLive()
			}
		}
		for ; len(held) > 0 && p.state.Load() == delivering; held = held[1:] {
			if err := p.deliver(held[0]); err != nil {
				return err
			}
		}
		if len(held) > 0 && patience == nil && p.onLive != nil {
			patience = time.After(livePatience)
		}
	}
	return nil
}

func (p *publisher) add(pending engine.Pending) {
	if p.deliver != nil {
		p.queue <- pending
	}
}

// doubt says whether the rows so far look sorted.
func (p *publisher) doubt(sorted bool) { p.doubted.Store(sorted) }

// discard drops the decisions, and reports false if some may have been handed on already.
func (p *publisher) discard() bool { return p.state.CompareAndSwap(holding, discarding) }

func (p *publisher) discarded() bool { return p.state.Load() == discarding }

// failed reports whether close will return an error.
func (p *publisher) failed() bool { return p.broken.Load() }

// close hands on what was held, unless that was discarded.
func (p *publisher) close() error {
	p.state.CompareAndSwap(holding, delivering)
	close(p.queue)
	return <-p.done
}
