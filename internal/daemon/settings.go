package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/present/web"
)

// startActor stands in the audit log for whoever started the daemon.
const startActor = "start"

// settings is a config that has passed every check, with what it refers to.
type settings struct {
	*config.Config
	certificate *tls.Certificate
	replaced    chan struct{}
}

// Config returns the config in force, which is never modified.
func (d *Daemon) Config() *config.Config { return d.settings.Load().Config }

// awaitConfig returns once the config in force is as wanted, or ctx ends.
func (d *Daemon) awaitConfig(ctx context.Context, wanted func(*config.Config) bool) {
	for s := d.settings.Load(); !wanted(s.Config) && ctx.Err() == nil; s = d.settings.Load() {
		select {
		case <-s.replaced:
		case <-ctx.Done():
		}
	}
}

// loadSettings reads the config file, unless it is given a config.
func (d *Daemon) loadSettings(c *config.Config) (_ *settings, err error) {
	if c == nil {
		if c, err = config.Load(d.options.ConfigFile); err != nil {
			return nil, err
		}
	}
	s := &settings{Config: c, replaced: make(chan struct{})}
	if files := c.Access.TLS; files != nil {
		certificate, err := tls.LoadX509KeyPair(string(files.Cert), string(files.Key))
		if err != nil {
			return nil, fmt.Errorf("access.tls: %w", err)
		}
		s.certificate = &certificate
	}
	listeners := []string{d.options.Listen}
	if d.options.NATSURL == "" {
		listeners = append(listeners, d.options.NATSListen)
		if i := slices.IndexFunc(c.Sources, func(s config.Source) bool { return s.Stream != "" && s.Server == "" }); i >= 0 {
			return nil, fmt.Errorf("source %q: the embedded NATS has no streams but monitord's: add server, or run on your NATS with --nats", c.Sources[i].Name)
		}
	}
	for _, address := range listeners {
		resolved, err := net.ResolveTCPAddr("tcp", address)
		if err != nil {
			return nil, fmt.Errorf("%q is no HOST:PORT to listen on: %w", address, err)
		}
		if !resolved.IP.IsLoopback() && len(c.Access.Tokens) == 0 {
			return nil, fmt.Errorf("listening on %s would let anyone on the network in: add access.tokens to the config, or listen on 127.0.0.1", address)
		}
	}
	return s, nil
}

// reloading is the change that puts a config's monitors in force.
func reloading(c *config.Config, actor string) catalog.Change {
	setting := &catalog.Setting{Memory: keyMemory(c), IDAge: int64(c.Retention.MaxIDAge)}
	return catalog.Change{Action: catalog.Reload, Actor: actor, Monitors: c.Monitors, Setting: setting}
}

const configPart = "the config file's monitors"

// applyFirstConfig waits for as long as the stream's backlog takes. A partition that has stopped
// doesn't keep the daemon from starting, since its results can still be read.
func (d *Daemon) applyFirstConfig(ctx context.Context) error {
	var stored storedChange
	err := patiently(ctx, func(ctx context.Context) (err error) {
		stored, err = d.storeChange(ctx, reloading(d.Config(), startActor))
		return err
	})
	if err != nil {
		return err
	}
	err = retry(ctx, func(err error) bool { return errors.Is(err, errUnavailable) }, func() error {
		_, err := askOutcome.askOnce(ctx, d, 0, stored)
		return err
	})
	if errors.Is(err, errStopped) || errors.Is(err, errOutcomeUnknown) {
		d.log.Warn("the config file's monitors may not be in force yet", "cause", err)
		return nil
	}
	if errors.Is(err, catalog.ErrConflict) || errors.Is(err, catalog.ErrNotFound) {
		d.troubles.report(configPart, err) // those of the last start go on
		return nil
	}
	return err
}

// Reload reads the config file again, and puts all of it in force or none. Only a monitor whose design is in conflict
// is left as it was, which the error then says.
func (d *Daemon) Reload(ctx context.Context, actor string) error {
	if !d.ready.Load() {
		return errStarting
	}
	d.reloading.Lock()
	defer d.reloading.Unlock()
	// Once the monitors have changed, the rest must follow, whether or not the caller is still there.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(d.ctx, cancel)()
	err := d.reload(ctx, actor)
	d.metrics.reloadOK.Set(oneIf(err == nil))
	if err != nil {
		d.log.Error("the config was not reloaded in full", "error", err)
	}
	return err
}

func (d *Daemon) reload(ctx context.Context, actor string) error {
	if d.options.ConfigFile == "" {
		return fmt.Errorf("%w: this daemon was started without a config file", web.ErrInvalid)
	}
	monitors, err := d.Monitors(ctx)
	if err != nil {
		return err
	}
	old := d.settings.Load()
	next, err := d.loadSettings(nil)
	if err == nil {
		err = checkReload(old.Config, next.Config, monitors)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", web.ErrInvalid, err)
	}
	// A change whose fate is unknown may be in force already, and making it twice does no harm.
	err = patiently(ctx, func(ctx context.Context) error {
		return d.Change(ctx, reloading(next.Config, actor))
	})
	if err != nil {
		return err
	}
	d.replaceSettings(next)
	d.troubles.report(configPart, nil)
	d.log.Info("reloaded the config", "actor", actor)
	return d.conflicts(ctx)
}

// replaceSettings puts in force all of a config but its monitors. The caller holds d.reloading.
func (d *Daemon) replaceSettings(next *settings) {
	old := d.settings.Swap(next)
	close(old.replaced)
	d.updateSources(next.Sources)
	subjects := ownSubjects(next.Config)
	if d.server != nil && (!reflect.DeepEqual(old.Access.Tokens, next.Access.Tokens) || !slices.Equal(ownSubjects(old.Config), subjects)) {
		if err := d.server.Reconfigure(subjects); err != nil {
			d.log.Error("the embedded NATS did not take the new config, and will be restarted", "error", err)
		}
	}
}

func (d *Daemon) conflicts(ctx context.Context) error {
	status, err := askStatus.ask(ctx, d, 0, none{})
	var held []string
	for _, c := range status.Concerns {
		if c.Kind == concernConflict {
			held = append(held, c.Text)
		}
	}
	if len(held) > 0 {
		return fmt.Errorf("%w: %s. The rest of the config is in force", catalog.ErrConflict, strings.Join(held, ". "))
	}
	return err
}

// checkReload finds what a running daemon can't take.
func checkReload(old, next *config.Config, monitors []engine.Status) error {
	switch {
	case old.Retention.Bytes() != next.Retention.Bytes():
		return errors.New("retention.keep_all and retention.max_megabytes change only with a restart")
	case (old.Access.TLS == nil) != (next.Access.TLS == nil):
		return errors.New("access.tls goes on or off only with a restart")
	case !reflect.DeepEqual(old.Access.NATS, next.Access.NATS):
		return errors.New("access.nats changes only with a restart")
	}
	for _, m := range monitors {
		listed := slices.ContainsFunc(next.Monitors, func(n config.Monitor) bool { return n.Name == m.Config.Name })
		if m.FromFile || m.ArchivedBy != "" || listed {
			continue
		}
		if err := next.CheckMonitor(m.Config); err != nil {
			return fmt.Errorf("monitor %q, which was made through the API: %w", m.Config.Name, err)
		}
	}
	return nil
}
