// Package promql says which samples a query reads, by Prometheus's own parser.
package promql

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// maxLength bounds a query, and with it how deep one can be nested.
const maxLength = 64 << 10

// grammar has all that a server may have switched on. The server refuses what it lacks.
var grammar = parser.NewParser(parser.Options{EnableExperimentalFunctions: true, EnableBinopFillModifiers: true})

// Query is an expression that gives numbers, from samples at a fixed distance from the time of its evaluation.
type Query struct {
	// Range is the most time that any one selector covers, with the subqueries around it.
	Range time.Duration
	// Span is the shortest step at which no sample is read by two steps. Offsets can make it longer than Range.
	Span time.Duration
	// Offset is how long before the time of evaluation the earliest selector ends.
	Offset time.Duration

	text string
	bare []*parser.VectorSelector // those with no range, in order
}

// A period is the samples from Oldest before the time of evaluation until Newest before it.
type period struct{ oldest, newest time.Duration }

var (
	errArithmetic = errors.New("has arithmetic in a range or an offset: write its result, such as 5m")
	errFixedTime  = errors.New("reads the same samples at every step, which overstates the evidence: remove the @ and its time")
)

func parse(text string) (parser.Expr, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("is longer than %d KiB: move parts of it to recording rules", maxLength>>10)
	}
	expr, err := grammar.ParseExpr(text)
	if err != nil {
		return nil, fmt.Errorf("is not PromQL: %.300s", err.Error())
	}
	return expr, nil
}

// Parse returns an error that continues a sentence about the query.
func Parse(text string) (*Query, error) {
	expr, err := parse(text)
	if err != nil {
		return nil, err
	}
	if kind := expr.Type(); kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return nil, fmt.Errorf("gives a %s, not a number: wrap it in a function such as avg_over_time", parser.DocumentedType(kind))
	}
	q, byMetric := &Query{text: text}, map[string]period{}
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		var read period
		if read, err = periodOf(selector, path); err != nil {
			return err
		}
		q.Range, q.Offset = max(q.Range, read.oldest-read.newest), max(q.Offset, read.newest)
		if isBare(path) {
			q.bare = append(q.bare, selector)
		}
		read.oldest = max(read.oldest, read.newest+time.Second) // a single sample takes time too
		if earlier, ok := byMetric[metricOf(selector)]; ok {
			read = period{max(read.oldest, earlier.oldest), min(read.newest, earlier.newest)}
		}
		byMetric[metricOf(selector)], q.Span = read, max(q.Span, read.oldest-read.newest)
		return nil
	})
	slices.SortFunc(q.bare, func(a, b *parser.VectorSelector) int { return int(a.PosRange.Start - b.PosRange.Start) })
	return q, err
}

// periodOf adds up the ranges and offsets on the way from the root to a selector.
func periodOf(selector *parser.VectorSelector, path []parser.Node) (read period, err error) {
	add := func(length, offset time.Duration, fixed *int64, computed ...*parser.DurationExpr) {
		read = period{read.oldest + length + offset, read.newest + offset}
		if fixed != nil {
			err = errFixedTime
		} else if slices.ContainsFunc(computed, func(e *parser.DurationExpr) bool { return e != nil }) {
			err = errArithmetic
		}
	}
	add(0, selector.OriginalOffset, selector.Timestamp, selector.OriginalOffsetExpr)
	for _, node := range path {
		switch n := node.(type) {
		case *parser.MatrixSelector:
			add(n.Range, 0, nil, n.RangeExpr)
		case *parser.SubqueryExpr:
			add(n.Range, n.OriginalOffset, n.Timestamp, n.RangeExpr, n.OriginalOffsetExpr)
		}
	}
	if err == nil && read.newest < 0 {
		err = errors.New("reads samples that have yet to come: remove the negative offset")
	}
	return read, err
}

// metricOf is empty for a selector that can match several metrics.
func metricOf(selector *parser.VectorSelector) string {
	for _, m := range selector.LabelMatchers {
		if m.Name == "__name__" && m.Type == labels.MatchEqual {
			return m.Value
		}
	}
	return ""
}

// isBare reports whether a selector below these nodes stands for its newest value. The functions named look at
// the selector itself.
func isBare(path []parser.Node) bool {
	for _, node := range slices.Backward(path) {
		switch n := node.(type) {
		case *parser.ParenExpr:
			continue
		case *parser.MatrixSelector:
			return false
		case *parser.Call:
			return !slices.Contains([]string{"timestamp", "absent", "info"}, n.Func.Name)
		}
		break
	}
	return true
}

// Within returns the query with each bare selector held to samples that are less than a step old. By default
// a server repeats a sample for five minutes, and not all heed a request for less.
func (q *Query) Within(step time.Duration) string {
	text := q.text
	for _, selector := range slices.Backward(q.bare) {
		// Before Prometheus 3 a range includes its start. The `and` keeps a series from outliving its stale marker.
		recent := &parser.MatrixSelector{VectorSelector: selector, Range: step - time.Millisecond}
		at := selector.PosRange
		text = fmt.Sprintf("%s(%s and last_over_time(%s))%s", text[:at.Start], selector, recent, text[at.End:])
	}
	return text
}

// Selector is a set of series, with no function, range or offset.
type Selector struct{ parser.VectorSelector }

// ParseSelector reports whether the text is such a selector.
func ParseSelector(text string) (Selector, bool) {
	expr, _ := parse(text)
	s, ok := expr.(*parser.VectorSelector)
	if !ok || s.OriginalOffset != 0 || s.OriginalOffsetExpr != nil || s.Timestamp != nil || s.StartOrEnd != 0 || s.Anchored || s.Smoothed {
		return Selector{}, false
	}
	return Selector{*s}, true
}

// Tests reports whether the selector has a condition on a label.
func (s Selector) Tests(label string) bool {
	return slices.ContainsFunc(s.LabelMatchers, func(m *labels.Matcher) bool { return m.Name == label })
}

// Where narrows the selector to series whose label matches a valid regular expression.
func (s Selector) Where(label, pattern string) Selector {
	s.LabelMatchers = append(slices.Clip(s.LabelMatchers), labels.MustNewMatcher(labels.MatchRegexp, label, pattern))
	return s
}

// Over is the query for the selector's raw samples over a length of time.
func (s Selector) Over(length time.Duration) string {
	return (&parser.MatrixSelector{VectorSelector: &s.VectorSelector, Range: length}).String()
}
