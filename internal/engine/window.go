package engine

import (
	"encoding/binary"
	"time"
)

// A unit's outcome counts when its window closes, and windows close in the order in which they opened.
// That order was fixed before any outcome was known, so early converters can't jump the queue.

// queueChunkBytes is how much of the queue goes into one ledger entry.
const queueChunkBytes = 4096

// windowQueue lists the open windows, oldest first: the head and tail in memory, and chunks between
// them in the ledger. An entry is the window's end, the unit's ledger key and the outcome that it opened
// with. So only a window whose outcome has changed since costs a read from disk when it closes.
type windowQueue struct {
	head, tail          []byte
	nextChunk, endChunk int64
	opened, closed      int64
	watermark           int64         // the newest event time, in Unix nanoseconds, once a window has opened
	watermarkAt         time.Duration // when the last event arrived, on the watch clock
	closing             changeMarks   // a copy of those at the head; not stored
}

// window is the outcome so far of one unit. Times are Unix nanoseconds.
type window struct {
	number        int64 // its place in the queue
	start, newest int64
	outcome
}

type outcome struct {
	arm                           int
	value, covariate, denominator float64 // for poisson, which has no denominator, the last is the exposure
}

func (o *outcome) append(b []byte) []byte {
	return appendFloat(appendFloat(appendFloat(appendInt(b, o.arm), o.value), o.covariate), o.denominator)
}

func decodeOutcome(in *decoder) outcome { return outcome{in.int(), in.float(), in.float(), in.float()} }

func (w *window) append(b []byte) []byte {
	return w.outcome.append(appendInt(appendInt(appendInt(b, w.number), w.start), w.newest-w.start))
}

func decodeWindow(value []byte) window {
	in := decoder{rest: value}
	w := window{number: in.int64(), start: in.int64()}
	w.newest, w.outcome = w.start+in.int64(), decodeOutcome(&in)
	return w
}

// merge adds a later-arriving event, which may have happened earlier.
func (w *window) merge(aggregate string, ev outcome, at int64) {
	switch {
	case aggregate == "sum":
		w.value += ev.value
		w.denominator += ev.denominator
	case aggregate == "max" && ev.value > w.value, aggregate == "first" && at < w.start, aggregate == "last" && at >= w.newest:
		w.value, w.denominator = ev.value, ev.denominator
	}
	if at < w.start {
		w.covariate = ev.covariate
	}
	w.start, w.newest = min(w.start, at), max(w.newest, at)
}

func (o *outcome) event(d *design) event {
	ev := event{arm: o.arm}
	ev.Arm, ev.Value, ev.Covariate, ev.Denominator = armOf(o.arm), o.value, o.covariate, o.denominator
	if d.config.Fields.Count != "" {
		ev.Count, ev.Denominator, ev.empty = o.denominator, 0, o.denominator == 0
	}
	return ev
}

func (m *monitor) addToWindow(key []byte, ev *event, received time.Time) *fault {
	q, length, grace := &m.windows, int64(m.Config.Window.Length), int64(m.Config.Window.Grace)
	if m.reader.time == absent {
		ev.at = received
	}
	own := outcome{ev.arm, ev.Value, ev.Covariate, ev.Denominator}
	if m.reader.count != absent {
		if ev.Count < 0 {
			return m.design.check(ev.Observation)
		}
		own.denominator = ev.Count
	}
	at := ev.at.UnixNano()
	// One wrong timestamp must not close every window at once.
	slack := max(length/10, int64(5*time.Second))
	if q.opened > 0 && !received.IsZero() && at > max(received.UnixNano(), q.watermark)+slack {
		return faultf(ReasonBadTime, "%s is in the future, and would close other units' windows early; check the sender's clock",
			ev.at.Format(time.RFC3339))
	}

	ledgerKey := m.ledgerKey(tagUnit, key, ev.unit)
	value, seen := m.get(ledgerKey)
	var w, before window
	if seen {
		w = decodeWindow(value)
		before = w
		switch {
		case ev.arm != absent && ev.arm != w.arm:
			return m.twoArms(ev, w.arm)
		case max(at, w.newest)-min(at, w.start) > length:
			return faultf(ReasonLate, "the event is outside the window of unit %.60q, which opened at %s; a longer window.length would include it",
				ev.unit, time.Unix(0, w.start).UTC().Format(time.RFC3339))
		case w.number < q.closed:
			return faultf(ReasonLate, "the window of unit %.60q had closed when the event arrived; send events in order of time, or raise window.grace", ev.unit)
		}
		w.merge(m.Config.Window.Aggregate, own, at)
	} else {
		switch {
		case ev.arm == absent:
			return missing(m.Config.Fields.Arm)
		case q.opened > 0 && at+length+grace < q.watermark:
			return faultf(ReasonLate, "the window of unit %.60q had passed when its first event arrived; send events in order of time, or raise window.grace", ev.unit)
		}
		w = window{q.opened, at, at, own}
	}
	if f := m.design.check(w.event(m.design).Observation); f != nil {
		return f
	}

	m.engine.scratch.value = w.append(m.engine.scratch.value[:0])
	m.put(ledgerKey, m.engine.scratch.value)
	if q.opened == 0 || at > q.watermark {
		q.watermark = at
	}
	q.watermarkAt = m.engine.clock.elapsed
	if ev.opens = !seen; ev.opens {
		m.enqueue(at+length, ledgerKey, &w.outcome)
	} else if w.outcome != before.outcome {
		m.markChangedWindow(w.number)
	}
	return nil
}

func (m *monitor) enqueue(end int64, ledgerKey []byte, first *outcome) {
	q := &m.windows
	q.tail = first.append(appendBytes(binary.LittleEndian.AppendUint64(q.tail, uint64(end)), ledgerKey))
	q.opened++
	if len(q.tail) >= queueChunkBytes {
		m.put(m.numberedKey(tagQueue, uint64(q.endChunk)), q.tail)
		q.endChunk++
		q.tail = q.tail[:0]
	}
}

func (m *monitor) refillHead() {
	q := &m.windows
	if q.nextChunk == q.endChunk {
		q.head, q.tail = q.tail, nil
		return
	}
	key := m.numberedKey(tagQueue, uint64(q.nextChunk))
	chunk, _ := m.get(key)
	q.head = append([]byte(nil), chunk...)
	m.delete(key)
	q.nextChunk++
}

// closeWindows counts the outcomes of the windows that ended, with their grace, before now.
func (m *monitor) closeWindows(now int64) {
	q := &m.windows
	for q.closed < q.opened {
		if len(q.head) == 0 {
			m.refillHead()
		}
		in := decoder{rest: q.head}
		end := int64(in.fixed())
		// A ledger that could not be read fails the commit; there is nothing to do about it here.
		if in.failed || end+int64(m.Config.Window.Grace) >= now {
			return
		}
		ledgerKey, last := in.bytes(), decodeOutcome(&in)
		if m.takeChangeMark(q.closed) {
			value, _ := m.get(ledgerKey)
			last = decodeWindow(value).outcome
		}
		q.head = in.rest
		q.closed++
		m.dirty = true

		if g := m.byKey.get((&decoder{rest: ledgerKey[1:]}).bytes()); g != nil {
			ev := last.event(m.design)
			ev.at = time.Unix(0, end).UTC()
			g.open--
			m.touch(g)
			m.count(g, &ev)
		}
	}
}

// closeIdleWindows takes event time to move on with the clock while the source is silent.
func (m *monitor) closeIdleWindows() {
	if m.Config.Window != nil {
		m.closeWindows(m.windows.watermark + int64(m.engine.clock.elapsed-m.windows.watermarkAt))
	}
}
