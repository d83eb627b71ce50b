package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/monitord/monitord/internal/base/plain"
)

// Reading says how the outcome's cell in a row becomes a number.
type Reading struct {
	// Outcomes are the labels that the cell may hold. With none, it holds a number.
	Outcomes []Label
	// LabelHint tells someone whose label is not among them what to set. It may be empty.
	LabelHint string
}

// Label is one thing that an outcome's cell may say.
type Label struct {
	Text  string
	Value float64
	// Entry says that a participant is at risk from now on. Such a label has no value.
	Entry bool
}

// Label returns the first label that stands for a value, or "" if none does.
func (r Reading) Label(value float64) string {
	for _, label := range r.Outcomes {
		if label.Value == value && !label.Entry {
			return label.Text
		}
	}
	return ""
}

// numbered gives each label its place in the list as its value.
func numbered(texts []string) Reading {
	r := Reading{Outcomes: make([]Label, len(texts))}
	for i, text := range texts {
		r.Outcomes[i] = Label{Text: text, Value: float64(i)}
	}
	return r
}

// A meaning is one of the two things that a yes-or-no cell can say.
type meaning struct {
	key        string   // that lists its labels in a config
	own, usual []string // the user's labels replace the usual ones
}

// labels drops a usual label that the user has taken for the other meaning: 1 may mean failure.
func (m meaning) labels(other meaning) []string {
	if len(m.own) > 0 {
		return m.own
	}
	return slices.DeleteFunc(slices.Clone(m.usual), other.takes)
}

func (m meaning) takes(label string) bool {
	return slices.ContainsFunc(m.own, func(own string) bool { return strings.EqualFold(own, label) })
}

// dichotomy is an outcome that is read as 1 or 0.
type dichotomy struct{ one, zero meaning }

func (d dichotomy) reading() Reading {
	r := Reading{LabelHint: fmt.Sprintf("%s and %s name other labels", d.one.key, d.zero.key)}
	for _, text := range d.one.labels(d.zero) {
		r.Outcomes = append(r.Outcomes, Label{Text: text, Value: 1})
	}
	for _, text := range d.zero.labels(d.one) {
		r.Outcomes = append(r.Outcomes, Label{Text: text})
	}
	return r
}

// check refuses half of a reversed coding, under which every row with the other label would be refused.
func (d dichotomy) check(refuse Refuse) {
	for _, pair := range [][2]meaning{{d.one, d.zero}, {d.zero, d.one}} {
		given, other := pair[0], pair[1]
		if i := slices.IndexFunc(other.usual, given.takes); i >= 0 && len(other.own) == 0 {
			refuse(other.key, "is missing: %s has %s, which usually means the opposite, so say what the other rows hold",
				given.key, other.usual[i])
		}
	}
	refuse.Distinct(d.zero.key, slices.Concat(d.one.own, d.zero.own))
}

// sentence gives "A success is Y. A failure is N."
func (d dichotomy) sentence(one, zero string) []string {
	return []string{fmt.Sprintf("%s is %s. %s is %s.",
		one, d.one.words(d.zero), zero, d.zero.words(d.one))}
}

func (m meaning) words(other meaning) string {
	compares := func(label string) bool { return strings.IndexAny(label, "<>=!≤≥") == 0 }
	if slices.ContainsFunc(other.own, compares) && !slices.ContainsFunc(m.own, compares) {
		return plain.List(append(slices.Clone(m.own), "any other number"), "or")
	}
	return plain.List(m.labels(other), "or")
}

// Distinct refuses a list of labels in which one is blank or repeated.
func (refuse Refuse) Distinct(key string, labels []string) {
	seen := map[string]bool{}
	for _, label := range labels {
		if trimmed := strings.TrimSpace(label); seen[trimmed] {
			refuse(key, "%q stands for two things: remove one of them", label)
		} else if trimmed == "" {
			refuse(key, "a label can't be blank")
		} else {
			seen[trimmed] = true
		}
	}
}

func sorted(labels []string) []string { return slices.Sorted(slices.Values(labels)) }
