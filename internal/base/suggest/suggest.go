// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed keeps a message readable when there are hundreds of names.
const maxListed = 30

// Fix words the likely fix for an unknown name: the nearest known one or, if none is near, all of them.
func Fix(name string, known []string) string {
	if nearest, ok := Nearest(name, known); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	switch {
	case len(known) == 0:
		return "there are none to choose from"
	case len(known) > maxListed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(known[:maxListed], ", "), len(known)-maxListed)
	}
	return "choose from " + strings.Join(known, ", ")
}

// Nearest returns the known name that is within a few slips of name, or that starts with it.
func Nearest(name string, known []string) (nearest string, ok bool) {
	name = strings.ToLower(name)
	fewest := min(3, (len(name)+1)/3) + 1
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(name) > len(lower)+fewest {
			continue
		}
		slips := levenshtein.ComputeDistance(name, lower)
		if len(name) > 3 && (strings.HasPrefix(lower, name) || slips == 2 && letters(name) == letters(lower)) {
			slips = min(slips, 1)
		}
		if slips < fewest {
			nearest, fewest, ok = candidate, slips, true
		}
	}
	return nearest, ok
}

// letters is the same for two names that differ by a swap.
func letters(name string) string { return string(slices.Sorted(slices.Values([]rune(name)))) }
