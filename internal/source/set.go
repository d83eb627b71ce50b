package source

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/stream"
)

// Host is the worker that sources run in.
type Host interface {
	// Lead waits until this worker is the one to read streams and polls, and has counted all that is stored.
	// It returns how far that goes, and a context that ends with its lead.
	Lead(ctx context.Context) (context.Context, Marks, error)
	// Credentials are for a source's own NATS server.
	Credentials() []nats.Option
	// Status, Lost and Pass are those of a Sink.
	Status(source string, err error)
	Lost(source string, count int, why string)
	Pass(source string, broken *stream.Break) error
	// Forget ends the status of a source that is no longer read here.
	Forget(source string)
}

// Set keeps the sources of a config running. Its zero value has none.
type Set struct {
	mu      sync.Mutex
	running map[string]*running // replaced, never modified
}

type running struct {
	Source
	config config.Source
	stop   func()

	reading atomic.Bool
	stored  atomic.Uint64 // the number of the last entry that is in the observation stream
}

func (s *Set) current() map[string]*running {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running
}

// Update starts and stops sources, and leaves alone those that have not changed. Calls must not overlap.
func (s *Set) Update(host Host, bus *stream.Bus, wanted []config.Source) {
	next := map[string]*running{}
	maps.Copy(next, s.current())
	for name, r := range next {
		if !slices.ContainsFunc(wanted, func(c config.Source) bool { return reflect.DeepEqual(c, r.config) }) {
			r.stop()
			delete(next, name)
			host.Forget(name)
		}
	}
	for _, c := range wanted {
		if next[c.Name] != nil {
			continue
		}
		source, err := open(c, bus, host.Credentials())
		if host.Status(c.Name, err); err != nil {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		var task sync.WaitGroup
		r := &running{Source: source, config: c, stop: func() { cancel(); task.Wait(); source.Close() }}
		task.Go(func() { r.run(ctx, host, bus) })
		next[c.Name] = r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = next
}

func (r *running) run(ctx context.Context, host Host, bus *stream.Bus) {
	for ctx.Err() == nil {
		if r.turn(ctx, host, bus) != nil {
			wait.For(ctx, time.Second)
		}
	}
}

// turn reads until a fault, or until this worker no longer leads.
func (r *running) turn(ctx context.Context, host Host, bus *stream.Bus) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	name, after := r.config.Name, stream.Position{}
	if r.Kind() != Live {
		lead, marks, err := host.Lead(ctx)
		if err != nil {
			if ctx.Err() == nil {
				host.Status(name, err)
			}
			return err
		}
		defer context.AfterFunc(lead, cancel)()
		after = marks.Last(name, r.Kind())
	}
	r.stored.Store(after.Seq)
	r.reading.Store(true)
	err := relay(ctx, bus, func(send func(stream.Entry) error) error {
		defer r.reading.Store(false)
		return r.Read(ctx, after, Sink{
			Send:   func(e stream.Entry) error { e.Source = name; return send(e) },
			Status: func(err error) { host.Status(name, err) },
			Lost:   func(count int, why string) { host.Lost(name, count, why) },
			Pass:   func(broken *stream.Break) error { return host.Pass(name, broken) },
		})
	}, r.stored.Store)
	if ctx.Err() != nil {
		host.Forget(name)
		return nil
	}
	host.Status(name, err)
	if _, broken := errors.AsType[*stream.Break](err); broken {
		<-ctx.Done() // a stream that went backwards may later seem to continue
		host.Forget(name)
	}
	return err
}

// Down names those of the sources that are not shown to be up by the deadline of ctx. A source is up once
// it has answered, and all that it held at the call is in the observation stream. So a link that is cut counts
// from the first call on, and a backlog until it is stored.
func (s *Set) Down(ctx context.Context, sources []config.Source) (down []string) {
	running, up := s.current(), make([]bool, len(sources))
	var probes sync.WaitGroup
	for i, c := range sources {
		if r := running[c.Name]; r != nil && r.reading.Load() {
			probes.Go(func() { up[i] = r.catchesUp(ctx) })
		}
	}
	probes.Wait()
	for i, c := range sources {
		if !up[i] {
			down = append(down, c.Name)
		}
	}
	return down
}

func (r *running) catchesUp(ctx context.Context) bool {
	end, err := r.End(ctx, r.stored.Load())
	for err == nil && r.stored.Load() < end {
		if !wait.For(ctx, 5*time.Millisecond) {
			return false
		}
	}
	return err == nil && r.reading.Load()
}
