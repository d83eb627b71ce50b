package backtest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/eprocess/detect"
	"github.com/monitord/monitord/internal/base/testenv"
)

func minute(i int) time.Time { return time.Unix(int64(60*i), 0) }

func TestARuleFiresAsInPrometheus(t *testing.T) {
	const holds = "..xx.xxxxx.xx....xxxx"
	for _, c := range []struct {
		rule Rule
		want [][2]int
	}{
		{Rule{}, [][2]int{{2, 4}, {5, 10}, {11, 13}, {17, -1}}},
		{Rule{For: 3 * time.Minute}, [][2]int{{8, 10}, {20, -1}}},
		{Rule{For: 3 * time.Minute, KeepFiringFor: 2 * time.Minute}, [][2]int{{8, 15}, {20, -1}}},
	} {
		var alert pending
		var episodes Episodes
		for i, mark := range holds {
			alert.step(&c.rule, minute(i+1), mark == 'x', &episodes)
		}
		if !slices.EqualFunc(episodes, c.want, func(e Episode, want [2]int) bool {
			return e.Start.Equal(minute(want[0]+1)) && (e.Firing && want[1] < 0 || e.End.Equal(minute(want[1]+1)))
		}) {
			t.Errorf("%+v: got %v, want %v", c.rule, episodes, c.want)
		}
	}
}

func TestOverlappingEpisodesCountOnce(t *testing.T) {
	episodes := Episodes{{Start: minute(1), End: minute(10)}, {Start: minute(2), End: minute(4)}, {Start: minute(8), End: minute(12)}}
	if got := episodes.Firing(); got != 11*time.Minute {
		t.Errorf("got %v", got)
	}
}

func TestThresholds(t *testing.T) {
	for expression, want := range map[string][3]bool{"> 2": {2: true}, ">=2": {1: true, 2: true}, " < 2e0": {true}, "<= 2": {true, true}} {
		holds := testenv.Must(NewRule(expression, 0)).threshold
		if got := [3]bool{holds(1), holds(2), holds(3)}; got != want {
			t.Errorf("%s: got %v", expression, got)
		}
	}
}

func TestRuleFiles(t *testing.T) {
	const groups = "groups: [{name: g, interval: 30s, rules: [{record: r, expr: x}, {alert: Slow, expr: x > 1, for: 1d}, {alert: Down, expr: up == 0}]}]"
	for _, file := range []string{groups, "kind: PrometheusRule\nspec: {" + groups + "}"} {
		rule, err := ReadRule([]byte(file), "Slow")
		if err != nil || rule.String() != "x > 1 for 1d" || rule.Every != 30*time.Second {
			t.Errorf("got %+v, %v", rule, err)
		}
	}
	for name, hint := range map[string]string{"": "--alert", "slow": "Slow"} {
		if _, err := ReadRule([]byte(groups), name); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestATraceIsBoundedAndKeepsASpike(t *testing.T) {
	trace := Trace{width: 1}
	for i := range 100_000 {
		p := detect.Point{Time: minute(i)}
		if i == 54_321 {
			p.Value = 9
		}
		trace.add(p)
	}
	i := slices.IndexFunc(trace.Buckets, func(b Bucket) bool { return b.Most == 9 })
	if len(trace.Buckets) > mostBuckets || i < 0 || minute(54_321).Sub(trace.Buckets[i].Time) > 2*time.Hour {
		t.Errorf("%d buckets, and the spike is in number %d", len(trace.Buckets), i)
	}
}
