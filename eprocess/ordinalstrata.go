package eprocess

// ordinalSum adds up the strata of an ordinal outcome. Its estimate is their weighted win probability.
type ordinalSum struct {
	boundedArms
	// levels sums each arm's levels.
	levels [2]float64
}

// ranked is a stratum of an ordinal outcome, or a sum of such.
type ranked interface {
	ranked() (scores *boundedArms, levels [2]float64)
}

func (p *ordinalSum) ranked() (*boundedArms, [2]float64) { return &p.boundedArms, p.levels }

func (p *ordinal) ranked() (_ *boundedArms, levels [2]float64) {
	for arm, counts := range p.counts {
		for level, count := range counts {
			levels[arm] += float64(level) * count
		}
	}
	return &p.boundedArms, levels
}

func (p *ordinal) sum(other, old poolable) poolable { return sumOrdinal(p, other, old) }

func (p *ordinalSum) sum(other, old poolable) poolable { return sumOrdinal(p, other, old) }

func sumOrdinal(first ranked, second, old poolable) poolable {
	into := reuse[ordinalSum](old)
	scores, levels := first.ranked()
	var otherScores poolable
	if other, ok := second.(ranked); ok {
		var more [2]float64
		otherScores, more = other.ranked()
		levels = [2]float64{levels[Control] + more[Control], levels[Treatment] + more[Treatment]}
	}
	scores.sum(otherScores, &into.boundedArms)
	into.levels = levels
	return into
}

func (p *ordinalSum) Summary() Summary {
	s := p.boundedArms.Summary()
	s.Known = p.weight > 0
	for arm, a := range p.arms {
		s.Arms[arm].Mean = p.levels[arm] / max(a.n, 1)
	}
	return s
}
