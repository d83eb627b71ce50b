// Package daemon runs monitord: it reads the observation stream into engines, commits their state,
// publishes their decisions, and answers HTTP. Several daemons on one NATS form a cluster.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/wait"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/internal/source"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

// anyPort is a free port on loopback.
const anyPort = "127.0.0.1:0"

// Options says how to run a daemon. It needs Dir, and Config or ConfigFile.
type Options struct {
	Config *config.Config
	// ConfigFile is read when there is no Config, and again by each Reload.
	ConfigFile string
	Dir        string
	// Listen and NATSListen default to a free port on loopback.
	Listen, NATSListen string
	// NATSURL names an outside NATS, in place of the embedded one. All daemons there are one cluster.
	NATSURL string
	// Partitions and Replicas are for an outside NATS. Each is raised to this number if it is lower.
	Partitions, Replicas int
	// AcceptLoss lists the breaks of a stream to carry on after, by the codes in their errors.
	AcceptLoss []string
	Version    string
	// Log may be nil.
	Log *slog.Logger

	// For tests.
	store       store.Options
	onPublished func()
	wrapLedger  func(intake.Ledger) intake.Ledger
}

// Daemon is a running monitord.
type Daemon struct {
	options  Options
	log      *slog.Logger
	started  time.Time
	troubles troubles
	metrics  *metrics
	renderer result.Renderer

	// ctx ends when the daemon is closed or can't go on.
	ctx     context.Context
	fail    context.CancelCauseFunc
	cleanup []func()
	closing sync.Once

	settings  atomic.Pointer[settings]
	reloading sync.Mutex
	ready     atomic.Bool
	// unconfigured is set while the monitors are not yet those of the config file.
	unconfigured atomic.Bool

	server *stream.Server // nil with an outside NATS
	bus    *stream.Bus
	leases *stream.Leases // nil with the embedded NATS
	url    string

	held     [catalog.MaxPartitions]atomic.Pointer[partition] // by index; nil where another worker has it
	replicas int
	founded  int          // the partitions that the cluster began with
	count    atomic.Int32 // those that this process knows of
	storing  storing

	sources        source.Set
	checkedSources sync.Map // source → when it was last seen to have a monitor
	tableSources   atomic.Pointer[tableSources]
}

var _ web.Backend = (*Daemon)(nil)

// Start returns once the daemon takes observations. It runs until Close, whatever becomes of ctx.
func Start(ctx context.Context, options Options) (*Daemon, error) {
	d := newDaemon(options)
	if err := d.start(ctx); err != nil {
		return nil, cmp.Or(d.Close(), err)
	}
	return d, nil
}

func newDaemon(options Options) *Daemon {
	options.Listen, options.NATSListen = cmp.Or(options.Listen, anyPort), cmp.Or(options.NATSListen, anyPort)
	d := &Daemon{
		options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), started: time.Now().UTC(),
	}
	d.troubles = troubles{log: d.log, by: map[string]string{}, ends: map[string]*time.Timer{}}
	d.ctx, d.fail = context.WithCancelCause(context.Background())
	d.metrics = newMetrics(d)
	return d
}

func (d *Daemon) start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	d.reloading.Lock()
	defer d.reloading.Unlock()

	first, err := d.loadSettings(d.options.Config)
	if err != nil {
		return err
	}
	d.settings.Store(first)
	d.unconfigured.Store(true)
	for _, step := range []func(context.Context) error{d.connect, d.countPartitions, d.prepareStreams, d.takePartitions, d.serveHTTP, d.applyFirstConfig, d.addPartitions} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	d.unconfigured.Store(false)
	// Only now may observations arrive: each finds its monitor before it in the stream.
	if err := patiently(ctx, d.bus.Admit); err != nil {
		return err
	}
	d.onClose(func() { d.reloading.Lock(); defer d.reloading.Unlock(); d.updateSources(nil) })
	d.updateSources(first.Sources)
	if d.server != nil {
		if err := d.server.Listen(); err != nil {
			return fmt.Errorf("%w; --nats-listen gives it another address, and --nats uses a NATS that is already running", err)
		}
		d.background(d.server.Supervise)
	}
	d.background(d.followRotation)
	d.background(d.keepProbing)
	d.ready.Store(true)
	nats := d.bus.Address()
	if d.server != nil {
		nats = d.server.URL()
	}
	d.log.Info("ready", "url", d.url, "nats", nats, "data", d.options.Dir, "version", d.options.Version)
	return nil
}

func (d *Daemon) takePartitions(ctx context.Context) (err error) {
	d.onClose(func() {
		for index := range d.partitions() {
			d.release(index)
		}
	})
	if d.server != nil {
		d.holdAll()
		d.background(func(ctx context.Context) {
			for wait.For(ctx, renewEvery) {
				d.holdAll() // a cluster's backup may end with a change that adds some
			}
		})
		return nil
	}
	name := rand.Text()
	err = patiently(ctx, func(ctx context.Context) (err error) {
		d.leases, err = d.bus.Leases(ctx, name, d.replicas)
		return err
	})
	if err != nil {
		return err
	}
	d.onClose(d.leave)
	d.background(d.share)
	return d.bus.Answer(d.ctx, name, d.answerCall)
}

// onClose adds to what Close does, last first.
func (d *Daemon) onClose(undo func()) { d.cleanup = append(d.cleanup, undo) }

// background runs a task until its turn in Close.
func (d *Daemon) background(task func(context.Context)) { d.onClose(spawn(task)) }

// spawn returns a function that ends the task and waits for it.
func spawn(task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	return func() { cancel(); running.Wait() }
}

// URL is the address of the API and the dashboard.
func (d *Daemon) URL() string { return d.url }

// NATSURL is where to publish observations.
func (d *Daemon) NATSURL() string {
	if d.server == nil {
		return d.options.NATSURL
	}
	return d.server.URL()
}

// Done is closed when the daemon can't go on. Close then says why.
func (d *Daemon) Done() <-chan struct{} { return d.ctx.Done() }

var errClosed = errors.New("the daemon is stopping")

// Close finishes the requests under way, commits, and stops.
func (d *Daemon) Close() error {
	d.closing.Do(func() {
		d.ready.Store(false)
		d.fail(errClosed)
		for _, undo := range slices.Backward(d.cleanup) {
			undo()
		}
	})
	if err := context.Cause(d.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}
