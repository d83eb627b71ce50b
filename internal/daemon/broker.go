package daemon

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/store"
	"github.com/monitord/monitord/stream"
)

func natsDir(dir string) string { return filepath.Join(dir, "nats") }

// connect locks the data folder, and starts the embedded NATS or dials the outside one.
func (d *Daemon) connect(context.Context) error {
	lock, err := store.Lock(d.options.Dir)
	if err != nil {
		return err
	}
	d.onClose(func() { lock.Close() })
	os.RemoveAll(scratchDir(d.options.Dir)) // left by a crash
	if d.options.NATSURL != "" {
		d.bus, err = stream.Dial(d.options.NATSURL, d.Config().Access.NATS.Domain, append(d.natsOptions(), stream.PrivateInbox)...)
	} else {
		d.server, err = stream.StartServer(stream.ServerOptions{
			Dir: natsDir(d.options.Dir), Listen: d.options.NATSListen, TLS: d.serverTLS(),
			Authorize: d.authorize, Subjects: ownSubjects(d.Config()), Log: d.log,
		})
		if err != nil {
			return err
		}
		d.onClose(d.server.Close)
		d.bus, err = d.server.Connect()
	}
	if err == nil {
		d.onClose(d.bus.Close)
	}
	return err
}

func (d *Daemon) authorize(secret string) (stream.Rights, bool) {
	token, ok := d.Config().Access.Identify(secret)
	if ok && token.Can(config.RoleUnblinded) {
		ok = d.recordConnection(token.Name) == nil
	}
	return stream.Rights{Ingest: token.Can(config.RoleIngest), Read: token.Can(config.RoleRead), Unblinded: token.Can(config.RoleUnblinded)}, ok
}

// ownSubjects are those on which the embedded NATS takes observations for sources.
func ownSubjects(c *config.Config) (subjects []string) {
	for _, s := range c.Sources {
		if s.Subject != "" && s.Stream == "" && s.Server == "" {
			subjects = append(subjects, s.Subject)
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// natsOptions looks up the password and the token at each attempt to connect, since their files may be rotated.
func (d *Daemon) natsOptions() (options []nats.Option) {
	c := d.Config().Access.NATS
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(string(c.Credentials)))
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(string(c.CA)))
	}
	if c.TLS != nil {
		options = append(options, nats.ClientCert(string(c.TLS.Cert), string(c.TLS.Key)))
	}
	if c.User != "" {
		options = append(options, nats.UserInfoHandler(func() (string, string) { return c.User, d.Config().Access.NATS.Password.Reveal() }))
	}
	if c.Token != "" {
		options = append(options, nats.TokenHandler(func() string { return d.Config().Access.NATS.Token.Reveal() }))
	}
	return options
}

func (d *Daemon) prepareStreams(ctx context.Context) error {
	retention := d.Config().Retention
	limits := stream.Limits{Replicas: d.replicas, Partitions: d.founded, ObservationBytes: retention.Bytes()}
	if !retention.KeepAll {
		limits.OutputBytes = retention.Bytes() / outputShare
	}
	return patiently(ctx, func(ctx context.Context) error { return d.bus.Prepare(ctx, limits) })
}
