package daemon

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/monitord/monitord/internal/result"
	"github.com/monitord/monitord/stream"
)

// maxEvidenceSeries is the most hypotheses whose evidence a worker exports, shared equally by the monitors.
const maxEvidenceSeries = 1000

// metrics holds what is counted as it happens. The rest is read from the engines at each scrape.
type metrics struct {
	registry    *prometheus.Registry
	commits     prometheus.Histogram
	decisions   *prometheus.CounterVec
	lost        *prometheus.CounterVec
	reloadOK    prometheus.Gauge
	republished prometheus.Counter
	unread      prometheus.Counter
}

func newMetrics(d *Daemon) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{d}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	m := &metrics{
		registry: registry,
		commits: with.NewHistogram(prometheus.HistogramOpts{
			Name: "monitord_commit_duration_seconds", Help: "Time taken by each routine commit.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
		}),
		decisions: with.NewCounterVec(prometheus.CounterOpts{
			Name: "monitord_decisions_total", Help: "Decisions that this worker has published, without those of blinded monitors.",
		}, []string{"monitor", "verdict"}),
		lost: with.NewCounterVec(prometheus.CounterOpts{
			Name: "monitord_source_lost_messages_total", Help: "Messages or polled steps of a source that will never be counted.",
		}, []string{"source"}),
		republished: with.NewCounter(prometheus.CounterOpts{
			Name: "monitord_decisions_republished_total", Help: "Decisions that their stream had lost, without blinded ones.",
		}),
		unread: with.NewCounter(prometheus.CounterOpts{
			Name: "monitord_unread_messages_total", Help: "Messages that were stored for a source with no monitor.",
		}),
		reloadOK: with.NewGauge(prometheus.GaugeOpts{Name: "monitord_config_last_reload_successful", Help: "Whether the last reload was applied."}),
	}
	m.reloadOK.Set(1)
	return m
}

// metricsHandler leaves out the second of two keys that read alike, where it would otherwise fail the scrape.
func (d *Daemon) metricsHandler() http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(d.gather), promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// series is a metric that is read at each scrape.
type series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func counter(name, help string, labels ...string) series {
	return series{prometheus.NewDesc("monitord_"+name, help, labels, nil), prometheus.CounterValue}
}

func gauge(name, help string, labels ...string) series {
	return series{counter(name, help, labels...).desc, prometheus.GaugeValue}
}

var (
	observationsTotal = counter("observations_total", "Rows accepted in this run of the monitor.", "partition", "monitor")
	duplicatesTotal   = counter("duplicates_total", "Rows that repeated an id.", "partition", "monitor")
	refusalsTotal     = counter("refusals_total", "Rows refused.", "partition", "monitor", "reason")
	hypothesesNow     = gauge("hypotheses", "Hypotheses by verdict. A blinded monitor's are all under the verdict blinded.", "partition", "monitor", "verdict")
	openWindows       = gauge("open_windows", "Units whose window has not closed.", "partition", "monitor")
	lastObservation   = gauge("last_observation_timestamp_seconds", "When the monitor last accepted a row.", "partition", "monitor")
	logE              = gauge("log_e", "The natural log of a hypothesis's e-value, for the first hypotheses of each monitor.", "monitor", "key")
	partitionUp       = gauge("partition_up", "Whether a partition that this worker holds is counting.", "partition")
	lagMessages       = gauge("lag_messages", "Stored messages that are not counted yet.", "partition")
	unpublished       = gauge("unpublished_records", "Decisions or refusals that wait to be published, without blinded ones.", "partition", "kind")
	storeBytes        = gauge("store_bytes", "The size of the partition's store.", "partition")
	streamBytes       = gauge("stream_bytes", "The size of the observation stream.")
	snapshotBytes     = gauge("snapshot_bytes", "The size of all snapshots in NATS.")
	keyBytes          = gauge("key_memory_bytes", "The memory that the partition's keys are charged.", "partition")
	keyLimit          = gauge("key_memory_limit_bytes", "The partition's budget for keys.", "partition")
	monitorTrouble    = gauge("monitors_in_trouble", "Monitors that need an operator.", "kind", "partition")
	readyNow          = gauge("ready", "Whether this worker can store observations.")
	streamLimit       = gauge("stream_limit_bytes", "The size at which the observation stream pushes back. Absent with keep_all.")
	receiverUp        = gauge("receiver_up", "Whether the last delivery to a receiver succeeded.", "partition", "receiver")
	receiverPending   = gauge("receiver_pending", "Decisions that wait to be delivered.", "partition", "receiver")
	receiverAbandoned = counter("receiver_abandoned_total", "Decisions whose delivery was given up.", "partition", "receiver")
	sourceUp          = gauge("source_up", "Whether a source has no known trouble.", "source")
)

