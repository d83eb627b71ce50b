package eprocess

import (
	"encoding/binary"
	"math"
	"slices"
)

// A phase is the part of a [Split] that has come since the shares last changed. The guard tests it alone.
//
// A router follows a declared change a little later. So a phase starts out under the shares before it, and takes up
// its own the first time that the split is found not to match those.
type phase struct {
	id     int64
	shares []float64 // of every arm; some may be 0
	before []float64 // nil once the split has moved
	// opener is the arm whose row begins a round of counts, while the test waits for that row. Otherwise it is -1.
	opener int

	guard SampleRatio // for the arms that have a share
	split Split
	place []int // each arm's number in guard, or -1
}

func (p *phase) inForce() []float64 {
	if p.before != nil {
		return p.before
	}
	return p.shares
}

// start begins the test afresh, under the shares in force.
func (p *phase) start() {
	p.place, p.guard.shares = make([]int, len(p.shares)), nil
	for arm, share := range p.inForce() {
		if p.place[arm] = -1; share > 0 {
			p.place[arm], p.guard.shares = len(p.guard.shares), append(p.guard.shares, share)
		}
	}
	p.split = newSplit(len(p.guard.shares), p.guard.batched)
}

// restartAt is start for a test that may be in the middle of a round.
func (p *phase) restartAt(opener int) {
	if p.start(); opener < 0 || p.place[opener] < 0 {
		opener = -1
	}
	p.opener = opener
}

// firstInRound is the arm that begins each round of counts, or -1 if none does.
func (s *Split) firstInRound() int {
	switch w := s.wide; {
	case w == nil:
	case w.phase != nil && w.phase.opener >= 0:
		return w.phase.opener
	case w.phase != nil:
		if first := w.phase.split.firstInRound(); first >= 0 {
			return slices.Index(w.phase.place, first)
		}
	case len(w.order) > 0:
		return int(w.order[0])
	}
	return -1
}

// add reports whether the split is found not to match.
func (p *phase) add(s *Split, arm int, count float64) (mismatched bool) {
	if p.before != nil && p.place[arm] < 0 && p.shares[arm] > 0 && count > 0 {
		p.move(s)
	}
	if arm == p.opener {
		p.opener = -1
	}
	if p.place[arm] < 0 || p.opener >= 0 || len(p.guard.shares) < 2 {
		return false
	}
	if p.guard.Add(&p.split, p.place[arm], count); p.split.fired && p.before != nil {
		p.move(s)
	}
	return p.split.fired
}

func (p *phase) move(s *Split) {
	opener := s.firstInRound()
	p.before = nil
	p.restartAt(opener)
}

func (s *Split) phase() *phase {
	if s.wide == nil {
		return nil
	}
	return s.wide.phase
}

// Rebase declares that the arms have other shares from now on, which sum to 1 and of which some may be 0.
// The id names the change. The arms' sizes go on, and a guard that has fired stays so.
func (g *SampleRatio) Rebase(s *Split, id int64, shares []float64) {
	next := &phase{id: id, shares: slices.Clone(shares), guard: *g}
	switch last := s.phase(); {
	case totalOf(s.counts()) == 0 || g.idle:
	case last != nil:
		next.before = last.inForce()
	default:
		next.before = g.shares
	}
	next.restartAt(s.firstInRound())
	s.wide = &wideSplit{counts: slices.Clone(s.counts()), phase: next}
}

// Idle returns a guard that tests nothing, and is otherwise the same.
func (g SampleRatio) Idle() *SampleRatio {
	g.idle = true
	return &g
}

// Phase returns the id of the last [SampleRatio.Rebase], and false if there has been none.
func (s *Split) Phase() (id int64, rebased bool) {
	if p := s.phase(); p != nil {
		return p.id, true
	}
	return 0, false
}

// Moving reports whether the split has yet to follow the last change of shares.
func (s *Split) Moving() bool { return s.phase() != nil && s.phase().before != nil }

// Open reports whether an arm is getting units: it has a share, and the split has moved to give it one.
func (s *Split) Open(arm int) bool {
	p := s.phase()
	return p == nil || p.shares[arm] > 0 && p.inForce()[arm] > 0
}

// Tally counts units of an earlier phase, which the guard can't test.
func (s *Split) Tally(arm int, count float64) { s.counts()[arm] += count }

// Logged takes the chance with which a bandit gave a unit its arm, and returns the latest known of every arm.
// The guard must be a [NewTally]. The caller must not change the result.
func (g *SampleRatio) Logged(s *Split, arm int, chance float64) []float64 {
	arms := len(s.counts())
	if s.phase() == nil {
		g.Rebase(s, 0, slices.Repeat([]float64{1 / float64(arms)}, arms))
	}
	chances := s.phase().shares
	if chances[arm] = chance; arms == 2 {
		chances[1-arm] = 1 - chance
	}
	return chances
}

// Flags of a stored phase.
const (
	phaseBatched = 1 << iota
	phaseIdle
	phaseMoving
)

func bitIf(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func (p *phase) append(b []byte) ([]byte, error) {
	flags := bitIf(p.guard.batched, phaseBatched) | bitIf(p.guard.idle, phaseIdle)
	b = append(b, flags|bitIf(p.before != nil, phaseMoving))
	b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, uint64(p.id)), uint64(p.opener+1))
	for _, x := range slices.Concat([]float64{p.guard.tolerance}, p.shares, p.before) {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
	}
	return p.split.AppendBinary(b)
}

// unmarshalPhased restores a split that has a phase: the arms' sizes, and then what phase.append wrote.
func (s *Split) unmarshalPhased(b []byte) error {
	arms, short := len(s.counts()), false
	word := func() (x uint64) {
		if short = short || len(b) < 8; !short {
			x, b = binary.LittleEndian.Uint64(b), b[8:]
		}
		return x
	}
	sizes := func(n int) (list []float64) {
		for range n {
			x := math.Float64frombits(word())
			list, short = append(list, x), short || !(x >= 0 && x < math.MaxFloat64/float64(n))
		}
		return list
	}
	counts := sizes(arms)
	if short || len(b) == 0 {
		return errSplitState
	}
	flags := b[0]
	b = b[1:]
	p := &phase{id: int64(word()), opener: int(word()) - 1}
	p.guard = SampleRatio{batched: flags&phaseBatched != 0, idle: flags&phaseIdle != 0, tolerance: sizes(1)[0]}
	if p.shares = sizes(arms); flags&phaseMoving != 0 {
		p.before = sizes(arms)
	}
	if short || p.opener < -1 || p.opener >= arms || len(b) == 0 || b[0]&phasedBit != 0 {
		return errSplitState
	}
	p.start()
	s.wide = &wideSplit{counts: counts, phase: p}
	return p.split.UnmarshalBinary(b)
}
