package result

import (
	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/engine"
)

// Tone is the colour of a meaning. Only good news is green.
type Tone string

// The tones. Those that come first need a person soonest.
const (
	Bad     Tone = "bad"     // harm, a failed gate or an alarm
	Warning Tone = "warning" // the data can't be trusted, or a verdict no longer stands
	Good    Tone = "good"
	Notable Tone = "notable" // a finding that is not known to be good or bad
	Quiet   Tone = "quiet"
)

// Urgency orders tones: the lowest needs a person soonest.
func (t Tone) Urgency() int {
	return map[Tone]int{Bad: 0, Warning: 1, Good: 2, Notable: 2, Quiet: 3}[t]
}

// Meaning is what a record comes to for its reader. Its symbol and its label each tell it apart without its colour.
type Meaning struct {
	Tone          Tone
	Symbol, Label string
	// say gives its sentence.
	say func(wording) string
}

// The table of meanings, from which every surface takes its badge, its colour and its sentence.
var (
	meansBlinded   = Meaning{Quiet, "◐", "Blinded", wording.blinded}
	meansNoData    = Meaning{Quiet, "○", "No data", wording.noData}
	meansWithheld  = Meaning{Warning, "?", "No verdict", wording.withheld}
	meansInvalid   = Meaning{Warning, "×", "Invalid", wording.invalid}
	meansWithdrawn = Meaning{Warning, "↶", "Withdrawn", wording.withdrawn}
	meansReversed  = Meaning{Warning, "↶", "Reversed", wording.reversed}

	meansUndecided    = Meaning{Quiet, "○", "Undecided", wording.undecided}
	meansInconclusive = Meaning{Quiet, "–", "Inconclusive", wording.inconclusive}
	meansBetter       = Meaning{Good, "✓", "Better", wording.shown}
	meansWorse        = Meaning{Bad, "✗", "Worse", wording.shown}
	meansHigher       = Meaning{Notable, "▲", "Higher", wording.shown}
	meansLower        = Meaning{Notable, "▼", "Lower", wording.shown}
	meansDifferent    = Meaning{Notable, "●", "Effect found", wording.shown}
	meansNonInferior  = Meaning{Good, "✓", "Non-inferior", wording.nonInferior}
	meansEquivalent   = Meaning{Good, "=", "Equivalent", wording.equivalent}
	meansSafe         = Meaning{Good, "✓", "Harm ruled out", wording.safe}
	meansPassed       = Meaning{Good, "✓", "Guardrail passed", wording.safe}
	meansNoGain       = Meaning{Quiet, "=", "No gain that matters", wording.ruledOut}
	meansNoRise       = Meaning{Quiet, "=", "No rise that matters", wording.ruledOut}
	meansNoFall       = Meaning{Quiet, "=", "No fall that matters", wording.ruledOut}
	meansRuledOut     = Meaning{Quiet, "=", "Alternative ruled out", wording.ruledOut}
	meansTolerable    = Meaning{Tone: Notable, Symbol: "≈", Label: "Worse, within the margin"}

	meansNoAlarm  = Meaning{Quiet, "○", "No alarm", wording.change}
	meansSilent   = Meaning{Warning, "?", "No data", wording.change}
	meansAlarm    = Meaning{Bad, "!", "Alarm", wording.change}
	meansResolved = Meaning{Quiet, "✓", "Resolved", wording.change}

	meansGateFailed = Meaning{Bad, "✗", "Gate failed", wording.gateFailed}
	meansAnswer     = map[decision.Verdict]Meaning{
		decision.Continue:    {Quiet, "○", "Continue", wording.answer},
		decision.Adopt:       {Good, "✓", "Adopt", wording.answer},
		decision.KeepControl: {Notable, "=", "Keep control", wording.answer},
		decision.Pass:        {Good, "✓", "Gate passed", wording.answer},
		decision.Fail:        {Bad, "✗", "Gate failed", wording.answer},
	}
)

