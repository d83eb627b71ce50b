package model

import "github.com/monitord/monitord/eprocess"

// student is the model t: a normal outcome with any standard deviation.
type student struct{ usual }

func (s student) Traits() Traits {
	t := s.usual.Traits()
	t.Centred, t.FreeSpread = true, true
	return t
}

func (s student) Words(outcome string) Words {
	w := s.usual.Words(outcome)
	w.Assumes, w.Caveat = "Outcomes are normal, with any standard deviation.", s.largeSampleCaveat()
	return w
}

func (s student) Library() eprocess.ModelSpec {
	return eprocess.T{Counts: s.Counts, Variance: s.Spread, Covariate: s.Covariate, Denominator: s.Denominator}
}
