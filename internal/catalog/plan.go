package catalog

import (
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
	Effect string
	Fresh  bool // the run starts with no data
}

// Plan works out everything that c does before any of it is done.
func (k Catalog) Plan(c Change) (steps []Step, err error) {
	switch c.Action {
	case Look:
		return nil, nil
	case Reload, Put:
		steps, err = k.planPuts(c)
	case Archive, Restart:
		steps, err = k.planNamed(c)
	default:
		err = fmt.Errorf("unknown action %q", c.Action)
	}
	if err != nil {
		return nil, err
	}
	if steps, err = k.planCombinations(steps); err != nil {
		return nil, err
	}
	total := len(k.Runs)
	for i := range steps {
		s := &steps[i]
		if k.find(s.Config.Name) == nil {
			total++
		}
		if err := s.checkPlacement(k.Partitions); err != nil {
			return nil, fmt.Errorf("monitor %q: %w", s.Config.Name, err)
		}
	}
	if total > MaxMonitors {
		return nil, fmt.Errorf("%w: the limit is %d monitors", ErrConflict, MaxMonitors)
	}
	return steps, nil
}

func (k Catalog) planPuts(c Change) ([]Step, error) {
	var steps []Step
	listed := map[string]bool{}
	for _, wanted := range c.Monitors {
		if listed[wanted.Name] {
			return nil, fmt.Errorf("monitor %q is listed twice", wanted.Name)
		}
		listed[wanted.Name] = true
		s, err := k.planPut(c, &wanted)
		if err != nil {
			return nil, err
		}
		if s.Effect != "" {
			steps = append(steps, s)
		}
	}
	for _, m := range k.Runs {
		if c.Action == Reload && m.FromFile && m.Active() && !listed[m.Config.Name] {
			steps = append(steps, archiving(m, Reload))
		}
	}
	return steps, nil
}

func (k Catalog) planPut(c Change, wanted *config.Monitor) (Step, error) {
	old := k.find(wanted.Name)
	if old == nil {
		d := Definition{Config: wanted, Run: 1, Started: c.Time.UTC(), FromFile: c.Action == Reload}
		return Step{Definition: d, Effect: "created", Fresh: true}, nil
	}
	s := Step{Definition: old.Definition, Effect: "updated"}
	s.Config, s.FromFile = wanted, old.FromFile || c.Action == Reload
	// A file that still lists a monitor doesn't undo archiving it by hand.
	if old.ArchivedBy == Reload || c.Action == Put {
		s.ArchivedBy = ""
	}
	if wanted.Fingerprint() != old.Config.Fingerprint() {
		if old.HasData {
			return s, fmt.Errorf("%w: monitor %q has data, and changing its design (%s) would void its guarantee; "+
				"undo the edit, give the new design another name, or restart the monitor as a new run with it",
				ErrConflict, wanted.Name, changedKeys(old.Config, wanted))
		}
		s.Fresh, s.Parts = true, nil
	}
	if s.FromFile == old.FromFile && s.ArchivedBy == old.ArchivedBy && changedKeys(old.Config, wanted) == "" {
		s.Effect = ""
	}
	return s, nil
}

func (k Catalog) planNamed(c Change) ([]Step, error) {
	old := k.find(c.Name)
	switch {
	case old == nil:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, c.Name)
	case c.Action == Archive && old.ArchivedBy == Archive, c.Action == Restart && c.Release != "" && c.Release == old.Release:
		return nil, nil
	case c.Action == Archive:
		return []Step{archiving(old, Archive)}, nil
	}
	d := Definition{Config: old.Config, Run: old.Run + 1, Started: c.Time.UTC(), Release: c.Release, FromFile: old.FromFile}
	if len(c.Monitors) > 0 {
		i := slices.IndexFunc(c.Monitors, func(m config.Monitor) bool { return m.Name == c.Name })
		if i < 0 {
			return nil, fmt.Errorf("the new design must be named %q", c.Name)
		}
		d.Config = new(c.Monitors[i])
	}
	return []Step{{Definition: d, Effect: "restarted", Fresh: true}}, nil
}

func archiving(m *Run, by Action) Step {
	s := Step{Definition: m.Definition, Effect: "archived"}
	s.ArchivedBy = by
	return s
}
