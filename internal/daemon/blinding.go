package daemon

import (
	"context"
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/monitord/monitord/internal/catalog"
)

// The size of a row can tell its arm and its outcome, and so can the work that it causes. So while any monitor is
// blinded, the metrics have no figure that follows a single row's size or cost.

func (r *replica) blindedMonitors() (names []string) {
	for _, d := range r.engine.Definitions() {
		if d.Config.Blinded {
			names = append(names, d.Config.Name)
		}
	}
	return names
}

// blindedMonitors asks any partition that this process has, or else the first.
func (d *Daemon) blindedMonitors(ctx context.Context) ([]string, error) {
	for index := range d.partitions() {
		if s := d.shiftOf(index); s != nil {
			return s.outlook.Load().Blinded, nil
		}
	}
	status, err := askStatus.askOnce(ctx, d, 0, none{})
	return status.Blinded, err
}

// coarseBytes is the step in which sizes are shown. It is that of tens of thousands of rows.
const coarseBytes = 16 << 20

// steadyProcessMetrics are those of Go's and the process's that no row changes.
var steadyProcessMetrics = []string{"go_info", "process_start_time_seconds", "process_max_fds"}

// gather collects the metrics that may be shown.
func (d *Daemon) gather() ([]*dto.MetricFamily, error) {
	families, err := d.metrics.registry.Gather()
	ctx, cancel := context.WithTimeout(d.ctx, healthTimeout)
	defer cancel()
	blinded, unknown := d.blindedMonitors(ctx)
	if len(blinded) == 0 && (unknown == nil || len(d.Config().Access.Tokens) == 0) { // blinding needs tokens
		return families, err
	}
	step := float64(coarseBytes)
	if limit := d.Config().Retention.Bytes(); limit > 0 {
		step = min(step, float64(limit)/16) // so that a stream which is nearly full still shows it
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		switch name := family.GetName(); {
		case name == "monitord_stream_bytes", name == "monitord_snapshot_bytes":
			roundDown(family, step)
		case name == "monitord_store_bytes", name == "process_resident_memory_bytes":
			roundDown(family, 4*coarseBytes)
		case name == "monitord_commit_duration_seconds":
			return true
		case !strings.HasPrefix(name, "monitord_"):
			return !slices.Contains(steadyProcessMetrics, name)
		}
		return false
	}), err
}

func roundDown(family *dto.MetricFamily, step float64) {
	for _, m := range family.Metric {
		m.Gauge.Value = new(math.Floor(m.Gauge.GetValue()/step) * step)
	}
}

// recordConnection puts a connection to the embedded NATS that can read blinded records in the audit log, as a view of
// each blinded monitor. It may read any that come later too, which an entry with no monitor says.
func (d *Daemon) recordConnection(actor string) error {
	ctx, cancel := context.WithTimeout(d.ctx, healthTimeout)
	defer cancel()
	names, err := d.blindedMonitors(ctx)
	for _, name := range append([]string{""}, names...) {
		if err == nil {
			_, err = d.storeChange(ctx, catalog.Change{Action: catalog.Look, Actor: actor, Name: name, Note: "connected to NATS"})
		}
	}
	return err
}
