package config

import "cmp"

// The defaults that are numbers.
const (
	DefaultAlpha           = 0.05
	DefaultMaxKeys         = 2_000_000
	DefaultFalseAlarmEvery = 10_000
	defaultGamma           = 0.5
)

func orDefault[T comparable](value *T, fallback T) { *value = cmp.Or(*value, fallback) }

func (m *Monitor) fillDefaults() {
	orDefault(&m.MaxKeys, DefaultMaxKeys)
	if len(m.Combine) == 0 {
		m.fillRowDefaults()
	}
	if m.Arms != nil && m.Arms.Shares == nil {
		treatments := float64(len(m.Arms.Treatment))
		orDefault(&m.Arms.Allocation, treatments/(treatments+1))
	}
	if m.Window != nil {
		orDefault(&m.Window.Aggregate, m.Traits().Aggregate)
	}
	if m.Traits().Survival {
		orDefault(&m.Test.Scale, "ratio")
	} else if m.Arms != nil {
		orDefault(&m.Test.Scale, "difference")
	}
	if m.Test.NullValue == nil {
		m.Test.NullValue = m.naturalNull()
	}
	if m.Detect != nil {
		orDefault(&m.Detect.FalseAlarmEvery, DefaultFalseAlarmEvery)
		orDefault(&m.Detect.Direction, "both")
		return
	}
	m.fillTestDefaults()
}

func (m *Monitor) fillTestDefaults() {
	orDefault(&m.Test.Alternative, "two-sided")
	orDefault(&m.Test.Alpha, DefaultAlpha)
	if m.FixedSize() {
		orDefault(&m.Collection.N, m.Test.Horizon)
		orDefault(&m.Test.Horizon, m.Collection.N)
	}
	orDefault(&m.Family.Error, "fdr")
	m.fillCollectionDefaults()
	if m.HasParameter() {
		orDefault(&m.Selection.Method, "auto")
		orDefault(&m.Selection.Level, 1-m.Test.Alpha)
	}
	if m.Selection.Method == "prior" {
		orDefault(&m.Selection.Prior, Normal{m.Collection.Prior.Mean, m.Collection.Prior.SD})
	}
	if m.Loss != nil {
		m.Loss.fillDefaults()
	}
}

func (m *Monitor) naturalNull() *float64 {
	switch traits := m.Traits(); {
	case traits.Learns:
		return nil
	case m.Test.Scale == "ratio", m.Arms != nil, traits.Centred, !traits.Parameter:
		return new(m.NoEffect())
	}
	return nil
}

// FixedSize reports whether the collection is valid only at a sample size chosen in advance.
func (m *Monitor) FixedSize() bool {
	return m.Collection.Starred || m.Collection.Type == "bbw" || m.Collection.Type == "kiefer" || m.Collection.Type == "vovk"
}

// Live reports whether survival is followed through a message for each entry and exit.
func (m *Monitor) Live() bool { return m.Traits().Survival && !m.timesInRow() }

// timesInRow reports whether one row says how long a participant was followed.
func (m *Monitor) timesInRow() bool { return m.Fields.Duration != "" || m.Fields.Ended != "" }
