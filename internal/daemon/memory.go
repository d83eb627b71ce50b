package daemon

import (
	"cmp"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/monitord/monitord/config"
)

// keyShare is the part of the memory that keys may take. A snapshot holds their state twice more, once for the engine
// and once for the database, and the rest is for NATS, the ledger and garbage.
const keyShare = 4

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
	return cmp.Or(c.Memory.MaxMegabytes<<20, machineMemory()) / keyShare
}

// LimitMemory makes the garbage collector work harder as the process nears what it is allowed. Call it before Start.
func LimitMemory() { debug.SetMemoryLimit(machineMemory() / 4 * 3) }
