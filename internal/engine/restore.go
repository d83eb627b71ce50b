package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/intake"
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
	for _, s := range e.studies {
		if err := s.resume(); err != nil {
			return nil, err
		}
	}
	e.wire()
	e.resumeAdvisers()
	return e, nil
}

// resume derives what is not stored.
func (s *study) resume() error {
	for _, m := range s.metrics {
		if err := m.resume(); err != nil {
			return err
		}
	}
	s.markStored()
	return nil
}

func (e *Engine) load(chunk []byte) error {
	in := &codec.Decoder{Rest: chunk}
	var m *Metric
	for len(in.Rest) > 0 {
		var err error
		switch tag := in.Take(1)[0]; {
		case tag == entryEngine || tag == format1Engine:
			if err = e.loadEngine(in); tag == format1Engine {
				e.loadFormat1Clock(in)
			}
		case tag == entryDefinition || tag == format1Definition:
			m, err = e.loadDefinition(in, tag == entryDefinition)
		case tag == entrySelect:
			m, _ = e.Metric(string(in.Bytes()))
		case tag == entryAdviser:
			e.loadAdviser(in)
		case m == nil:
			in.Fail()
		case tag == entryProgress:
			m.values.load(in)
			m.sweptAt = in.Duration()
			m.loadProgress(in)
			m.study.intake.LoadState(in)
		case tag == format1Progress:
			m.study.intake.LoadFormat1(in, e.format1Clock, &m.sweptAt, func() { m.loadProgress(in) })
		case tag == entryPopulation:
			m.study.cohort.LoadState(in)
		case tag == entryPrior:
			m.priors.decisionAt, m.priors.decision = in.Int64(), nil
			if json.Unmarshal(in.Bytes(), &m.priors.decision) != nil {
				in.Fail()
			}
		case tag == entryGroup || tag == format1Group:
			m.loadGroup(in, tag == entryGroup)
		case tag == entryExpired:
			m.byKey.remove(in.Bytes())
		default:
			in.Fail()
		}
		if in.Failed {
			return ErrDamaged
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) loadEngine(in *codec.Decoder) error {
	partition, partitions := in.Int(), in.Int()
	e.spaces, e.now = uint32(in.Int64()), in.Int64()
	if o := e.options; partition != o.Partition || partitions < o.Partitions || partitions > catalog.MaxPartitions {
		return fmt.Errorf("the state is that of partition %d of %d, not %d of %d", partition, partitions, o.Partition, o.Partitions)
	}
	e.options.Partitions = partitions // the cluster may have grown
	return nil
}

// loadFormat1Clock reads the clock that format 1 had for all monitors.
func (e *Engine) loadFormat1Clock(in *codec.Decoder) {
	e.format1Clock = intake.Clock{Last: e.now, Elapsed: in.Duration()}
	e.format1Clock.Ticked = e.format1Clock.Elapsed
	for _, c := range e.cohorts {
		c.SetFormat1Clock(e.format1Clock)
	}
}

func (e *Engine) loadDefinition(in *codec.Decoder, hasSlot bool) (*Metric, error) {
	space, slot := uint32(in.Int64()), 0
	if hasSlot {
		slot = in.Int()
	}
	var d catalog.Definition
	if json.Unmarshal(in.Bytes(), &d) != nil || slot < 0 || slot >= intake.MaxSlots ||
		d.Config == nil || slices.Contains(d.Parts, nil) || len(d.Parts) != len(d.Config.Combine) {
		return nil, ErrDamaged
	}
	designs, err := compileAll(d, e.options.Partitions)
	if err != nil {
		return nil, fmt.Errorf("stored %w", err)
	}
	s := e.byName[d.Config.Name]
	if s == nil || s.space != space {
		return e.install(d, designs, space, slot).metrics[0], nil
	}
	if designs[0].fingerprint != s.metrics[0].design.fingerprint {
		return nil, ErrDamaged
	}
	s.redefine(d, designs)
	return s.metrics[0], nil
}

func (m *Metric) loadProgress(in *codec.Decoder) {
	m.arrived = in.Int()
	m.family.Restore(in.Int())
	m.study.offered = in.Bool()
}

func (m *Metric) loadGroup(in *codec.Decoder, hasNotes bool) {
	key, ordinal := in.Bytes(), in.Int()
	g := m.byKey.get(key)
	if g == nil {
		if ordinal < 0 || ordinal >= m.arrived || len(m.groups) > 0 && ordinal <= m.groups[len(m.groups)-1].ordinal {
			in.Fail()
			return
		}
		g = m.design.newGroup(key, ordinal)
		m.groups = append(m.groups, g)
		m.byKey.add(g)
	}
	g.seenAt, g.open = in.Duration(), int32(in.Int())
	if hasNotes {
		g.held, g.notes = in.Bool(), m.loadNotes(in)
	}
	if m.design.ratio != nil {
		in.State(&g.split)
	}
	for i := range g.hypotheses {
		h := m.at(g, i)
		h.n, h.points, h.candidate = in.Int64(), uint16(in.Int()), in.Bool()
		in.State(h.state)
		if h.outcome = nil; in.Bool() {
			h.outcome = &Outcome{
				ID: string(in.Bytes()), Verdict: decision.Verdict(in.Int()), Direction: eprocess.Side(in.Int()),
				Reason: string(in.Bytes()), N: in.Int64(), Time: codec.Time(in.Int64()),
				Alpha: in.Float(), Frozen: append([]byte(nil), in.Bytes()...), Ends: string(in.Bytes()),
			}
			if hasNotes {
				h.outcome.Slack, h.outcome.Contradicted = in.Float(), in.Bool()
			}
		}
		if int(h.Verdict()) >= len(m.verdicts) || int(h.points) >= len(historySlots(h.member())) || h.candidate && m.design.Detector != nil {
			in.Fail()
		}
	}
}

// resume derives what is not stored.
func (m *Metric) resume() error {
	if m.byKey.used < len(m.groups) {
		m.groups = slices.DeleteFunc(m.groups, func(g *group) bool { return m.byKey.get([]byte(g.key)) != g })
	}
	for _, g := range m.groups {
		m.verdicts.add(g, 1)
		if g.held {
			m.hold(g)
		}
		for i := range g.hypotheses {
			h := m.at(g, i)
			// These were offered before and not rejected, so a rejection now means that the state is not that one.
			if h.candidate && len(m.family.Offer(h.member(), h.LogE())) > 0 {
				return fmt.Errorf("%w: monitor %q has evidence for a decision that it never made", ErrDamaged, m.design.Config.Name)
			}
		}
	}
	return nil
}
