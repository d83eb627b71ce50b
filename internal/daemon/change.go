package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/monitord/monitord/config"
	"github.com/monitord/monitord/internal/base/canonical"
	"github.com/monitord/monitord/internal/catalog"
	"github.com/monitord/monitord/internal/present/web"
	"github.com/monitord/monitord/stream"
)

// Change returns once the change is stored and applied, or with why it was refused.
func (d *Daemon) Change(ctx context.Context, c catalog.Change) error {
	stored, err := d.storeChange(ctx, c)
	if err == nil {
		_, err = askOutcome.ask(ctx, d, 0, stored)
	}
	if c.Action != catalog.Look {
		d.checkedSources.Clear()
		d.tableSources.Store(nil)
	}
	return err
}

// storedChange says where to find a change in the stream.
type storedChange struct {
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

func (d *Daemon) storeChange(ctx context.Context, c catalog.Change) (stored storedChange, err error) {
	if c.Action != catalog.Look {
		if c.Setting, err = d.settingOf(ctx, c); err != nil {
			return stored, err
		}
	}
	c.ID = rand.Text()
	stored.ID = c.ID
	stored.Seq, err = d.bus.AppendChange(ctx, c.ID, canonical.JSON(c))
	return stored, err
}

// settingOf gathers what the readers of a change need to know, so that all make the same of it, now and later.
func (d *Daemon) settingOf(ctx context.Context, c catalog.Change) (*catalog.Setting, error) {
	setting := &catalog.Setting{}
	if c.Action == catalog.Reload {
		*setting = *c.Setting
	}
	if len(c.Monitors) > 0 {
		if d.partitions() > 1 && c.Action != catalog.Restart {
			setting.Unused, setting.UnusedBefore = d.unused(ctx, c.Monitors)
		}
		// Until the first partition has seen the change, only this keeps the rows that it may ask for.
		asking, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = askPin.askOnce(asking, d, 0, time.Second.Milliseconds()) // with no owner, nothing is trimmed
		cancel()
	}
	state, err := d.bus.Log(stream.Observations).State(ctx)
	setting.Retained = state.First
	return setting, err
}

// unused names those of the monitors that would get another design, and had no data before some message.
// One that it can't ask about is taken to have data.
func (d *Daemon) unused(ctx context.Context, wanted []config.Monitor) (names []string, before uint64) {
	fingerprints := map[string]string{}
	for _, m := range wanted {
		fingerprints[m.Name] = m.Fingerprint()
	}
	running, _ := askMonitors.ask(ctx, d, 0, none{})
	redesigned := map[string]bool{}
	for _, m := range running {
		if next, ok := fingerprints[m.Config.Name]; ok && next != m.Config.Fingerprint() {
			redesigned[m.Config.Name] = true
		}
	}
	if len(redesigned) == 0 {
		return nil, 0
	}
	counted, err := d.sync(ctx, false)
	if err == nil {
		running, err = d.allMonitors(ctx)
	}
	if err != nil {
		return nil, 0
	}
	for _, m := range running {
		if m.Accepted > 0 {
			delete(redesigned, m.Config.Name)
		}
	}
	return slices.Sorted(maps.Keys(redesigned)), counted + 1
}

// keptOutcomes is how many changes can be in flight at once and still learn what became of them.
const keptOutcomes = 1024

// outcome is what became of a change.
type outcome struct {
	change string
	err    error
}

var errOutcomeUnknown = errors.New("the change is stored, but its worker was replaced before it answered: see the audit log")

var askOutcome = define("outcome", func(s *shift, ctx context.Context, c storedChange) (none, error) {
	if err := s.reach(ctx, c.Seq); err != nil {
		return none{}, err
	}
	if s.commit() != nil { // so that the audit log has it
		return none{}, errUnavailable
	}
	return inspect(s.worker, func(r *replica) (none, error) {
		s.partition.learn(r.engine.Partitions())
		i := slices.IndexFunc(r.outcomes, func(o outcome) bool { return o.change == c.ID })
		if i < 0 {
			return none{}, errOutcomeUnknown
		}
		err := r.outcomes[i].err
		if err != nil && !errors.Is(err, catalog.ErrNotFound) && !errors.Is(err, catalog.ErrConflict) {
			err = fmt.Errorf("%w: %w", web.ErrInvalid, err)
		}
		return none{}, err
	})
})

// change applies the stored change at a position.
func (r *replica) change(ctx context.Context, at stream.Position, body []byte) error {
	var c catalog.Change
	if err := json.Unmarshal(body, &c, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("message %d: %w: %w", at.Seq, stream.ErrNewer, err)
	}
	if c.Time = time.Unix(0, at.Time); c.Setting != nil {
		c.Setting.At = catalog.Place{Epoch: at.Epoch, Seq: at.Seq}
	}
	arrivals, err := r.exchange(ctx, at, c)
	if err != nil {
		return err
	}
	before := r.engine.Sources()
	steps, refusal := r.engine.Enact(c)
	r.outcomes = append(r.outcomes[max(len(r.outcomes)-keptOutcomes, 0):], outcome{c.ID, refusal})
	if c.Setting == nil || refusal != nil {
		return nil //nolint:nilerr // a refusal is an outcome, and no failure
	}
	if c.Action == catalog.Reload {
		r.Memory = c.Setting.Memory
		r.limitIDs(c.Setting.IDAge, at.Time)
	}
	for _, step := range steps {
		if step.Fresh || r.leaves(step) {
			delete(r.Halted, step.Config.Name)
		}
	}
	for _, parcel := range arrivals {
		if err := r.unpack(ctx, parcel); err != nil {
			return err
		}
	}
	r.configure()
	r.noteSources(at.Seq, before)
	r.rewired = true
	return r.catchUp(ctx, at, c.Setting.Retained, steps)
}

// configure tells the engine what is stored beside its state.
func (r *replica) configure() {
	r.engine.SetBudget(cmp.Or(r.Memory, r.site.memory) / int64(r.engine.Partitions()))
	r.engine.Mute(slices.Collect(maps.Keys(r.Halted)))
}
