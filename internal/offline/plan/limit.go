package plan

import (
	"math"
	"math/rand/v2"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/model"
)

// longestOwnRun is the size from which a planned run of rows that can't be summed is replaced by its normal limit.
const longestOwnRun = 5000

// normalLimit returns a test of one Gaussian mean that has the power of a long planned one. Its rows can be summed.
func normalLimit(m *config.Monitor, w *world) (*config.Monitor, *world) {
	effect := w.effect
	if w.test.Ratio {
		effect = math.Log(1 + w.effect/w.test.Null)
	}
	effect /= math.Sqrt(w.variance(w.test.Null + w.effect))
	limit := config.Monitor{Model: model.UnitNormal(), Collection: m.Collection, Test: m.Test, Selection: m.Selection}
	limit.Test.NullValue, limit.Test.Scale, limit.Test.Effect = new(0.0), "", 0
	normal := &world{design: &config.Design{}, allocation: 1, side: w.side}
	normal.Treatment = model.Law{Summable: true, Draw: func(r *rand.Rand, count float64) float64 {
		return count*effect + math.Sqrt(count)*r.NormFloat64()
	}}
	return &limit, normal
}
