package config

// Memory is the budget from which the monitors' keys are given room.
type Memory struct {
	MaxMegabytes int64 `json:"max_megabytes,omitzero" doc:"Keys may take about a fifth of this, and rows for more keys are refused. Default: what the machine or its cgroup has."`
}

func (m *Memory) check(p problems) {
	if m.MaxMegabytes != 0 && (m.MaxMegabytes < 64 || m.MaxMegabytes > 1<<26) {
		p.add("max_megabytes", "must be between 64 and 67108864")
	}
}
