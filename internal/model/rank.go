package model

// rank watches a series for a change from the baseline that it learns. Its library is eprocess/detect.
type rank struct{ usual }

func (rank) Traits() Traits {
	return Traits{Estimand: "change", Learns: true, Aggregate: "sum", Tables: 48 << 10}
}

func (rank) Keys() []string { return []string{"detect.season", "detect.period", "detect.accept_after"} }

func (rank) Words(outcome string) Words {
	return Words{
		Measure: outcome, Mean: "Mean",
		Assumes: "Once the season and the pull of recent values are allowed for, the series behaves as in its baseline.",
		Caveat:  "For rank this rests on simulations, not on a proof.",
	}
}
