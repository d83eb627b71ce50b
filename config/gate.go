package config

// MaxGated is the most hypotheses that one gate looks at.
const MaxGated = 1000

// Gate says what a monitor's verdicts mean for a release.
type Gate struct {
	Worse    string   `json:"worse,omitzero" enum:"above,below" doc:"The direction in which the release is worse. Default: the opposite of better."`
	Deadline Duration `json:"deadline,omitzero" doc:"A release that is still undecided this long after its run began fails. Default: it stays undecided."`
	Soak     Duration `json:"soak,omitzero" doc:"A release can't pass sooner than this after its first observation. It can fail at any time."`
}

// TestsForHarm reports whether a one-sided test with this alternative looks for the release being worse.
func (g *Gate) TestsForHarm(alternative string) bool {
	return alternative == map[string]string{"above": "greater", "below": "less"}[g.Worse]
}

func (g *Gate) check(p problems, m *Monitor) {
	orDefault(&g.Worse, map[string]string{"above": "below", "below": "above"}[m.Better])
	switch {
	case m.Blinded:
		p.add("", "a gate would reveal a blinded monitor's verdict: remove gate or blinded")
	case m.Member != nil:
	case g.Worse == "":
		p.add("worse", "is missing. The direction in which the release is worse. One of above, below.")
	case m.Better == g.Worse:
		p.add("worse", "is %s, and so is better: change one of them", g.Worse)
	case m.Detect != nil:
		p.add("", "the lack of an alarm is no evidence that a release is good: use test, with a margin, in place of detect")
	case !m.HasParameter():
		p.add("", "model.type %s has no direction in which a release is worse: use a model of a rate, mean or quantile", m.Model.Type)
	case g.TestsForHarm(m.Test.Alternative) && m.Test.Margin == 0:
		p.add("", "no release could ever pass: set test.margin to the least harm that matters")
	case len(m.By) > 0 && m.Family.Size == 0:
		p.add("", "a key with no traffic would go unnoticed: set family.size to the number of hypotheses that must pass")
	case m.Family.Size > MaxGated:
		p.add("", "a gate looks at no more than %d hypotheses: lower family.size", MaxGated)
	}
	if g.Deadline > 0 && g.Soak >= g.Deadline {
		p.add("soak", "is not shorter than the deadline, so no release could pass: shorten it")
	}
	if p.given("deadline") && g.Deadline == 0 {
		p.add("deadline", "must be above 0: raise it, or remove it")
	}
}
