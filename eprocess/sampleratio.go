package eprocess

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// SampleRatioAlpha is the chance that the sample-ratio guard ever fires on a sound randomisation.
const SampleRatioAlpha = 0.002

var sampleRatioThreshold = -math.Log(SampleRatioAlpha)

// SampleRatio is the guard that compares the arms' sizes with the planned shares: a multinomial
// e-process on which arm each unit went to. It holds the design alone; each key has its own [Split].
type SampleRatio struct {
	shares  []float64
	batched bool
	idle    bool
	// tolerance is how far an arm's true share may be from its planned one, as a fraction of that.
	tolerance float64
}

// RouterError is the tolerance for a split that a router makes by weights, which can be off by 5%.
const RouterError = 0.06

// Tolerating returns a guard that lets each arm's share be off by this fraction of itself.
func (g SampleRatio) Tolerating(tolerance float64) *SampleRatio {
	g.tolerance = tolerance
	return &g
}

// NewSampleRatio returns the guard for shares that sum to 1. With batched, each row counts
// many units of one arm, and the arms are compared once each has reported.
func NewSampleRatio(shares []float64, batched bool) *SampleRatio {
	return &SampleRatio{shares: slices.Clone(shares), batched: batched}
}

// NewTally returns a guard that only counts, for rows that need not follow the planned shares.
func NewTally(arms int) *SampleRatio { return &SampleRatio{shares: make([]float64, arms), idle: true} }

// NewSplit returns the state for one key.
func (g *SampleRatio) NewSplit() Split {
	s := newSplit(len(g.shares), g.batched)
	if !g.idle && slices.Contains(g.shares, 0) {
		g.Rebase(&s, math.MinInt64, g.shares)
	}
	return s
}

// Add counts units in an arm, numbered as in the shares. A batched row may have a count of 0.
func (g *SampleRatio) Add(s *Split, arm int, count float64) {
	if p := s.phase(); p != nil {
		s.Tally(arm, count)
		s.fired = s.fired || p.add(s, arm, count)
		return
	}
	var total float64
	if s.wide == nil {
		s.pair[arm] += count
		total = s.pair[0] + s.pair[1]
	} else {
		s.wide.add(arm, count, g.shares[arm])
		total = s.wide.total
	}
	// An e-process may be looked at as seldom as one likes: here, each time the total has grown by 1 or 2%.
	n := uint64(total)
	due := n&(1<<max(0, bits.Len64(n)-7)-1) == 0
	if w := s.wide; g.batched {
		due = w.round.add(arm, int(w.order[0]), count, g.shares) || !w.ragged || w.round.overdue(1)
		if !w.ragged && !w.midRound() {
			w.round.restart()
		}
	}
	if due && !s.fired && !g.idle {
		s.fired = g.mismatched(s)
	}
}

// MidRound is the [Observation.MidRound] of the row last added, for the comparison of an arm with the first.
// It is false while the arms take turns, a row each.
func (g *SampleRatio) MidRound(s *Split, arm int) bool {
	if p := s.phase(); p != nil {
		return p.opener < 0 && p.place[0] == 0 && p.place[arm] > 0 && p.guard.MidRound(&p.split, p.place[arm])
	}
	return g.batched && s.wide.ragged && s.wide.round.awaits(0, arm, g.shares)
}

func (g *SampleRatio) mismatched(s *Split) bool {
	var countSpace, shareSpace [8]float64
	counts, shares, threshold := s.counts(), g.shares, sampleRatioThreshold
	switch w := s.wide; {
	case !g.batched:
	case !w.ragged && len(w.order) < len(counts):
		// In the first round, the arms that have reported are compared among themselves. The k-th
		// such look spends 1/(k(k−1)) of a quarter of alpha, and all later ones share the rest.
		counts, shares = countSpace[:0], shareSpace[:0]
		for _, arm := range w.order {
			counts, shares = append(counts, w.counts[arm]), append(shares, g.shares[arm])
		}
		reported := totalOf(shares)
		for i := range shares {
			shares[i] /= reported
		}
		threshold += math.Log(4 * float64(max(1, len(counts)*(len(counts)-1))))
	case w.midRound():
		return false
	default:
		counts = w.comparable(shares, countSpace[:0])
		if len(counts) > 2 {
			threshold -= math.Log(0.75)
		}
	}
	if g.tolerance > 0 {
		var space [8]float64
		shares = tolerated(counts, shares, g.tolerance, space[:0])
	}
	return pearson(counts, shares) >= threshold && dirichletMixtureLogE(counts, shares) >= threshold
}

// tolerated appends the shares, moved towards those of the counts as far as the tolerance allows.
func tolerated(counts, shares []float64, tolerance float64, moved []float64) []float64 {
	total, way := totalOf(counts), 1.0
	if total == 0 {
		return shares
	}
	for arm, share := range shares {
		way = min(way, tolerance*share/math.Abs(counts[arm]/total-share))
	}
	for arm, share := range shares {
		moved = append(moved, share+way*(counts[arm]/total-share))
	}
	return moved
}

// Settled is false in the middle of a round of batched rows, when some arms' rows are still to come.
func (g *SampleRatio) Settled(s *Split) bool {
	if p := s.phase(); p != nil {
		return p.guard.Settled(&p.split)
	}
	return !g.batched || !s.wide.midRound()
}

// Counts returns each arm's size. The caller must not change it.
func (g *SampleRatio) Counts(s *Split) []float64 { return s.counts() }

// Reason explains a guard that has fired, given the arms' names.
func (g *SampleRatio) Reason(s *Split, arms []string) string {
	if p := s.phase(); p != nil && p.split.fired {
		var open []string
		for arm, label := range arms {
			if p.place[arm] >= 0 {
				open = append(open, label)
			}
		}
		return strings.Replace(p.guard.Reason(&p.split, open), ":", " under the latest allocation:", 1)
	} else if p != nil {
		return "sample ratio mismatch under an earlier allocation"
	}
	sizes, total := make([]string, len(arms)), totalOf(s.counts())
	for i, count := range s.counts() {
		sizes[i] = fmt.Sprintf("%s has %.0f where %.0f were expected", arms[i], count, total*g.shares[i])
	}
	return "sample ratio mismatch: " + strings.Join(sizes, ", ") +
		"; check arms.allocation, the randomisation and lost rows, and that the file is in order of arrival, not sorted by arm"
}
