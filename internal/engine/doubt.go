package engine

import (
	"math"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/intake"
)

// No verdict comes from a biased sample. docs/methods/withholding.md has the rule and its measured error rates.

// Cause is what may have biased a sample.
type Cause string

// The causes.
const (
	RefusedRows   Cause = "refused"
	UnknownValues Cause = "unknown"
	FilteredRows  Cause = "filtered"
	UnlabeledRows Cause = "unlabeled"
	ChangedValues Cause = "changed"
	Maturing      Cause = "maturing"
	NoOutcomes    Cause = "no outcomes"
	RunningTotals Cause = "running totals"
	MissingCode   Cause = "missing code"
)

// Doubt is the strongest reason to think that the evidence of a hypothesis is biased.
type Doubt struct {
	Cause Cause `json:"cause"`
	// Rows are those in question, for the control or only arm and for the treatment, and Others those of no known arm.
	Rows   [2]int64 `json:"rows,omitzero"`
	Others int64    `json:"others,omitzero"`
	Value  float64  `json:"value,omitzero"` // the code

	// bias is how far the estimate may be off, in standard errors. It is infinite where no evidence would do.
	bias float64
	// inflation is by what factor the log e-value may be overstated, or 0.
	inflation float64
	gross     bool // it is worth saying before any verdict is near
}

const (
	// leastBias is that which matters, in standard errors. TestOrdinaryDataRaiseNoDoubt fixes it.
	leastBias = 0.5
	// reach is how many standard deviations from the mean a missing value is taken to lie.
	reach = 3
	// mixtureCost is about what a mixture pays for not knowing the effect: log e is z²/2 less this.
	mixtureCost = 2
	// A doubt about this share of the sample, and this many rows, is said at once.
	grossShare, grossRows = 0.1, 10
	// unsettledShare of the units, once they have come again with other values, shows that none is final.
	unsettledShare = 0.01
	// totalsRows is how many rising rows of each arm show running totals.
	totalsRows = 8
	// leastCodes is how often a value must come to be taken for a code.
	leastCodes = 3
)

// outlivesVerdict is true of what shows, once it is seen, that the rows before it were misread too.
func (d *Doubt) outlivesVerdict() bool {
	c := d.Cause
	return c == ChangedValues || c == Maturing || c == MissingCode || c == RunningTotals && d.gross
}

// bears reports whether evidence would still reach a threshold with the worst of the bias taken out.
func (d *Doubt) bears(logE, logThreshold float64) bool {
	if d.inflation > 0 {
		logE /= d.inflation
	}
	z := func(logE float64) float64 { return math.Sqrt(2 * max(logE+mixtureCost, 0)) }
	return z(min(logE, math.MaxFloat64/4))-d.bias >= z(logThreshold)
}

// hides reports whether the bias could be all that keeps an estimate from a rejection, which takes a z²/2 of about
// logThreshold.
func (d *Doubt) hides(s eprocess.Summary, null, logThreshold float64) bool {
	return d.bias > 0 && s.StdErr > 0 && math.Abs(s.Estimate-null)/s.StdErr+d.bias >= math.Sqrt(2*logThreshold)
}

// withholds reports whether a verdict that the evidence has reached must wait.
func (h Hypothesis) withholds(verdict decision.Verdict) bool {
	d := h.suspicion()
	return d != nil && h.withheldBy(d, verdict)
}

func (h Hypothesis) withheldBy(d *Doubt, verdict decision.Verdict) bool {
	o, m := Outcome{Verdict: verdict}, h.metric
	p, threshold := h.process(), -math.Log(m.family.Level(h.member()))
	if !o.claims() {
		return math.IsInf(d.bias, 1) || verdict == decision.Inconclusive && d.hides(p.Summary(), m.design.Test.Null, threshold)
	}
	if s := p.Summary(); m.design.Config.Planned() && s.StdErr > 0 && d.inflation == 0 {
		// A planned e-value levels off near its threshold, so it does not tell how much there is to spare. Nor has it
		// any slack for the bias that was put down to chance.
		return !(m.design.evidenceDespite(p, verdict, s.Estimate, (d.bias+leastBias)*s.StdErr) >= threshold)
	}
	return !d.bears(m.design.evidenceFor(p, verdict, m.design.rule.Direction(p)), threshold)
}

// evidenceDespite is the log e-value for a verdict, with the values that it denies moved towards the estimate by a bias.
func (d *Design) evidenceDespite(p eprocess.Process, verdict decision.Verdict, estimate, bias float64) float64 {
	against := func(theta float64, side eprocess.Side) float64 {
		if math.Abs(estimate-theta) <= bias {
			return math.Inf(-1)
		}
		return p.Evidence(theta+math.Copysign(bias, estimate-theta), side)
	}
	if verdict == decision.Reject {
		return against(d.Test.Null, d.Test.Alternative)
	}
	return d.withinMargins(verdict, against)
}

