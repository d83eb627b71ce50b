package catalog

import (
	"fmt"
	"strings"

	"github.com/monitord/monitord/config"
)

// Conflict says that the config file's design of a monitor is not in force. The monitor goes on as it was.
type Conflict struct {
	// Fingerprint is that of the file's design.
	Fingerprint string `json:"fingerprint"`
	// Reason says how to settle it.
	Reason string `json:"reason"`
}

// conflictError is a refusal that is one monitor's alone.
type conflictError struct{ monitor, reason string }

func (e *conflictError) Error() string {
	return fmt.Sprintf("%v: monitor %q %s", ErrConflict, e.monitor, e.reason)
}

func (e *conflictError) Unwrap() error { return ErrConflict }

func hasDataConflict(old, wanted *config.Monitor) *conflictError {
	changed := changedKeys(old, wanted)
	if changed == "partition" {
		return &conflictError{old.Name, fmt.Sprintf("has data, and `partition` says only where a run begins; "+
			"undo the edit, and run `monitord monitors move %s --to N`", old.Name)}
	}
	return &conflictError{old.Name, fmt.Sprintf("has data, and changing its design (%s) would void its guarantee; "+
		"undo the edit, give the new design another name, "+
		"or begin a new run with it: %s", changed, restartCommand(old.Name))}
}

func restartCommand(monitor string) string {
	if study, _, isMetric := strings.Cut(monitor, "."); isMetric {
		return "`monitord studies restart " + study + " -c FILE`"
	}
	return "`monitord monitors restart " + monitor + " -c FILE`"
}

func ownedByAPI(name string) *conflictError {
	return &conflictError{name, "has its design from the API, and the config file has another; " +
		"put the design in force into the file or take the monitor out of it, and reload; " +
		"or begin a new run with the file's: " + restartCommand(name)}
}

func ownedByFile(name string) *conflictError {
	return &conflictError{name, "belongs to the config file: change it there, and reload"}
}

// listed reports whether the config file has the design in force.
func (d *Definition) listed() bool { return d.FromFile && d.ArchivedBy != Reload }

// checkOwner refuses a change by the one of file and API that doesn't own the design.
func checkOwner(c Change, old *Run, wanted *config.Monitor) *conflictError {
	switch {
	case c.Setting == nil:
	case c.Action == Put && old.listed() && changedKeys(old.Config, wanted) != "":
		return ownedByFile(wanted.Name)
	case c.Action == Reload && !old.FromFile && wanted.Fingerprint() != old.Config.Fingerprint():
		return ownedByAPI(wanted.Name)
	}
	return nil
}

// holding is the step that leaves a monitor as it is, in spite of the config file.
func holding(old *Run, wanted *config.Monitor, why *conflictError) Step {
	s := Step{Definition: old.Definition, Effect: "held", Note: why.reason}
	s.Conflict = &Conflict{Fingerprint: wanted.Fingerprint(), Reason: why.reason}
	if old.Conflict != nil && *old.Conflict == *s.Conflict {
		s.Effect = ""
	}
	return s
}

// inherit settles who owns a design that the API has given a monitor: the file if it has the same one.
func (d *Definition) inherit(old *Definition) {
	filed := ""
	switch {
	case old.Conflict != nil:
		filed = old.Conflict.Fingerprint
	case old.listed():
		filed = old.asWritten().Fingerprint()
	}
	d.FromFile, d.Conflict = filed == d.Config.Fingerprint(), nil
	if filed != "" && !d.FromFile {
		d.Conflict = &Conflict{Fingerprint: filed, Reason: ownedByAPI(d.Config.Name).reason}
	}
}
