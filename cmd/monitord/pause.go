package main

import (
	"context"
	"net/http"
	"net/url"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/api/client"
)

type pauseMonitor struct {
	archiveMonitor
	For config.Duration `required:"" placeholder:"TIME" help:"For how long, such as 2h."`
}

func (m *pauseMonitor) Run(ctx context.Context, c *console) error {
	m.query = url.Values{"for": {m.For.String()}}
	done := "Paused learning for " + m.For.String() + " in"
	return m.change(ctx, c, done, http.MethodPost, client.Path("monitors", m.Name, "pause"), nil)
}

type resumeMonitor struct{ archiveMonitor }

func (m *resumeMonitor) Run(ctx context.Context, c *console) error {
	m.query = url.Values{"for": {"0s"}}
	return m.change(ctx, c, "Resumed learning in", http.MethodPost, client.Path("monitors", m.Name, "pause"), nil)
}
