package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

func TestDedupe(t *testing.T) {
	for _, test := range []struct {
		why, input string
		within     time.Duration
		more       []tuple.Ref
		closed     string
		late       int64
	}{
		{"in a batch", "a@1 b@1 a@1 a@2", 0, nil, "a[0,10)=1 b[0,10)=1", 0},
		{"in a batch of many chunks", strings.Repeat("a@1 b@2 ", 5000), 0, nil, "a[0,10)=1 b[0,10)=1", 0},
		{"in batches in flight", "a@1|a@1|a@1 b@2|b@2", 0, nil, "a[0,10)=1 b[0,10)=1", 0},
		{"on two fields", "a@1 a@2|a@1 a@3", 0, []tuple.Ref{at}, "a[0,10)=3", 0},
		{"at the bound", "a@1 b@6|a@1", 0, nil, "a[0,10)=1 b[0,10)=1", 0},
		{"past the bound, a copy is late", "a@1 b@7|||a@1", 0, nil, "a[0,10)=1 b[0,10)=1", 1},
		{"past the bound, a later time is new", "a@1 b@7|a@8", 0, nil, "a[0,10)=2 b[0,10)=1", 0},
		{"within", "a@1 b@26|a@27|b@27|a@35", 20 * time.Second, nil, "a[0,10)=1 a[30,40)=1 b[20,30)=1", 0},
	} {
		j := newTimedJob(t)
		j.define = func(top *trident.Topology) *trident.State {
			timed := top.NewStream("s", events(strings.Split(test.input, "|")...)).EventTime(at, 5*time.Second, trident.CloseAtEnd()).DropLate()
			return j.count(timed.Dedupe(j.state("seen"), test.within, word, test.more...))
		}
		j.run(trident.WithParallelism(3), trident.WithMaxPending(4))
		_, late := j.totals()
		agree(t, test.why+": late records", test.late, late)
		j.batches = nil
		j.expect(test.why, -1, test.closed)
	}
}

func TestDedupeAcrossPartitionsRestartsAndAnAbandonedBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, log := newTimedJob(t, "p", "q"), newTimedJob(t)
		log.define = func(top *trident.Topology) *trident.State {
			return j.count(top.NewStream("s", j.spout()).EventTime(at, 5*time.Second).DropLate().Dedupe(j.state("seen"), 0, word))
		}
		stop := log.start()
		j.send("p", "a@1")
		j.send("q", "a@1")
		stop()

		// The ids are written, the log is not, and the retry lacks the partition.
		j.send("q", "b@2")
		j.failWrite = func(puts []states.Put) error {
			for _, put := range puts {
				if put.Key.Name == "b" {
					return errors.New("crash")
				}
			}
			return nil
		}
		if err := log.build(trident.WithRetries(0)).Run(t.Context()); err == nil {
			t.Fatal("the job did not crash")
		}
		j.expectKeys("seen", "a b")
		j.failWrite = nil
		j.setDown("q", true)
		log.start()
		j.send("p", "a@1 c@3")
		j.expectKeys("seen", "a c")
		j.setDown("q", false)
		j.send("p", "z@20")
		j.send("q", "z@20")
		time.Sleep(5 * time.Second)
		log.expect("each counts once", 15, "a[0,10)=1 b[0,10)=1 c[0,10)=1")
	})
}

func TestDedupeRejectsANullID(t *testing.T) {
	type row struct {
		ID *string
		At time.Time
	}
	top := trident.NewTopology("t")
	top.NewStream("s", spouts.FixedRows([]row{{}})).EventTime(at, 0).DropLate().
		Dedupe(new(states.Memory).Opaque("seen"), 0, trident.Field[*string]("id")).Each(ops.Peek(at, func(time.Time) {}))
	if err := top.Run(t.Context(), trident.WithLogger(nil)); !errors.Is(err, ops.ErrBadRecord) || !strings.Contains(err.Error(), `"id" is null`) {
		t.Errorf("got %v, want a bad record", err)
	}
}

func TestAnIDThatKeepsComingIsListedOnce(t *testing.T) {
	indexBytes := func(times int) int {
		var batches []string
		for i := range times {
			batches = append(batches, fmt.Sprintf("%s@%d", strings.Repeat("a", 100), 100+i))
		}
		m, top := new(states.Memory), trident.NewTopology("t")
		top.NewStream("s", events(batches...)).EventTime(at, 0).DropLate().Dedupe(m.Opaque("seen"), 0, word).Each(ops.Peek(at, func(time.Time) {}))
		if err := top.Run(t.Context(), trident.WithLogger(nil)); err != nil {
			t.Fatal(err)
		}
		_, bytes := keysOf(t, m, "seen.index")
		return bytes
	}
	if short, long := indexBytes(10), indexBytes(100); long > short*3/2 {
		t.Errorf("the index grew from %d to %d bytes", short, long)
	}
}
