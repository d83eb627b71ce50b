package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/plain"
)

type logrankOptions struct {
	Event    []string `json:"event,omitempty" doc:"logrank: the labels that mean an event."`
	Censored []string `json:"censored,omitempty" doc:"logrank: the labels that mean censoring."`
}

// logrank compares the times to an event in two arms, by their hazard ratio.
type logrank struct{ usual }

func (l logrank) Traits() Traits {
	t := l.usual.Traits()
	t.Estimand, t.Survival = "hazard", true
	t.Tables = 48 << 10
	return t
}

func (logrank) Keys() []string {
	return []string{"fields.duration", "fields.ended", "model.event", "model.censored"}
}

func (l logrank) Check(refuse Refuse) {
	if l.Counts {
		refuse("fields.count", "logrank needs a row for each participant; "+
			"for events and time at risk, use model.type poisson")
	}
	if l.Denominator {
		refuse("fields.denominator", "logrank takes no denominator: remove it")
	}
	if l.Aggregate != "" {
		refuse("window", "logrank follows each unit until its event or censoring: remove it, "+
			"or use model.type bernoulli for whether the event came within the window")
	}
	if !l.Durations && !l.Units && !l.Combined {
		refuse("fields", "logrank needs fields.duration, or fields.entered and fields.ended, for a row per participant, "+
			"or fields.unit for live entry, event and censored messages")
	}
	if len(l.Event)+len(l.Censored) == 0 && censoringFlag.MatchString(l.Column) {
		refuse("model.event", "is missing: which value of %s is the event? If 0 is, as in CDISC's CNSR, write "+
			"event: 0 and censored: 1; if 1 is, write event: 1", l.Column)
	}
	l.dichotomy().check(refuse)
}

// censoringFlag matches the names of columns in which 1 may well mean that there was no event.
var censoringFlag = regexp.MustCompile(`(?i)cnsr|censor|(^|[^a-z])cens($|[^a-z])|alive|survived|event.?free`)

func (l logrank) dichotomy() dichotomy {
	return dichotomy{
		meaning{"model.event", l.Event, []string{"1", "event", "true", "yes", "y", "t"}},
		meaning{"model.censored", l.Censored, []string{"0", "censored", "censoring", "censor", "false", "no", "n", "f"}},
	}
}

func (l logrank) Reading() Reading {
	r := l.dichotomy().reading()
	if !l.Durations {
		r.Outcomes = append(r.Outcomes, Label{Text: "entry", Entry: true})
	}
	return r
}

func (l logrank) Words(outcome string) Words {
	w := Words{
		Measure: "the hazard of " + outcome, Contrast: "hazard ratio", Mean: "Rate",
		Reads:   l.dichotomy().sentence("An event", "Censoring"),
		Assumes: "Hazards are proportional, and censoring says nothing about a participant's risk.",
		Caveat:  "That is exact for a hazard ratio of 1; for other values it is approximate unless all enter at the start.",
	}
	if l.Durations {
		w.Caveat = "From a table this is a large-sample approximation."
	} else if l.Timed {
		w.Caveat = "Participants are compared at equal times since their entry, which is a large-sample approximation."
	}
	return w
}

func (logrank) Simulate(t Truth) (World, error) {
	switch {
	case t.Baseline == nil:
		return World{}, errors.New("a plan needs --baseline, the share of the control arm that has an event during follow-up")
	case !(*t.Baseline > 0):
		return World{}, errors.New("--baseline must be a number, and for a ratio above 0")
	case *t.Baseline > 1:
		return World{}, errors.New("--baseline is the share of the control arm that has an event, so at most 1")
	}
	hazard := -math.Log(max(1-*t.Baseline, 1e-9))
	return World{Control: survival(hazard), Treatment: survival(hazard * t.Theta)}, nil
}

// survival draws times to an event. Follow-up ends at 1, where the cumulative hazard is as given.
func survival(hazard float64) Law {
	events := -math.Expm1(-hazard)
	return Law{
		Name:     fmt.Sprintf("an event for %s by the end of follow-up", plain.Percent(math.Round(1000*events)/1000)),
		Variance: 1 / events,
		Draw:     func(r *rand.Rand, _ float64) float64 { return r.ExpFloat64() / hazard },
	}
}

func (l logrank) Library() eprocess.ModelSpec {
	return eprocess.Logrank{Durations: l.Durations, Times: l.Timed, Covariate: l.Covariate}
}
