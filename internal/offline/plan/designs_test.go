package plan_test

import (
	"bytes"
	"encoding/xml"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/offline/plan"
)

const unitNormal = "model: {type: gaussian, sd: 1}"

// rpact 4.4 gives 1.028 and 0.818 times the fixed size.
func TestOBrienFlemingAgreesWithRpact(t *testing.T) {
	p := planFor(t, unitNormal, plan.Options{Effect: new(0.01), Runs: 40})
	largest, mean := float64(p.OBrienFleming.Largest)/float64(p.FixedN), float64(p.OBrienFleming.Mean)/float64(p.FixedN)
	if math.Abs(largest-1.028) > 0.001 || math.Abs(mean-0.818) > 0.001 {
		t.Errorf("the largest size is %.4f and the mean %.4f of the fixed one", largest, mean)
	}
}

func TestTheLinesToPasteGiveThePowerWanted(t *testing.T) {
	for _, c := range []struct {
		keys, test string
		options    plan.Options
	}{
		{unitNormal, "{null_value: 3, alternative: less, alpha: 0.01}", plan.Options{Effect: new(-0.4), Power: 0.9}},
		{unitNormal, "{horizon: 500, futility: 0.2}", plan.Options{Effect: new(0.4), Power: 0.8}},
		{unitNormal, "{margin: 0.4}", plan.Options{Effect: new(0.0), Power: 0.8}},
		{arms + "model: {type: bernoulli}", "{scale: ratio}", plan.Options{Effect: new(1.0), Baseline: new(0.25), Power: 0.8}},
	} {
		c.options.Runs = 1500
		first := planFor(t, c.keys+", test: "+c.test, c.options)
		c.options.Seed = 7
		second := planFor(t, c.keys+", "+strings.Join(first.Planned.Config, ", "), c.options)
		if math.Abs(second.Power-c.options.Power) > 4*math.Sqrt2*second.PowerError || second.Goal != first.Goal {
			t.Errorf("%v has a power of %.3f ± %.3f, not %v", first.Planned.Config, second.Power, second.PowerError, c.options.Power)
		}
	}
}

// The slow twin of the calendar: participants one by one.
func TestTheCalendarGivesTheEvents(t *testing.T) {
	timing := plan.Timing{Accrual: 30, Dropout: 0.2, DropoutTime: 6, Median: 12, FollowUp: 10}
	p := planFor(t, arms+"model: {type: logrank}, fields: {duration: d}", plan.Options{Effect: new(-0.4), Timing: timing, Runs: 100})
	c, r := p.Calendar, rand.New(rand.NewPCG(1, 2))
	const trials = 400
	events := 0.0
	for range trials * c.Enrol {
		event := r.ExpFloat64() * 12 / math.Ln2 / []float64{1, 0.6}[r.IntN(2)]
		if event < r.ExpFloat64()*6/-math.Log(0.8) && r.Float64()*c.AccrualTime+event < c.Duration {
			events += 1.0 / trials
		}
	}
	if math.Abs(events/float64(c.Events)-1) > 0.02 || !strings.Contains(p.Planned.Config[0], "events: ") || c.MeanDuration >= c.Duration {
		t.Errorf("%+v gives %.1f events", c, events)
	}
}

func TestDropoutsAndOtherArmsAreEnrolledToo(t *testing.T) {
	p := planFor(t, "arms: {control: a, treatment: [b, c], allocation: 0.6}, "+unitNormal,
		plan.Options{Effect: new(0.5), Timing: plan.Timing{Accrual: 10, Dropout: 0.2}, Runs: 100})
	if want := float64(p.Planned.Largest) / 0.7 / 0.8; math.Abs(float64(p.Calendar.Enrol)-want) > 1 || math.Abs(p.Calendar.Duration-want/10) > 0.1 {
		t.Errorf("%+v for a horizon of %d", p.Calendar, p.Planned.Largest)
	}
}

func TestTheFiguresAreOneSVG(t *testing.T) {
	svg := testenv.Must(planFor(t, unitNormal, plan.Options{Effect: new(-0.5), Runs: 100}).SVG())
	testenv.Check(t, xml.Unmarshal(svg, new(struct{})))
	if slices.ContainsFunc([]string{"power", "Fleming", "planned"}, func(word string) bool { return !bytes.Contains(svg, []byte(word)) }) {
		t.Errorf("a label is missing from %s", svg)
	}
}
