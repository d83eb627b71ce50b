package config

// Gate says what a monitor's verdicts mean for a release.
type Gate struct {
	Worse string `json:"worse" required:"true" enum:"above,below" doc:"The direction in which the release is worse."`
}

func (g *Gate) check(p problems, m *Monitor) {
	if m.Blinded {
		p.add("", "a gate would reveal a blinded monitor's verdict: remove gate or blinded")
	}
}
