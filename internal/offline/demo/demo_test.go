package demo

import (
	"slices"
	"testing"

	"github.com/monitord/monitord/decision"
	"github.com/monitord/monitord/internal/base/testenv"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/engine"
	"github.com/monitord/monitord/internal/intake"
)

// The story must not depend on a lucky seed, though chance may bend it now and then.
func TestStoryAcrossSeeds(t *testing.T) {
	c, err := Config()
	if err != nil {
		t.Fatal(err)
	}
	seeds, asTold := testenv.Runs(1, 40), 0
	for seed := range seeds {
		e := engine.New(engine.Options{})
		if err := e.Apply(catalog.Change{Action: catalog.Reload, Monitors: c.Monitors}); err != nil {
			t.Fatal(err)
		}
		traffic := NewTraffic(uint64(seed + 1))
		for range Steps {
			for _, batch := range traffic.Step() {
				e.Observe(intake.Message{Source: batch.Source, Body: batch.Body})
			}
		}
		var story []int64
		adopted := false
		for _, s := range e.Monitors() {
			if s.Config.Member != nil {
				adopted = s.Answer == decision.Adopt
				continue
			}
			if s.Config.Name == "trial" && s.Corrected == 0 {
				t.Errorf("seed %d: the trial had no correction", seed+1)
			}
			if len(s.Refused) > 0 || s.Verdicts[decision.Undecided] > 0 {
				t.Errorf("seed %d: %s ends with verdicts %v and refusals %v", seed+1, s.Config.Name, s.Verdicts, s.Refused)
			}
			story = append(story, s.Verdicts[decision.Reject]+s.Verdicts[decision.Resolved])
		}
		if adopted && story[1] >= 5 && story[1] <= 7 && slices.Equal([]int64{story[0], story[2], story[3]}, []int64{1, 1, 1}) {
			asTold++
		} else {
			t.Logf("seed %d: findings by monitor are %v", seed+1, story)
		}
	}
	if 10*asTold < 9*seeds {
		t.Errorf("%d of %d seeds find what was planted", asTold, seeds)
	}
}
