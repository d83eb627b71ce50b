package source

import (
	"cmp"
	"slices"
	"time"

	"github.com/monitord/monitord/stream"
)

// liveMemory is how long the relay of a plain subject may take to retry a write.
const liveMemory = 24 * time.Hour

// Mark is the last entry that was counted from one origin of a source. It is stored.
type Mark struct {
	Source string          `json:"source"`
	From   stream.Position `json:"from"`
	Seen   int64           `json:"seen"` // when it was stored, in Unix nanoseconds
}

func (m Mark) kind() Kind {
	switch {
	case m.From.Time == 0:
		return Live
	case m.From.Stream == polledOrigin:
		return Polled
	}
	return Streamed
}

// Marks is how far a worker has counted each source, sorted by source and then by origin.
type Marks []Mark

// Advance reports whether an entry is new, and if so remembers it.
func (m *Marks) Advance(mark Mark) bool {
	i, found := slices.BinarySearchFunc(*m, mark, func(a, b Mark) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.From.Stream, b.From.Stream))
	})
	if found {
		fresh := mark.From.After((*m)[i].From)
		if fresh {
			(*m)[i] = mark
		}
		return fresh
	}
	*m = slices.DeleteFunc(slices.Insert(*m, i, mark), func(old Mark) bool {
		return old.kind() == Live && time.Duration(mark.Seen-old.Seen) > liveMemory
	})
	return true
}

// Last is the position of the last entry that was counted for a source while it was of this kind.
func (m Marks) Last(source string, kind Kind) stream.Position {
	var last Mark
	for _, mark := range m {
		if mark.Source == source && mark.kind() == kind && mark.Seen >= last.Seen {
			last = mark
		}
	}
	return last.From
}