// MeaningOf returns that of a record of this monitor. What needs a person comes first, and then harm.
func MeaningOf(c *config.Monitor, r Record) Meaning {
	switch {
	case r.Finding == nil:
		return meansBlinded
	case r.IsAnswer():
		return meaningOfAnswer(r)
	case r.Gate == decision.Fail && r.Verdict != decision.Invalid &&
		(r.Verdict != decision.Reject || r.Direction != c.Gate.Worse || r.Standing == engine.Contradicted):
		return meansGateFailed
	case r.Silent():
		return meansSilent
	case r.Reason == NoData:
		return meansNoData
	case r.Withheld && r.Verdict != decision.Alarm:
		return meansWithheld
	case r.Verdict == decision.Withdrawn || r.Verdict == decision.Invalid || c.Detect != nil:
		return MeaningOfVerdict(c, r.Verdict)
	}
	m := meaningOfTest(c, r)
	if m.Tone == Good && (r.Standing == engine.Weakened || r.Reason != "" || better(c) == "") {
		m.Tone = Notable
	}
	if r.Reason != "" && m.Tone != Bad {
		m.Tone = Warning // a guard has fired since
	} else if r.Standing == engine.Weakened && r.Verdict == decision.Reject {
		m.Label += ", weakened"
	}
	return m
}

func meaningOfAnswer(r Record) Meaning {
	m := meansAnswer[r.Verdict]
	if r.Verdict == decision.Adopt {
		m.Label += " " + r.Arm
	}
	for _, t := range r.Treatments {
		for _, e := range t.Metrics {
			if r.Verdict == decision.KeepControl && e.Harm {
				m.Tone = Bad
			} else if r.Verdict == decision.Continue && e.Reason != "" && e.Reason != NoData && t.Standing != Dropped {
				m.Tone = Warning
			}
		}
	}
	if r.Gate == decision.Fail {
		m.Tone = Bad
	}
	return m
}

// lean is the side of no effect on which the present interval lies, if on any.
func lean(c *config.Monitor, r Record) string {
	if !c.HasParameter() {
		return ""
	}
	return r.Plausible().side(Reference(c))
}

func meaningOfTest(c *config.Monitor, r Record) Meaning {
	side, question := lean(c, r), QuestionOf(c)
	harmed := side != "" && side == opposite(better(c))
	m := MeaningOfVerdict(c, r.Verdict)
	if r.Verdict == decision.Reject && question != NonInferiority && c.HasParameter() {
		m = meaningOfDirection(c, r.Direction)
	}
	switch {
	case r.Standing == engine.Contradicted:
		if m = meansReversed; harmed {
			m.Tone = Bad
		}
	case m.Tone == Good && harmed && m.Label != meansBetter.Label && r.Standing != engine.Weakened:
		m.Tone, m.Symbol, m.Label = meansTolerable.Tone, meansTolerable.Symbol, meansTolerable.Label
	case r.Verdict == decision.Reject && !harmed:
	case harmed && (r.Verdict != decision.Reject || r.Direction != side),
		side != "" && side == opposite(tested(c)) && m.Tone != Good && better(c) == "":
		// The data show what the test was not looking for.
		m = meaningOfDirection(c, side)
		m.say = wording.unsought
	}
	return m
}

func meaningOfDirection(c *config.Monitor, direction string) Meaning {
	switch {
	case direction == better(c):
		return meansBetter
	case direction == opposite(better(c)):
		return meansWorse
	case direction == above:
		return meansHigher
	}
	return meansLower
}

// MeaningOfVerdict is for a count of hypotheses, of which no more than the verdict is known.
func MeaningOfVerdict(c *config.Monitor, verdict decision.Verdict) Meaning {
	question := QuestionOf(c)
	switch {
	case verdict == decision.Undecided && c.Detect != nil:
		return meansNoAlarm
	case verdict == decision.Reject && question == NonInferiority:
		return meansNonInferior.given(c)
	case verdict == decision.Reject && tested(c) != "" && c.HasParameter():
		return meaningOfDirection(c, tested(c))
	case verdict == decision.Futile:
		return meaningOfFutility(c, question)
	case verdict == decision.Equivalent:
		return meansEquivalent.given(c)
	case verdict >= decision.Continue:
		return meansAnswer[verdict]
	}
	return map[decision.Verdict]Meaning{
		decision.Undecided: meansUndecided, decision.Reject: meansDifferent, decision.Inconclusive: meansInconclusive,
		decision.Invalid: meansInvalid, decision.Withdrawn: meansWithdrawn, decision.Alarm: meansAlarm, decision.Resolved: meansResolved,
	}[verdict]
}

// given keeps green for monitors that say what is good.
func (m Meaning) given(c *config.Monitor) Meaning {
	if better(c) == "" {
		m.Tone = Notable
	}
	return m
}

func meaningOfFutility(c *config.Monitor, question Question) Meaning {
	switch {
	case !c.HasParameter():
		return meansRuledOut
	case c.Role() == config.Guardrail:
		return meansPassed
	case question == Harm:
		return meansSafe
	case better(c) != "":
		return meansNoGain
	case tested(c) == above:
		return meansNoRise
	}
	return meansNoFall
}
