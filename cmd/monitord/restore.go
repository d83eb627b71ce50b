package main

import (
	"context"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/daemon"
)

type restoreCommand struct {
	File   string `arg:"" help:"A file from monitord backup."`
	Data   string `default:"monitord-data" env:"MONITORD_DIR" placeholder:"DIR" help:"The empty data folder to restore into. Default: ${default}"`
	NATS   string `name:"nats" placeholder:"URL" help:"The outside NATS to restore into, which must have none of monitord's streams."`
	Config string `short:"c" placeholder:"FILE" help:"A config file, for the credentials of --nats."`
}

func (r *restoreCommand) Run(ctx context.Context, c *console) (err error) {
	options := daemon.Options{Dir: r.Data, NATSURL: r.NATS}
	if r.Config != "" {
		if options.Config, err = config.Load(r.Config); err != nil {
			return err
		}
	}
	if err := daemon.Restore(ctx, options, r.File); err != nil {
		return err
	}
	if r.NATS != "" {
		return c.sayf("Restored. Start monitord serve with the same --nats, and give each worker an empty data folder.")
	}
	return c.sayf("Restored. Start monitord serve with --data %s.", r.Data)
}
