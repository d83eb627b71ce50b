package result

import (
	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/plain"
)

// Question is what a test was set up to show.
type Question int

// The questions.
const (
	Superiority    Question = iota // that there is an effect, or that it is past a bar
	NonInferiority                 // that the treatment is not worse by as much as the null
	Equivalence                    // that any effect is within the margin
	Harm                           // that the treatment is worse, or else that it is not worse by the margin
)

const above, below = "above", "below"

func opposite(direction string) string {
	return map[string]string{above: below, below: above}[direction]
}

// tested is the direction in which a one-sided test looks, or empty.
func tested(c *config.Monitor) string {
	return map[string]string{"greater": above, "less": below}[c.Test.Alternative]
}

// better is the direction that is good news, or empty if the monitor doesn't say.
func better(c *config.Monitor) string {
	if c.Better == "" && c.Gate != nil {
		return opposite(c.Gate.Worse)
	}
	return c.Better
}

// Reference is the value that means no effect: for one sample, the null.
func Reference(c *config.Monitor) float64 {
	if c.Arms == nil && c.Test.NullValue != nil {
		return *c.Test.NullValue
	}
	return c.NoEffect()
}

// QuestionOf reads it off the design.
func QuestionOf(c *config.Monitor) Question {
	look := tested(c)
	switch {
	case !c.HasParameter() || c.Test.NullValue == nil:
		return Superiority
	case look == "" && c.Test.Margin > 0:
		return Equivalence
	case look != "" && look == opposite(better(c)):
		return Harm
	case look == above && *c.Test.NullValue < Reference(c), look == below && *c.Test.NullValue > Reference(c):
		return NonInferiority
	}
	return Superiority
}

// Scale writes a monitor's numbers as its readers would: rates in percent, and their differences in points.
type Scale struct {
	// Rate says that an arm's level is a share, and Percent that θ is one too, or a difference of two.
	Rate, Percent bool
	difference    bool
}

// ScaleOf returns that of a monitor.
func ScaleOf(c *config.Monitor) Scale {
	t := c.Traits()
	rate := t.Binary && t.Parameter && c.Fields.Denominator == ""
	ratio := c.Test.Scale == "ratio"
	return Scale{Rate: rate || t.Survival, Percent: rate && !ratio, difference: c.Arms != nil && !ratio}
}

func (s Scale) scaled(x float64) float64 {
	if s.Percent {
		return 100 * x
	}
	return x
}

func (s Scale) unit() string {
	switch {
	case !s.Percent:
		return ""
	case s.difference:
		return " points"
	}
	return "%"
}

// Theta writes a value of θ, with as many digits as its interval makes meaningful.
func (s Scale) Theta(x float64, in Interval) string {
	return plain.Within(s.scaled(x), s.scaled(in.Width())) + s.unit()
}

// Typed writes a null or a margin.
func (s Scale) Typed(x float64) string {
	if s.Percent && s.difference && x == 0.01 {
		return "1 point"
	}
	return plain.Exact(s.scaled(x)) + s.unit()
}

// Range writes an interval of θ.
func (s Scale) Range(in Interval) string {
	if in[0] == nil && in[1] == nil {
		return plain.Range(nil, nil)
	}
	for i, end := range in {
		if end != nil {
			in[i] = new(s.scaled(*end))
		}
	}
	return plain.Range(in[0], in[1]) + s.unit()
}

// Level writes an arm's own rate or mean.
func (s Scale) Level(x float64) string {
	if s.Rate {
		return plain.Percent(x)
	}
	return plain.Number(x)
}

// Width is 0 for an interval that is unbounded.
func (in Interval) Width() float64 {
	if in[0] == nil || in[1] == nil {
		return 0
	}
	return *in[1] - *in[0]
}

// side says on which side of a value the whole interval lies, if on any.
func (in Interval) side(of float64) string {
	switch {
	case in[0] != nil && *in[0] > of:
		return above
	case in[1] != nil && *in[1] < of:
		return below
	}
	return ""
}

// Plausible is the interval with both its ends, whichever way the test looks.
func (f *Finding) Plausible() Interval {
	if f.TwoSided != nil {
		return *f.TwoSided
	}
	return f.Interval
}