// hopeless reports whether test.futility would end a hypothesis, if its sample is sound.
func (h Hypothesis) hopeless() bool {
	d := h.metric.design
	return d.Futility > 0 && d.Hopeless(h.process(), h.metric.family.LogThreshold(h.member()))
}

// Withheld returns what keeps an undecided hypothesis from a verdict, or a detector from saying that all is well.
func (h Hypothesis) Withheld() *Doubt {
	m := h.metric
	if m.design.Detector != nil {
		return h.starved()
	}
	if h.outcome != nil {
		return nil
	}
	d := h.suspicion()
	if d == nil || d.gross {
		return d
	}
	p, verdict := h.process(), decision.Reject
	if !m.design.rule.Crossed(p) {
		verdict = m.design.rule.Otherwise(p, h.n, -math.Log(m.family.Level(h.member())))
	}
	if verdict != decision.Undecided && h.withheldBy(d, verdict) || verdict == decision.Undecided && h.hopeless() {
		return d
	}
	return nil
}

// starved is the doubt of a detector that has lately lost a fifth of its rows, or is given running totals.
func (h Hypothesis) starved() *Doubt {
	n := h.group.notes
	if n == nil {
		return nil
	}
	if lost := n.arms[0].gaps[intake.GapRefused]; lost >= recentRows/4 || lost >= 1 && h.n == 0 {
		return &Doubt{Cause: RefusedRows, Rows: [2]int64{int64(lost)}}
	}
	if d := h.runningTotals(); d != nil && d.gross {
		return d
	}
	return nil
}

// suspicion is nil unless the bias may matter.
func (h Hypothesis) suspicion() *Doubt {
	m, n := h.metric, h.group.notes
	in := m.study.intake
	switch {
	case in.Silent() && h.n > 0:
		return &Doubt{Cause: NoOutcomes, bias: math.Inf(1), gross: true}
	case n == nil && in.Unplaced+in.Strangers+in.Maturing() == 0:
		return nil
	case n == nil:
		return h.missing()
	case n.codes >= leastCodes && m.values.setsApart(n.code):
		return &Doubt{Cause: MissingCode, Value: n.code, Others: int64(n.codes), bias: math.Inf(1), gross: true}
	}
	totals, missing := h.runningTotals(), h.missing()
	if missing == nil || totals != nil && totals.gross {
		return totals
	}
	if totals != nil {
		missing.inflation = totals.inflation
	}
	return missing
}

// sides are the arms that a hypothesis compares, or its only one.
func (h Hypothesis) sides() []int {
	if h.metric.design.ratio == nil {
		return []int{0}
	}
	return []int{0, h.treatment + 1}
}

// runningTotals allows for a counter that is reset now and then. While there are too few rows to tell, it allows for
// k totals being added up, which overstates z² by a factor of up to k, as it does for counters that began long ago.
func (h Hypothesis) runningTotals() *Doubt {
	const nearlyAll = 0.9
	rows := math.Inf(1)
	for _, arm := range h.sides() {
		a := &h.group.notes.arms[arm]
		if a.rows < 2 || a.rises < nearlyAll*(a.rows-1) {
			return nil
		}
		rows = min(rows, a.rows)
	}
	if rows < totalsRows {
		return &Doubt{Cause: RunningTotals, inflation: rows}
	}
	return &Doubt{Cause: RunningTotals, bias: math.Inf(1), gross: true}
}

// sample is what a hypothesis has of each side, and what it lacks.
type sample struct {
	sides int
	kept  [2]float64
	gaps  [2][intake.Gaps]float64
	// reach is that of a missing outcome.
	reach float64
}

func (h Hypothesis) sample() sample {
	d, summary := h.metric.design, h.process().Summary()
	s := sample{reach: reach}
	sizes, events := 0.0, 0.0
	for side, arm := range h.sides() {
		size, mean := float64(summary.Arms[side].N), summary.Arms[side].Mean
		if d.ratio == nil {
			size, mean = float64(h.n), summary.Estimate
		}
		s.sides, s.kept[side], sizes, events = side+1, size, sizes+size, events+size*mean
		if n := h.group.notes; n != nil {
			if s.gaps[side] = n.arms[arm].gaps; d.periods {
				s.kept[side] = n.arms[arm].rows
			}
		}
	}
	if (d.Binary && d.Parameter || d.Survival) && d.Config.Fields.Count == "" {
		// A missing outcome is 0 or 1, whichever is further.
		p := (events + 1) / (sizes + 2)
		s.reach = math.Sqrt(max(p, 1-p) / min(p, 1-p))
	}
	return s
}

