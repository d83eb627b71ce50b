package config

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/go-json-experiment/json"
)

// Fingerprint identifies the design: all that may not change once there is data. That leaves out the name,
// the loss (but not the form of the posterior), notify, gate, max_keys, arms.phases, start, owner and tags.
func (m *Monitor) Fingerprint() string {
	design := *m
	design.Name, design.Notify, design.Gate, design.MaxKeys, design.Loss = "", nil, nil, 0, nil
	if m.Loss != nil && m.Loss.Posterior != "capped" {
		design.Loss = &Loss{Posterior: m.Loss.Posterior, Gamma: m.Loss.Gamma}
	}
	design.Start, design.Owner, design.Tags, design.Member = "", "", nil, m.Member.design()
	if m.Member == nil {
		design.Better = "" // it only sets the wording
	}
	if m.Arms != nil {
		design.Arms = new(*m.Arms)
		design.Arms.Phases = nil
	}
	design.Where, design.Missing = m.Where.canonical(), sorted(m.Missing)
	if a := m.Assignment; a != nil {
		design.Assignment = &Assignment{a.Source, a.Where.canonical(), a.Fields}
	}
	design.Model = m.Model.Canonical()
	canonical, err := json.Marshal(design, json.Deterministic(true))
	if err != nil {
		panic(err) // a checked monitor is plain, finite data
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:8])
}

func sorted(labels []string) []string { return slices.Sorted(slices.Values(labels)) }
