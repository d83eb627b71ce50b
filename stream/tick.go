package stream

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/internal/base/canonical"
)

// Tick is what a Ticked entry says about the time since the one before. It is stored.
type Tick struct {
	// Down names the sources whose observations from that time may be yet to come.
	Down []string `json:"down,omitempty"`
	// Resumed says that the daemon itself was not watching for some of that time.
	Resumed bool `json:"resumed,omitzero"`
}

// Entry makes the entry that holds the tick.
func (t Tick) Entry() Entry {
	if len(t.Down) == 0 && !t.Resumed {
		return Entry{Kind: Ticked}
	}
	return Entry{Kind: Ticked, Body: canonical.JSON(t)}
}

// Tick reads a Ticked entry.
func (e *Entry) Tick() (t Tick, err error) {
	if len(e.Body) > 0 {
		if err = json.Unmarshal(e.Body, &t, json.RejectUnknownMembers(true)); err != nil {
			err = fmt.Errorf("%w: %w", ErrNewer, err)
		}
	}
	return t, err
}
