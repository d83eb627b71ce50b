package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/present/describe"
)

type checkCommand struct {
	File   string `arg:"" optional:"" predictor:"file" help:"The config; the same as --config."`
	Config string `short:"c" predictor:"file" placeholder:"FILE" help:"The config."`
	jsonFlag
}

// checkedMonitor is what check --json prints.
type checkedMonitor struct {
	Type        string               `json:"type"`
	Monitor     string               `json:"monitor"`
	Fingerprint string               `json:"fingerprint"`
	Description describe.Description `json:"description"`
	Config      config.Monitor       `json:"config"`
}

func (k *checkCommand) Run(_ context.Context, c *console) error {
	if (k.File == "") == (k.Config == "") {
		return usagef("name one config, as in monitord check -c monitord.yaml")
	}
	path := k.File + k.Config
	loaded, err := config.Load(path)
	if err != nil {
		return err
	}
	for _, m := range loaded.Monitors {
		if k.JSON {
			err = printJSON(c, checkedMonitor{"monitor", m.Name, m.Fingerprint(), describe.Monitor(&m), m})
		} else {
			err = c.sayf("%s\n", describeMonitor(&m))
		}
		if err != nil {
			return err
		}
	}
	if k.JSON {
		return nil
	}
	return c.sayf("%s is valid, with %s.", path, plain.Counted(len(loaded.Monitors), "monitor"))
}

func describeMonitor(m *config.Monitor) string {
	text := fmt.Sprintf("%s (%s, design %s)", m.Name, m.Model.Type, m.Fingerprint())
	for _, part := range describe.Monitor(m).Parts() {
		lines := wordwrap.WrapString(printable(part.Text), 88)
		text += fmt.Sprintf("\n  %-10s%s", part.Title, strings.ReplaceAll(lines, "\n", "\n            "))
	}
	return text
}
