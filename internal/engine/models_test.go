package engine_test

import (
	"math"
	"strings"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
)

func TestTheHorizonClosesTheLastBlock(t *testing.T) {
	const horizon = 250
	var logE [2]float64
	for last := range logE {
		r, random := newRig(t, "name: m, model: {type: bernoulli}, test: {horizon: 250}, "+twoArms), seeded(1)
		for i := range horizon - 1 {
			r.send(`{"arm":%q,"value":%d}`, armName(i%2), random.IntN(2))
		}
		r.send(`{"arm":"b","value":%d}`, last)
		if s := r.state(); s.Verdict == decision.Inconclusive {
			logE[last] = s.LogE
		}
	}
	if logE[0] == logE[1] {
		t.Errorf("ln S is %v whatever the last outcome", logE[0])
	}
}

func TestAMeansPassWaitsForRareValuesAndSaysSo(t *testing.T) {
	for keys, pairs := range map[string]int64{
		"test: {alternative: greater, margin: 10}":           1496,
		"test: {alternative: greater, margin: 10}, cap: 150": 0,
	} {
		r, random := newRig(t, "name: m, model: {type: mean}, "+keys+", "+twoArms), seeded(1)
		for i := range 3000 {
			if r.send(`{"arm":%q,"value":%v}`, armName(i%2), 100+5*random.NormFloat64()); i != 999 {
				continue
			}
			s := r.state()
			if waits := s.Withheld && strings.Contains(s.Reason, "1,497 observations"); waits != (pairs > 0) || s.UnseenShare < 0.005 {
				t.Errorf("%s, after 1,000 rows: %s", keys, canonical.JSON(s))
			}
		}
		if s := r.state(); s.Verdict != decision.Futile || s.DecidedAt < 2*pairs {
			t.Errorf("%s: %s", keys, canonical.JSON(s))
		}
	}
}

func TestStrataUndoAParadox(t *testing.T) {
	r, random := newRig(t, "name: m, model: {type: mean}, fields: {stratum: site}, "+twoArms), seeded(1)
	for i := range 2000 {
		// The site with the low values gives three in four of its units the treatment, which adds 1.
		site, arm := i%2, i%2
		if random.IntN(4) == 0 {
			arm = 1 - site
		}
		if r.send(`{"arm":%q,"site":"s%d","value":%v}`, armName(arm), site, float64(arm-20*site)+random.NormFloat64()); i == 1000 {
			r.restart()
		}
	}
	if s := r.state(); s.Verdict != decision.Reject || s.Direction != "above" || math.Abs(*s.Estimate-1) > 0.2 {
		t.Errorf("%s", canonical.JSON(s))
	}
}
