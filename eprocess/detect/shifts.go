package detect

import (
	"math"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// A rankBet stakes on a normal score having moved by shift. It finds changes too small for any gauge.
type rankBet struct {
	score  int // ofLevel or ofSpread
	shift  float64
	weight float64
}

func rankBets(direction eprocess.Side, effect float64) []rankBet {
	var bets []rankBet
	for _, side := range sides(direction) {
		sign, weight := float64(side), betsShare/float64(len(sides(direction)))
		bets = append(bets, rankBet{ofLevel, sign, weight})
		if effect > 0 {
			bets = append(bets, rankBet{ofLevel, min(effect, 3) * sign, weight})
		}
	}
	if direction == eprocess.Both {
		// Real series are calmer at some times than at others, so these bets get little.
		weight := betsShare * spreadShare
		bets = append(bets, rankBet{ofSpread, spreadShift, weight}, rankBet{ofSpread, -spreadShift, weight})
	}
	return bets
}

// spreadShift is about what twice, or a third of, the standard deviation does to the spread's score.
const spreadShift = 1

func (b rankBet) logGain(score float64) float64 { return b.shift * (score - b.shift/2) }

// A dependence compares the variance of sums of scores with that of independent ones, over blocks of three lengths.
type dependence struct {
	rows   int64
	sums   [3]float64
	ratios [3]average
	// bias is the mean score. A slow trend keeps it off 0, since the sample lags behind, and that is no change.
	bias average
	// stake is a factor of at most 1 on a bet's log gains. By Jensen's inequality a fair bet stays fair under it.
	stake float64
}

var dependenceBlocks = [3]int64{4, 16, 64}

const dependenceMemory = 4096 // rows

// add takes a score. While a change may be under way the stake stands still, since the change looks like dependence.
func (d *dependence) add(score float64, stirring bool) {
	const biasMemory = 1024
	d.rows++
	if !stirring {
		d.bias.add(score, biasMemory)
	}
	for i, length := range dependenceBlocks {
		if d.sums[i] += score; d.rows&(length-1) == 0 {
			d.ratios[i].add(d.sums[i]*d.sums[i]/float64(length), float64(dependenceMemory/length))
			d.sums[i] = 0
		}
	}
	if d.rows%dependenceBlocks[1] != 0 || stirring {
		return
	}
	share := 1.0
	for _, ratio := range d.ratios {
		const priorBlocks = 8
		if allowed := 1 + dependenceSlack*math.Sqrt(2/(ratio.count+priorBlocks)); ratio.mean > allowed {
			share = min(share, allowed/ratio.mean)
		}
	}
	const fullyKnown = 600 // rows
	d.stake = math.Pow(share, dependencePower) * min(1, float64(d.rows)/fullyKnown)
}

// unbiased takes from a score as much of the bias as helps a bet on that shift, and is more than chance.
func (d *dependence) unbiased(score, shift float64) float64 {
	if sign := math.Copysign(1, shift); sign*d.bias.mean > 0 && d.bias.mean*d.bias.mean*d.bias.count > 4 {
		return score - d.bias.mean
	}
	return score
}

// upset counts a passing alarm as a block that was far out, so that a series which keeps having them is bet on less.
func (d *dependence) upset(rows int64) {
	longest := len(d.ratios) - 1
	d.stake /= 2 // until it is next worked out
	d.ratios[longest].add(upsetWeight*float64(min(rows, dependenceBlocks[longest]/2)), dependenceMemory/float64(dependenceBlocks[longest]))
}

// detrended is the i-th ratio, less what a steady trend has put into it.
func (d *dependence) detrended(i int) float64 {
	const steady = 0.35 // a mean score that a series which only wanders seldom keeps up
	if math.Abs(d.bias.mean) < steady {
		return d.ratios[i].mean
	}
	return min(d.ratios[i].mean, max(d.ratios[i].mean-float64(dependenceBlocks[i])*d.bias.mean*d.bias.mean, 1))
}

// independent is 1 if successive scores are unrelated, and falls to 0 at a correlation of about a third.
func (d *dependence) independent() float64 { return ramp(d.detrended(0), 1.6, 1.2) }

// shortMemory is 1 if scores more than about 16 rows apart are unrelated, and falls to 0 as they become related.
func (d *dependence) shortMemory() float64 {
	if d.ratios[2].count == 0 {
		return 0
	}
	return ramp(d.detrended(2)/max(d.detrended(1), 1e-9), 2.2, 1.5)
}

// ramp goes in a straight line from 0 at one point to 1 at another, and is flat beyond them.
func ramp(x, zero, one float64) float64 { return min(max((x-zero)/(one-zero), 0), 1) }

func (d *dependence) code(f *codec.Fields) {
	codec.Int(f, &d.rows)
	for i := range d.sums {
		f.Floats(&d.sums[i])
		d.ratios[i].code(f)
	}
	d.bias.code(f)
	f.Floats(&d.stake)
}

// A flatline watches for a series that has stopped moving, against the longest runs of equal values that it has had.
type flatline struct {
	last    float64
	repeats int64 // of that value
	runs    int64
	longest envelope
}

// read reports whether the series has been flat for longer than it can be by chance.
func (l *flatline) read(value float64, c caution, learn bool) bool {
	const fewestRepeats, refitRuns = 12, 64
	if value == l.last {
		l.repeats++
		return l.runs >= warmUp && float64(l.repeats) > max(float64(l.longest.limit), fewestRepeats)
	}
	if learn {
		if l.runs++; l.longest.add(peak{float32(l.repeats), c.row}, 0) || l.runs%refitRuns == warmUp {
			// Runs of equal values, such as idle nights, are far from independent: hence the wide margins.
			const folds, margin = 6, 2
			l.longest.forget(c.row)
			l.longest.fit(reach{
				values: peakMemory, block: shortestBlock, grain: 4, shape: 1,
				folds: folds + max(c.folds, 0), strictness: c.strictness, ceiling: ceilingBase,
			})
			l.longest.limit = narrow(margin * float64(l.longest.limit))
		}
	}
	l.last, l.repeats = value, 0
	return false
}

func (l *flatline) code(f *codec.Fields) {
	f.Floats(&l.last)
	codec.Int(f, &l.repeats)
	codec.Int(f, &l.runs)
	l.longest.code(f)
}
