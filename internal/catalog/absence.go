package catalog

import (
	"slices"
	"time"
)

// startRetained is the value of a monitor's `start` by which it also counts earlier rows.
const startRetained = "retained"

// Place is that of a message in the stream. Numbers of different epochs have a break between them.
type Place struct {
	Epoch uint64 `json:"epoch,omitzero"`
	Seq   uint64 `json:"seq"`
}

// Gap says that a run was archived while rows that it should have counted may have come and gone.
type Gap struct {
	// Until is when the run came back.
	Until time.Time `json:"until"`
	// Accepted says that an operator knows of it.
	Accepted bool `json:"accepted,omitzero"`
}

// catchUp makes a run that was archived read what it has missed, and notes what it can't.
func (s *Step) catchUp(c Change) {
	archived, next := s.ArchivedAt, s.ArchivedAt.Seq+1
	if s.ArchivedAt = (Place{}); c.Setting == nil {
		return
	}
	// A combination reads no rows of its own, and the first release did not note where it archived a monitor.
	readable := archived.Seq > 0 && archived.Epoch == c.Setting.At.Epoch && len(s.Parts) == 0
	if !readable || c.Setting.Retained > next {
		s.Miss(c)
	}
	if readable {
		s.ReadFrom = max(next, c.Setting.Retained)
	}
}

// Miss makes a run go on from the change, with a gap.
func (s *Step) Miss(c Change) {
	s.ReadFrom, s.Gap, s.Note = 0, &Gap{Until: c.Time.UTC()}, "it may have missed rows while it was archived"
}

// excuseCombinations takes the gap from a combination that left and returns with its parts, which bring it their rows.
func (k Catalog) excuseCombinations(steps []Step) {
	for i := range steps {
		s, old := &steps[i], k.find(steps[i].Config.Name)
		if len(s.Parts) == 0 || old == nil || s.Gap == old.Gap {
			continue
		}
		returning := 0
		for _, part := range steps {
			if slices.Contains(s.Config.Combine, part.Config.Name) && part.ReadFrom == old.ArchivedAt.Seq+1 {
				returning++
			}
		}
		if returning == len(s.Parts) {
			s.Gap, s.Note = old.Gap, ""
		}
	}
}

// startFrom makes a new design begin with the retained rows, if it asks for that.
func (s *Step) startFrom(c Change) {
	if c.Setting != nil && s.Config.Start == startRetained {
		s.ReadFrom = max(c.Setting.Retained, 1)
	}
}

func acceptingGap(old *Run) []Step {
	if old.Gap == nil || old.Gap.Accepted {
		return nil
	}
	s := Step{Definition: old.Definition, Effect: "updated"}
	s.Gap = &Gap{Until: old.Gap.Until, Accepted: true}
	return []Step{s}
}
