package engine

import (
	"bytes"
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
		case tag == entryEngine:
			err = e.loadEngine(in)
		case tag == entryDefinition:
			m, err = e.loadDefinition(in)
		case tag == entrySelect:
			m, _ = e.Metric(string(in.Bytes()))
		case tag == entryAdviser:
			e.loadAdviser(in)
		case m == nil:
			in.Fail()
		case tag == entryProgress:
			m.loadProgress(in)
		case tag == entryPrior:
			m.priors.decisionAt, m.priors.decision = in.Int64(), nil
			if json.Unmarshal(in.Bytes(), &m.priors.decision) != nil {
				in.Fail()
			}
		case tag == entryGroup:
			m.loadGroup(in)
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
	e.spaces, e.site.Clock.Last = uint32(in.Int64()), in.Int64()
	e.site.Clock.Elapsed = in.Duration()
	if o := e.options; partition != o.Partition || partitions < o.Partitions || partitions > catalog.MaxPartitions {
		return fmt.Errorf("the state is that of partition %d of %d, not %d of %d", partition, partitions, o.Partition, o.Partitions)
	}
	e.options.Partitions = partitions // the cluster may have grown
	return nil
}

func (e *Engine) loadDefinition(in *codec.Decoder) (*Metric, error) {
	space := uint32(in.Int64())
	var d catalog.Definition
	if json.Unmarshal(in.Bytes(), &d) != nil || d.Config == nil || slices.Contains(d.Parts, nil) || len(d.Parts) != len(d.Config.Combine) {
		return nil, ErrDamaged
	}
	designs, err := compileAll(d, e.options.Partitions)
	if err != nil {
		return nil, fmt.Errorf("stored %w", err)
	}
	s := e.byName[d.Config.Name]
	if s == nil || s.space != space {
		return e.install(d, designs, space).metrics[0], nil
	}
	if designs[0].fingerprint != s.metrics[0].design.fingerprint {
		return nil, ErrDamaged
	}
	s.redefine(d, designs)
	return s.metrics[0], nil
}

func (m *Metric) loadProgress(in *codec.Decoder) {
	for _, number := range m.progress() {
		*number = in.Int64()
	}
	m.arrived = in.Int()
	m.family.Restore(in.Int())
	m.study.offered = in.Bool()
	_, head, tail := m.study.population.Stored()
	*head, *tail = bytes.Clone(in.Bytes()), bytes.Clone(in.Bytes())
	for kinds := in.Int(); kinds > 0 && !in.Failed; kinds-- {
		code := intake.Reason(in.Bytes())
		if m.study.population.Counts.Refused[code] = in.Int64(); !slices.Contains(intake.Reasons, code) {
			in.Fail()
		}
	}
}

func (m *Metric) loadGroup(in *codec.Decoder) {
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
