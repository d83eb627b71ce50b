package engine

import (
	"bytes"
	"encoding"
	"math"
	"time"
)

// History is the state of a hypothesis at sizes that grow geometrically, so it stays bounded. The
// first hypotheses of a monitor get a finer trail: one with few keys is looked at closely.
const finelyTraced = 64

var (
	fineSlots   = geometricSlots(1, 1.025)
	coarseSlots = geometricSlots(32, 1.4)
)

// geometricSlots lists the n at which to keep a point, up to a size that no stream reaches.
func geometricSlots(first, ratio float64) []int64 {
	var slots []int64
	for n := first; n < 1e15; n = math.Ceil(n * ratio) {
		slots = append(slots, int64(n))
	}
	return append(slots, math.MaxInt64)
}

func historySlots(member int) []int64 {
	if member < finelyTraced {
		return fineSlots
	}
	return coarseSlots
}

// Point is a hypothesis at an earlier size.
type Point struct {
	N        int64     `json:"n"`
	Received time.Time `json:"received,omitzero"`
	State    []byte    `json:"state"`
}

type state interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

func (h *hypothesis) state() state {
	if h.detector != nil {
		return h.detector
	}
	return h.process
}

func (m *monitor) historyKey(member int, slot uint16) []byte {
	return m.numberedKey(tagHistory, uint64(member)<<16|uint64(slot))
}

func (m *monitor) remember(g *group, treatment int) {
	h, member := &g.hypotheses[treatment], m.member(g, treatment)
	slots := historySlots(member)
	if !m.engine.options.History || h.n < slots[h.points] {
		return
	}
	for int(h.points) < len(slots)-1 && h.n >= slots[h.points] {
		h.points++
	}
	s := &m.engine.scratch
	s.value = appendState(appendInt(appendInt(s.value[:0], h.n), m.engine.clock.last), h.state())
	m.put(m.historyKey(member, h.points-1), s.value)
}

func (m *monitor) history(g *group, treatment int) []Point {
	var points []Point
	for slot := range g.hypotheses[treatment].points {
		if value, ok := m.get(m.historyKey(m.member(g, treatment), slot)); ok {
			in := decoder{rest: value}
			points = append(points, Point{N: in.int64(), Received: unixNano(in.int64()), State: bytes.Clone(in.bytes())})
		}
	}
	return points
}

func (m *monitor) dropHistory(g *group, treatment int) {
	for slot := range g.hypotheses[treatment].points {
		m.delete(m.historyKey(m.member(g, treatment), slot))
	}
}

// unixNano is the inverse of nanos.
func unixNano(ns int64) time.Time {
	if ns == 0 {
		return time.Time{}
	}
	return time.Unix(0, ns).UTC()
}

// nanos gives Unix nanoseconds, and 0 for the zero time.
func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
