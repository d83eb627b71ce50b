package detect

import (
	"math"
	"math/bits"

	"github.com/monitord/monitord/eprocess"
	"github.com/monitord/monitord/internal/base/codec"
)

// staggered detects changes under any model, with the model's own e-process. It starts one at every
// row and drops most of them soon: the one that starts at a row whose number has k trailing zero bits
// runs for 4·2ᵏ rows. So about 30 run at once, and one of them began near any recent row.
//
// Each start has a weight, and the weights of the first n starts sum to at most n. The weighted
// sum of the e-values is then an e-detector; the alarm waits for its largest term.
type staggered struct {
	model  *Model
	starts int64 // since the last alarm or recovery
	// reported has a bit for each arm that has sent its row of counts in this round. A process that began in
	// mid-round would compare each arm with the other's next period, so none does.
	reported int
	lanes    [2*octaves + 1]lane

	// While firing, the lanes test for recovery instead.
	firing    bool
	direction eprocess.Side
	alarmLogE float64
	changed   lane    // from the onset on
	halfway   float64 // recovery is evidence that θ is on the null's side of this
	// The size is taken each time the alarm's length doubles. The last may be diluted by a recovery, so the
	// one before is reported.
	sizes [2]estimate
}

// octaves is the number of lifetimes: the longest is 65,536 rows.
const octaves = 15

type estimate struct {
	value float64
	known bool
}

type lane struct {
	process eprocess.Process // nil until its first start
	start   moment
}

// firstLane starts at the first row and runs for good, since a stream is often bad from the start.
const firstLane = 2 * octaves

// leastEvidence is the e-value that any alarm or recovery needs, however heavy its start.
const leastEvidence = 100

func (w *staggered) null() float64 { return w.model.null.Design().Null }

// anySide reports whether a test passes at the edge of the changes that matter.
func (w *staggered) anySide(test func(null float64, side eprocess.Side, logCost float64) bool) bool {
	m, direction := w.model, w.model.design.Direction
	if direction != eprocess.Both || m.design.MinChange == (MinChange{}) {
		return test(m.edge(w.null(), direction), direction, 0)
	}
	return test(m.edge(w.null(), eprocess.Above), eprocess.Above, math.Ln2) ||
		test(m.edge(w.null(), eprocess.Below), eprocess.Below, math.Ln2)
}

// logWeight: of n rows, at most (n + 2ᵏ)/2ᵏ⁺¹ have k trailing zeros, and none unless 2ᵏ ≤ n. So weights of
// 2ᵏ⁺¹ sum to less than (octaves + 2)·n, and one more share is left for the first lane.
func logWeight(lane int) float64 {
	if lane == firstLane {
		return logShare
	}
	return float64(lane/2+1)*math.Ln2 + logShare
}

var (
	logShare         = -math.Log(octaves + 3)
	logLeastEvidence = math.Log(leastEvidence)
)

func (w *staggered) cappedLogWeight(lane int) float64 {
	return min(logWeight(lane), w.model.logThreshold-logLeastEvidence)
}

func (w *staggered) start(now moment) {
	if w.starts++; w.starts == 1 {
		w.lanes[firstLane] = lane{w.model.null.NewProcess(), now}
	}
	if k := bits.TrailingZeros64(uint64(w.starts)); k < octaves {
		l := &w.lanes[2*k+int(w.starts>>(k+1)&1)]
		if l.start = now; l.process == nil || l.process.UnmarshalBinary(w.model.blank) != nil {
			l.process = w.model.null.NewProcess()
		}
	}
}

// advance feeds a row to every lane, and reports whether one that is due for a look passes the test.
func (w *staggered) advance(o eprocess.Observation, now moment, test func(i int, p eprocess.Process) bool) (found bool) {
	if w.reported == 0 {
		w.start(now)
	}
	if w.model.inRounds {
		const both = 1<<eprocess.Control | 1<<eprocess.Treatment
		if w.reported |= 1 << o.Arm; w.reported == both && !o.MidRound {
			w.reported = 0
		}
	}
	for i := range w.lanes {
		if l := &w.lanes[i]; l.process != nil {
			l.process.Observe(o)
			// An old process moves slowly, so it is looked at each time its age has grown by 3 to 6%.
			age := uint64(now.n - l.start.n + 1)
			found = found || age&(1<<max(0, bits.Len64(age)-5)-1) == 0 && test(i, l.process)
		}
	}
	return found
}

