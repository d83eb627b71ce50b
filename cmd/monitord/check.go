package main

import (
	"context"
	"fmt"
	"slices"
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
		if member := m.Member; member != nil && member.Place == 0 && member.Role != config.Segments {
			if err := k.printStudy(c, studyIn(loaded, member.Study)); err != nil {
				return err
			}
		}
		if m.Role() == config.Segments && !k.JSON {
			continue // its study has said what it is for
		}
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
	monitors := slices.DeleteFunc(loaded.Monitors, func(m config.Monitor) bool { return m.Member != nil })
	var parts []string
	if len(monitors) > 0 || len(loaded.Studies) == 0 {
		parts = append(parts, plain.Counted(len(monitors), "monitor"))
	}
	if len(loaded.Studies) > 0 {
		parts = append(parts, plain.Counted(len(loaded.Studies), "study"))
	}
	return c.sayf("%s is valid, with %s.", path, plain.List(parts, "and"))
}

// checkedStudy is what check --json prints before the monitors of a study.
type checkedStudy struct {
	Type        string               `json:"type"`
	Study       string               `json:"study"`
	Description describe.Description `json:"description"`
}

func (k *checkCommand) printStudy(c *console, s *config.Study) error {
	description := describe.Study(s.Monitors())
	if k.JSON {
		return printJSON(c, checkedStudy{"study", s.Name, description})
	}
	return c.sayf("%s (a study of %s)%s\n", s.Name, plain.Counted(len(s.Metrics), "metric"), indented(description))
}

func describeMonitor(m *config.Monitor) string {
	kind := strings.TrimSpace(fmt.Sprint(m.Role(), " ", m.Model.Type))
	return fmt.Sprintf("%s (%s, design %s)%s", m.Name, kind, m.Fingerprint(), indented(describe.Monitor(m)))
}

func indented(d describe.Description) (text string) {
	for _, part := range d.Parts() {
		lines := wordwrap.WrapString(printable(part.Text), 88)
		text += fmt.Sprintf("\n  %-10s%s", part.Title, strings.ReplaceAll(lines, "\n", "\n            "))
	}
	return text
}
