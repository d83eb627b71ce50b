package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
)

// Run is a monitor as a change finds it.
type Run struct {
	Definition
	HasData bool
}

// Catalog is every monitor of a daemon.
type Catalog struct {
	Runs       []*Run // in order of creation
	Partitions int
	byName     map[string]*Run
}

// New returns the catalog of these runs.
func New(runs []*Run, partitions int) Catalog {
	k := Catalog{Runs: runs, Partitions: partitions, byName: map[string]*Run{}}
	for _, run := range runs {
		k.byName[run.Config.Name] = run
	}
	return k
}

func (k Catalog) find(name string) *Run { return k.byName[name] }

// Step is the part of a change that concerns one monitor.
type Step struct {
	Definition
	Effect string // empty where there is nothing for the audit log
	Note   string
	Fresh  bool // the run starts with no data
	// From is where a monitor that moves has its state.
	From []int
	// ReadFrom, unless 0, is the first of the earlier messages that the run must count before it goes on.
	ReadFrom uint64
}

// Plan works out everything that c does before any of it is done.
func (k Catalog) Plan(c Change) ([]Step, error) {
	clustered := c.Setting != nil && k.Partitions > 1
	if clustered {
		for _, run := range k.Runs {
			run.Placed = run.Partitions(k.Partitions)
			run.HasData = !slices.Contains(c.Setting.Unused, run.Config.Name)
		}
	}
	steps, err := k.planAction(c)
	if err != nil {
		return nil, err
	}
	total := len(k.Runs)
	for _, s := range steps {
		if k.find(s.Config.Name) == nil {
			total++
		}
	}
	if total > MaxMonitors {
		return nil, fmt.Errorf("%w: the limit is %d monitors", ErrConflict, MaxMonitors)
	}
	if clustered && c.Action != Grow {
		k.place(steps)
	}
	return steps, k.checkPlacement(steps)
}

func (k Catalog) planAction(c Change) (steps []Step, err error) {
	switch c.Action {
	case Look:
		return nil, nil
	case Move:
		return k.planMove(c)
	case Grow:
		return k.planGrow(c)
	case Reload, Put:
		return k.planDesigns(c)
	case Archive, Restart, AcceptGap, Allocate, PauseLearning:
		if steps, err = k.planByName(c); err != nil {
			return nil, err
		}
		return k.planCombinations(steps)
	}
	return nil, fmt.Errorf("unknown action %q", c.Action)
}

// planPuts leaves the monitors in held as they are, and adds to them any other whose design can't be put in force.
func (k Catalog) planPuts(c Change, held map[string]*conflictError) ([]Step, error) {
	holds := c.Action == Reload && c.Setting != nil
	var steps []Step
	listed := map[string]bool{}
	for _, wanted := range c.Monitors {
		if listed[wanted.Name] {
			return nil, fmt.Errorf("monitor %q is listed twice", wanted.Name)
		}
		listed[wanted.Name] = true
		s, conflict := k.planPut(c, &wanted)
		if conflict = cmp.Or(held[wanted.Name], conflict); conflict != nil && !holds {
			return nil, conflict
		} else if conflict != nil {
			s = holding(k.find(wanted.Name), &wanted, conflict)
		}
		if s.Effect != "" {
			steps = append(steps, s)
		}
	}
	for _, m := range k.Runs {
		if c.Action != Reload || listed[m.Config.Name] {
			continue
		}
		s := Step{Definition: m.Definition, Effect: "updated"}
		if m.FromFile && m.Active() {
			s = archiving(c, m, Reload)
		} else if m.Conflict == nil {
			continue
		}
		s.Conflict = nil
		steps = append(steps, s)
	}
	k.excuseCombinations(steps)
	steps, err := k.planCombinations(steps)
	if conflict, ok := errors.AsType[*conflictError](err); ok && holds && held[conflict.monitor] == nil {
		held[conflict.monitor] = conflict
		return k.planPuts(c, held)
	}
	return steps, err
}

