package plan

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/eprocess"
)

// Sizes are those of a design that has the wanted power.
type Sizes struct {
	Largest int64 `json:"largest_n"`
	// Mean is the mean n at the stop, at the effect.
	Mean int64 `json:"mean_n"`
}

// Planned is the monitor with a planned collection, sized for the wanted power.
type Planned struct {
	Sizes
	// Config has the lines that make it.
	Config []string `json:"config"`
}

// How near a horizon has to be found.
const (
	// searchPasses is the most simulations of a search.
	searchPasses = 3
	// nearEnough is the log ratio of horizons within which one is found from the other by the normal approximation.
	nearEnough = 0.12
	// theoryError is how far the log horizon of a large sample is usually from a Gaussian walk's.
	theoryError = 0.015
)

// sideAlpha is the level of the one-sided test that a plan's goal needs.
func (w *world) sideAlpha(alpha float64) float64 {
	if w.test.Alternative == eprocess.Both {
		return alpha / 2
	}
	return alpha
}

// canBePlanned reports whether the monitor would take a planned collection if it had a horizon.
func canBePlanned(m config.Monitor) bool {
	m.Test.Horizon = 1
	return m.CouldBePlanned()
}

// compareDesigns sizes a planned collection and a group sequential design for the wanted power.
func (p *Plan) compareDesigns(ctx context.Context, m *config.Monitor, w *world, o Options) error {
	alpha, fixed := w.sideAlpha(p.Alpha), float64(p.FixedN)
	if p.FixedN == 0 || !canBePlanned(*m) || p.WantedPower <= p.Alpha {
		return nil
	}
	if p.Goal == decision.Reject {
		largest, mean := obrienFleming(alpha).sized(alpha, p.WantedPower)
		p.OBrienFleming = &Sizes{int64(math.Ceil(fixed * largest)), int64(math.Round(fixed * mean))}
	}
	largest, _ := plannedBoundary(alpha).sized(alpha, p.WantedPower)
	// Only a normal mean with a known spread is a Gaussian walk. Others need more, and the more so the smaller they are.
	excess := 1 / math.Sqrt(fixed)
	if w.design.Centred && !w.design.FreeSpread {
		excess = 0
	}
	theory, doubt := fixed*largest*(1+excess), theoryError+excess/2
	horizon, share, stdErr, err := p.searchHorizon(ctx, m, w, o, theory)
	if err != nil || horizon == 0 {
		return err
	}
	// Where the simulation agrees with the theory, each is weighed by its precision.
	gap := math.Log(horizon / theory)
	if m.Test.Futility == 0 && m.Test.Margin == 0 && math.Abs(gap) < 2*math.Hypot(stdErr, doubt) {
		horizon = theory * math.Exp(gap*doubt*doubt/(doubt*doubt+stdErr*stdErr))
	}
	p.Planned = &Planned{Sizes: Sizes{int64(math.Ceil(horizon)), int64(math.Round(horizon * share))}}
	p.Planned.Config = []string{"collection: {type: planned}", testLine(m, p.Planned.Largest)}
	return nil
}

// testLine is the monitor's test with a horizon, so that it can take the place of the one in the config.
func testLine(m *config.Monitor, horizon int64) string {
	t, line := m.Test, "test: {"
	add := func(differs bool, key string, value any) {
		if differs {
			line += fmt.Sprintf("%s: %v, ", key, value)
		}
	}
	add(t.Scale == "ratio" && !m.Traits().Survival, "scale", t.Scale)
	add(m.Arms == nil || *t.NullValue != map[string]float64{"ratio": 1}[t.Scale], "null_value", *t.NullValue)
	// A study sets these for its metrics.
	add(m.Member == nil && t.Alternative != "two-sided", "alternative", t.Alternative)
	add(m.Member == nil && t.Alpha != config.DefaultAlpha, "alpha", t.Alpha)
	add(t.Effect != 0, "effect", t.Effect)
	add(t.Margin != 0, "margin", t.Margin)
	add(t.Futility != 0, "futility", t.Futility)
	return fmt.Sprintf("%shorizon: %d}", line, horizon)
}

// searchHorizon simulates planned collections from a guess on. It returns the horizon with the wanted power, the mean
// share of it that is used, and the standard error of its logarithm. The horizon is 0 if none is near.
func (p *Plan) searchHorizon(
	ctx context.Context, m *config.Monitor, w *world, o Options, guess float64,
) (horizon, share, stdErr float64, err error) {
	trial, normal := *m, distuv.UnitNormal
	trial.Collection = config.Collection{Type: "planned"}
	o.Progress, o.Seed = nil, o.Seed+1
	finish := -normal.Quantile(w.sideAlpha(p.Alpha))
	for range searchPasses {
		trial.Test.Horizon = int64(math.Ceil(guess))
		pass := Plan{Alpha: p.Alpha, Goal: p.Goal, Horizon: trial.Test.Horizon, Limit: trial.Test.Horizon}
		if err := pass.simulate(ctx, &trial, w, guess/2, o, searchEffort); err != nil {
			return 0, 0, 0, err
		}
		// The drift that the walk seems to have grows with the root of the horizon.
		const leastDrift = 1
		runs := float64(pass.Runs)
		z := normal.Quantile((pass.Power*runs + 0.5) / (runs + 1))
		drift := max(finish+z, leastDrift)
		horizon = float64(pass.Horizon) * math.Pow((finish+normal.Quantile(p.WantedPower))/drift, 2)
		share, stdErr = pass.Stopping.Mean/float64(pass.Horizon), 2*max(pass.PowerError, 1/runs)/normal.Prob(z)/drift
		if math.Abs(math.Log(horizon/guess)) < nearEnough+stdErr {
			return horizon, share, stdErr, nil
		}
		guess = horizon
	}
	if math.Abs(math.Log(horizon/float64(trial.Test.Horizon))) > 2*nearEnough+stdErr {
		horizon = 0
	}
	return horizon, share, stdErr, nil
}
