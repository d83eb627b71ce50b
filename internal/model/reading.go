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

// ownOrUsual lets the user's labels for a value replace the usual ones. A usual label that the user has
// taken for the other value is dropped: 1 may mean failure.
func ownOrUsual(value float64, own, taken []string, usual ...string) (labels []Label) {
	if len(own) == 0 {
		own = slices.DeleteFunc(usual, func(label string) bool {
			return slices.ContainsFunc(taken, func(t string) bool { return strings.EqualFold(t, label) })
		})
	}
	for _, text := range own {
		labels = append(labels, Label{Text: text, Value: value})
	}
	return labels
}

// meaning gives the sentence "A success is Y or yes.", or none if there are no labels.
func meaning(subject string, labels []string) []string {
	if len(labels) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is %s.", subject, plain.List(labels, "or"))}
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
