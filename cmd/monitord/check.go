package main

import (
	"context"

	"github.com/monitord/monitord/config"
)

type checkCommand struct {
	Config string `short:"c" required:"" placeholder:"FILE" help:"The config."`
}

func (k *checkCommand) Run(_ context.Context, c *console) error {
	loaded, err := config.Load(k.Config)
	if err != nil {
		return err
	}
	return c.sayf("%s is valid, with %d monitors.", k.Config, len(loaded.Monitors))
}
