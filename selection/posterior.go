package selection

import (
	"math"
	"slices"
)

// Posterior is a distribution of θ, known by its log density on a grid.
type Posterior struct {
	theta, logDensity, cumulative []float64
	mean, logMass                 float64
}

// negligible is a log density, below the peak, that stands for zero and still interpolates.
const negligible = -700

func newPosterior(theta []float64, logDensity func(theta float64) float64) *Posterior {
	p := &Posterior{theta: theta, logDensity: tabulate(theta, logDensity), cumulative: make([]float64, len(theta))}
	peak := slices.Max(p.logDensity)
	for i, l := range p.logDensity {
		p.logDensity[i] = max(l-peak, negligible)
	}
	for i := range len(theta) - 1 {
		mass, moment := p.integrate(i, theta[i+1])
		p.cumulative[i+1] = p.cumulative[i] + mass
		p.mean += moment
	}
	p.mean /= p.total()
	p.logMass = peak + math.Log(p.total())
	return p
}

func (p *Posterior) total() float64 { return p.cumulative[len(p.theta)-1] }

// integrate runs from the start of a cell to a point inside it.
func (p *Posterior) integrate(cell int, to float64) (mass, moment float64) {
	// A cubic overshoots next to a jump, as at the edge of a prior's support.
	const mostOvershoot = 0.1
	ceiling := max(p.logDensity[cell], p.logDensity[cell+1]) + mostOvershoot
	width := to - p.theta[cell]
	for _, g := range gaussRule {
		x := p.theta[cell] + g.at*width
		m := g.weight * width * math.Exp(min(cubic(p.theta, p.logDensity, x), ceiling))
		mass, moment = mass+m, moment+m*x
	}
	return mass, moment
}

// Mean is the posterior mean.
func (p *Posterior) Mean() float64 { return p.mean }

// Quantile is the θ below which the share q of the posterior lies.
func (p *Posterior) Quantile(q float64) float64 {
	target := q * p.total()
	end, _ := slices.BinarySearch(p.cumulative, target)
	cell := min(max(end-1, 0), len(p.theta)-2)
	return solve(func(theta float64) float64 {
		mass, _ := p.integrate(cell, theta)
		return p.cumulative[cell] + mass - target
	}, p.theta[cell], p.theta[cell+1])
}
