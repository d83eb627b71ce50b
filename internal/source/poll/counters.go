package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/source/promql"
)

const (
	// memory is the longest gap in a series across which its increase is still counted.
	memory = 6 * time.Hour
	// pageLength is the most time that one request covers.
	pageLength = 15 * time.Minute
	// maxSeries bounds the series remembered, those that have ended within memory included.
	maxSeries = 500_000
)

var errNoSamples = errors.New("the answer holds no samples: check the url")

// counters reads raw samples and counts the increases between them. PromQL's increase() won't do:
// it extrapolates, and misses what happens between one range and the next.
type counters struct {
	server v1.API
	feeds  []feed
	by     []string

	last map[target]map[seriesID]sample
	upTo time.Time // of the samples that last has seen
}

// A feed is one selector of the config, which gives some fields of a row.
type feed struct {
	key      string // in the config
	fields   []string
	selector promql.Selector
	// counters returns the series that add to each field, and an error if it had to leave some out.
	counters func(model.Matrix) ([][]*model.SampleStream, error)
}

type sample struct {
	at    int64 // Unix milliseconds
	value float64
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

func countsReader(server v1.API, source *config.Prometheus) (reader, error) {
	c := &counters{server: server, by: source.By}
	for field, text := range source.Counters {
		selector, _ := promql.ParseSelector(text) // the config is checked
		c.feeds = append(c.feeds, feed{"counters." + field, []string{field}, selector, asTheyAre})
	}
	for name, h := range source.Histograms {
		selector, _ := promql.ParseSelector(h.Buckets)
		c.feeds = append(c.feeds, histogramFeed(name, h, selector))
	}
	return c.read, nil
}

func asTheyAre(m model.Matrix) ([][]*model.SampleStream, error) {
	return [][]*model.SampleStream{m}, nil
}

func (c *counters) read(ctx context.Context, from, to time.Time) ([]row, error) {
	// At the start, or after half a step, going through the past again finds where each series stood.
	if c.upTo.IsZero() || c.upTo.After(from) {
		c.last, c.upTo = map[target]map[seriesID]sample{}, from.Add(-memory)
	}
	if err := c.advance(ctx, from, nil); err != nil {
		return nil, err
	}
	groups := map[string]*group{}
	if err := c.advance(ctx, to, groups); err != nil {
		return nil, err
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

// advance adds the increases from upTo until to to their groups. With no groups it only finds where series stand.
func (c *counters) advance(ctx context.Context, to time.Time, groups map[string]*group) error {
	for c.upTo.Before(to) {
		if left := c.forgetBefore(c.upTo.Add(-memory)); left > maxSeries {
			return fmt.Errorf("the counters have had %d series within %s, and the limit is %d: select fewer", left, config.Duration(memory), maxSeries)
		}
		length := min(to.Sub(c.upTo), pageLength)
		readings, err := c.fetch(ctx, length, groups)
		if err != nil {
			return err
		}
		slices.SortFunc(readings, func(a, b reading) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.target, b.target)) })
		for len(readings) > 0 {
			size := 1
			for size < len(readings) && readings[size].at == readings[0].at && readings[size].target == readings[0].target {
				size++
			}
			c.count(readings[:size])
			readings = readings[size:]
		}
		c.upTo = c.upTo.Add(length)
	}
	return nil
}

// count adds up the increases in one scrape of one target.
func (c *counters) count(scrape []reading) {
	last := c.last[scrape[0].target]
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
		if before := last[r.seriesID]; previous > 0 && r.group != nil {
			if r.value < before.value {
				before.value = 0
			}
			r.group.numbers[r.field] += r.value - before.value
			r.group.covered[r.seriesID] += r.at - previous
			if since := time.UnixMilli(cmp.Or(before.at, previous)); r.group.since.IsZero() || since.Before(r.group.since) {
				r.group.since = since
			}
		}
	}
	if restarted || last == nil { // after a restart, a series that is missing now will begin again from zero
		last = map[seriesID]sample{}
		c.last[scrape[0].target] = last
	}
	for _, r := range scrape {
		last[r.seriesID] = r.sample
	}
}

// forgetBefore returns how many series are left.
func (c *counters) forgetBefore(t time.Time) (left int) {
	maps.DeleteFunc(c.last, func(_ target, last map[seriesID]sample) bool {
		maps.DeleteFunc(last, func(_ seriesID, s sample) bool { return s.at < t.UnixMilli() })
		left += len(last)
		return len(last) == 0
	})
	return left
}

// fetch returns the samples of the next length of time.
func (c *counters) fetch(ctx context.Context, length time.Duration, groups map[string]*group) (readings []reading, err error) {
	for _, f := range c.feeds {
		value, err := query(ctx, c.server, f.selector.Over(length), c.upTo.Add(length))
		matrix, ok := value.(model.Matrix)
		if err != nil || !ok {
			// No refusal: leaving out the step would lose its counts.
			return nil, fmt.Errorf("%s: %s", f.key, cmp.Or(err, errNoSamples).Error())
		}
		byField, err := f.counters(matrix)
		if err != nil && groups != nil {
			return nil, fmt.Errorf("%s: %w", f.key, err)
		}
		for i, field := range f.fields {
			for _, s := range byField[i] {
				readings = c.appendReadings(readings, field, s, groups)
			}
		}
	}
	return readings, nil
}

func (c *counters) appendReadings(readings []reading, field string, s *model.SampleStream, groups map[string]*group) []reading {
	r := reading{seriesID: seriesID{field, s.Metric.String()}}
	if r.target = target(r.labels); s.Metric[model.InstanceLabel] != "" {
		r.target = target(fmt.Sprintf("%q %q", s.Metric[model.JobLabel], s.Metric[model.InstanceLabel]))
	}
	if groups != nil {
		r.group = c.groupOf(groups, s.Metric)
	}
	for _, v := range s.Values {
		r.sample = sample{int64(v.Timestamp), float64(v.Value)}
		if finite(v.Value) && r.at > c.upTo.UnixMilli() { // before Prometheus 3, a range includes its start
			readings = append(readings, r)
		}
	}
	return readings
}

func (c *counters) groupOf(groups map[string]*group, labels model.Metric) *group {
	kept := model.Metric{}
	for _, name := range c.by {
		kept[model.LabelName(name)] = labels[model.LabelName(name)]
	}
	id := kept.String()
	if groups[id] == nil {
		groups[id] = &group{row{labels: kept, numbers: map[string]float64{}}, map[seriesID]int64{}}
		for _, f := range c.feeds {
			for _, field := range f.fields {
				groups[id].numbers[field] = 0
			}
		}
	}
	return groups[id]
}
