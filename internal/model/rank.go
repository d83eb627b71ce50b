package model

// rank watches a series for a change from the baseline that it learns. Its library is eprocess/detect.
type rank struct{ usual }

func (rank) Traits() Traits {
	return Traits{Estimand: "change", Learns: true, Aggregate: "sum", Tables: 24 << 10}
}

func (rank) Keys() []string {
	return []string{"detect.season", "detect.period", "detect.accept_after", "detect.limit", "detect.within", "detect.timezone"}
}

func (rank) Words(outcome string) Words {
	return Words{
		Measure: outcome, Mean: "Mean",
		Assumes: "Once its season is allowed for, the series behaves as it did while there was no alarm.",
		Caveat:  "For rank this rests on simulations, not on a proof.",
	}
}
