package engine

import (
	"encoding"
	"time"

	"github.com/monitord/monitord/internal/intake"
)

// State is all that a hypothesis knows of its data: a process or a detector.
type State interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// Evaluator weighs the evidence of a metric's hypotheses, and reaches their verdicts. It is a test, a detector
// or a product of tests. It holds no state of its own, so that a hypothesis is no larger than its State.
type Evaluator interface {
	// NewState returns the state of a hypothesis with no data.
	NewState() State
	// LogE is the log e-value that a state holds.
	LogE(State) float64

	observe(h Hypothesis, o *intake.Outcome)
	// judge may settle a verdict. While the arms are not level, some rows of a period are still to come.
	judge(h Hypothesis, level bool, at time.Time)
	// unfinished keeps a silent key from expiring.
	unfinished(h Hypothesis) bool
}
