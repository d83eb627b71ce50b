package daemon

import (
	"cmp"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/monitord/monitord/config"
)

const (
	// baseMemory is set aside for NATS, the ledger and requests, unless that leaves under a quarter.
	baseMemory = 192 << 20
	// keyShare is the part of the rest that keys may take. A commit can hold their state three times more: as the
	// engine encodes it, as bbolt copies it when its file grows, and in bbolt's pages. TestAFloodOfKeys checks this.
	keyShare = 5
)

// unknownMemory stands in where the system doesn't say how much it has.
const unknownMemory = 4 << 30

// machineMemory is the least that the machine, the cgroup, the process's limits and GOMEMLIMIT allow.
var machineMemory = sync.OnceValue(func() int64 {
	system, _ := memlimit.FromSystem()
	least := min(cmp.Or(system, unknownMemory), uint64(debug.SetMemoryLimit(-1)), processMemoryLimit())
	if cgroup, err := memlimit.FromCgroup(); err == nil {
		least = min(least, cgroup)
	}
	return int64(least)
})

// keyMemory is the bytes that the keys of all partitions may take. By default one worker can hold them all.
func keyMemory(c *config.Config) int64 {
	total := cmp.Or(c.Memory.MaxMegabytes<<20, machineMemory())
	return max(total-baseMemory, total/4) / keyShare
}

// LimitMemory makes the garbage collector work harder as the process nears what it is allowed. Call it before Start.
func LimitMemory() { debug.SetMemoryLimit(machineMemory() / 4 * 3) }
