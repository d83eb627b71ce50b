package engine

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// elsewhere is the shard of a monitor of which this partition keeps nothing.
const elsewhere = -1

// home is the partition of a monitor's first shard; the others follow it. Monitors of one source
// share a home by default, so that its messages are decoded once.
func (d Definition) home(partitions int) int {
	c := d.Config
	if len(d.Parts) > 0 {
		c = d.Parts[0]
	}
	if c.Partition != nil {
		return *c.Partition % partitions
	}
	return int(xxhash.Sum64String(c.Source) % uint64(partitions))
}

// Partitions lists the partitions that hold the monitor's hypotheses, out of so many.
func (d Definition) Partitions(partitions int) []int {
	list := make([]int, shardsAmong(d, partitions))
	for shard := range list {
		list[shard] = (d.home(partitions) + shard) % partitions
	}
	return list
}

// shardsAmong lets a config that was written for a cluster run whole on one machine.
func shardsAmong(d Definition, partitions int) int {
	if len(d.Config.By) == 0 {
		return 1
	}
	return min(max(d.Config.Shards, 1), partitions)
}

func (e *Engine) shardHere(d Definition) int {
	n := e.options.Partitions
	if shard := (e.options.Partition - d.home(n) + n) % n; shard < shardsAmong(d, n) {
		return shard
	}
	return elsewhere
}

func (e *Engine) checkPlacement(d Definition) error {
	n := e.options.Partitions
	for _, part := range d.Parts {
		if p := (Definition{Config: part}); p.home(n) != d.home(n) || shardsAmong(p, n) > 1 {
			return fmt.Errorf("%w: the monitors that it combines must be whole on one partition; "+
				"give them the same `partition` and no `shards`", ErrConflict)
		}
	}
	return nil
}

func (m *monitor) local() bool { return m.shard != elsewhere }

// first picks the one shard that counts and refuses the rows that belong to no key.
func (m *monitor) first() bool { return m.shard == 0 }

func (m *monitor) owns(key []byte) bool {
	return m.design.shards == 1 || xxhash.Sum64(key)%uint64(m.design.shards) == uint64(m.shard)
}
