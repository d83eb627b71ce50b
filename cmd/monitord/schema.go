package main

import (
	"context"

	"github.com/monitord/monitord/config"
)

type schemaCommand struct{}

func (schemaCommand) Run(_ context.Context, c *console) error { return c.sayf("%s", config.Schema()) }
