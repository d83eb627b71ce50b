package detect

import (
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
	"github.com/monitord/monitord/internal/base/numeric"
)

// A family is a one-parameter exponential family, given by its KL divergence between two means.
type family func(a, b float64) float64

// ratio returns the log likelihood ratio of one mean to another, which is linear in the data.
func (d family) ratio(mean, null float64) likelihoodRatio {
	cost := d(null, mean)
	return likelihoodRatio{null: null, slope: (cost + d(mean, null)) / (mean - null), cost: cost}
}

type likelihoodRatio struct{ null, slope, cost float64 }

func (r likelihoodRatio) log(row level) float64 {
	return r.slope*(row.sum-row.count*r.null) - row.count*r.cost
}

// A bet stakes on the mean having moved from its null to one alternative.
type bet struct {
	likelihoodRatio
	family      family
	baseline    float64 // its null, before that was moved by the least change that matters
	alternative float64
	weight      float64
	label       int // multinomial: the label whose share it is about; otherwise noLabel
}

const noLabel = -1

func (b *bet) read(o eprocess.Observation) level {
	switch {
	case b.label == noLabel:
		return level{o.Value, size(o)}
	case b.label == int(o.Value):
		return level{1, 1}
	}
	return level{0, 1}
}

// mostLabels limits a multinomial detector, whose work per observation grows with them.
const mostLabels = 100

// placeBets returns nil for a model that is not one sample of an exponential family.
func (m *Model) placeBets() (bets []bet, err error) {
	d := m.null.Design()
	if layout := d.Layout(); layout.TwoArms || layout.Covariate || layout.Denominator {
		return nil, nil
	}
	switch model := d.Model.(type) {
	case eprocess.Family:
		bets = m.ladder(m.null, d.Null, noLabel)
	case eprocess.Simple:
		members, err := eprocess.New(eprocess.Design{Model: model.Family, Null: model.H0})
		if err != nil {
			return nil, err
		}
		f := family(members.Divergence())
		bets = []bet{{f.ratio(model.H1, model.H0), f, model.H0, model.H1, 1, noLabel}}
	case eprocess.Multinomial:
		if len(model.Shares) > mostLabels {
			return nil, refuse("Multinomial.Shares", "a detector takes at most %d labels: pool the rare ones", mostLabels)
		}
		members, err := eprocess.New(eprocess.Design{Model: eprocess.Bernoulli{}, Null: 0.5})
		if err != nil {
			return nil, err
		}
		for label, share := range model.Shares {
			bets = append(bets, m.ladder(members, share, label)...)
		}
	default:
		return nil, nil
	}
	if len(bets) == 0 {
		return nil, refuse("Design.Null", "leaves no room for a change that matters in that direction: move it inside the parameter's range")
	}
	total := 0.0
	for _, b := range bets {
		total += b.weight
	}
	for i := range bets {
		bets[i].weight /= total
	}
	return bets, nil
}

// ladder places bets at halving distances from the null, measured as √(2 KL). The smallest is one
// that takes about as long to show as a false alarm does.
func (m *Model) ladder(members *eprocess.Model, baseline float64, label int) (bets []bet) {
	f := family(members.Divergence())
	smallest := 2 / math.Sqrt(m.design.FalseAlarmEvery)
	d := m.null.Design()
	_, ofRate := d.Model.(eprocess.Poisson)
	if d.Layout().Counts {
		smallest /= 256
	}
	lo, hi := members.Range()
	var null float64
	place := func(alternative, weight float64) {
		if r := f.ratio(alternative, null); alternative > lo && alternative < hi && r.cost > 0 && !math.IsInf(r.slope, 0) {
			bets = append(bets, bet{r, f, baseline, alternative, weight, label})
		}
	}
	for _, side := range sides(m.design.Direction) {
		if null = m.edge(baseline, side); null != baseline && (null <= lo || null >= hi) {
			continue
		}
		end, rungs := hi, 0.0
		if side == eprocess.Below {
			end = lo
		}
		for distance := 4.0; distance >= smallest; distance /= 2 {
			if ofRate && d.Layout().Counts {
				// Exposure has any unit, so the distance is taken as a log rate ratio, which has none.
				place(null*math.Exp(float64(side)*distance), 1)
			} else {
				place(f.meanAt(null, distance*distance/2, end), 1)
			}
			rungs++
		}
		if m.design.Effect > 0 {
			place(null+float64(side)*m.design.Effect, rungs)
		}
	}
	return bets
}

