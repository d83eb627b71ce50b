package poll

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/source/promql"
)

// histogramFeed makes two counters of each histogram: its observations above a bound, and all of them.
// Both are exact, where a quantile would be interpolated and would hide how many requests it rests on.
func histogramFeed(name string, h config.Histogram, selector promql.Selector) feed {
	// Libraries write the bound 1 as "1" or "1.0". A native histogram has no le.
	plain, short := strconv.FormatFloat(*h.Above, 'f', -1, 64), strconv.FormatFloat(*h.Above, 'g', -1, 64)
	pattern := fmt.Sprintf(`%s(\.0*|0*)|%s|\+Inf|`, regexp.QuoteMeta(plain), regexp.QuoteMeta(short))
	return feed{
		key: "histograms." + name, fields: []string{name, name + config.PolledOf},
		selector: selector.Where(model.BucketLabel, pattern),
		counters: func(m model.Matrix) ([][]*model.SampleStream, error) { return splitHistograms(m, *h.Above) },
	}
}

// splitHistograms returns the counters above the bound and those of all. It leaves out, with an error, the
// histograms that don't have the bound.
func splitHistograms(matrix model.Matrix, bound float64) (_ [][]*model.SampleStream, err error) {
	type scrape struct {
		series string
		at     model.Time
	}
	upToBound := map[scrape]model.SampleValue{}
	var unbounded []*model.SampleStream
	for _, s := range matrix {
		le, parseErr := strconv.ParseFloat(string(s.Metric[model.BucketLabel]), 64)
		delete(s.Metric, model.BucketLabel)
		switch series := s.Metric.String(); {
		case le == bound && parseErr == nil:
			for _, v := range s.Values {
				upToBound[scrape{series, v.Timestamp}] = v.Value
			}
		case math.IsInf(le, 1), len(s.Histograms) > 0:
			unbounded = append(unbounded, s)
		case parseErr != nil:
			err = refusef("%.200s is no histogram: name the metric that ends in _bucket", series)
		}
	}
	var above, all []*model.SampleStream
	for _, s := range unbounded {
		series, high, whole := s.Metric.String(), &model.SampleStream{Metric: s.Metric}, &model.SampleStream{Metric: s.Metric}
		add := func(at model.Time, count, low model.SampleValue) {
			high.Values = append(high.Values, model.SamplePair{Timestamp: at, Value: max(count-low, 0)})
			whole.Values = append(whole.Values, model.SamplePair{Timestamp: at, Value: count})
		}
		for _, v := range s.Values {
			if low, ok := upToBound[scrape{series, v.Timestamp}]; ok {
				add(v.Timestamp, v.Value, low)
			}
		}
		if len(s.Values) > 0 && len(whole.Values) == 0 {
			err = refusef("%.200s has no bucket with le = %g: set above to one of its bounds", series, bound)
		}
		for _, v := range s.Histograms {
			low, failure := nativeUpTo(v.Histogram, bound)
			if failure != nil {
				err = refusef("%.200s %w", series, failure)
				continue
			}
			add(v.Timestamp, model.SampleValue(v.Histogram.Count), low)
		}
		above, all = append(above, high), append(all, whole)
	}
	return [][]*model.SampleStream{above, all}, err
}

// nativeUpTo counts the observations of a native histogram that are at most the bound.
func nativeUpTo(h *model.SampleHistogram, bound float64) (count model.SampleValue, err error) {
	for _, b := range h.Buckets {
		if float64(b.Upper) <= bound {
			count += model.SampleValue(b.Count)
		} else if float64(b.Lower) < bound {
			return 0, fmt.Errorf("has a bucket from %g to %g: set above to one of these, or to a power of two", b.Lower, b.Upper)
		}
	}
	return count, nil
}
