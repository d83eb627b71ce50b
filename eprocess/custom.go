package eprocess

// Custom is a model of your own. Rules, intervals, risk bounds, products and detectors work with it as with any other.
type Custom struct {
	// NewProcess returns a process that has seen nothing. Its evidence must keep the promise of [Process].
	NewProcess func() Process
	// Check, if set, refuses a finite observation that is impossible under the model.
	Check func(o Observation) error
	// Lo and Hi are the ends of the range of θ. They may be infinite.
	Lo, Hi float64
	Rows
}

func (c Custom) rows() Rows { return c.Rows }

func (c Custom) build(m *Model) error {
	switch {
	case c.NewProcess == nil:
		return refuse("Custom.NewProcess", "is missing")
	case !(c.Lo < c.Hi):
		return refuse("Custom.Hi", "must be above Custom.Lo")
	}
	m.newProcess, m.checkValue, m.lo, m.hi = c.NewProcess, c.Check, c.Lo, c.Hi
	// A walk is shown as if the default collection watched it.
	m.ladder = evenLadder(typicalShift, 0, longestStep)
	return m.onlyMixture()
}
