package config

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
	"github.com/monitord/monitord/stream/row"
)

// Where lists, for each field, the values that a row may have there. A value is a label, or compares numbers: ">30".
type Where map[string][]string

// Conditions returns one condition for each field, in order of name. A row must meet them all.
func (w Where) Conditions() []Condition {
	var conditions []Condition
	for _, field := range slices.Sorted(maps.Keys(w)) {
		conditions = append(conditions, newCondition(field, w[field]))
	}
	return conditions
}

// Condition is what a where asks of one field. It is safe for concurrent use.
type Condition struct {
	Field string

	// labels has comparisons too: in a column of age groups, "<65" is a label.
	labels map[string]bool
	spans  []span
	words  []string
}

// span is the numbers from lo to hi, both included. A strict bound has been moved to the next float.
type span struct{ lo, hi float64 }

func (s span) meet(other span) span { return span{max(s.lo, other.lo), min(s.hi, other.hi)} }

func (s span) empty() bool { return s.lo > s.hi }

func newCondition(field string, values []string) Condition {
	c := Condition{Field: field, labels: map[string]bool{}}
	for _, value := range values {
		c.labels[value], c.labels[string(row.Fold(nil, []byte(value)))] = true, true
		spans, words := parseComparison(value)
		c.spans, c.words = append(c.spans, spans...), append(c.words, words)
	}
	// Either of ">=18" and "<65" is true of every number, so whoever lists the two means both.
	if len(values) == 2 && len(c.spans) == 2 {
		a, b := c.spans[0], c.spans[1]
		if both := a.meet(b); !both.empty() && math.IsInf(min(a.lo, b.lo), -1) && math.IsInf(max(a.hi, b.hi), 1) {
			c.spans, c.words = []span{both}, []string{strings.Join(c.words, " and ")}
		}
	}
	return c
}

const comparisonPattern = `(<=|>=|!=|==|<|>|=|≤|≥)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)`

var (
	oneComparison = regexp.MustCompile(comparisonPattern)
	comparisons   = regexp.MustCompile(`^\s*` + comparisonPattern + `(\s*(,|and|&&?)?\s*` + comparisonPattern + `)*\s*$`)
)

// parseComparison reads ">30" or ">=18 <65". Any other value is a label, and has no spans.
func parseComparison(value string) (spans []span, words string) {
	if !comparisons.MatchString(value) {
		return nil, value
	}
	least, most := math.Inf(-1), math.Inf(1)
	spans = []span{{least, most}}
	var parts []string
	for _, match := range oneComparison.FindAllStringSubmatch(value, -1) {
		x, _ := strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
		below, above := span{least, math.Nextafter(x, least)}, span{math.Nextafter(x, most), most}
		allowed, relation := []span{{x, x}}, "equal to"
		switch match[1] {
		case "<":
			allowed, relation = []span{below}, "below"
		case ">":
			allowed, relation = []span{above}, "above"
		case "<=", "≤":
			allowed, relation = []span{{least, x}}, "at most"
		case ">=", "≥":
			allowed, relation = []span{{x, most}}, "at least"
		case "!=":
			allowed, relation = []span{below, above}, "a number other than"
		}
		spans, parts = intersect(spans, allowed), append(parts, relation+" "+plain.Exact(x))
	}
	return spans, strings.Join(parts, " and ")
}

func intersect(these, those []span) (common []span) {
	for _, a := range these {
		for _, b := range those {
			if both := a.meet(b); !both.empty() {
				common = append(common, both)
			}
		}
	}
	return common
}

// Matches reports whether a cell with this text meets the condition. Labels match whatever their case and spacing.
func (c Condition) Matches(text []byte) bool {
	if c.labels[string(text)] {
		return true
	}
	if len(c.spans) > 0 {
		if x, err := (row.Cell{Kind: row.Text, Text: text}).Float(); err == nil {
			return within(c.spans, x)
		}
	}
	var buffer [64]byte
	return c.labels[string(row.Fold(buffer[:0], text))]
}

// Compares reports whether any of its values compares numbers.
func (c Condition) Compares() bool { return len(c.spans) > 0 }

// String gives "age is above 30" or "country is UK or NO".
func (c Condition) String() string { return c.Field + " is " + plain.List(c.words, "or") }

// overlaps reports whether some cell meets both conditions.
func (c Condition) overlaps(other Condition) bool {
	for _, pair := range [][2]Condition{{c, other}, {other, c}} {
		for label := range pair[0].labels {
			if pair[1].Matches([]byte(label)) {
				return true
			}
		}
	}
	return len(intersect(c.spans, other.spans)) > 0
}

// excludes reports whether no row can meet both.
func (w Where) excludes(other Where) bool {
	return slices.ContainsFunc(w.Conditions(), func(c Condition) bool {
		return len(other[c.Field]) > 0 && !c.overlaps(newCondition(c.Field, other[c.Field]))
	})
}

// canonical is equal for any two orders of the same values.
func (w Where) canonical() Where {
	sortedValues := Where{}
	for field, values := range w {
		sortedValues[field] = sorted(values)
	}
	return sortedValues
}

func (w Where) check(p problems) {
	for _, field := range slices.Sorted(maps.Keys(w)) {
		if len(w[field]) == 0 {
			p.add(field, "lists no value, so no row would count: list some, or remove it")
		}
		for _, value := range w[field] {
			if spans, _ := parseComparison(value); len(spans) == 0 && comparisons.MatchString(value) {
				p.add(field, "no number is %.64q: for either of two comparisons, list them, as in [\"<18\", \">65\"]",
					value)
			}
		}
	}
}

// Thresholds read a number as a yes or a no, for a model whose labels compare numbers: success: ">=500".
type Thresholds struct {
	spans [2][]span // by value
}

// newThresholds returns nil if no label is a comparison.
func newThresholds(d *Design) *Thresholds {
	var t Thresholds
	for _, label := range d.Outcomes {
		if spans, _ := parseComparison(label.Text); spans != nil && (d.Binary || d.Survival) {
			t.spans[int(label.Value)] = append(t.spans[int(label.Value)], spans...)
		}
	}
	if t.spans[0] == nil && t.spans[1] == nil {
		return nil
	}
	return &t
}

// Value is 1 or 0 for a number. Where only one of those has comparisons, the other has every other number.
func (t *Thresholds) Value(x float64) (value float64, found bool) {
	for _, v := range []int{1, 0} {
		if within(t.spans[v], x) || t.spans[v] == nil && !within(t.spans[1-v], x) {
			return float64(v), true
		}
	}
	return 0, false
}

func within(spans []span, x float64) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return s.lo <= x && x <= s.hi })
}
