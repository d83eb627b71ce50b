package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/daemon"
)

type serveCommand struct {
	Config     string   `short:"c" required:"" env:"MONITORD_CONFIG" placeholder:"FILE" help:"The config file. SIGHUP reads it again."`
	Data       string   `default:"monitord-data" env:"MONITORD_DIR" placeholder:"DIR" help:"The data folder. Default: ${default}"`
	Listen     string   `default:"${default_address}" placeholder:"HOST:PORT" help:"Where the API and the dashboard listen. Default: ${default}"`
	NATSListen string   `name:"nats-listen" xor:"nats" placeholder:"HOST:PORT" help:"Where the embedded NATS listens. Default: 127.0.0.1:4222"`
	NATS       string   `name:"nats" xor:"nats" placeholder:"URL" help:"An outside NATS with JetStream, in place of the embedded one. Daemons that share it form a cluster."`
	Partitions int      `placeholder:"N" help:"With --nats: into how many parts the monitors are divided among workers. A higher number than the cluster has adds partitions. Default: as it is, or 1"`
	Replicas   int      `placeholder:"N" help:"With --nats: how many NATS servers keep each stream. Default: as it is, or 3 where NATS has that many servers, or 1"`
	AcceptLoss []string `placeholder:"CODE" help:"Carry on after the break in a stream whose error gave this code."`
	loggingFlags
}

// loggingFlags are for a command that runs a daemon.
type loggingFlags struct {
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. Default: ${default}"`
	LogFormat string     `default:"text" enum:"text,json" placeholder:"FORMAT" help:"text or json. Default: ${default}"`
}

func (f loggingFlags) logger(c *console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.err, options))
	}
	return slog.New(slog.NewTextHandler(c.err, options))
}

func (s *serveCommand) Run(ctx context.Context, c *console) error {
	switch {
	case s.NATS == "" && (s.Partitions > 1 || s.Replicas > 1):
		return usagef("--partitions and --replicas are for an outside NATS: add --nats")
	case s.Partitions < 0 || s.Partitions > catalog.MaxPartitions:
		return usagef("--partitions must be between 1 and %d", catalog.MaxPartitions)
	case s.Replicas < 0 || s.Replicas > 5:
		return usagef("--replicas must be between 1 and 5")
	case s.NATSListen == "":
		s.NATSListen = "127.0.0.1:4222"
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	log := s.logger(c)
	slog.SetDefault(log)
	daemon.LimitMemory()
	d, err := daemon.Start(ctx, daemon.Options{
		ConfigFile: s.Config, Dir: s.Data, Listen: s.Listen, NATSListen: s.NATSListen, NATSURL: s.NATS,
		Partitions: s.Partitions, Replicas: s.Replicas, AcceptLoss: s.AcceptLoss, Version: buildVersion(), Log: log,
	})
	if err != nil {
		return err
	}
	for {
		select {
		case <-hangups:
			go d.Reload(ctx, "SIGHUP") //nolint:errcheck // it logs its outcome
			continue
		case <-ctx.Done():
		case <-d.Done():
		}
		defer log.Info("stopped")
		return d.Close()
	}
}
