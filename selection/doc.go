// Package selection corrects for picking winners. It controls error across a [Family] of hypotheses, and gives
// estimates and intervals that allow for the fact that a result was reported because it was large.
//
// docs/methods/selection.md has the methods. "The lecture" is "Bayes and selection", which that page describes.
package selection
