package eprocess

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// cox is the logrank test of a table with covariates. It fits Cox's (1972) model, and weighs each participant in the
// risk sets by the hazard that the covariates give. It keeps every row, and its own strata, which share the fit.
// See "Logrank" in docs/methods/e-processes.md.
type cox struct {
	survival
	rowOrder
	// rows are sorted by stratum and falling duration up to fitted. The evidence is that of those.
	rows   []coxRow
	fitted int
	// spare is room for the covariates of further rows.
	spare []float64
	// comparisons has each event's risk set at the last fit.
	comparisons []coxComparison
	// allowed is what the variance of the arm's coefficient gains from the others being unknown.
	allowed allowance
}

type coxRow struct {
	stratum, duration, event, arm float64
	covariates                    []float64
}

// coxComparison has the weights at risk in each arm, and 1 if the event was in the treatment's.
type coxComparison struct{ controls, treated, arm float64 }

// refitAfter is the share of the rows that may be newer than the fit. From manyRows on, it is refitLargeAfter.
const refitAfter, manyRows, refitLargeAfter = 1. / 32, 2000, 1. / 8

func (p *cox) Observe(o Observation) {
	row := coxRow{duration: o.Duration, event: o.Value, arm: float64(o.Arm & 1)}
	if cap(p.spare) < MaxCovariates {
		p.spare = make([]float64, 0, MaxCovariates+len(p.rows)/4)
	}
	row.covariates = append(append(p.spare, o.Covariate), o.MoreCovariates...)
	if p.spare = row.covariates[len(row.covariates):]; p.model.design.Strata {
		row.stratum = float64(o.Stratum)
	}
	p.rows = append(p.rows, row)
	size := p.count(&o)
	newer := 1 - float64(p.fitted)/size
	if p.watch(&o, size); newer >= refitLargeAfter || newer >= refitAfter && size < manyRows {
		p.flush(false)
	}
}

func (p *cox) flush(whole bool) {
	if p.fitted < len(p.rows) {
		p.fitted = len(p.rows)
		slices.SortFunc(p.rows, func(a, b coxRow) int {
			if order := cmp.Or(cmp.Compare(a.stratum, b.stratum), cmp.Compare(b.duration, a.duration)); order != 0 {
				return order
			}
			return cmp.Or(cmp.Compare(a.event, b.event), cmp.Compare(a.arm, b.arm),
				slices.Compare(a.covariates, b.covariates))
		})
		p.fit()
	}
	if whole {
		p.forget()
	}
}

// TestCovariatesOfSurvivalKeepThePromise fixes these.
const (
	// The coefficients have normal priors with these precisions, that of a covariate for one standard deviation.
	// They keep a fit to few events finite.
	armPrecision, covariatePrecision = 0.1, 2
	// overfit is how many events' worth of variance each covariate costs the arm's coefficient.
	overfit = 3
	// Newton's method takes at most mostSteps steps, none longer than 1, until one is shorter than settled.
	mostSteps, settled = 25, 1e-6
	// mostLogWeight keeps the weights of outliers within what a sum can hold.
	mostLogWeight = 15
)

// fit finds the coefficients, and from them the risk sets.
func (p *cox) fit() {
	rows := p.rows[:p.fitted]
	x, width := standardised(rows)
	coefficients := make([]float64, width)
	p.allowed = 1
	for range mostSteps {
		gradient, curvature := coxDerivatives(rows, x, coefficients)
		var factors mat.Cholesky
		var inverse mat.SymDense
		if !factors.Factorize(curvature) || factors.InverseTo(&inverse) != nil {
			break
		}
		var step mat.VecDense
		step.MulVec(&inverse, gradient)
		length := mat.Norm(&step, 2)
		floats.AddScaled(coefficients, 1/max(length, 1), step.RawVector().Data)
		if p.allowed = allowance(max(inverse.At(0, 0)*curvature.At(0, 0), 1)); length < settled {
			break
		}
	}
	coefficients[0] = 0 // the arm's is θ's to give
	p.comparisons = p.comparisons[:0]
	var atRisk [2]float64
	for from, to := range tiedRuns(rows) {
		if from == 0 || rows[from].stratum != rows[from-1].stratum {
			atRisk = [2]float64{}
		}
		var leaving [2]float64
		tied := 0.0
		for i := from; i < to; i++ {
			weight, arm := coxWeight(x[i*width:][:width], coefficients), int(rows[i].arm)&1
			atRisk[arm], leaving[arm], tied = atRisk[arm]+weight, leaving[arm]+weight*rows[i].event, tied+rows[i].event
		}
		for k := 0.0; k < tied && atRisk[Control] > 0 && atRisk[Treatment] > 0; k++ { // a run ends with its events
			controls, treated := atRisk[Control]-k/tied*leaving[Control], atRisk[Treatment]-k/tied*leaving[Treatment]
			p.comparisons = append(p.comparisons, coxComparison{controls, treated, rows[to-1-int(k)].arm})
		}
	}
	p.allowed *= allowance(1 + overfit*float64(width-1)/float64(max(len(p.comparisons), 1)))
	for i, theta := range p.model.watched {
		p.watched[i] = p.expect(0, theta)
	}
}

// standardised returns each row's arm and its covariates in standard deviations, one row after another.
// A blank covariate is at the mean.
func standardised(rows []coxRow) (x []float64, width int) {
	width = 1
	for _, row := range rows {
		width = max(width, 1+len(row.covariates))
	}
	x = make([]float64, len(rows)*width)
	for j := range width - 1 {
		var known shape
		for _, row := range rows {
			if j < len(row.covariates) && !math.IsNaN(row.covariates[j]) {
				known.add(row.covariates[j])
			}
		}
		sd := math.Sqrt(known.squares / known.rows)
		for i, row := range rows {
			if sd > 0 && j < len(row.covariates) && !math.IsNaN(row.covariates[j]) {
				x[i*width+1+j] = (row.covariates[j] - known.mean) / sd
			}
		}
	}
	for i, row := range rows {
		x[i*width] = row.arm
	}
	return x, width
}

