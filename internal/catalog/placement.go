package catalog

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// MaxPartitions is far above the workers of any cluster.
const MaxPartitions = 64

// Partitions lists the partition of each of the monitor's shards, in a cluster of so many.
func (d Definition) Partitions(partitions int) []int {
	if d.Placed != nil {
		return d.Placed
	}
	c := d.Config
	if len(d.Parts) > 0 {
		c = d.Parts[0]
	}
	home := int(xxhash.Sum64String(c.Source) % uint64(partitions))
	if c.Member != nil { // its study's other metrics may have other sources
		home = int(xxhash.Sum64String(c.StudyName()) % uint64(partitions))
	}
	if c.Partition != nil {
		home = *c.Partition
	}
	return consecutive(home, d.Shards(partitions), partitions)
}

func consecutive(home, shards, partitions int) []int {
	list := make([]int, shards)
	for shard := range list {
		list[shard] = (home + shard) % partitions
	}
	return list
}

// Shards is the number of partitions that share the keys. A config that was written for a cluster runs whole on
// one machine.
func (d Definition) Shards(partitions int) int {
	switch {
	case d.Placed != nil:
		return len(d.Placed)
	case len(d.Config.By) == 0:
		return 1
	}
	return min(max(d.Config.Shards, 1), partitions)
}

// Shard says which share of the keys a partition keeps, if any.
func (d Definition) Shard(partition, partitions int) (shard int, kept bool) {
	shard = slices.Index(d.Partitions(partitions), partition)
	return shard, shard >= 0
}

// place gives each new run its partitions. Monitors of one source go together, so that its messages are read
// once, and a new source goes to the partition that has the fewest.
func (k Catalog) place(steps []Step) {
	after := k.after(steps)
	bundles, loads := bundle(after, true), k.loads(after)
	homes := map[string]int{} // by bundle
	for _, d := range slices.Backward(after) {
		if d.Placed != nil && d.Active() {
			homes[bundles[d.Config.Name]] = d.Placed[0]
		}
	}
	for _, d := range after {
		if d.Placed == nil && d.Config.Partition != nil {
			homes[bundles[d.Config.Name]] = *d.Config.Partition % k.Partitions
		}
	}
	for i := range steps {
		s := &steps[i]
		if s.Placed != nil || len(s.Parts) > 0 {
			continue
		}
		home, known := homes[bundles[s.Config.Name]]
		if s.Config.Partition != nil {
			home = *s.Config.Partition
		} else if !known {
			home = loads.lightest()
		}
		if !known {
			homes[bundles[s.Config.Name]] = home
		}
		s.Placed = consecutive(home, s.Shards(k.Partitions), k.Partitions)
		loads.add(s.Definition)
	}
	placed := byName(k.after(steps))
	for i := range steps {
		if s := &steps[i]; s.Fresh && len(s.Parts) > 0 {
			s.Placed = placed[s.Parts[0].Name].Placed[:1]
		}
	}
}

// after lists every monitor as it is once the steps are taken. Only new runs lack Placed.
func (k Catalog) after(steps []Step) []Definition {
	list, index := make([]Definition, len(k.Runs)), map[string]int{}
	for i, run := range k.Runs {
		list[i], index[run.Config.Name] = run.Definition, i
		list[i].Placed = run.Partitions(k.Partitions)
	}
	for _, s := range steps {
		if i, ok := index[s.Config.Name]; ok {
			list[i] = s.Definition
		} else {
			list = append(list, s.Definition)
		}
	}
	return list
}

func byName(list []Definition) map[string]Definition {
	named := make(map[string]Definition, len(list))
	for _, d := range list {
		named[d.Config.Name] = d
	}
	return named
}

// bundle gives each monitor a label that it shares with those that belong on one partition with it: the metrics of
// a study, the parts of a combination and, if asked, the readers of a source that have no `partition` of their own.
func bundle(monitors []Definition, bySource bool) map[string]string {
	parent := map[string]string{}
	var root func(string) string
	root = func(name string) string {
		if up, ok := parent[name]; ok {
			parent[name] = root(up)
			return parent[name]
		}
		return name
	}
	join := func(a, b string) {
		if a, b = root(a), root(b); a != b {
			parent[a] = b
		}
	}
	for _, d := range monitors {
		c := d.Config
		if bySource && d.Active() && c.Partition == nil && c.Source != "" {
			join(c.Name, "source "+c.Source) // no name has a space
		}
		if c.Member != nil {
			join(c.Name, "study "+c.StudyName())
		}
		for _, part := range c.Combine {
			join(c.Name, part)
		}
	}
	labels := make(map[string]string, len(monitors))
	for _, d := range monitors {
		labels[d.Config.Name] = root(d.Config.Name)
	}
	return labels
}

// loads has the sources that each partition reads.
type loads []map[string]bool

func (k Catalog) loads(monitors []Definition) loads {
	l := make(loads, k.Partitions)
	for i := range l {
		l[i] = map[string]bool{}
	}
	for _, d := range monitors {
		l.add(d)
	}
	return l
}

func (l loads) add(d Definition) {
	for _, partition := range d.Placed {
		if d.Active() && d.Config.Source != "" {
			l[partition][d.Config.Source] = true
		}
	}
}

func (l loads) lightest() (lightest int) {
	for i := range l {
		if len(l[i]) < len(l[lightest]) {
			lightest = i
		}
	}
	return lightest
}

// checkPlacement refuses a combination that is apart from what it combines.
func (k Catalog) checkPlacement(steps []Step) error {
	after := byName(k.after(steps))
	for _, s := range steps {
		for _, part := range s.Parts {
			if s.Fresh && !slices.Equal(after[part.Name].Partitions(k.Partitions), s.Partitions(k.Partitions)[:1]) {
				return fmt.Errorf("monitor %q: %w: the monitors that it combines must be whole on one partition; "+
					"give them no `shards`, and the same `partition` or `monitord monitors move`", s.Config.Name, ErrConflict)
			}
		}
	}
	return nil
}
