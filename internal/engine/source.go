package engine

import (
	"slices"

	"github.com/monitord/monitord/stream/row"
)

// source decodes each message once for all the monitors that read it.
type source struct {
	fields  []string
	decoder *row.Decoder
	held    heldRows
	all     []*monitor // active, in any partition
	local   []*monitor
	fresh   []*monitor // reused by admit
}

// position returns where a field is among the cells of a row, adding it if it is new.
func (s *source) position(field string) int {
	if field == "" {
		return absent
	}
	if !slices.Contains(s.fields, field) {
		s.fields = append(s.fields, field)
	}
	return slices.Index(s.fields, field)
}

// wire connects sources to monitors, and monitors to those that combine them.
func (e *Engine) wire() {
	e.sources = map[string]*source{}
	for _, m := range e.monitors {
		m.feeds = nil
	}
	for _, m := range e.monitors {
		if !m.active() {
			continue
		}
		if len(m.Config.Combine) > 0 {
			e.wireCombination(m)
			continue
		}
		s := e.sources[m.Config.Source]
		if s == nil {
			s = &source{}
			e.sources[m.Config.Source] = s
		}
		s.all = append(s.all, m)
		if m.local() {
			s.local = append(s.local, m)
			m.reader = newReader(m.Config, m.design, s.position)
		}
	}
	for _, s := range e.sources {
		s.decoder = row.NewDecoder(s.fields)
	}
}

// admit returns the local monitors of s that have not seen the message before.
func (e *Engine) admit(s *source, msg *Message) []*monitor {
	if e.options.Partitions > 1 {
		for _, m := range s.all {
			if !m.offered {
				m.offered, m.dirty = true, true
			}
		}
	}
	if msg.Key == "" {
		return s.local
	}
	s.fresh = s.fresh[:0]
	for _, m := range s.local {
		key := m.ledgerKey(tagMessage, nil, []byte(msg.Key))
		if _, seen := m.get(key); !seen {
			m.put(key, nil)
			s.fresh = append(s.fresh, m)
		} else if m.first() {
			m.counts.RepeatedMessages++
			m.dirty = true
		}
	}
	return s.fresh
}

func (e *Engine) observeRow(s *source, readers []*monitor, msg *Message, r *row.Row) {
	if r.Err == nil {
		for _, m := range readers {
			m.observe(msg, r)
		}
		return
	}
	for _, m := range readers {
		if m.first() {
			m.countRefusal(ReasonMalformed)
			if m == s.all[0] {
				e.refuseRow(msg, r, &fault{ReasonMalformed, r.Err.Error()}, "", nil)
			}
		}
	}
}
