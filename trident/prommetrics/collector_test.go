package prommetrics

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func get(t *testing.T, h http.Handler) string {
	t.Helper()
	reply := httptest.NewRecorder()
	if h.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil)); reply.Code != http.StatusOK {
		t.Fatalf("status %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func scrapeAll(t *testing.T, all ...prometheus.Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(all...)
	text := get(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	return text
}

func fixed(topology string, s trident.Status) prometheus.Collector {
	return newCollector(topology, func(context.Context) trident.Status { return s })
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line) {
			t.Errorf("no line starts with %s", line)
		}
	}
}

func TestEveryMetric(t *testing.T) {
	text := scrapeAll(t, fixed("t", trident.Status{
		Unhealthy: errors.New("retrying"),
		Totals:    report.Totals{Batches: 1, Late: 2, Bad: 3, CacheHits: 4, CacheMisses: 5, Replays: 6, Failures: 7, Streams: map[string]int64{"s": 8}},
		Functions: []report.FunctionStatus{{Name: "f", Failed: 9}},
		Members:   []report.Member{{Name: "a", Self: true, Lanes: []string{"0"}}, {Name: "b", Lanes: []string{"1", "2"}}},
		Lanes: []report.LaneStatus{{
			Name: "0", State: report.LaneRetrying, TxID: 10, CommittedAt: time.UnixMilli(11_500), Watermark: time.Unix(12, 0),
			InFlight: make([]report.OpenBatch, 13), Lag: []report.Lag{{Stream: "s", Partitions: map[string]int64{"p": 14}}},
		}, {Name: "1", State: report.LaneElsewhere}},
	}))
	var got []string
	for line := range strings.Lines(strings.NewReplacer(`,topology="t"`, "", `{topology="t"}`, "", "trident_", "").Replace(text)) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(line, "_duration_") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	want := []string{
		"bad_records_total 3", `batches_in_flight{lane="0"} 13`, "batches_total 1", "cache_hits_total 4", "cache_misses_total 5",
		`committed_txid{lane="0"} 10`, "failures_total 7", "healthy 0", `lag_records{lane="0",partition="p",stream="s"} 14`,
		`lane_state{lane="0",state="retrying"} 1`, `lane_state{lane="0",state="starting"} 0`, `lane_state{lane="0",state="stopped"} 0`,
		`lane_state{lane="0",state="stuck"} 0`, `lane_state{lane="0",state="up"} 0`,
		`last_commit_timestamp_seconds{lane="0"} 11.5`, "late_records_total 2",
		`member_lanes{member="a",self="true"} 1`, `member_lanes{member="b",self="false"} 2`, `query_failures_total{function="f"} 9`,
		"ready 1", `records_total{stream="s"} 8`, "replays_total 6", `watermark_timestamp_seconds{lane="0"} 12`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
}

func TestAnyNameIsALabelAndJobsShareARegistry(t *testing.T) {
	text := scrapeAll(t, fixed("\xff", trident.Status{}),
		fixed("a\"\n", trident.Status{Totals: report.Totals{Streams: map[string]int64{"\xfe": 1, "\xff": 2}}}))
	wantLines(t, text, `trident_healthy{topology="\"\\xff\""} 1`,
		`trident_records_total{stream="\"\\xfe\"",topology="a\"\n"} 1`, `trident_records_total{stream="\"\\xff\"",topology="a\"\n"} 2`)
}

func TestHandlerOfAJob(t *testing.T) {
	top := trident.NewTopology("t")
	total := top.NewStream("s", spouts.Fixed(trident.Field[string]("word"), []string{"a", "b"}, []string{"c"})).
		PersistAggregate(new(states.Memory).Opaque("total"), ops.Count("count"))
	top.NewDRPCStream("f").StateQuery(total, ops.SnapshotGet[int64]("count"))
	job, err := top.Build(trident.WithLogger(nil))
	if err != nil {
		t.Fatal(err)
	}
	_, err = job.Execute(t.Context(), "f", "")
	if err = errors.Join(err, job.Run(t.Context())); err != nil {
		t.Fatal(err)
	}
	wantLines(t, get(t, Handler(job)), "go_goroutines ", `trident_records_total{stream="s",topology="t"} 3`,
		`trident_commit_duration_seconds_bucket{topology="t",le="30"} 2`, `trident_query_duration_seconds_count{function="f",topology="t"} 1`)
}

func TestOnlyThisPackageLinksPrometheus(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "..", "../statuspage").CombinedOutput()
	if err != nil || !strings.Contains(string(deps), "internal/exec") || strings.Contains(string(deps), "prometheus") {
		t.Errorf("%v; the core and the page link:\n%s", err, deps)
	}
}
