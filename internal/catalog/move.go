package catalog

import (
	"fmt"
	"slices"
)

// planMove takes along the monitors that a combination ties to the one named.
func (k Catalog) planMove(c Change) (steps []Step, err error) {
	run := k.find(c.Name)
	if members := k.studies()[c.Name]; members != nil && (run == nil || !run.Active()) {
		run, c.Name = members[0], members[0].Config.Name
	}
	if run == nil {
		return nil, fmt.Errorf("%w: %q", ErrNotFound, c.Name)
	}
	shards := run.Shards(k.Partitions)
	distinct := slices.Compact(slices.Sorted(slices.Values(c.To)))
	if len(c.To) != shards || len(distinct) != shards {
		return nil, fmt.Errorf("%w: monitor %q needs %d partitions, one for each shard", ErrConflict, c.Name, shards)
	}
	if distinct[0] < 0 || distinct[shards-1] >= k.Partitions {
		return nil, fmt.Errorf("%w: the partitions are 0 to %d; `serve --partitions` adds more", ErrConflict, k.Partitions-1)
	}
	all := k.after(nil)
	bundles := bundle(all, false)
	for _, d := range all {
		tied := bundles[d.Config.Name] == bundles[c.Name] && len(d.Placed) == shards
		if tied && !slices.Equal(d.Placed, c.To) {
			steps = append(steps, moving(d, c.To))
		}
	}
	return steps, nil
}

func moving(d Definition, to []int) Step {
	s := Step{Definition: d, Effect: "moved", From: d.Placed, Note: fmt.Sprintf("from partition %v to %v", d.Placed, to)}
	s.Placed = to
	return s
}

// planGrow spreads the sources evenly, and leaves alone a monitor that has a `partition` or shards.
// It has a step for every monitor, since a place that was worked out from the old number must now be stored.
func (k Catalog) planGrow(c Change) ([]Step, error) {
	if c.Partitions <= k.Partitions || c.Partitions > MaxPartitions {
		return nil, fmt.Errorf("%w: there are %d partitions, and can be up to %d", ErrConflict, k.Partitions, MaxPartitions)
	}
	all := k.after(nil)
	labels := bundle(all, true)
	members, fixed := map[string][]int{}, map[string]bool{}
	for i, d := range all {
		label := labels[d.Config.Name]
		members[label] = append(members[label], i)
		together := slices.Equal(d.Placed, all[members[label][0]].Placed)
		fixed[label] = fixed[label] || d.Config.Partition != nil || len(d.Placed) > 1 || !d.Active() || !together
	}
	k.Partitions = c.Partitions
	loads, steps := k.loads(all), make([]Step, len(all))
	for i, d := range all {
		steps[i].Definition = d
	}
	for i, first := range slices.Backward(all) {
		label := labels[first.Config.Name]
		if fixed[label] || members[label][0] != i {
			continue
		}
		sources := map[string]bool{}
		for _, member := range members[label] {
			sources[all[member].Config.Source] = true
		}
		delete(sources, "")
		from, to := first.Placed[0], loads.lightest()
		if len(loads[to])+len(sources) >= len(loads[from]) {
			continue
		}
		for _, member := range members[label] {
			steps[member] = moving(all[member], []int{to})
			delete(loads[from], all[member].Config.Source)
			loads.add(steps[member].Definition)
		}
	}
	return steps, nil
}