func (k Catalog) planPut(c Change, wanted *config.Monitor) (Step, *conflictError) {
	old := k.find(wanted.Name)
	if old == nil {
		d := Definition{Config: wanted, Run: 1, Started: c.Time.UTC(), FromFile: c.Action == Reload}
		s := Step{Definition: d, Effect: "created", Fresh: true}
		s.startFrom(c)
		return s, nil
	}
	s := Step{Definition: old.Definition, Effect: "updated"}
	if conflict := checkOwner(c, old, wanted); conflict != nil {
		return s, conflict
	}
	s.Config = wanted
	if c.Action == Reload {
		s.FromFile, s.Conflict = true, nil
	} else if c.Setting != nil {
		s.inherit(&old.Definition)
	}
	// A file that still lists a monitor doesn't undo archiving it by hand.
	if !old.Active() && (old.ArchivedBy == Reload || c.Action == Put) {
		s.ArchivedBy = ""
		s.catchUp(c)
	}
	if wanted.Fingerprint() != old.Config.Fingerprint() {
		if old.HasData {
			return s, hasDataConflict(old.Config, wanted)
		}
		s.Fresh, s.Parts, s.Placed = true, nil, old.placeFor(wanted)
		if c.Setting != nil && k.Partitions > 1 && s.ReadFrom == 0 {
			s.ReadFrom = c.Setting.UnusedBefore // a first row may have come just before the change
		}
		s.startFrom(c)
	}
	same := s.FromFile == old.FromFile && s.ArchivedBy == old.ArchivedBy && s.Conflict == old.Conflict
	if same && changedKeys(old.Config, wanted) == "" {
		s.Effect = ""
	}
	return s, nil
}

// placeFor keeps a monitor's next run where this one is, unless its design bears on that.
func (d *Definition) placeFor(next *config.Monitor) []int {
	placing := func(c *config.Monitor) *config.Monitor {
		return &config.Monitor{Source: c.Source, By: c.By, Combine: c.Combine, Partition: c.Partition, Shards: c.Shards}
	}
	if changedKeys(placing(d.Config), placing(next)) != "" {
		return nil
	}
	return d.Placed
}

func (k Catalog) planNamed(c Change) ([]Step, error) {
	old := k.find(c.Name)
	switch {
	case old == nil:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, c.Name)
	case c.Action == Allocate:
		return allocating(c, old)
	case c.Action == PauseLearning:
		return pausing(c, old)
	case c.Action == AcceptGap:
		return acceptingGap(old), nil
	case c.Action == Archive && old.ArchivedBy == Archive, c.Action == Restart && c.Release != "" && c.Release == old.Release:
		return nil, nil
	case c.Action == Archive:
		return []Step{archiving(c, old, Archive)}, nil
	}
	s := Step{Effect: "restarted", Fresh: true, Definition: Definition{
		Config: old.asWritten(), Run: old.Run + 1, Started: c.Time.UTC(), Release: c.Release,
		FromFile: old.FromFile, Conflict: old.Conflict, Placed: old.Placed,
	}}
	if len(c.Monitors) > 0 {
		i := slices.IndexFunc(c.Monitors, func(m config.Monitor) bool { return m.Name == c.Name })
		if i < 0 {
			return nil, fmt.Errorf("the new design must be named %q", c.Name)
		}
		s.Config = new(c.Monitors[i])
		s.Placed = old.placeFor(s.Config)
		s.startFrom(c)
	}
	if c.Setting != nil && (len(c.Monitors) > 0 || old.ArchivedBy == Reload) {
		s.inherit(&old.Definition)
	}
	return []Step{s}, nil
}

func archiving(c Change, m *Run, by Action) Step {
	s := Step{Definition: m.Definition, Effect: "archived"}
	if m.Active() && c.Setting != nil {
		s.ArchivedAt = c.Setting.At
	}
	s.ArchivedBy = by
	return s
}
