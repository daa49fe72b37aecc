//go:build integration

package statuspage

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// markup would add an element to the page if it were not kept as text. It is a valid name for a state.
const markup = `</script><img class="injected" src=x>&amp;`

func TestInChromium(t *testing.T) {
	b := startBrowser(t)

	t.Run("live", func(t *testing.T) {
		lines := make(chan string)
		job := wordCount(t, markup, spouts.Channel(line, lines))
		start(t, job)
		var down atomic.Bool
		mux, page := http.NewServeMux(), New(job)
		mux.HandleFunc("/admin/job", func(w http.ResponseWriter, r *http.Request) {
			switch user, password, _ := r.BasicAuth(); {
			case user != "oncall" || password != "sesame":
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
			case down.Load():
				w.WriteHeader(http.StatusBadGateway)
			default:
				page.ServeHTTP(w, r)
			}
		})
		server := httptest.NewServer(mux)
		defer server.Close()
		b.open(t, strings.Replace(server.URL, "//", "//oncall:sesame@", 1)+"/admin/job")
		b.await(t, "#verdict", "Running", markup+": no promise")
		b.await(t, "h1", markup)
		b.await(t, "#graph", "Stage 1", "Split(line)", "state "+markup, "drpc "+markup)
		expect.Equal(t, "arrows of look-ups", 1, b.count(t, "path.reads"))

		lines <- "the cow and the moon"
		lines <- "bad " + markup
		b.await(t, "#errors", "bad record", markup)
		b.await(t, "#promises", "1 bad record left out")
		b.await(t, "#figures", "2 records so far")
		if rate := eval[string](t, b, `document.querySelector("#step1 .rate").innerText`); rate == "0/s" || !strings.HasSuffix(rate, "/s") {
			t.Errorf("the spout's rate is %q", rate)
		}
		b.ask(t, "the")
		b.await(t, "#try", `[["the",2]]`, "as of txid")
		b.ask(t, markup)
		b.await(t, "#answer", "injected")
		expect.Equal(t, "injected elements", 0, b.count(t, ".injected"))
		b.checkWidths(t)

		down.Store(true)
		b.await(t, "#verdict", "No answer from the job", "502", "The figures below are from")
		down.Store(false)
		b.await(t, "#verdict", "Running")
	})

	t.Run("group", func(t *testing.T) {
		status := troubledGroup()
		server := httptest.NewServer(newPage(branching(t).Diagram(), func(context.Context) trident.Status { return status }, http.NotFoundHandler()))
		defer server.Close()
		b.open(t, server.URL)
		b.await(t, "#verdict", "Retrying", markup)
		b.await(t, "#members", "a (this copy): 2 lanes", markup+": 1 lane", "c: 0 lanes")
		b.await(t, "#lanes", "clicks/0", "4,711", "4,712 committing, 2 s", "4,713 replay open", "2027-01-15 07:59:30 UTC", markup+": 90K", "elsewhere")
		b.await(t, "#errors", "retried", "lane clicks/1", "12 times", markup)
		b.await(t, "#lag text", "100K")
		expect.Equal(t, "curves of the lag, which nobody asked for in between", 2, b.count(t, "#lag .curve"))
		expect.Equal(t, "curves of the throughput", 1, b.count(t, "#throughput .curve"))
		expect.Equal(t, "flows in the graph", 1, b.count(t, ".flow"))
		expect.Equal(t, "arrows", b.count(t, ".stage")-1, b.count(t, "path.rows"))
		expect.Equal(t, "query boxes", 0, b.count(t, "#try:not([hidden])"))
		expect.Equal(t, "injected elements", 0, b.count(t, ".injected"))
		b.checkWidths(t)
	})
}

// branching merges two streams, and feeds two states. Its stages form a tree.
func branching(t *testing.T) *trident.Job {
	top, store := trident.NewTopology("clicks"), new(states.Memory)
	both := top.Merge(top.NewStream("clicks", spouts.Fixed(line)), top.NewStream("taps", spouts.Fixed(line)))
	both.GroupBy(line).PersistAggregate(store.Opaque("pages"), ops.Count(count))
	both.PersistAggregate(store.NonTransactional("total"), ops.Count(count))
	job, err := top.Build()
	must(t, err)
	return job
}

func troubledGroup() trident.Status {
	lags := make([]int64, 60)
	for i := range lags {
		if lags[i] = int64(i) * 1530; i > 10 && i < 30 {
			lags[i] = -1
		}
	}
	s := lagging(2500, lags...)
	ago := func(seconds int) time.Time { return s.At.Add(time.Duration(-seconds) * time.Second) }
	s.Unhealthy = errors.New(markup)
	s.Members = []report.Member{{Name: "a", Self: true, Lanes: []string{"clicks/0", "clicks/1"}}, {Name: markup, Lanes: []string{markup}}, {Name: "c"}}
	s.Lanes = []report.LaneStatus{
		{
			Name: "clicks/0", Owner: "a", State: report.LaneUp, Since: ago(900), TxID: 4711, CommittedAt: ago(1), Watermark: ago(30),
			InFlight: []report.OpenBatch{{TxID: 4712, Begun: ago(2), Committing: true}, {TxID: 4713, Begun: ago(1), Replay: true}},
			Lag:      []report.Lag{{Stream: "clicks", Partitions: map[string]int64{"0": 270}}},
		},
		{
			Name: "clicks/1", Owner: "a", State: report.LaneRetrying, Since: ago(40), Err: s.Unhealthy, TxID: 90, CommittedAt: ago(41),
			Lag: []report.Lag{{Stream: "clicks", Partitions: map[string]int64{markup: 90_000}}},
		},
		{Name: markup, Owner: markup, State: report.LaneElsewhere},
	}
	s.Errors = []report.Incident{{At: ago(3), Count: 12, Kind: "retried", Lane: "clicks/1", Text: markup + strings.Repeat("long", 100)}}
	return s
}
