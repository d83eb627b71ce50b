package intake

import (
	"encoding/binary"
	"time"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/codec"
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
	return codec.AppendFloat(codec.AppendFloat(codec.AppendFloat(codec.AppendInt(b, o.arm), o.value), o.covariate), o.denominator)
}

func decodeOutcome(in *codec.Decoder) outcome {
	return outcome{in.Int(), in.Float(), in.Float(), in.Float()}
}

func (w *window) append(b []byte) []byte {
	return w.outcome.append(codec.AppendInt(codec.AppendInt(codec.AppendInt(b, w.number), w.start), w.newest-w.start))
}

func decodeWindow(value []byte) window {
	in := codec.Decoder{Rest: value}
	w := window{number: in.Int64(), start: in.Int64()}
	w.newest, w.outcome = w.start+in.Int64(), decodeOutcome(&in)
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

func (o *outcome) event(c *config.Monitor) event {
	ev := event{Outcome: Outcome{Group: o.arm}}
	ev.Arm, ev.Value, ev.Covariate, ev.Denominator = armOf(o.arm), o.value, o.covariate, o.denominator
	if c.Fields.Count != "" {
		ev.Count, ev.Denominator, ev.Empty = o.denominator, 0, o.denominator == 0
	}
	return ev
}

func (p *Population) addToWindow(key []byte, ev *event, received time.Time) *Fault {
	q, length, grace := &p.windows, int64(p.config.Window.Length), int64(p.config.Window.Grace)
	if p.reader.time == absent {
		ev.At = received
	}
	own := outcome{ev.Group, ev.Value, ev.Covariate, ev.Denominator}
	if p.reader.count != absent {
		if ev.Count < 0 {
			return p.reader.check(ev.Observation)
		}
		own.denominator = ev.Count
	}
	at := ev.At.UnixNano()
	// One wrong timestamp must not close every window at once.
	slack := max(length/10, int64(5*time.Second))
	if q.opened > 0 && !received.IsZero() && at > max(received.UnixNano(), q.watermark)+slack {
		return faultf(ReasonBadTime, "%s is in the future, and would close other units' windows early; check the sender's clock",
			ev.At.Format(time.RFC3339))
	}

	ledgerKey := p.ledgerKey(tagUnit, key, ev.unit)
	value, seen := p.get(ledgerKey)
	var w, before window
	if seen {
		w = decodeWindow(value)
		before = w
		switch {
		case ev.Group != absent && ev.Group != w.arm:
			return p.twoArms(ev, w.arm)
		case max(at, w.newest)-min(at, w.start) > length:
			return faultf(ReasonLate, "the event is outside the window of unit %.60q, which opened at %s; a longer window.length would include it",
				ev.unit, time.Unix(0, w.start).UTC().Format(time.RFC3339))
		case w.number < q.closed:
			return faultf(ReasonLate, "the window of unit %.60q had closed when the event arrived; send events in order of time, or raise window.grace", ev.unit)
		}
		w.merge(p.config.Window.Aggregate, own, at)
	} else {
		switch {
		case ev.Group == absent:
			return missing(p.config.Fields.Arm)
		case q.opened > 0 && at+length+grace < q.watermark:
			return faultf(ReasonLate, "the window of unit %.60q had passed when its first event arrived; send events in order of time, or raise window.grace", ev.unit)
		}
		w = window{q.opened, at, at, own}
	}
	soFar := w.event(p.config)
	if soFar.Empty {
		soFar.Count = 1 // a later event may bring the exposure
	}
	if f := p.reader.check(soFar.Observation); f != nil {
		return f
	}

	p.scratch.value = w.append(p.scratch.value[:0])
	p.put(ledgerKey, p.scratch.value)
	if q.opened == 0 || at > q.watermark {
		q.watermark = at
	}
	q.watermarkAt = p.clock.Elapsed
	if ev.opens = !seen; ev.opens {
		p.enqueue(at+length, ledgerKey, &w.outcome)
	} else if w.outcome != before.outcome {
		p.markChangedWindow(w.number)
	}
	return nil
}

func (p *Population) enqueue(end int64, ledgerKey []byte, first *outcome) {
	q := &p.windows
	q.tail = first.append(codec.AppendBytes(binary.LittleEndian.AppendUint64(q.tail, uint64(end)), ledgerKey))
	q.opened++
	if len(q.tail) >= queueChunkBytes {
		p.put(p.numberedKey(tagQueue, uint64(q.endChunk)), q.tail)
		q.endChunk++
		q.tail = q.tail[:0]
	}
}

func (p *Population) refillHead() {
	q := &p.windows
	if q.nextChunk == q.endChunk {
		q.head, q.tail = q.tail, nil
		return
	}
	key := p.numberedKey(tagQueue, uint64(q.nextChunk))
	chunk, _ := p.get(key)
	q.head = append([]byte(nil), chunk...)
	p.delete(key)
	q.nextChunk++
}

// closeWindows counts the outcomes of the windows that ended, with their grace, before now.
func (p *Population) closeWindows(now int64) {
	q := &p.windows
	for q.closed < q.opened {
		if len(q.head) == 0 {
			p.refillHead()
		}
		in := codec.Decoder{Rest: q.head}
		end := int64(in.Fixed())
		// A ledger that could not be read fails the commit; there is nothing to do about it here.
		if in.Failed || end+int64(p.config.Window.Grace) >= now {
			return
		}
		ledgerKey, last := in.Bytes(), decodeOutcome(&in)
		if p.takeChangeMark(q.closed) {
			value, _ := p.get(ledgerKey)
			last = decodeWindow(value).outcome
		}
		q.head = in.Rest
		q.closed++

		ev := last.event(p.config)
		ev.At = time.Unix(0, end).UTC()
		if p.sink.Select((&codec.Decoder{Rest: ledgerKey[1:]}).Bytes()) == nil {
			p.sink.Expect(-1)
			p.emit(&ev)
		}
	}
}

// closeIdleWindows takes event time to move on with the clock while the source is silent.
func (p *Population) closeIdleWindows() {
	if p.config.Window != nil {
		p.closeWindows(p.windows.watermark + int64(p.clock.Elapsed-p.windows.watermarkAt))
	}
}
