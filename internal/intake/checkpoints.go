package intake

import (
	"slices"

	"github.com/monitord/monitord/internal/base/codec"
)

const (
	// A checkpoint is taken after at least this many entries, and one for every bytesPerEntry of the last.
	leastCheckpointGap  = 1024
	bytesPerEntry       = 4
	checkpointPartBytes = 256 << 10
)

// checkpoint is the evidence of every metric when the cursor was at a place. It lies in the ledger, in parts.
type checkpoint struct {
	at                    position
	passed, number, parts int64
}

// checkpoints thin out with age, so that a recount passes at most about twice the entries since the change.
type checkpoints struct {
	list []checkpoint // oldest first
	// passed counts the entries up to the cursor, and the next checkpoint is due when it reaches next.
	passed, next int64
	taken        int64
}

// pass counts an entry, and reports whether a checkpoint is due.
func (c *checkpoints) pass() bool {
	c.passed++
	return c.passed >= max(c.next, leastCheckpointGap)
}

// before returns the last one that has not passed a place. The first may be of no evidence, with no parts.
func (c *checkpoints) before(at position) checkpoint {
	for _, point := range slices.Backward(c.list) {
		if at.after(point.at) || point.at == beforeAll {
			return point
		}
	}
	return checkpoint{at: beforeAll}
}

func (p *Population) checkpoint() {
	saved := codec.AppendInt(nil, p.passedUnits)
	for _, m := range p.metrics {
		if m.sink != nil {
			saved = codec.AppendBytes(codec.AppendInt(codec.AppendInt(saved, m.slot), m.counted), m.sink.Save(nil))
		}
	}
	c := &p.checkpoints
	point := checkpoint{at: p.roster.cursor, passed: c.passed, number: c.taken}
	for part := range slices.Chunk(saved, checkpointPartBytes) {
		p.put(p.partKey(tagCheckpoint, point.number, point.parts), part)
		point.parts++
	}
	c.list, c.taken = append(c.list, point), c.taken+1
	c.next = c.passed + max(leastCheckpointGap, int64(len(saved)/bytesPerEntry))
	for i := len(c.list) - 2; i > 0; i-- {
		if older, newer := c.list[i-1], c.list[i+1]; newer.passed-older.passed <= c.passed-newer.passed {
			p.dropCheckpoint(i)
		}
	}
}

func (p *Population) dropCheckpoint(i int) {
	c := &p.checkpoints
	for part := range c.list[i].parts {
		p.delete(p.partKey(tagCheckpoint, c.list[i].number, part))
	}
	c.list = slices.Delete(c.list, i, i+1)
}

// rewind puts the cursor and the evidence back to before a place.
func (p *Population) rewind(to position) {
	c := &p.checkpoints
	point := c.before(to)
	for len(c.list) > 0 && c.list[len(c.list)-1].at.after(point.at) {
		p.dropCheckpoint(len(c.list) - 1)
	}
	var saved []byte
	for part := range point.parts {
		stored, _ := p.get(p.partKey(tagCheckpoint, point.number, part))
		saved = append(saved, stored...)
	}
	p.roster.seek(point.at)
	c.passed, c.next = point.passed, point.passed+max(leastCheckpointGap, int64(len(saved)/bytesPerEntry))
	if saved == nil {
		p.forget()
		return
	}
	in := codec.Decoder{Rest: saved}
	for p.passedUnits = in.Int64(); len(in.Rest) > 0; {
		if slot, counted, evidence := in.Int(), in.Int64(), in.Bytes(); slot < len(p.metrics) && p.metrics[slot].config != nil {
			p.metrics[slot].counted = counted
			p.metrics[slot].sink.Rewind(evidence)
		}
	}
}

// forget puts every metric back to no evidence.
func (p *Population) forget() {
	p.passedUnits = 0
	for _, m := range p.active {
		m.counted = 0
		m.sink.Rewind(nil)
	}
}
