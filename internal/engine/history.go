package engine

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/intake"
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
	// Time is the rows' own, if they have times.
	Time  time.Time `json:"time,omitzero"`
	State []byte    `json:"state"`
}

func (h Hypothesis) historyKey(slot uint16) []byte {
	s := &h.metric.study.engine.scratch
	s.key = binary.BigEndian.AppendUint64(append(s.key[:0], intake.TagHistory), uint64(h.member())<<16|uint64(slot))
	if metric := h.metric.study.slot; metric > 0 {
		s.key = append(s.key, byte(metric))
	}
	return s.key
}

func (h Hypothesis) remember(at time.Time) {
	e, slots := h.metric.study.engine, historySlots(h.member())
	if !e.options.History {
		return
	}
	progress := h.n
	switch d := h.metric.design; {
	case d.live: // events go on after the last entry, and count for more
		exits := h.n - StillAtRisk(h.process())
		progress += exits * exits
	case h.group.rewound && (d.Survival || d.Config.Rows == config.Table): // a look may add nobody
		progress = max(progress, slots[min(int(h.points), len(slots)-2)])
	}
	if progress < slots[h.points] {
		return
	}
	for int(h.points) < len(slots)-1 && progress >= slots[h.points] {
		h.points++
	}
	s := &e.scratch
	s.value = codec.AppendState(codec.AppendInt(codec.AppendInt(s.value[:0], h.n), h.metric.study.intake.LastSeen), h.state)
	if h.metric.design.Timed {
		s.value = codec.AppendInt(s.value, codec.Nanos(at))
	}
	e.options.Ledger.Put(h.metric.study.space, h.historyKey(h.points-1), s.value)
}

// History returns the trail, oldest first.
func (h Hypothesis) History() (points []Point) {
	s := h.metric.study
	for slot := range h.points {
		if value, ok := s.engine.options.Ledger.Get(s.space, h.historyKey(slot)); ok {
			in := codec.Decoder{Rest: value}
			point := Point{N: in.Int64(), Received: codec.Time(in.Int64()), State: bytes.Clone(in.Bytes())}
			if len(in.Rest) > 0 {
				point.Time = codec.Time(in.Int64())
			}
			points = append(points, point)
		}
	}
	return points
}

func (h Hypothesis) dropHistory() {
	s := h.metric.study
	for slot := range h.points {
		s.engine.options.Ledger.Delete(s.space, h.historyKey(slot))
	}
}
