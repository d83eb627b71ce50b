package detect

import (
	"math"

	"github.com/monitord/monitord/internal/base/codec"
)

// stirrings watches a series that nearly always has one value, as a count of errors does, for other values becoming
// common. Each of them may be of a usual size, and ranks that are nearly all tied say too little.
type stirrings struct {
	rate       average // of other values
	inARow     int64
	tally      tally
	dependence dependence
}

// read takes whether a value is off the centre, and reports whether the bet on a higher rate has won.
func (s *stirrings) read(off bool, now moment, threshold float64) bool {
	const (
		unseen, memory           = 2, dependenceMemory // so many stirrings are allowed for besides those seen
		rare, mostRise, mostRate = 0.15, 10, 0.5
		stirringRun              = 2
	)
	if s.inARow++; !off {
		s.inARow = 0
	} else if s.inARow > 2 {
		return false // the rest of a burst is no further evidence
	}
	rate, count := min(s.rate.mean+unseen/(s.rate.count+1), 0.5), 0.0
	if off {
		count = 1
	}
	if rise := min(mostRise, mostRate/rate); rate > rare {
		s.tally = tally{}
	} else if off {
		s.tally.add(s.dependence.stake*math.Log(rise), now)
	} else {
		s.tally.add(s.dependence.stake*math.Log((1-rise*rate)/(1-rate)), now)
	}
	if !now.paused {
		s.dependence.add((count-s.rate.mean)/math.Sqrt(rate*(1-rate)), s.tally.run > stirringRun)
		s.rate.add(count, memory)
	}
	return off && s.tally.run > stirringRun && s.tally.sum*s.dependence.stake*stirringsShare >= threshold
}

func (s *stirrings) code(f *codec.Fields) {
	s.rate.code(f)
	codec.Int(f, &s.inARow)
	s.tally.code(f)
	s.dependence.code(f)
}
