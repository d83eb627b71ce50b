package engine

import (
	"slices"
)

const ManyKeys = manyKeys

func (e *Engine) Options() Options { return e.options }

// Output is what Drain would return.
func (e *Engine) Output() *Output { return &e.output }

// AlphaHere is what this partition may spend of a monitor's alpha.
func (e *Engine) AlphaHere(name string) float64 {
	if s := e.byName[name]; s.local {
		return s.metrics[0].design.alpha
	}
	return 0
}

// AppendChanges is Changes as one chunk.
func (e *Engine) AppendChanges(b []byte) []byte {
	return append(b, slices.Concat(e.Changes(nil)...)...)
}