// tiedRuns yields the start and end of each run of sorted rows with one stratum and one duration.
func tiedRuns(rows []coxRow) func(yield func(from, to int) bool) {
	return func(yield func(from, to int) bool) {
		for from, to := 0, 0; from < len(rows); from = to {
			for to < len(rows) && rows[to].stratum == rows[from].stratum && rows[to].duration == rows[from].duration {
				to++
			}
			if !yield(from, to) {
				return
			}
		}
	}
}

func coxWeight(x, coefficients []float64) float64 {
	return math.Exp(min(max(floats.Dot(x, coefficients), -mostLogWeight), mostLogWeight))
}

// coxSums are the weights of some participants, with the weighted sums of their x and of its products.
type coxSums struct {
	weight float64
	x      [MaxCovariates + 1]float64
	xx     [MaxCovariates + 1][MaxCovariates + 1]float64
}

func (s *coxSums) add(weight float64, x []float64) {
	s.weight += weight
	for j := range x {
		s.x[j] += weight * x[j]
		for k := range j + 1 {
			s.xx[j][k] += weight * x[j] * x[k]
		}
	}
}

// coxDerivatives returns the gradient of the log partial likelihood with its priors, and minus its second
// derivatives. Tied events leave evenly, as in Efron (1977).
func coxDerivatives(rows []coxRow, x, coefficients []float64) (*mat.VecDense, *mat.SymDense) {
	width := len(coefficients)
	gradient, curvature := make([]float64, width), make([]float64, width*width)
	var atRisk, leaving coxSums
	for from, to := range tiedRuns(rows) {
		if from > 0 && rows[from].stratum != rows[from-1].stratum {
			atRisk = coxSums{}
		}
		tied := 0.0
		for i := from; i < to; i++ {
			own := x[i*width:][:width]
			weight := coxWeight(own, coefficients)
			if atRisk.add(weight, own); rows[i].event == 1 {
				leaving.add(weight, own)
				floats.Add(gradient, own)
				tied++
			}
		}
		for k := 0.0; k < tied; k++ {
			gone := k / tied
			weight := atRisk.weight - gone*leaving.weight
			var mean [MaxCovariates + 1]float64
			for j := range width {
				mean[j] = (atRisk.x[j] - gone*leaving.x[j]) / weight
				gradient[j] -= mean[j]
				for l := range j + 1 {
					curvature[l*width+j] += (atRisk.xx[j][l]-gone*leaving.xx[j][l])/weight - mean[j]*mean[l]
				}
			}
		}
		if tied > 0 {
			leaving = coxSums{}
		}
	}
	for j, coefficient := range coefficients {
		precision := float64(covariatePrecision)
		if j == 0 {
			precision = armPrecision
		}
		gradient[j], curvature[j*width+j] = gradient[j]-precision*coefficient, curvature[j*width+j]+precision
	}
	return mat.NewVecDense(width, gradient), mat.NewSymDense(width, curvature)
}

func (p *cox) views() int { return 1 }

// expect counts each event for less, by the allowance.
func (p *cox) expect(_ int, theta float64) (e expectation) {
	each := 1 / float64(p.allowed)
	for _, c := range p.comparisons {
		e.add(each, each*c.arm, theta*c.treated, c.controls)
	}
	return e
}

func (p *cox) screen() ([]expectation, bool) { return p.watched, false }

func (p *cox) LogE(theta float64) float64 { return p.Evidence(theta, Both) }

func (p *cox) Evidence(theta float64, side Side) float64 { return survivalEvidence(p, theta, side) }

func (p *cox) Reaches(theta float64, side Side, logThreshold float64) bool {
	return survivalReaches(p, theta, side, logThreshold)
}

func (p *cox) scoreAt(theta float64, side Side) score { return survivalScore(p, theta, side) }

func (p *cox) scoreMayReach(theta float64, side Side, need float64) bool {
	return survivalMayReach(p, theta, side, need)
}

func (p *cox) Summary() Summary { return survivalSummary(p) }

func (p *cox) sum(other, old poolable) poolable { return sumSurvival(p, other, old) }

func (p *cox) Fault() string { return p.fault(&p.survival) }

// code keeps the rows, and fits them again when reading.
func (p *cox) code(c codec) codec {
	fitted := float64(p.fitted)
	p.rowOrder.code(p.survival.code(&c)).floats(&fitted)
	for i := range codeLength(&c, &p.rows) {
		row := &p.rows[i]
		c.floats(&row.stratum, &row.duration, &row.event, &row.arm)
		c.Require(codeLength(&c, &row.covariates) <= MaxCovariates && (row.event == 0 || row.event == 1))
		for j := range row.covariates {
			blank := math.IsNaN(row.covariates[j])
			if c.Flag(&blank); !blank {
				c.floats(&row.covariates[j])
			} else if c.Reading {
				row.covariates[j] = Blank()
			}
		}
	}
	if c.Require(fitted >= 0 && fitted <= float64(len(p.rows))); c.Reading && !c.Failed {
		p.fitted = int(fitted)
		p.fit()
	}
	return c
}

func (p *cox) AppendBinary(b []byte) ([]byte, error) { return p.code(writer(b)).written() }

func (p *cox) UnmarshalBinary(b []byte) error { return p.code(reader(b)).read() }
