package poll

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
)

const (
	// memory is the longest gap in a series across which its increase is still counted.
	memory = 24 * time.Hour
	// maxSeries bounds the series remembered, those that have ended within memory included.
	maxSeries = 500_000
)

// counters reads raw samples and counts the increases between them. PromQL's increase() won't do:
// it extrapolates, and misses what happens between one range and the next.
type counters struct {
	server    prometheus
	selectors map[string]string
	by        []string
	last      map[target]map[seriesID]sample // nil until the first step
}

// A target is what one scrape reads. A series with no instance label is a target of its own.
type target string

type seriesID struct{ field, labels string }

// A reading is a sample of a series that adds to a field of the row of its group.
type reading struct {
	sample
	seriesID
	target target
	group  *group
}

type group struct {
	row
	covered map[seriesID]int64 // the milliseconds over which each series was counted
}

func newCounters(server prometheus, source *config.Prometheus) *counters {
	return &counters{server: server, selectors: source.Counters, by: source.By}
}

func (c *counters) read(ctx context.Context, from, to time.Time) ([]row, error) {
	if c.last == nil {
		if err := c.recall(ctx, from); err != nil {
			return nil, err
		}
	}
	c.forgetBefore(from.Add(-memory))
	readings, groups, err := c.fetch(ctx, to, func(selector string) string {
		return fmt.Sprintf("%s[%s]", selector, seconds(to.Sub(from)))
	})
	if err != nil {
		return nil, err
	}
	// Before version 3, a range includes its start.
	readings = slices.DeleteFunc(readings, func(r reading) bool { return r.at <= from.UnixMilli() })
	if remembered := c.remembered(); remembered > maxSeries {
		return nil, refusef("the counters have had %d series within %s, and the limit is %d: select fewer", remembered, config.Duration(memory), maxSeries)
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.target, b.target)) })
	for len(readings) > 0 {
		size := 1
		for size < len(readings) && readings[size].at == readings[0].at && readings[size].target == readings[0].target {
			size++
		}
		c.count(readings[:size])
		readings = readings[size:]
	}

	var rows []row
	for _, g := range groups {
		if len(g.covered) > 0 {
			g.numbers[config.PolledSeconds] = float64(slices.Max(slices.Collect(maps.Values(g.covered)))) / 1000
			rows = append(rows, g.row)
		}
	}
	return rows, nil
}

// count adds up the increases in one scrape of one target.
func (c *counters) count(scrape []reading) {
	last := c.lastOf(scrape[0].target)
	var previous int64 // when a series of this scrape was last seen
	restarted := false
	for _, r := range scrape {
		if before, known := last[r.seriesID]; known {
			previous = max(previous, before.at)
			restarted = restarted || r.value < before.value
		}
	}
	for _, r := range scrape {
		// A series that appears beside known ones was created by its first event, and counts from zero.
		// If all are new, the target was discovered or relabelled, and their values are history.
		if before := last[r.seriesID]; previous > 0 {
			if r.value < before.value {
				before.value = 0
			}
			r.group.numbers[r.field] += r.value - before.value
			r.group.covered[r.seriesID] += r.at - previous
		}
	}
	if restarted {
		clear(last) // a series that is missing now will begin again from zero
	}
	for _, r := range scrape {
		last[r.seriesID] = r.sample
	}
}

func (c *counters) lastOf(t target) map[seriesID]sample {
	if c.last[t] == nil {
		c.last[t] = map[seriesID]sample{}
	}
	return c.last[t]
}

// recall asks where each series stood when the last stored step ended.
func (c *counters) recall(ctx context.Context, at time.Time) error {
	readings, _, err := c.fetch(ctx, at, func(selector string) string {
		return fmt.Sprintf("last_over_time(%s[%s])", selector, seconds(memory))
	})
	if err != nil {
		return err
	}
	// That gives no sample's own time, which the first step's seconds need.
	stamps, _, err := c.fetch(ctx, at, func(selector string) string { return selector + "[5m]" })
	if err != nil {
		return err
	}
	c.last = map[target]map[seriesID]sample{}
	for _, r := range append(readings, stamps...) {
		c.lastOf(r.target)[r.seriesID] = r.sample
	}
	return nil
}

func (c *counters) forgetBefore(t time.Time) {
	maps.DeleteFunc(c.last, func(_ target, last map[seriesID]sample) bool {
		maps.DeleteFunc(last, func(_ seriesID, s sample) bool { return s.at < t.UnixMilli() })
		return len(last) == 0
	})
}

func (c *counters) remembered() (n int) {
	for _, last := range c.last {
		n += len(last)
	}
	return n
}

// fetch runs a query for each selector, and returns the samples with the empty rows that they belong to.
func (c *counters) fetch(ctx context.Context, at time.Time, query func(selector string) string) ([]reading, map[string]*group, error) {
	var readings []reading
	groups := map[string]*group{}
	for field, selector := range c.selectors {
		result, err := c.server.query(ctx, query(selector), at, 0)
		if err != nil {
			return nil, nil, fmt.Errorf("counters.%s: %w", field, err)
		}
		for _, s := range result {
			r := reading{seriesID: seriesID{field, fmt.Sprintf("%q", s.Labels)}, group: c.groupOf(groups, s.Labels)}
			if r.target = target(r.labels); s.Labels["instance"] != "" {
				r.target = target(fmt.Sprintf("%q %q", s.Labels["job"], s.Labels["instance"]))
			}
			if s.Value != nil {
				s.Values = []sample{*s.Value}
			}
			for _, r.sample = range s.Values {
				if r.finite() {
					readings = append(readings, r)
				}
			}
		}
	}
	return readings, groups, nil
}

func (c *counters) groupOf(groups map[string]*group, labels map[string]string) *group {
	kept := map[string]string{}
	for _, name := range c.by {
		kept[name] = labels[name]
	}
	id := fmt.Sprintf("%q", kept)
	if groups[id] == nil {
		groups[id] = &group{row{kept, map[string]float64{}}, map[seriesID]int64{}}
		for field := range c.selectors {
			groups[id].numbers[field] = 0
		}
	}
	return groups[id]
}
