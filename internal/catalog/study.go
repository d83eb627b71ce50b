package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/monitord/monitord/config"
)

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

// studies has the monitors of each study as it now stands.
func (k Catalog) studies() map[string][]*Run {
	studies := map[string][]*Run{}
	for _, run := range k.Runs {
		if run.Config.Member != nil {
			studies[run.Config.StudyName()] = append(studies[run.Config.StudyName()], run)
		}
	}
	for name, runs := range studies {
		definitions := make([]Definition, len(runs))
		for i, run := range runs {
			definitions[i] = run.Definition
		}
		current := Current(definitions)
		studies[name] = slices.DeleteFunc(runs, func(run *Run) bool { return !current(run.Definition) })
	}
	return studies
}

// wantedStudies groups the metrics that a change lists, and names the studies in order.
func wantedStudies(c Change) (names []string, metrics map[string][]*config.Monitor) {
	metrics = map[string][]*config.Monitor{}
	for i := range c.Monitors {
		if m := &c.Monitors[i]; m.Member != nil {
			if metrics[m.StudyName()] == nil {
				names = append(names, m.StudyName())
			}
			metrics[m.StudyName()] = append(metrics[m.StudyName()], m)
		}
	}
	return names, metrics
}

func lists(metrics []*config.Monitor, name string) bool {
	return slices.ContainsFunc(metrics, func(m *config.Monitor) bool { return m.Name == name })
}

// planDesigns plans a Reload or a Put. The metrics of a study change together, or not at all.
func (k Catalog) planDesigns(c Change) ([]Step, error) {
	studies, held := k.studies(), map[string]*conflictError{}
	for _, run := range k.Runs {
		if run.Config.Member != nil && run.Run < studies[run.Config.StudyName()][0].Run {
			run.HasData = false // should it come back, it starts afresh in the study's present run
		}
	}
	edits := k.takeOutAllocations(&c, studies)
	names, wanted := wantedStudies(c)
	for _, name := range names {
		conflict := k.studyConflict(c, wanted[name], studies[name])
		if conflict == nil {
			continue
		} else if c.Action != Reload || c.Setting == nil {
			return nil, conflict
		}
		c.Monitors = slices.DeleteFunc(slices.Clone(c.Monitors), func(m config.Monitor) bool {
			return m.Member != nil && m.StudyName() == name && !slices.Contains(studies[name], k.find(m.Name))
		})
		for _, run := range studies[name] {
			if held[run.Config.Name] = conflict; !lists(wanted[name], run.Config.Name) {
				c.Monitors = append(c.Monitors, *run.Config)
			}
		}
	}
	steps, err := k.planPuts(c, held)
	if err != nil {
		return nil, err
	}
	if steps, err = k.declareEdits(c, steps, edits, held); err != nil {
		return nil, err
	}
	for _, name := range names {
		for _, run := range studies[name] {
			if c.Action == Put && run.Active() && !lists(wanted[name], run.Config.Name) {
				steps = append(steps, archiving(c, run, Archive))
			}
		}
	}
	k.joinStudies(steps, studies)
	return steps, k.checkNames(steps)
}

// studyConflict refuses what would change the rule of a study that has data. A guardrail or a last secondary metric
// may be added, since that makes no adoption easier.
func (k Catalog) studyConflict(c Change, wanted []*config.Monitor, old []*Run) *conflictError {
	for _, m := range wanted {
		if _, conflict := k.planPut(c, m); conflict != nil {
			return conflict
		}
	}
	if !slices.ContainsFunc(old, func(run *Run) bool { return run.HasData }) {
		return nil
	}
	refuse := func(what string, m *config.Monitor) *conflictError {
		return &conflictError{m.Name, fmt.Sprintf("can't be %s a study that has data: that would void its guarantee; "+
			"undo the edit, or begin a new run with it: %s", what, restartCommand(m.Name))}
	}
	for _, run := range old {
		kept := func(m *config.Monitor) bool { return m.Name == run.Config.Name && m.Role() == run.Config.Role() }
		if role := run.Config.Role(); (role == config.Primary || role == config.Guardrail) &&
			!slices.ContainsFunc(wanted, kept) {
			return refuse("taken off", run.Config)
		}
	}
	for _, m := range wanted {
		known := func(run *Run) bool { return run.Config.Name == m.Name && run.Config.Role() == m.Role() }
		if m.Role() == config.Primary && !slices.ContainsFunc(old, known) {
			return refuse("a new primary metric of", m)
		}
	}
	return nil
}

