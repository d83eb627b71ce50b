package web

import (
	"math"
	"slices"
	"strconv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/result"
)

// span is an estimate with its interval, and perhaps another estimate of the same thing.
type span struct {
	at, other *float64
	within    result.Interval
	tone      result.Tone
}

// bar is a span drawn across a cell, against no effect and the margins. Places are percentages of the width, so that
// it fits any screen with its text at full size. Those of marks that are missing are empty.
type bar struct {
	Tone      result.Tone
	From, To  string
	At, Other string
	Reference rule
	Margins   []rule
	Labelled  bool
}

type rule struct{ At, Label string }

func (b bar) labelledIf(labelled bool) bar {
	b.Labelled = labelled
	return b
}

// marginsOf lists the values besides no effect that a monitor's verdicts turn on.
func marginsOf(c *config.Monitor) (margins []float64) {
	if null := *c.Test.NullValue; null != result.Reference(c) {
		margins = append(margins, null)
	}
	if c.Test.Margin > 0 {
		lo, hi := c.Test.Margins()
		margins = append(margins, map[string][]float64{"greater": {hi}, "less": {lo}, "two-sided": {lo, hi}}[c.Test.Alternative]...)
	}
	return margins
}

// ruler places values of θ. That of a ratio is logarithmic, so that a half is as far from 1 as a double.
type ruler struct {
	ratio  bool
	lo, hi float64
}

func (r ruler) position(theta float64) float64 {
	if r.ratio {
		return math.Log(max(theta, 0))
	}
	return theta
}

// rulerEdge is the percentage of the width that is kept free at each end, for labels and unbounded intervals.
const rulerEdge = 9

func (r ruler) place(theta float64) string {
	share := (r.position(theta) - r.lo) / (r.hi - r.lo)
	return strconv.FormatFloat(min(max(rulerEdge+(100-2*rulerEdge)*share, 0), 100), 'f', 1, 64) + "%"
}

func newRuler(c *config.Monitor, spans []span) ruler {
	r := ruler{ratio: c.Test.Scale == "ratio"}
	values := append(marginsOf(c), result.Reference(c))
	for _, s := range spans {
		for _, x := range []*float64{s.at, s.other, s.within[0], s.within[1]} {
			if x != nil {
				values = append(values, *x)
			}
		}
	}
	for i, x := range values {
		values[i] = r.position(x)
	}
	values = slices.DeleteFunc(values, func(x float64) bool { return math.IsInf(x, 0) })
	if len(values) > 0 {
		r.lo, r.hi = slices.Min(values), slices.Max(values)
	}
	if r.lo == r.hi {
		r.lo, r.hi = r.lo-1-math.Abs(r.lo), r.hi+1+math.Abs(r.hi)
	}
	return r
}

// bars draws spans of one monitor on one scale.
func bars(c *config.Monitor, spans []span) []bar {
	r, scale := newRuler(c, spans), result.ScaleOf(c)
	blank := bar{Reference: rule{r.place(result.Reference(c)), scale.Typed(result.Reference(c))}, Labelled: true}
	if c.Arms != nil {
		blank.Reference.Label = "no effect"
	}
	for _, margin := range marginsOf(c) {
		blank.Margins = append(blank.Margins, rule{r.place(margin), scale.Typed(margin)})
	}
	or := func(x *float64, missing string) string {
		if x == nil {
			return missing
		}
		return r.place(*x)
	}
	list := make([]bar, len(spans))
	for i, s := range spans {
		b := blank
		b.Tone, b.At, b.Other = s.tone, or(s.at, ""), or(s.other, "")
		b.From, b.To = or(s.within[0], "0%"), or(s.within[1], "100%")
		list[i] = b
	}
	return list
}
