package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
	"github.com/monitord/monitord/internal/result"
)

// partitioned feeds the same rows to each of several partitions.
func partitioned(t *testing.T, partitions int) (rigs []*rig) {
	monitors := parse(t, "name: m, by: [site], shards: 3, arms: {control: a, treatment: [b, c]}, model: {type: bernoulli}")
	for partition := range partitions {
		r, random := rigOf(t, engine.Options{Partition: partition, Partitions: partitions, History: true}, monitors), seeded(1)
		for range 20_000 {
			site, arm := random.IntN(40), random.IntN(3)
			r.send(`{"site":"Site %d","arm":%q,"value":%d}`, site, armName(arm), flip(random, 0.2+0.6*float64(site%2*(arm/2))))
		}
		rigs = append(rigs, r)
	}
	return rigs
}

func allPages(rigs []*rig, q result.Query) (all []result.Placed) {
	for {
		var views []result.View
		for _, r := range rigs {
			views = append(views, r.view(q))
		}
		page := q.Merge(views...)
		if all, q.Cursor = append(all, page.Snapshots...), page.Next; q.Cursor == "" {
			return all
		}
	}
}

func TestPagesAreTheSortedWhole(t *testing.T) {
	for _, partitions := range []int{1, 4} {
		rigs := partitioned(t, partitions)
		for _, order := range []result.Order{result.ByArrival, result.ByKey, result.BySize, result.ByEvidence} {
			for _, descending := range []bool{false, true} {
				q := result.Query{Monitor: "m", Order: order, Descending: descending}
				whole := allPages(rigs, q)
				if len(whole) != 80 || !slices.IsSortedFunc(whole, func(a, b result.Placed) int { return q.Compare(a.Position, b.Position) }) {
					t.Fatalf("%d hypotheses by %q, or out of order", len(whole), order)
				}
				q.Limit = 7
				sameJSON(t, allPages(rigs, q), whole)
			}
		}
		for want, q := range map[int]result.Query{
			22: {Search: "site 1"},
			2:  {Key: intake.Key{"site": "Site 1"}},
			40: {Key: intake.Key{"arm": "c"}},
			20: {Verdicts: []decision.Verdict{decision.Reject}, Key: intake.Key{"arm": "c"}},
			0:  {Key: intake.Key{"city": "Site 1"}},
		} {
			if q.Monitor = "m"; len(allPages(rigs, q)) != want {
				t.Errorf("%+v finds %d, want %d", q, len(allPages(rigs, q)), want)
			}
		}
	}
}

func TestShardsHoldTheSameDataAndShareAlpha(t *testing.T) {
	q := result.Query{Monitor: "m", Order: result.ByKey}
	shards := partitioned(t, 4)
	whole, split := allPages(partitioned(t, 1), q), allPages(shards, q)
	for i := range whole {
		sameJSON(t, split[i].State, whole[i].State)
	}
	alpha := 0.0
	for _, r := range shards {
		alpha += r.AlphaHere("m")
	}
	if alpha > 0.05+1e-12 {
		t.Errorf("the shards spend %v", alpha)
	}
}

func TestDetailTracesTheCrossing(t *testing.T) {
	r, random := newRig(t, "name: m, model: {type: gaussian, sd: 1}"), seeded(1)
	for range 50_000 {
		r.send(`{"value":%v}`, 0.1+random.NormFloat64())
	}
	d, err := r.renderer.Detail(r.view(result.Query{Monitor: "m", Hypothesis: new(uint64(0)), History: true}))
	if err != nil {
		t.Fatal(err)
	}
	crossing := slices.IndexFunc(d.Trail, func(m result.Moment) bool { return m.LogE >= d.LogThreshold })
	if len(d.Trail) > 400 || d.Trail[crossing].N != d.Record.DecidedAt || d.Trail[len(d.Trail)-1].N != 50_000 {
		t.Errorf("%d points, crossing at %+v, decided at %d", len(d.Trail), d.Trail[crossing], d.Record.DecidedAt)
	}
	for _, point := range d.Posterior {
		if inside := *d.Record.Interval[0] < point.Theta && point.Theta < *d.Record.Interval[1]; inside != (point.Value > 0.05) {
			t.Errorf("%+v against the interval %s", point, canonical.JSON(d.Record.Interval))
		}
	}
}

func TestAdjustedEstimateFollowsLaterData(t *testing.T) {
	r, random := newRig(t, "name: m, model: {type: gaussian, sd: 1}"), seeded(1)
	for i := range 5000 {
		if r.send(`{"value":%v}`, 0.1+3*float64(max(0, 10-i))/10+random.NormFloat64()); i == 10 {
			if text := result.Sentence(r.status().Config, r.state()); !strings.Contains(text, "allows for selection") {
				t.Fatal(text)
			}
		}
	}
	if s := r.state(); *s.Adjusted.Estimate < *s.Interval[0] || *s.Adjusted.Estimate > *s.Interval[1] {
		t.Fatalf("all the data rule it out: %s", result.Sentence(r.status().Config, s))
	}
}
