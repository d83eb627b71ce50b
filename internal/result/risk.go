package result

import (
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// Risk is the minimax action under a loss, and a bound R with E[loss/R] ≤ 1.
type Risk struct {
	ActionRisk
	Loss      string `json:"loss"`
	Posterior string `json:"posterior"`
	// Actions has every named action, best first.
	Actions []ActionRisk `json:"actions,omitzero"`
}

// ActionRisk is the risk of one action.
type ActionRisk struct {
	Action Choice `json:"action"`
	// Bound is nil while the data don't limit the loss.
	Bound         *float64 `json:"bound"`
	ConditionZero bool     `json:"condition_zero"`
	// Stake is how many times the loss can be borne within loss.budget. It is nil with no budget, or no limit.
	Stake *float64 `json:"stake,omitzero"`
}

// Choice is an action: the name of one in a table, or else an estimate. In JSON it is a string or a number.
type Choice struct {
	Name   string
	Number float64
}

// MarshalJSONTo writes the name, or the number if there is none.
func (c Choice) MarshalJSONTo(enc *jsontext.Encoder) error {
	if c.Name != "" {
		return enc.WriteToken(jsontext.String(c.Name))
	}
	return enc.WriteToken(jsontext.Float(c.Number))
}

// UnmarshalJSONFrom reads a name or a number.
func (c *Choice) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*c = Choice{}
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &c.Name)
	}
	return json.UnmarshalDecode(dec, &c.Number)
}

func (d *design) risk(p eprocess.Process) (*Risk, error) {
	assessment, err := decision.Minimax(p, d.Posterior, d.Loss)
	if err != nil {
		return nil, err
	}
	loss := d.Config.Loss
	if loss == nil {
		loss = &config.Loss{Type: "squared", Posterior: "capped"}
	}
	if s := p.Summary(); assessment.Name == "" && loss.Estimate == nil && d.farFetched(assessment.Action, s) {
		assessment = decision.Assessment{Action: s.Estimate, Risk: decision.Risk{Bound: math.Inf(1)}}
	}
	r := &Risk{
		ActionRisk: d.actionRisk(Choice{assessment.Name, clampFinite(assessment.Action)}, assessment.Risk),
		Loss:       loss.Type, Posterior: loss.Posterior,
	}
	for _, named := range assessment.Actions {
		r.Actions = append(r.Actions, d.actionRisk(Choice{Name: named.Name}, named.Risk))
	}
	return r, nil
}

// farFetched reports whether a minimax estimate is no advice. On a few observations, a ratio or a mean waiting time may
// be a thousand times what it seems, and a loss that grows with the error heeds little else.
func (d *design) farFetched(action float64, s eprocess.Summary) bool {
	const standardErrors = 4
	if d.Test.Ratio { // it may be asked for, since one arm's lack of events is no rarity
		return s.Known && d.Config.Loss == nil && action > 2*max(s.Estimate, d.Test.Null)
	}
	return s.Known && s.StdErr > 0 && math.IsInf(s.Hi, 1) && action > s.Estimate+standardErrors*s.StdErr
}

// riskOfEstimate bounds the risk of an estimate that need not be the minimax one: Proposition 1 of "The e-posterior".
func (d *design) riskOfEstimate(p eprocess.Process, estimate float64) *float64 {
	loss, ok := d.Loss.(decision.Func)
	if given, fixed := d.Loss.(decision.Given); fixed {
		loss = given.Loss
	} else if !ok {
		loss = decision.Squared
	}
	assessment, err := decision.Minimax(p, d.Posterior, decision.Given{Loss: loss, Estimate: estimate})
	if err != nil {
		return nil
	}
	return finite(assessment.Bound)
}

// leastDoubt is the least chance that the data are trusted to leave for any outcome. No model holds further out.
const leastDoubt = 1e-6

func (d *design) actionRisk(action Choice, risk decision.Risk) ActionRisk {
	a := ActionRisk{Action: action, Bound: finite(risk.Bound), ConditionZero: risk.ConditionZero}
	if d.Budget > 0 {
		if losses := d.Config.Loss.Actions[action.Name]; len(losses) > 0 {
			risk.Bound = max(risk.Bound, leastDoubt*slices.Max(losses))
		}
		a.Stake = finite(risk.Stake(d.Budget))
	}
	return a
}
