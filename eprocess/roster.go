package eprocess

// A Roster makes the observations of a live [Logrank] test from what happens to its participants.
// The zero value has none.
type Roster[ID comparable] struct {
	atRisk  map[ID]Observation
	entries int64
}

// Enter puts a participant at risk. It returns false for one who already is.
func (r *Roster[ID]) Enter(id ID, arm Arm) (Observation, bool) {
	if _, known := r.atRisk[id]; known {
		return Observation{}, false
	}
	if r.entries++; r.atRisk == nil {
		r.atRisk = map[ID]Observation{}
	}
	r.atRisk[id] = Observation{Arm: arm, Entry: true, Bookkeeping: Bookkeeping{Serial: r.entries}}
	return r.atRisk[id], true
}

// Leave ends a participant's follow-up, with an event or by censoring. It returns false for one who is not at risk.
func (r *Roster[ID]) Leave(id ID, event bool) (Observation, bool) {
	o, known := r.atRisk[id]
	delete(r.atRisk, id)
	o.Entry, o.Value = false, indicator(event)
	return o, known
}
