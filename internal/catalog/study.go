package catalog

import "slices"

// Current returns the test of whether a monitor belongs to its study as that now stands, given all that ever did.
// A metric that was taken off the study is archived before the rest, or left behind in an earlier run.
func Current(members []Definition) func(Definition) bool {
	run := 0
	for _, d := range members {
		run = max(run, d.Run)
	}
	active := slices.ContainsFunc(members, func(d Definition) bool { return d.Active() })
	return func(d Definition) bool { return d.Active() || !active && d.Run == run }
}
