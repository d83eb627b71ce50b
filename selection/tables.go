package selection

import (
	"cmp"
	"sync"

	"github.com/monitord/monitord/eprocess"
)

// A table names a [Boundary]: that of one side of a test, at one threshold.
type table struct {
	eprocess.Boundary
	sign, logThreshold float64
}

func (t table) logE(time, mean float64) float64 { return t.LogE(time, t.sign*mean) }

// tables builds each table once, when it is first needed.
type tables struct {
	mutex sync.Mutex
	built map[table]func() *Boundary
}

// mostTables bounds their memory, at about 12 KB each.
const mostTables = 512

func (ts *tables) get(t table) *Boundary {
	ts.mutex.Lock()
	build, ok := ts.built[t]
	if !ok {
		if ts.built == nil || len(ts.built) == mostTables {
			ts.built = map[table]func() *Boundary{}
		}
		build = sync.OnceValue(func() *Boundary {
			return boundaryUntil(cmp.Or(t.Horizon(), latest), t.logE, t.logThreshold)
		})
		ts.built[t] = build
	}
	ts.mutex.Unlock()
	return build()
}