func (w *staggered) watch(o eprocess.Observation, now moment) bool {
	null, side := w.null(), w.model.design.Direction
	if !w.advance(o, now, func(i int, p eprocess.Process) bool {
		return w.anySide(func(edge float64, side eprocess.Side, logCost float64) bool {
			return p.Reaches(edge, side, w.model.logThreshold-w.cappedLogWeight(i)+logCost)
		})
	}) {
		return false
	}
	w.alarmLogE = w.logEvidence()
	most := math.Inf(-1)
	for _, l := range w.lanes {
		if l.process == nil {
			continue
		}
		if logE := l.process.Evidence(null, side); logE > most {
			most, w.changed = logE, l
		}
	}
	if w.direction = side; side == eprocess.Both {
		w.direction = sideOf(w.changed.process.Evidence(null, eprocess.Above) - w.changed.process.Evidence(null, eprocess.Below))
	}
	w.halfway, w.sizes = w.findHalfway(), [2]estimate{w.size(), w.size()}
	w.firing, w.starts, w.lanes = true, 0, [len(w.lanes)]lane{}
	return true
}

// findHalfway is half of the way from the null to the change, but within one standard deviation of
// a row, so that a change that has only shrunk is not taken for a recovery.
func (w *staggered) findHalfway() float64 {
	null, sign := w.null(), float64(w.direction)
	s := w.changed.process.Summary()
	distance := sign * (s.Estimate - null) / 2
	if !s.Known || !(distance > 0) {
		// With no estimate, as for a ratio to nothing, the near end of the interval stands in.
		lo, hi := eprocess.Interval(w.changed.process, w.direction, 0.5)
		if distance = lo - null; w.direction == eprocess.Below {
			distance = null - hi
		}
	}
	if s.StdErr > 0 {
		distance = min(distance, s.StdErr*math.Sqrt(float64(s.N)))
	}
	return null + sign*min(max(distance, 0), eprocess.MaxValue)
}

func (w *staggered) follow(o eprocess.Observation, now moment) Event {
	w.changed.process.Observe(o)
	if w.reported == 0 && w.starts&(w.starts-1) == 0 {
		w.sizes = [2]estimate{w.sizes[1], w.size()}
	}
	threshold := max(logLeastEvidence, w.model.logThreshold/2)
	if w.advance(o, now, func(_ int, p eprocess.Process) bool {
		return p.Reaches(w.halfway, -w.direction, threshold) && !p.Reaches(w.null(), w.direction, 0)
	}) {
		return Resolved
	}
	return None
}

func (w *staggered) change() Change {
	c := w.changed.start.change(w.direction)
	c.Size, c.Sized = w.sizes[0].value, w.sizes[0].known
	return c
}

func (w *staggered) size() estimate {
	if s := w.changed.process.Summary(); s.Known {
		return estimate{s.Estimate - w.null(), true}
	}
	return estimate{}
}

func (w *staggered) restart() { *w = staggered{model: w.model, reported: w.reported} }

func (w *staggered) logEvidence() (logE float64) {
	if w.firing {
		return w.alarmLogE
	}
	for i, l := range w.lanes {
		if l.process != nil {
			logE = max(logE, w.cappedLogWeight(i)+l.process.Evidence(w.null(), w.model.design.Direction))
		}
	}
	return min(logE, mostLogGain)
}

func (w *staggered) describe(s *Status) { s.LogE, s.Baseline = w.logEvidence(), w.null() }

func (w *staggered) code(f *codec.Fields, firing bool) {
	codec.Int(f, &w.starts)
	f.Index(&w.reported, 4)
	for i := range w.lanes {
		w.codeLane(f, &w.lanes[i])
	}
	if !firing {
		return
	}
	if f.Reading {
		w.firing = true
	}
	codec.Int(f, &w.direction)
	f.Floats(&w.alarmLogE, &w.halfway)
	for i := range w.sizes {
		f.Floats(&w.sizes[i].value)
		f.Flag(&w.sizes[i].known)
	}
	w.codeLane(f, &w.changed)
	f.Require(w.changed.process != nil)
}

func (w *staggered) codeLane(f *codec.Fields, l *lane) {
	started := l.process != nil
	if f.Flag(&started); !started {
		return
	}
	if f.Reading {
		l.process = w.model.null.NewProcess()
	}
	l.start.code(f)
	f.Nested(l.process)
}
