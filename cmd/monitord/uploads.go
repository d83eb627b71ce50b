package main

import (
	"time"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/internal/upload"
)

// uploadFlags say what a file stands for, whether it is sent or replayed.
type uploadFlags struct {
	AsOf         asOf `placeholder:"DATE" help:"Leave out what was not known by the end of this day, such as 2026-06-30, or by this time."`
	CloseWindows bool `help:"The file holds every event: close the windows that are open at its end."`
	Confirm      bool `help:"Accept a table that removes many units, or a file that has some rows of an earlier one."`
}

type asOf struct {
	time.Time
	text string
}

func (a *asOf) UnmarshalText(text []byte) (err error) {
	a.text = string(text)
	a.Time, err = upload.ParseAsOf(a.text)
	return err
}

// upTo ends a sentence about the data.
func (a asOf) upTo() string {
	if a.IsZero() {
		return ""
	}
	return ", as of " + a.text
}

func noteHandling(c *console, name string, h upload.Handling) {
	if h.Repeated > 0 {
		c.notef("%s: %s came earlier in %s, and each counts once.", name, plain.Counted(h.Repeated, "row"), printable(h.RepeatOf))
	}
	if h.Sorted {
		c.notef("%s is not in order of time: its rows are counted oldest first.", name)
	}
	if h.OneLook {
		c.notef("%s is sorted by arm or by outcome, so it is tested once, as a whole.", name)
	}
}
