package engine

// A key is charged the memory that its design can come to need, not what it has now. So keys that were let in can
// all grow to their full size, and every reader of the stream refuses the same rows.
// TestAKeyIsChargedWhatItTakes measures each model against these.
const (
	groupBytes    = 352 // a group, its places in the tables, and a key of ordinary length
	sampleBytes   = 320 // a hypothesis whose state is a few sums
	armsBytes     = 768 // the same for two arms
	detectorBytes = 2048
)

// greed is how many times the memory that is still free one metric may hold. One alone gets seven eighths of the
// budget, and there is always room for a small one (Choudhury and Hahne's dynamic threshold).
const greed = 7

// budget is the memory of an engine's keys, in bytes.
type budget struct {
	limit int64 // 0 for none
	used  int64
}

// SetBudget says how many bytes the keys may take. It is not stored, and must be called after each change.
func (e *Engine) SetBudget(bytes int64) {
	e.budget = budget{limit: bytes}
	for _, s := range e.studies {
		for _, m := range s.metrics {
			e.budget.used += m.bytes()
		}
	}
}

func (d *Design) reckonKeyBytes() int64 {
	hypothesisBytes := int64(sampleBytes)
	if d.Config.Detect != nil {
		hypothesisBytes = detectorBytes
	} else if d.Config.Arms != nil {
		hypothesisBytes = armsBytes
	}
	return groupBytes + int64(d.width*max(len(d.Config.Combine), 1))*(hypothesisBytes+d.Config.Traits().Tables)
}

func (m *Metric) bytes() int64 { return int64(len(m.groups)) * m.design.keyBytes }

func (m *Metric) affordsKey() bool {
	b, cost := m.study.engine.budget, m.design.keyBytes
	return b.limit == 0 || m.bytes()+cost <= greed*(b.limit-b.used-cost)
}

// Memory returns the bytes that the keys are charged, and how many they may be.
func (e *Engine) Memory() (used, limit int64) { return e.budget.used, e.budget.limit }

// ShortOfMemory lists the active monitors that would refuse a new key for want of it.
func (e *Engine) ShortOfMemory() (names []string) {
	for _, s := range e.studies {
		for _, m := range s.metrics {
			if s.Active() && s.local && len(s.Config.By) > 0 && !m.affordsKey() {
				names = append(names, m.design.Config.Name)
			}
		}
	}
	return names
}
