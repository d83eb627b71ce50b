package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/monitord/monitord/config"
)

// Action is the kind of a Change.
type Action string

// The kinds of change.
const (
	// Reload makes Monitors the config file's monitors. Those that it no longer lists are archived.
	Reload Action = "reload"
	// Put creates each of Monitors, or updates the one of that name.
	Put Action = "put"
	// Archive stops Name from reading. Its states stay readable.
	Archive Action = "archive"
	// Restart begins a new run of Name with no data, with the design in Monitors if there is one.
	Restart Action = "restart"
	// Look changes nothing. It puts a view of the blinded results of Name in the audit log.
	Look Action = "view"
)

// MaxMonitors is the most monitors that there can be, archived ones included.
const MaxMonitors = 10_000

// Errors that a refused Change wraps. Any other error is a design that is not valid.
var (
	ErrNotFound = errors.New("no such monitor")
	ErrConflict = errors.New("refused")
)

// Change alters the set of monitors, wholly or not at all.
type Change struct {
	ID       string           `json:"id,omitzero"`
	Action   Action           `json:"action"`
	Actor    string           `json:"actor,omitzero"`
	Time     time.Time        `json:"time,omitzero"`
	Name     string           `json:"name,omitzero"`
	Monitors []config.Monitor `json:"monitors,omitzero"`
	// Release names what a Restart is for. A second Restart for the release of the current run does nothing.
	Release string `json:"release,omitzero"`
	Note    string `json:"note,omitzero"`
}

// AuditEntry is what one Change did to one monitor, or why it did nothing.
type AuditEntry struct {
	Time   time.Time `json:"time"`
	Change string    `json:"change,omitzero"`
	Actor  string    `json:"actor"`
	Action Action    `json:"action"`
	// Effect is created, updated, archived, restarted, viewed or refused.
	Effect      string          `json:"effect"`
	Monitor     string          `json:"monitor,omitzero"`
	Run         int             `json:"run,omitzero"`
	Fingerprint string          `json:"fingerprint,omitzero"`
	Config      *config.Monitor `json:"config,omitzero"`
	Note        string          `json:"note,omitzero"`
}

// Definition is one run of a monitor as every partition knows it. Config is never modified.
type Definition struct {
	Config *config.Monitor `json:"config"`
	// Parts are the monitors that Config combines, as they were when its run began.
	Parts    []*config.Monitor `json:"parts,omitzero"`
	Run      int               `json:"run"`
	Started  time.Time         `json:"started,omitzero"`
	Release  string            `json:"release,omitzero"`
	FromFile bool              `json:"from_file,omitzero"`
	// ArchivedBy is empty, Archive, or Reload when the monitor left the config file.
	ArchivedBy Action `json:"archived_by,omitzero"`
}

// step is the part of a change that concerns one monitor.
type step struct {
	Definition
	effect string
	fresh  bool // the run starts with no data
	design *design
}

// Check reports whether Apply would alter anything, or why it would refuse.
func (e *Engine) Check(c Change) (alters bool, err error) {
	steps, err := e.plan(c)
	return len(steps) > 0, err
}

// Apply makes the change, and logs it or its refusal. Every partition gives the same answer.
func (e *Engine) Apply(c Change) error {
	e.clock.advance(c.Time)
	steps, err := e.plan(c)
	switch {
	case err != nil:
		e.audit(c, AuditEntry{Effect: "refused", Monitor: c.Name, Note: err.Error()})
		return err
	case c.Action == Look:
		e.audit(c, AuditEntry{Effect: "viewed", Monitor: c.Name, Note: c.Note})
		return nil
	}
	var started []*monitor
	for _, s := range steps {
		m := e.find(s.Config.Name)
		if s.fresh {
			if m != nil {
				e.options.Ledger.Drop(m.space)
			}
			e.spaces++
			m = e.install(s.Definition, s.design, e.spaces)
			started = append(started, m)
		}
		m.Definition, m.design, m.redefined = s.Definition, s.design, true
		e.audit(c, AuditEntry{
			Effect: s.effect, Monitor: s.Config.Name, Run: s.Run, Fingerprint: s.Config.Fingerprint(),
			Config: s.Config, Note: c.Note,
		})
	}
	e.wire()
	// A combination begins from the hypotheses of its parts.
	slices.SortStableFunc(started, func(a, b *monitor) int { return len(a.Parts) - len(b.Parts) })
	for _, m := range started {
		m.begin()
	}
	return nil
}

// install puts an empty run in the place of any monitor of its name.
func (e *Engine) install(d Definition, compiled *design, space uint32) *monitor {
	m := newMonitor(e, d, compiled, space)
	if old := e.find(d.Config.Name); old != nil {
		e.monitors[slices.Index(e.monitors, old)] = m
	} else {
		e.monitors = append(e.monitors, m)
	}
	e.byName[d.Config.Name] = m
	return m
}

