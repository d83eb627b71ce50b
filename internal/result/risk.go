package result

import (
	"math"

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
		// On few events a ratio may be a thousand times what it seems, and squared error heeds little else.
		// Unless that loss was asked for, such an estimate is no advice.
		if s := p.Summary(); d.Test.Ratio && s.Known && assessment.Action > 2*max(s.Estimate, d.Test.Null) {
			assessment = decision.Assessment{Action: s.Estimate, Risk: decision.Risk{Bound: math.Inf(1)}}
		}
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

func (d *design) actionRisk(action Choice, risk decision.Risk) ActionRisk {
	a := ActionRisk{Action: action, Bound: finite(risk.Bound), ConditionZero: risk.ConditionZero}
	if d.Budget > 0 {
		a.Stake = finite(risk.Stake(d.Budget))
	}
	return a
}