// missing bounds the bias from the rows that the evidence lacks. One sample may be off by their whole share. Two arms
// may be off by the difference of their shares, beyond chance; a share that they have in common counts squared.
func (h Hypothesis) missing() *Doubt {
	s, in := h.sample(), h.metric.study.intake
	total := s.kept[0] + s.kept[1]
	unplaced := in.Unplaced / max(in.Unplaced+float64(in.Counts.Accepted), 1)
	var lost, all [2]float64
	for side := range s.sides {
		g := &s.gaps[side]
		lost[side] = g[intake.GapRefused] + g[intake.GapUnknown] + g[intake.GapUnlabeled]
		all[side] = max(s.kept[side]+lost[side], 1)
	}
	changed := (s.gaps[0][intake.GapChanged]+s.gaps[1][intake.GapChanged])/max(total, 1) + in.Maturing()
	share, size, filtered := lost[0]/all[0]+unplaced, s.kept[0], 0.0
	mean := (lost[0] + lost[1]) / (all[0] + all[1])
	if s.sides == 2 {
		a, b := lost[0]/all[0], lost[1]/all[1]
		chance := math.Sqrt(mean * (1 - mean) * (1/all[0] + 1/all[1]))
		var strangers float64
		filtered, strangers = h.shortfall(&s, all, total*(in.Unplaced+in.Strangers)/max(float64(in.Counts.Accepted), 1))
		common := min(a, b) + unplaced
		// Blanks in both arms are the dropout of any trial, and are taken to lie one standard deviation apart.
		blank := min(s.gaps[0][intake.GapUnknown]/all[0], s.gaps[1][intake.GapUnknown]/all[1])
		share = max(math.Abs(a-b)-chance, 0) + common*common - blank*blank*(1-1/s.reach) + filtered + strangers
		size = s.kept[0] * s.kept[1] / max(total, 1)
	}
	d := &Doubt{bias: (share/max(1-mean, grossShare) + changed) * s.reach * math.Sqrt(size), gross: share+changed >= grossShare}
	if !(d.bias > leastBias) && changed < unsettledShare {
		return nil
	}
	h.blame(d, &s, changed > share, filtered > share/2)
	d.gross = d.gross && d.Rows[0]+d.Rows[1]+d.Others >= grossRows
	if changed >= unsettledShare && (d.Cause == Maturing || d.Cause == ChangedValues && d.Rows[0]+d.Rows[1] >= grossRows) {
		d.bias, d.gross = math.Inf(1), true // the changes seen so far say nothing of those to come
	}
	if d.bias <= leastBias {
		return nil
	}
	return d
}

// shortfall is the share of an arm that was filtered beyond the other's, and that which the planned split says is missing,
// as far as rows with no readable arm can account for it.
func (h Hypothesis) shortfall(s *sample, all [2]float64, unplaced float64) (filtered, strangers float64) {
	const significant = 3
	d := h.metric.design
	if d.Config.Fields.Count != "" || d.Config.Fields.Probability != "" || d.phases != nil {
		return 0, 0
	}
	shares := [2]float64{d.Shares[0], d.Shares[h.treatment+1]}
	// excess is by how many the treatment's rows exceed their planned share.
	excess := func(control, treated float64) (rows, deviations float64) {
		planned := shares[1] / (shares[0] + shares[1])
		rows = treated - planned*(control+treated)
		return rows, math.Abs(rows) / math.Sqrt(max(control+treated, 1)*planned*(1-planned))
	}
	// Rows that another experiment has under the same labels would not make up the planned split.
	left := [2]float64{s.gaps[0][intake.GapFiltered], s.gaps[1][intake.GapFiltered]}
	_, uneven := excess(left[0], left[1])
	if _, misfit := excess(all[0]+left[0], all[1]+left[1]); uneven > significant && misfit < significant {
		filtered = math.Abs(left[0]/(all[0]+left[0]) - left[1]/(all[1]+left[1]))
	}
	short := 1
	if rows, _ := excess(all[0], all[1]); rows > 0 {
		short = 0
	}
	due := all[1-short] * shares[short] / shares[1-short]
	return filtered, min(due-all[short], unplaced) / due
}

// blame names the cause that accounts for most.
func (h Hypothesis) blame(d *Doubt, s *sample, changed, filtered bool) {
	in := h.metric.study.intake
	rows := func(gap intake.Gap) float64 { return s.gaps[0][gap] + s.gaps[1][gap] }
	others := (in.Unplaced + in.Strangers) * (s.kept[0] + s.kept[1]) / max(float64(in.Counts.Accepted), 1)
	gap := intake.GapRefused
	switch d.Cause = RefusedRows; {
	case changed && in.Maturing() > 0:
		d.Cause = Maturing
	case changed:
		d.Cause, gap = ChangedValues, intake.GapChanged
	case filtered:
		d.Cause, gap = FilteredRows, intake.GapFiltered
	case rows(intake.GapUnlabeled) > rows(gap)+others:
		d.Cause, gap = UnlabeledRows, intake.GapUnlabeled
	case rows(intake.GapUnknown) > rows(gap)+others:
		// Outcomes are always pending in a trial, so that is news only when it stands in the way of a verdict.
		d.Cause, gap, d.gross = UnknownValues, intake.GapUnknown, false
	default:
		d.Others = int64(math.Round(in.Unplaced + in.Strangers))
	}
	d.Rows = [2]int64{int64(math.Round(s.gaps[eprocess.Control][gap])), int64(math.Round(s.gaps[eprocess.Treatment][gap]))}
}