// scrape sends one scrape's samples.
type scrape chan<- prometheus.Metric

func (out scrape) send(s series, value float64, labels ...string) {
	if sample, err := prometheus.NewConstMetric(s.desc, s.kind, value, labels...); err == nil { // fails for a key that is not UTF-8
		out <- sample
	}
}

type collector struct{ *Daemon }

// Describe says nothing, since the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(samples chan<- prometheus.Metric) {
	out := scrape(samples)
	ctx, cancel := context.WithTimeout(c.ctx, healthTimeout)
	defer cancel()
	state, unreachable := c.bus.Log(stream.Observations).State(ctx)
	if unreachable == nil {
		out.send(streamBytes, float64(state.Bytes))
	}
	if limit := state.Limit; limit > 0 {
		out.send(streamLimit, float64(limit))
	}
	if size, err := c.bus.SnapshotBytes(ctx); err == nil {
		out.send(snapshotBytes, float64(size))
	}
	out.send(readyNow, oneIf(c.canStore() && unreachable == nil))
	for _, source := range c.Config().Sources {
		out.send(sourceUp, oneIf(!c.troubles.has(sourcePart(source.Name))), source.Name)
	}
	for index := range c.partitions() {
		label := strconv.Itoa(index)
		if c.held[index].Load() != nil {
			out.send(partitionUp, oneIf(c.counting(index)), label)
		}
		s := c.shiftOf(index)
		if s == nil {
			continue
		}
		if unreachable == nil {
			out.send(lagMessages, float64(state.Last-min(s.counted.Load(), state.Last)), label)
		}
		outlook := s.outlook.Load()
		out.send(keyBytes, float64(outlook.memory), label)
		out.send(keyLimit, float64(outlook.budget), label)
		troubled := map[string]float64{concernConflict: 0, concernGap: 0, concernHalted: 0, concernMemory: 0}
		for _, concern := range outlook.Concerns {
			troubled[concern.Kind]++
		}
		for kind, monitors := range troubled {
			out.send(monitorTrouble, monitors, kind, label)
		}
		out.send(storeBytes, float64(s.store.Size()), label)
		out.send(unpublished, float64(s.store.Bounds(stream.Decisions).Len()), label, "decision")
		out.send(unpublished, float64(s.store.Bounds(stream.Rejected).Len()), label, "refusal")
		for _, r := range s.notifier.Status() {
			out.send(receiverUp, oneIf(!r.Failing), label, r.Receiver)
			out.send(receiverPending, float64(r.Pending), label, r.Receiver)
			out.send(receiverAbandoned, float64(r.Abandoned), label, r.Receiver)
		}
		out.sendMonitors(s, maxEvidenceSeries/c.partitions())
	}
}

func (out scrape) sendMonitors(s *shift, budget int) {
	monitors, _ := s.Monitors(s.ctx)
	partition := strconv.Itoa(s.index)
	var open []string
	for _, m := range monitors {
		if m.ArchivedBy != "" || !slices.Contains(m.Partitions(s.partition.partitions()), s.index) {
			continue
		}
		name := m.Config.Name
		if m.Config.Blinded {
			m.Blind()
		}
		out.send(observationsTotal, float64(m.Accepted), partition, name)
		out.send(duplicatesTotal, float64(m.Duplicates), partition, name)
		for reason, n := range m.Refused {
			out.send(refusalsTotal, float64(n), partition, name, string(reason))
		}
		if m.Config.Window != nil {
			out.send(openWindows, float64(m.OpenWindows), partition, name)
		}
		if !m.LastObservation.IsZero() {
			out.send(lastObservation, float64(m.LastObservation.UnixMilli())/1000, partition, name)
		}
		if m.Config.Blinded {
			out.send(hypothesesNow, float64(m.Hypotheses), partition, name, "blinded")
			continue
		}
		for verdict, n := range m.Verdicts {
			out.send(hypothesesNow, float64(n), partition, name, verdict.String())
		}
		open = append(open, name)
	}
	for _, name := range open[:min(len(open), budget)] {
		out.sendEvidence(s, name, max(budget/len(open), 1))
	}
}

func (out scrape) sendEvidence(s *shift, monitor string, limit int) {
	evidence, _ := inspect(s.worker, func(r *replica) ([]result.Evidence, error) {
		if m, err := r.engine.Monitor(monitor); err != nil || m.Config.Blinded { // it may just have been restarted so
			return nil, err
		}
		return result.FirstEvidence(r.engine, monitor, limit), nil
	})
	for _, e := range evidence {
		out.send(logE, e.LogE, monitor, e.Key.String())
	}
}
