package daemon

import (
	"github.com/monitord/monitord/internal/intake"
)

// Ids and idempotency keys can be forgotten in constant time. They are written to one of two spaces beside their
// monitor's own, and after each retention.max_id_age the older of the two is dropped and becomes the newer.

// idAges is what a partition stores of that, once there has been a limit.
type idAges struct {
	Limit int64 `json:"limit"` // in nanoseconds, or 0 for none
	// Since is when the newer space was begun, in Unix nanoseconds.
	Since int64 `json:"since"`
	Newer int   `json:"newer"`
}

// idSpaces are added to a monitor's space, whose number stays far below them.
var idSpaces = [2]uint32{1 << 30, 1 << 31}

// withIDs lists all the spaces that belong to the engine's.
func withIDs(space uint32) []uint32 { return []uint32{space, space + idSpaces[0], space + idSpaces[1]} }

// forgetfulLedger is the ledger as a replica's engine sees it.
type forgetfulLedger struct {
	intake.Ledger
	progress *progress
}

func (l forgetfulLedger) Get(space uint32, key []byte) ([]byte, bool) {
	if ages := l.progress.IDs; ages != nil && intake.IsID(key) {
		for _, offset := range [...]uint32{idSpaces[ages.Newer], idSpaces[1-ages.Newer]} {
			if value, ok := l.Ledger.Get(space+offset, key); ok {
				return value, true
			}
		}
	}
	return l.Ledger.Get(space, key)
}

func (l forgetfulLedger) Put(space uint32, key, value []byte) {
	if ages := l.progress.IDs; ages != nil && intake.IsID(key) {
		if _, old := l.Ledger.Get(space, key); !old { // one from before the limit would come back from under it
			space += idSpaces[ages.Newer]
		}
	}
	l.Ledger.Put(space, key, value)
}

func (l forgetfulLedger) Drop(space uint32) {
	for _, each := range withIDs(space) {
		l.Ledger.Drop(each)
	}
}

func (r *replica) limitIDs(limit, now int64) {
	if r.IDs == nil && limit > 0 {
		r.IDs = &idAges{Since: now}
	}
	if r.IDs != nil {
		r.IDs.Limit = limit
	}
}

// ageIDs is for a tick, which every partition takes alike. A clock that jumps forward costs only the older ids.
func (r *replica) ageIDs(now int64) {
	ages := r.IDs
	if ages == nil {
		return
	}
	if ages.Since = min(ages.Since, now); ages.Limit == 0 || now-ages.Since < ages.Limit {
		return
	}
	ages.Since, ages.Newer = now, 1-ages.Newer
	for _, d := range r.engine.Definitions() {
		r.ledger.Drop(r.engine.Space(d.Config.Name) + idSpaces[ages.Newer])
	}
}
