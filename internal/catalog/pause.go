package catalog

import (
	"fmt"
	"time"
)

// Pause is a time during which a detector judges its rows and learns nothing from them.
type Pause struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Covers reports whether a time is in the pause. Nil is no pause.
func (p *Pause) Covers(t time.Time) bool { return p != nil && !t.Before(p.From) && t.Before(p.Until) }

// pausing sets when a pause ends. One that is under way keeps its start, and a length of 0 ends it now.
func pausing(c Change, old *Run) ([]Step, error) {
	if !old.Config.Traits().Learns && !old.Config.HasObjective() {
		return nil, fmt.Errorf("%w: monitor %q learns nothing from its rows, so there is nothing to pause", ErrConflict, c.Name)
	}
	now := c.Time.UTC()
	s := Step{Definition: old.Definition, Effect: "updated"}
	s.Pause, s.Note = &Pause{now, now.Add(time.Duration(c.Length))}, "learning is paused for "+c.Length.String()
	if old.Pause.Covers(now) {
		s.Pause.From = old.Pause.From
	} else if c.Length == 0 {
		return nil, nil
	}
	if c.Length == 0 {
		s.Note = "learning is resumed"
	}
	return []Step{s}, nil
}
