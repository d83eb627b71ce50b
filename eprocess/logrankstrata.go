package eprocess

import "cmp"

// survivalSum adds up the logrank tests of two strata, or of sums of strata. It is only for queries.
type survivalSum struct {
	// Process is the first part, and stands in for what a sum is never asked to do.
	Process
	survival
	parts []riskSets
	// viewCount is the most views of any part. One with fewer repeats its last.
	viewCount int
	stale     bool
	// rowOrder is that of tables, and has fallen for live tests.
	rowOrder
	partsFault string
	atRisk     [2]int64
}

func sumSurvival(first, second, old poolable) poolable {
	into := reuse[survivalSum](old)
	m := first.modelOf()
	watched := append(into.watched[:0], make([]expectation, len(m.watched))...)
	*into = survivalSum{Process: first, survival: survival{model: m, watched: watched}, parts: into.parts[:0]}
	if into.include(first); second != nil {
		into.include(second)
	}
	return into
}

func (p *survivalSum) include(process Process) {
	part := process.(riskSets)
	watched, stale := part.screen()
	for i, e := range watched {
		p.watched[i].absorb(e)
	}
	p.parts, p.viewCount, p.stale = append(p.parts, part), max(p.viewCount, part.views()), p.stale || stale
	live, isLive := part.(SurvivalProcess)
	for arm := range p.size {
		p.size[arm], p.hits[arm] = p.size[arm]+part.core().size[arm], p.hits[arm]+part.core().hits[arm]
		if isLive {
			p.atRisk[arm] += live.AtRisk(Arm(arm))
		}
	}
	if table, ok := part.(interface{ order() *rowOrder }); ok {
		p.absorb(table.order())
	} else {
		p.fallen = true
	}
	p.partsFault = cmp.Or(p.partsFault, process.Fault())
}

func (p *survivalSum) views() int { return p.viewCount }

func (p *survivalSum) expect(view int, theta float64) (e expectation) {
	for _, part := range p.parts {
		e.absorb(part.expect(min(view, part.views()-1), theta))
	}
	return e
}

func (p *survivalSum) screen() ([]expectation, bool) { return p.watched, p.stale }

func (p *survivalSum) AtRisk(arm Arm) int64 { return p.atRisk[arm] }

func (p *survivalSum) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *survivalSum) Evidence(theta float64, side Side) float64 {
	return survivalEvidence(p, theta, side)
}

func (p *survivalSum) Reaches(theta float64, side Side, logThreshold float64) bool {
	return survivalReaches(p, theta, side, logThreshold)
}

func (p *survivalSum) scoreAt(theta float64, side Side) score { return survivalScore(p, theta, side) }

func (p *survivalSum) scoreMayReach(theta float64, side Side, need float64) bool {
	return survivalMayReach(p, theta, side, need)
}

func (p *survivalSum) Summary() Summary { return survivalSummary(p) }

func (p *survivalSum) sum(other, old poolable) poolable { return sumSurvival(p, other, old) }

func (p *survivalSum) Fault() string { return cmp.Or(p.partsFault, p.fault(&p.survival)) }
