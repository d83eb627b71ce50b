package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// ErrDamaged is wrapped by the error for a chunk that the engine can't have written.
var ErrDamaged = errors.New("damaged engine state")

// Restore rebuilds an engine. The function read must pass each stored chunk to load, oldest first.
// No chunk is kept after load returns.
func Restore(options Options, read func(load func(chunk []byte) error) error) (*Engine, error) {
	e := New(options)
	if err := read(e.load); err != nil {
		return nil, err
	}
	for _, m := range e.monitors {
		if err := m.resume(); err != nil {
			return nil, err
		}
	}
	e.wire()
	return e, nil
}

func (e *Engine) load(chunk []byte) error {
	in := &decoder{rest: chunk}
	var m *monitor
	for len(in.rest) > 0 {
		var err error
		switch tag := in.take(1)[0]; {
		case tag == entryEngine:
			err = e.loadEngine(in)
		case tag == entryDefinition:
			m, err = e.loadDefinition(in)
		case tag == entrySelect:
			m = e.find(string(in.bytes()))
		case m == nil:
			in.fail()
		case tag == entryProgress:
			m.loadProgress(in)
		case tag == entryPrior:
			m.priors.decisionAt, m.priors.decision = in.int64(), nil
			if json.Unmarshal(in.bytes(), &m.priors.decision) != nil {
				in.fail()
			}
		case tag == entryGroup:
			m.loadGroup(in)
		case tag == entryExpired:
			m.byKey.remove(in.bytes())
		default:
			in.fail()
		}
		if in.failed {
			return ErrDamaged
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) loadEngine(in *decoder) error {
	partition, partitions := in.int(), in.int()
	e.spaces, e.clock.last = uint32(in.int64()), in.int64()
	e.clock.elapsed = in.duration()
	if o := e.options; partition != o.Partition || partitions != o.Partitions {
		return fmt.Errorf("the state is that of partition %d of %d, not %d of %d", partition, partitions, o.Partition, o.Partitions)
	}
	return nil
}

func (e *Engine) loadDefinition(in *decoder) (*monitor, error) {
	space := uint32(in.int64())
	var d Definition
	if json.Unmarshal(in.bytes(), &d) != nil || d.Config == nil || slices.Contains(d.Parts, nil) || len(d.Parts) != len(d.Config.Combine) {
		return nil, ErrDamaged
	}
	compiled, err := compile(d, e.options.Partitions)
	if err != nil {
		return nil, fmt.Errorf("stored monitor %q: %w", d.Config.Name, err)
	}
	m := e.find(d.Config.Name)
	if m == nil || m.space != space {
		return e.install(d, compiled, space), nil
	}
	if compiled.fingerprint != m.design.fingerprint {
		return nil, ErrDamaged
	}
	m.Definition, m.design = d, compiled
	return m, nil
}

func (m *monitor) loadProgress(in *decoder) {
	for _, number := range m.progress() {
		*number = in.int64()
	}
	m.arrived = in.int()
	m.family.Restore(in.int())
	m.offered = in.bool()
	m.windows.head, m.windows.tail = bytes.Clone(in.bytes()), bytes.Clone(in.bytes())
	for kinds := in.int(); kinds > 0 && !in.failed; kinds-- {
		code := Reason(in.bytes())
		if m.counts.Refused[code] = in.int64(); !slices.Contains(reasons, code) {
			in.fail()
		}
	}
}

func (m *monitor) loadGroup(in *decoder) {
	key, ordinal := in.bytes(), in.int()
	g := m.byKey.get(key)
	if g == nil {
		if ordinal < 0 || ordinal >= m.arrived || len(m.groups) > 0 && ordinal <= m.groups[len(m.groups)-1].ordinal {
			in.fail()
			return
		}
		g = m.design.newGroup(key, ordinal)
		m.groups = append(m.groups, g)
		m.byKey.add(g)
	}
	g.seenAt, g.open = in.duration(), int32(in.int())
	if m.design.ratio != nil {
		in.state(&g.split)
	}
	for i := range g.hypotheses {
		h := &g.hypotheses[i]
		h.n, h.points, h.candidate = in.int64(), uint16(in.int()), in.bool()
		in.state(h.state())
		if h.outcome = nil; in.bool() {
			h.outcome = &Outcome{
				ID: string(in.bytes()), Verdict: decision.Verdict(in.int()), Direction: eprocess.Side(in.int()),
				Reason: string(in.bytes()), N: in.int64(), Time: unixNano(in.int64()),
				Alpha: in.float(), Frozen: append([]byte(nil), in.bytes()...), Ends: string(in.bytes()),
			}
		}
		if int(h.verdict()) >= len(m.verdicts) || int(h.points) >= len(historySlots(m.member(g, i))) || h.candidate && h.process == nil {
			in.fail()
		}
	}
}

// resume derives what is not stored.
func (m *monitor) resume() error {
	if m.byKey.used < len(m.groups) {
		m.groups = slices.DeleteFunc(m.groups, func(g *group) bool { return m.byKey.get([]byte(g.key)) != g })
	}
	for _, g := range m.groups {
		m.verdicts.add(g, 1)
		for i := range g.hypotheses {
			h := &g.hypotheses[i]
			// These were offered before and not rejected, so a rejection now means that the state is not that one.
			if h.candidate && len(m.family.Offer(m.member(g, i), m.design.evidence(h.process))) > 0 {
				return fmt.Errorf("%w: monitor %q has evidence for a decision that it never made", ErrDamaged, m.Config.Name)
			}
		}
	}
	m.markStored()
	return nil
}
