package config

import (
	"cmp"
	"fmt"

	"github.com/monitord/monitord/decision"
)

// ParseLoss reads a loss on its own, in YAML or JSON, for WithLoss. It fills in no default.
func ParseLoss(content []byte) (*Loss, error) {
	var l Loss
	if err := new(decoder).parse("", content, &l, l.checkNumbers); err != nil {
		return nil, err
	}
	return &l, nil
}

// WithLoss returns a copy of the monitor with a loss that was chosen after the data. The form of the
// posterior can't be chosen then, since the smallest of several valid bounds is not valid.
func (m *Monitor) WithLoss(l Loss) (*Monitor, error) {
	fixed := m.loss()
	if l.Posterior != "" && l.Posterior != fixed.Posterior || l.Gamma != 0 && l.Gamma != fixed.Gamma {
		return nil, fmt.Errorf("the form of the posterior was fixed before the data as %s, and another would void the bound: leave out posterior and gamma", fixed.posterior())
	}
	l.Posterior, l.Gamma, l.Budget = fixed.Posterior, fixed.Gamma, cmp.Or(l.Budget, fixed.Budget)
	l.fillDefaults()
	changed := *m
	changed.Loss = &l
	if _, err := changed.Compile(); err != nil {
		return nil, err
	}
	return &changed, nil
}

// loss returns the monitor's loss, or the default one.
func (m *Monitor) loss() Loss {
	var l Loss
	if m.Loss != nil {
		l = *m.Loss
	}
	l.fillDefaults()
	return l
}

func (l *Loss) checkNumbers(p problems) {
	p.share("gamma", l.Gamma, "0.5")
	p.positive("budget", l.Budget)
}

func (l *Loss) fillDefaults() {
	if len(l.Actions) > 0 {
		orDefault(&l.Type, "table")
	}
	orDefault(&l.Type, "squared")
	orDefault(&l.Posterior, "capped")
	if l.Posterior == "dampened" {
		orDefault(&l.Gamma, defaultGamma)
	}
}

func (l Loss) posterior() decision.Posterior {
	switch l.Posterior {
	case "raw":
		return decision.Raw
	case "dampened":
		return decision.Dampened(l.Gamma)
	}
	return decision.Capped
}

func (m *Monitor) compileLoss(p problems, d *Design) {
	l := m.loss()
	switch {
	case m.Loss != nil && (m.Detect != nil || d.Unordered):
		p.add("", "needs a test of a parameter, which detect and multinomial don't have: remove it")
	case l.Gamma != 0 && l.Posterior != "dampened":
		p.add("gamma", "applies only to loss.posterior dampened: remove it, or change that")
	case l.Gamma < 0 || l.Gamma > 1 || l.Budget < 0:
		p.add("", "gamma must lie between 0 and 1, and budget above 0")
	case l.Type != "table" && len(l.Cuts)+len(l.Actions) > 0:
		p.add("type", "cuts and actions make a table: set type to table, or remove them")
	default:
		d.Posterior, d.Budget = l.posterior(), l.Budget
		d.Loss = l.function(p, d)
		l.fixEstimate(p, d)
	}
}

func (l Loss) fixEstimate(p problems, d *Design) {
	lo, hi := d.thetaRange()
	switch loss, ofEstimates := d.Loss.(decision.Func); {
	case l.Estimate == nil:
	case l.Type == "table":
		p.add("estimate", "a table's actions have names, and each gets its bound: remove it")
	case !(*l.Estimate >= lo && *l.Estimate <= hi):
		p.add("estimate", "is %v, but the parameter lies between %v and %v", *l.Estimate, lo, hi)
	case ofEstimates:
		d.Loss = decision.Given{Loss: loss, Estimate: *l.Estimate}
	}
}

func (l Loss) function(p problems, d *Design) decision.Loss {
	switch l.Type {
	case "squared":
		return decision.Squared
	case "absolute":
		return decision.Absolute
	case "kl":
		if d.Model == nil {
			return nil // a combination, whose parts will say
		}
		if divergence := d.Model.Divergence(); divergence != nil {
			return decision.KL(divergence)
		}
		p.add("type", "kl needs a model in which θ alone settles the distribution: use squared or absolute")
	case "table":
		table := decision.Table{Cuts: l.Cuts, Actions: l.Actions}
		if err := table.Check(d.thetaRange()); err != nil {
			p.add("", "%v", err)
		}
		return table
	default:
		p.add("type", "%.64q is unknown: choose from squared, absolute, kl, table", l.Type)
	}
	return nil
}
