package prommetrics

import (
	"context"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/trident"
)

// Handler serves the metrics of a job, of the Go runtime and of the process, from a registry of its own.
func Handler(job *trident.Job) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(NewCollector(job), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// NewCollector gives a job's metrics for your own registry, which may hold those of several topologies. Each scrape
// calls [trident.Job.Status].
func NewCollector(job *trident.Job) prometheus.Collector {
	return newCollector(job.Diagram().Topology, job.Status)
}

type collector struct {
	status func(context.Context) trident.Status
	descs  map[string]*prometheus.Desc
}

func newCollector(topology string, status func(context.Context) trident.Status) *collector {
	c := &collector{status: status, descs: map[string]*prometheus.Desc{}}
	describe := func(name, help string, labels ...string) {
		c.descs[name] = prometheus.NewDesc("trident_"+name, help, labels, prometheus.Labels{"topology": valid(topology)})
	}
	describe("healthy", "1 while this copy's lanes are up, and its stores and spouts answer.")
	describe("ready", "1 once this copy has taken up its work, while its stores answer.")
	describe("records_total", "Records in committed batches.", "stream")
	describe("late_records_total", "Records that event time found late.")
	describe("bad_records_total", "Records that were skipped or became dead letters because they were bad.")
	describe("batches_total", "Batches that have committed.")
	describe("replays_total", "Batches that were begun again.")
	describe("failures_total", "Errors of lanes, retried or not.")
	describe("cache_hits_total", "Keys that batches read from the states' caches.")
	describe("cache_misses_total", "Keys that batches read from the stores.")
	describe("commit_duration_seconds", "Time from the start of a batch's ordered phase to its commit.")
	describe("query_duration_seconds", "Time that DRPC calls took. The function is empty for unknown ones.", "function")
	describe("query_failures_total", "DRPC calls that failed.", "function")
	describe("lane_state", "1 for the state that a lane of this copy is in, and 0 for the others.", "lane", "state")
	describe("committed_txid", "The last txid that has committed.", "lane")
	describe("last_commit_timestamp_seconds", "When the last batch committed.", "lane")
	describe("watermark_timestamp_seconds", "The watermark of event time.", "lane")
	describe("batches_in_flight", "Batches that have begun and not committed.", "lane")
	describe("lag_records", "Records beyond the committed position.", "lane", "stream", "partition")
	describe("member_lanes", "Lanes that the group has given to each member.", "member", "self")
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	status, s := c.status(context.Background()), scrape{c.descs, out}
	s.gauge("healthy", oneIf(status.Unhealthy == nil))
	s.gauge("ready", oneIf(status.Unready == nil))
	s.totals(status.Totals)
	for _, f := range status.Functions {
		s.histogram("query_duration_seconds", f.Time, f.Name)
		s.counter("query_failures_total", f.Failed, f.Name)
	}
	for _, lane := range status.Lanes {
		if lane.State != report.LaneElsewhere { // Its owner reports it, so a sum over the copies counts it once.
			s.lane(lane)
		}
	}
	for _, member := range status.Members {
		s.gauge("member_lanes", float64(len(member.Lanes)), member.Name, strconv.FormatBool(member.Self))
	}
}

// A scrape is one call of Collect.
type scrape struct {
	descs map[string]*prometheus.Desc
	out   chan<- prometheus.Metric
}

func (s scrape) totals(t report.Totals) {
	for stream, records := range t.Streams {
		s.counter("records_total", records, stream)
	}
	s.counter("late_records_total", t.Late)
	s.counter("bad_records_total", t.Bad)
	s.counter("batches_total", t.Batches)
	s.counter("replays_total", t.Replays)
	s.counter("failures_total", t.Failures)
	s.counter("cache_hits_total", t.CacheHits)
	s.counter("cache_misses_total", t.CacheMisses)
	s.histogram("commit_duration_seconds", t.CommitTime)
}

func (s scrape) lane(lane report.LaneStatus) {
	for _, state := range []report.LaneState{report.LaneStarting, report.LaneUp, report.LaneRetrying, report.LaneStuck, report.LaneStopped} {
		s.gauge("lane_state", oneIf(lane.State == state), lane.Name, string(state))
	}
	s.gauge("committed_txid", float64(lane.TxID), lane.Name)
	s.gauge("batches_in_flight", float64(len(lane.InFlight)), lane.Name)
	s.timestamp("last_commit_timestamp_seconds", lane.CommittedAt, lane.Name)
	s.timestamp("watermark_timestamp_seconds", lane.Watermark, lane.Name)
	for _, lag := range lane.Lag {
		for partition, records := range lag.Partitions {
			s.gauge("lag_records", float64(records), lane.Name, lag.Stream, partition)
		}
	}
}

func (s scrape) counter(name string, value int64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(s.descs[name], prometheus.CounterValue, float64(value), allValid(labels)...)
}

func (s scrape) gauge(name string, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(s.descs[name], prometheus.GaugeValue, value, allValid(labels)...)
}

func (s scrape) timestamp(name string, t time.Time, labels ...string) {
	if !t.IsZero() {
		s.gauge(name, float64(t.UnixMilli())/1000, labels...)
	}
}

func (s scrape) histogram(name string, h report.Histogram, labels ...string) {
	buckets := map[float64]uint64{}
	for bound, count := range h.Buckets {
		buckets[bound.Seconds()] = uint64(count)
	}
	s.out <- prometheus.MustNewConstHistogram(s.descs[name], uint64(h.Count), h.Sum.Seconds(), buckets, allValid(labels)...)
}

// valid quotes a label that is not UTF-8, which Prometheus refuses. Unlike a replacement, that keeps names apart.
func valid(label string) string {
	if utf8.ValidString(label) {
		return label
	}
	return strconv.Quote(label)
}

func allValid(labels []string) []string {
	for i, label := range labels {
		labels[i] = valid(label)
	}
	return labels
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
