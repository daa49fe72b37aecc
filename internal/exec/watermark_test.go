package exec_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

// twoPartitions counts with 5 s of lateness.
func twoPartitions(t *testing.T) *timedJob {
	j := newTimedJob(t, "p", "q")
	j.define = func(top *trident.Topology) *trident.State {
		return j.count(top.NewStream("s", j.spout()).EventTime(at, 5*time.Second).DropLate())
	}
	return j
}

func TestEachPartitionsTimeIsStoredWithTheCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := twoPartitions(t)
		stop := j.start()
		j.send("p", "a@1 a@50")
		j.expect("q is unread", -1, "")
		j.send("q", "a@2 a@12")
		j.expect("q is slow", 7, "")
		stop()

		j.start()
		j.send("q", "a@6 a@7 a@30")
		j.expect("p's time and the watermark were kept", 25, "a[0,10)=3 a[10,20)=1")
		j.send("q", "a@24 a@70")
		j.expect("now p is slow", 45, "a[30,40)=1")
		_, late := j.totals()
		agree(t, "late records", 2, late)
	})
}

func TestAnIdlePartitionLetsGoAndThenCountsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := twoPartitions(t)
		j.start()
		j.send("p", "a@1 a@20")
		time.Sleep(8 * time.Second)
		j.expect("q is not idle yet", -1, "")
		time.Sleep(2 * time.Second)
		j.expect("q is idle", 15, "a[0,10)=1")
		j.send("q", "b@3 b@16")
		j.send("p", "a@60")
		j.expect("q holds back again, and the watermark does not go back", 15, "")
		time.Sleep(10 * time.Second)
		j.expect("all are idle", 55, "a[20,30)=1 b[10,20)=1")

		before, _ := j.totals()
		time.Sleep(2 * time.Minute) // It would never end if the job spun.
		after, _ := j.totals()
		agree(t, "batches with no input and a window open", before, after)
		j.expect("the wall clock moves nothing", 55, "")
	})
}

func TestAnUnreachablePartitionHoldsBack(t *testing.T) {
	for _, fromTheStart := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			j := twoPartitions(t)
			j.setDown("q", fromTheStart)
			j.start()
			j.send("p", "a@1 a@40")
			j.setDown("q", true)
			time.Sleep(time.Minute)
			j.expect("q is down", -1, "")
			j.setDown("q", false)
			time.Sleep(8 * time.Second)
			j.expect("q is back and empty, but its producers may not be back", -1, "")
			j.send("q", "a@2 a@30")
			j.expect("q has caught up", 25, "a[0,10)=2")
		})
	}
}

func TestAStreamThatIsNotWatchedIsNeverIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, silent := newTimedJob(t, "p"), make(chan Event)
		j.define = func(top *trident.Topology) *trident.State {
			return j.count(top.Merge(
				top.NewStream("s", j.spout()).EventTime(at, 0).DropLate(), top.NewStream("c", spouts.ChannelRows(silent)).EventTime(at, 0).DropLate()))
		}
		j.start()
		j.send("p", "a@1 a@20")
		time.Sleep(time.Minute)
		j.expect("the channel is open", -1, "")
		close(silent)
		time.Sleep(time.Second)
		j.expect("the channel has ended", 20, "a[0,10)=1")
	})
}

func TestOneFarTimeClosesNothing(t *testing.T) {
	for _, test := range []struct {
		why, input string
		watermark  int64
		closed     string
	}{
		{"amid a backfill", "a@1 a@2 x@900000 a@3", 3, ""},
		{"first of all", "x@900000|a@1 a@2", 2, ""},
		{"last of a batch", "a@1 a@2 x@900000|a@3", 3, ""},
		{"sent twice", "a@1 a@2 x@900000 x@900000|x@900000|a@3", 3, ""},
		{"split into rows", "a@1 a@2 x,y,z@900000", 2, ""},
		{"many beyond the wall clock", "a@1 a@2 x@4000000000 x@4000000001 x@4000000002", 2, ""},
		{"a real gap", "a@1 a@2 b@900000|b@900001", 900001, "a[0,10)=2"},
		{"one far in the past", "a@1 a@2 x@-900000 a@3 a@11", 11, "a[0,10)=3 x[-900000,-899990)=1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			j := newTimedJob(t)
			j.define = func(top *trident.Topology) *trident.State {
				rows := top.NewStream("s", events(strings.Split(test.input, "|")...)).
					Each(ops.FlatMap(word, "part", func(w string) []string { return strings.Split(w, ",") }))
				return j.count(rows.EventTime(at, 0).DropLate())
			}
			j.run()
			j.expect(test.why, test.watermark, test.closed)
			_, late := j.totals()
			agree(t, test.why+": late records", 0, late)
		})
	}
}

func TestCloseAtEnd(t *testing.T) {
	j := newTimedJob(t)
	run := func(batches []string, options ...trident.TimeOption) {
		j.define = func(top *trident.Topology) *trident.State {
			return j.count(top.NewStream("s", events(batches...)).EventTime(at, 5*time.Second, options...).DropLate())
		}
		j.run()
	}
	input := []string{"a@1 a@12", "a@8 b@13", "a@14 c@99"}
	run(input[:1])
	j.expect("by default windows stay open", 7, "")
	run(input[:2], trident.CloseAtEnd())
	j.expect("the end closes all", 8, "a[0,10)=2 a[10,20)=1 b[10,20)=1")
	run(input, trident.CloseAtEnd())
	j.expect("nothing opens or closes again", 9, "")
	_, late := j.totals()
	agree(t, "late records", 2, late)
}

func TestAStopIsNotTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newTimedJob(t, "p")
		j.define = func(top *trident.Topology) *trident.State {
			return j.count(top.NewStream("s", j.spout()).EventTime(at, 0, trident.CloseAtEnd()).DropLate())
		}
		stop := j.start()
		j.send("p", "a@1 a@2")
		stop()
		j.expect("stopped", 2, "")
	})
}

func TestLateAndImpossibleTimesBecomeDeadLetters(t *testing.T) {
	j := newTimedJob(t)
	var letters []string
	j.define = func(top *trident.Topology) *trident.State {
		top.DeadLetters(1).Each(ops.Peek(trident.DeadError, func(text string) { letters = append(letters, text) }))
		return j.count(top.NewStream("s", events("a@11 a@12", "a@11 a@12", "x@300000000000 a@20")).EventTime(at, 0).RejectLate())
	}
	j.run()
	j.expect("the others count", 20, "a[10,20)=3")
	if len(letters) != 2 || !strings.Contains(letters[0], "is before the watermark, 1970-01-01T00:00:12Z") || !strings.Contains(letters[1], "years 0 to 9999") {
		t.Errorf("the dead letters are %q", letters)
	}
}

func TestAnOutageExpiresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newTimedJob(t, "p")
		j.define = func(top *trident.Topology) *trident.State {
			return top.NewStream("s", j.spout()).EventTime(at, 0).DropLate().Dedupe(j.state("seen"), 16*time.Second, word).
				GroupBy(word).Window(ops.Tumbling(10*time.Second)).KeepFor(16*time.Second).PersistAggregate(j.state("counts"), ops.Count(n))
		}
		stop := j.start()
		j.send("p", "a@1 b@12")
		stop()
		time.Sleep(1000 * time.Hour)
		j.start()
		time.Sleep(time.Minute)
		j.send("p", "a@13")
		j.expectKeys("counts", "a:0 b:10000")
		j.expectKeys("seen", "a b")
		j.send("p", "c@26")
		j.expectKeys("counts", "b:10000 c:20000")
		j.expectKeys("seen", "b c")
	})
}