// joinStudies puts each metric that is new to its study in the run that the others are in.
func (k Catalog) joinStudies(steps []Step, studies map[string][]*Run) {
	for i := range steps {
		s := &steps[i]
		members := studies[s.Config.StudyName()]
		if s.Config.Member == nil || members == nil || !s.Active() || slices.Contains(members, k.find(s.Config.Name)) {
			continue
		}
		peer := members[0].Definition
		j := slices.IndexFunc(steps, func(other Step) bool { return other.Config.Name == peer.Config.Name })
		if j >= 0 {
			peer = steps[j].Definition
		}
		s.Fresh = s.Fresh || s.Run != peer.Run
		s.Run, s.Started, s.Release, s.Placed = peer.Run, peer.Started, peer.Release, peer.Placed
		if s.Phases, s.Written = peer.Phases, peer.Written; !members[0].Active() {
			s.ArchivedBy = peer.ArchivedBy
		}
	}
}

// checkNames refuses a study and a monitor of one name, unless one of them is archived.
func (k Catalog) checkNames(steps []Step) error {
	after := byName(k.after(steps))
	for _, d := range after {
		if namesake, ok := after[d.Config.StudyName()]; ok && d.Config.Member != nil && d.Active() &&
			namesake.Active() {
			return fmt.Errorf("%w: a study and a monitor can't share a name: archive one of them first", ErrConflict)
		}
	}
	return nil
}

// planByName plans a change to the monitor of a name, or to all metrics of the study of that name.
func (k Catalog) planByName(c Change) (steps []Step, err error) {
	members, named := k.studies()[c.Name], k.find(c.Name)
	switch {
	case named != nil && named.Config.Member != nil:
		return nil, fmt.Errorf("%w: %q is one metric: name its study, %q", ErrConflict, c.Name,
			named.Config.StudyName())
	case members == nil, named != nil && named.Active():
		steps, err = k.planNamed(c)
	case c.Action == Restart && len(c.Monitors) > 0:
		steps, err = k.planRedesign(c, members)
	default:
		for _, run := range members {
			c.Name = run.Config.Name
			more, err := k.planNamed(c)
			if steps = append(steps, more...); err != nil {
				return nil, err
			}
		}
	}
	return steps, cmp.Or(err, k.checkNames(steps))
}

// planRedesign restarts a study with other metrics.
func (k Catalog) planRedesign(c Change, members []*Run) (steps []Step, err error) {
	names, wanted := wantedStudies(c)
	if len(names) != 1 || names[0] != c.Name || len(wanted[c.Name]) != len(c.Monitors) {
		return nil, fmt.Errorf("the new design must be a study named %q", c.Name)
	}
	first := members[0]
	for _, m := range wanted[c.Name] {
		s := Step{Effect: "restarted", Fresh: true, Definition: Definition{
			Config: m, Run: first.Run + 1, Started: c.Time.UTC(), Release: c.Release, FromFile: first.FromFile,
		}}
		if old := k.find(m.Name); c.Setting != nil && slices.Contains(members, old) {
			s.inherit(&old.Definition)
		}
		s.startFrom(c)
		steps = append(steps, s)
	}
	for _, run := range members {
		if run.Active() && !lists(wanted[c.Name], run.Config.Name) {
			s := archiving(c, run, Reload)
			s.Conflict = nil
			steps = append(steps, s)
		}
	}
	return steps, nil
}
