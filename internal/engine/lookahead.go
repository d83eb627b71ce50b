package engine

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/stream/row"
)

// With many keys, each observation waits for memory three times in a row: for its slot, its group and
// its process. Reading those of several rows in short loops lets the waits overlap. None of this
// changes any result.
const (
	manyKeys  = 8192 // about what the processor's own caches hold
	cacheLine = 64
	lookahead = 32 // rows or groups at a time
)

// heldRows are copies of the rows that have been decoded ahead.
type heldRows struct {
	rows  []row.Row
	cells []row.Cell
	text  []byte
	next  int
}

// next returns the following row of the message that the decoder was reset to.
func (s *source) next() (*row.Row, bool) {
	held, readers := &s.held, s.local
	if s.router != nil {
		readers = s.router.others
	}
	if held.next == len(held.rows) {
		if !slices.ContainsFunc(readers, func(r *reader) bool { return r.first.metrics[0].large() || r.LooksUp() }) {
			return s.decoder.Next()
		}
		if held.fill(s.decoder); len(held.rows) == 0 {
			return nil, false
		}
		for _, reader := range readers {
			if m := reader.first.metrics[0]; m.large() && len(held.rows) > 1 {
				m.warmFor(reader.Feed, held.rows)
			}
			if reader.LooksUp() {
				reader.Prefetch(held.rows)
			}
		}
	}
	held.next++
	return &held.rows[held.next-1], true
}

func (m *Metric) large() bool { return len(m.groups) > manyKeys }

func (h *heldRows) fill(decoder *row.Decoder) {
	h.rows, h.cells, h.text, h.next = h.rows[:0], h.cells[:0], h.text[:0], 0
	for len(h.rows) < lookahead {
		r, ok := decoder.Next()
		if !ok {
			return
		}
		start := len(h.cells)
		for _, cell := range r.Cells {
			h.cells = append(h.cells, row.Cell{Kind: cell.Kind, Text: h.keep(cell.Text)})
		}
		h.rows = append(h.rows, row.Row{Cells: h.cells[start:], Line: r.Line, Err: r.Err, EventID: h.keep(r.EventID), Input: r.Input})
	}
}

func (h *heldRows) keep(text []byte) []byte {
	if text == nil {
		return nil
	}
	h.text = append(h.text, text...)
	return h.text[len(h.text)-len(text):]
}

func (m *Metric) warmFor(feed *intake.Feed, rows []row.Row) {
	var hashes [lookahead]uint64
	var groups [lookahead]*group
	s, table := &m.study.engine.scratch, &m.byKey
	for i := range rows {
		hashes[i] = table.hash(feed.KeyOf(&rows[i]))
	}
	for _, hash := range hashes[:len(rows)] {
		s.warmth += table.slots[table.wrap(hash)].hash
	}
	found := groups[:0]
	for _, hash := range hashes[:len(rows)] {
		if g := table.slots[table.probe(hash, hash)].group; g != nil {
			found = append(found, g)
		}
	}
	s.warm(found)
}

// warm brings groups and their processes into the cache. What it reads is added up only
// so that the compiler keeps the reads.
func (s *scratch) warm(groups []*group) {
	sum := 0
	for _, g := range groups {
		sum += len(g.key) + int(g.only[0].n) + g.ordinal + int(g.shortKey[len(g.shortKey)-1])
	}
	for _, g := range groups {
		state := memoryOf(g.only[0].state)
		for i := len(state) - 1; i >= 0; i -= cacheLine {
			sum += int(state[i]) + int(state[0])
		}
	}
	s.warmth += uint64(sum)
}

// memoryOf returns the first bytes of a process, since no method of one reads them cheaply.
func memoryOf(p State) []byte {
	v := reflect.ValueOf(p)
	if v.Kind() != reflect.Pointer {
		return nil
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), min(v.Type().Elem().Size(), 4*cacheLine))
}