// meanAt returns the mean between null and end whose divergence from null is as given, or end if there is none.
func (d family) meanAt(null, divergence, end float64) float64 {
	excess := func(mean float64) float64 { return d(mean, null) - divergence }
	near := null
	var far float64
	if math.IsInf(end, 0) {
		step := math.Copysign(max(math.Abs(null)*1e-12, 1e-100), end)
		for far = null + step; excess(far) < 0; far = null + step {
			near, step = far, step*4
		}
	} else if far = end + (null-end)*1e-9; !(excess(far) > 0) {
		return end
	}
	return numeric.Root(excess, near, far)
}

// betting detects changes in an exponential family: a likelihood ratio for each bet is started at
// every observation, and one recursion keeps their sum.
type betting struct {
	model   *Model
	tallies []tally
	levels  []level // of the rows since each tally's onset

	leader   int // the bet that raised the alarm
	recovery recovery
	// While an alarm is firing, worse is a CUSUM for a change of several times its size, over worseRows.
	worse     tally
	worseRows level
}

func newBetting(m *Model) *betting {
	return &betting{model: m, tallies: make([]tally, len(m.bets)), levels: make([]level, len(m.bets))}
}

func (w *betting) weight(i int) float64 { return w.model.bets[i].weight }

func (w *betting) watch(o eprocess.Observation, now moment) bool {
	total := 0.0
	for i := range w.tallies {
		b, t := &w.model.bets[i], &w.tallies[i]
		row := b.read(o)
		if t.run == 0 {
			w.levels[i] = level{}
		}
		w.levels[i] = w.levels[i].plus(row)
		t.add(b.log(row), now)
		total += b.weight * t.sum
	}
	if total < w.model.design.FalseAlarmEvery {
		return false
	}
	w.leader = leading(w.tallies)
	w.recovery.changed = w.levels[w.leader]
	return true
}

// follow bets on the null against the level of the change so far, less two of its standard errors, since
// it was selected for being high. That level is kept within two standard errors of one row, so that a
// change that has only shrunk is not taken for a recovery.
func (w *betting) follow(o eprocess.Observation, now moment) Event {
	b := &w.model.bets[w.leader]
	row := b.read(o)
	reach := b.alternative - b.null
	twoErrors := func(count float64) float64 { return math.Sqrt(2 / (b.cost * count)) } // as a share of reach
	share := min(max((w.recovery.changed.mean()-b.null)/reach-twoErrors(w.recovery.changed.count), 0.25), 1, twoErrors(row.count))
	if changed := b.null + share*reach; changed != b.null {
		w.recovery.add(-b.family.ratio(changed, b.null).log(row), row)
	}
	if w.recovery.run >= w.model.logThreshold {
		return Resolved
	}
	return w.worsen(row, now)
}

// worsen bets on a change of four times the alarm's size, against one of twice that size.
func (w *betting) worsen(row level, now moment) Event {
	b := &w.model.bets[w.leader]
	lo, hi := w.model.null.Range()
	if b.label != noLabel {
		lo, hi = 0, 1
	}
	change := w.levels[w.leader].mean() - b.baseline
	twice, worse := b.baseline+2*change, b.baseline+4*change
	if _, pair := w.model.null.Design().Model.(eprocess.Simple); pair || worse <= lo || worse >= hi || !(change*b.slope > 0) || worse == twice {
		return None
	}
	w.worseRows = w.worseRows.plus(row)
	// One bad row among many is a burst, so a row counts for at most half of the evidence.
	if w.worse.add(min(b.family.ratio(worse, twice).log(row), w.model.logThreshold/2), now); w.worse.run == 0 {
		w.worse, w.worseRows = tally{}, level{}
	}
	if w.worse.run < w.model.logThreshold {
		return None
	}
	w.tallies[w.leader].onset, w.levels[w.leader], w.recovery = w.worse.onset, w.worseRows, recovery{changed: w.worseRows}
	w.worse, w.worseRows = tally{}, level{}
	return Escalated
}

func (w *betting) change() Change {
	b := &w.model.bets[w.leader]
	c := w.tallies[w.leader].onset.change(sideOf(b.slope))
	c.Size, c.Sized, c.Label = w.recovery.changed.mean()-b.baseline, true, max(b.label, 0)
	return c
}

func (w *betting) restart() {
	clear(w.tallies)
	w.recovery, w.worse, w.worseRows = recovery{}, tally{}, level{}
}

func (w *betting) describe(s *Status) {
	s.LogE, s.Baseline = logSum(w.tallies, w.weight), w.model.bets[w.leader].baseline
}

func (w *betting) code(f *codec.Fields, _ bool) {
	for i := range w.tallies {
		w.tallies[i].code(f)
		w.levels[i].code(f)
	}
	f.Index(&w.leader, len(w.tallies))
	w.recovery.code(f)
	// These came later, so they end the state, and only while they hold something.
	if w.worse.run > 0 || f.Reading && len(f.Bytes) > 0 {
		w.worse.code(f)
		w.worseRows.code(f)
		f.Require(w.worse.run > 0)
	}
}