func (e *Engine) find(name string) *monitor { return e.byName[name] }

func (e *Engine) audit(c Change, entry AuditEntry) {
	if e.options.Partition == 0 {
		entry.Time, entry.Change, entry.Actor, entry.Action = c.Time.UTC(), c.ID, c.Actor, c.Action
		e.output.Audit = append(e.output.Audit, entry)
	}
}

// plan works out everything that c does before any of it is done.
func (e *Engine) plan(c Change) (steps []step, err error) {
	switch c.Action {
	case Look:
		return nil, nil
	case Reload, Put:
		steps, err = e.planPuts(c)
	case Archive, Restart:
		steps, err = e.planNamed(c)
	default:
		err = fmt.Errorf("unknown action %q", c.Action)
	}
	if err != nil {
		return nil, err
	}
	if steps, err = e.planCombinations(steps); err != nil {
		return nil, err
	}
	total := len(e.monitors)
	for i := range steps {
		s := &steps[i]
		if e.find(s.Config.Name) == nil {
			total++
		}
		if s.design, err = compile(s.Definition, e.options.Partitions); err == nil {
			err = e.checkPlacement(s.Definition)
		}
		if err != nil {
			return nil, fmt.Errorf("monitor %q: %w", s.Config.Name, err)
		}
	}
	if total > MaxMonitors {
		return nil, fmt.Errorf("%w: the limit is %d monitors", ErrConflict, MaxMonitors)
	}
	return steps, nil
}

func (e *Engine) planPuts(c Change) ([]step, error) {
	var steps []step
	listed := map[string]bool{}
	for _, wanted := range c.Monitors {
		if listed[wanted.Name] {
			return nil, fmt.Errorf("monitor %q is listed twice", wanted.Name)
		}
		listed[wanted.Name] = true
		s, err := e.planPut(c, &wanted)
		if err != nil {
			return nil, err
		}
		if s.effect != "" {
			steps = append(steps, s)
		}
	}
	for _, m := range e.monitors {
		if c.Action == Reload && m.FromFile && m.active() && !listed[m.Config.Name] {
			steps = append(steps, archiving(m, Reload))
		}
	}
	return steps, nil
}

func (e *Engine) planPut(c Change, wanted *config.Monitor) (step, error) {
	old := e.find(wanted.Name)
	if old == nil {
		d := Definition{Config: wanted, Run: 1, Started: c.Time.UTC(), FromFile: c.Action == Reload}
		return step{Definition: d, effect: "created", fresh: true}, nil
	}
	s := step{Definition: old.Definition, effect: "updated"}
	s.Config, s.FromFile = wanted, old.FromFile || c.Action == Reload
	// A file that still lists a monitor doesn't undo archiving it by hand.
	if old.ArchivedBy == Reload || c.Action == Put {
		s.ArchivedBy = ""
	}
	if wanted.Fingerprint() != old.Config.Fingerprint() {
		if old.hasData() {
			return s, fmt.Errorf("%w: monitor %q has data, and changing its design (%s) would void its guarantee; "+
				"undo the edit, give the new design another name, or restart the monitor as a new run with it",
				ErrConflict, wanted.Name, changedKeys(old.Config, wanted))
		}
		s.fresh, s.Parts = true, nil
	}
	if s.FromFile == old.FromFile && s.ArchivedBy == old.ArchivedBy && changedKeys(old.Config, wanted) == "" {
		s.effect = ""
	}
	return s, nil
}

func (e *Engine) planNamed(c Change) ([]step, error) {
	old := e.find(c.Name)
	switch {
	case old == nil:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, c.Name)
	case c.Action == Archive && old.ArchivedBy == Archive, c.Action == Restart && c.Release != "" && c.Release == old.Release:
		return nil, nil
	case c.Action == Archive:
		return []step{archiving(old, Archive)}, nil
	}
	d := Definition{Config: old.Config, Run: old.Run + 1, Started: c.Time.UTC(), Release: c.Release, FromFile: old.FromFile}
	if len(c.Monitors) > 0 {
		i := slices.IndexFunc(c.Monitors, func(m config.Monitor) bool { return m.Name == c.Name })
		if i < 0 {
			return nil, fmt.Errorf("the new design must be named %q", c.Name)
		}
		d.Config = new(c.Monitors[i])
	}
	return []step{{Definition: d, effect: "restarted", fresh: true}}, nil
}

func archiving(m *monitor, by Action) step {
	s := step{Definition: m.Definition, effect: "archived"}
	s.ArchivedBy = by
	return s
}
