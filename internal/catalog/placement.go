package catalog

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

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
	list := make([]int, d.Shards(partitions))
	for shard := range list {
		list[shard] = (d.home(partitions) + shard) % partitions
	}
	return list
}

// Shards is the number of partitions that share the keys. A config that was written for a cluster runs whole on one machine.
func (d Definition) Shards(partitions int) int {
	if len(d.Config.By) == 0 {
		return 1
	}
	return min(max(d.Config.Shards, 1), partitions)
}

func (d Definition) checkPlacement(n int) error {
	for _, part := range d.Parts {
		if p := (Definition{Config: part}); p.home(n) != d.home(n) || p.Shards(n) > 1 {
			return fmt.Errorf("%w: the monitors that it combines must be whole on one partition; "+
				"give them the same `partition` and no `shards`", ErrConflict)
		}
	}
	return nil
}

// Shard says which share of the keys a partition keeps, if any.
func (d Definition) Shard(partition, partitions int) (shard int, kept bool) {
	shard = (partition - d.home(partitions) + partitions) % partitions
	return shard, shard < d.Shards(partitions)
}
