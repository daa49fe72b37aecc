package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/trident"
)

// stories run on fakes, and under the integration tag on real servers.
var stories = map[string]func(*world){
	"alone":      aloneStory,
	"publishing": publishingStory,
	"group":      groupStory,
	"damage":     damageStory,
}

func TestStoriesOnFakes(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(fakeWorld(t).withFakeKafka())
		})
	}
}

// correct edits the counts of a job that runs, and has them in its cache.
func (w *world) correct() {
	w.kafka.Write(w.name, 0, "a", "b", "c")
	w.kafka.Write(w.name, 1, "a")
	w.awaitCounts("a=2 b=1 c=1")
	w.ok("state", "set", "counts", "a", "10", "--yes")
	w.ok("state", "delete", "counts", "b", "--yes")
	w.ok("state", "set", "counts", "d", "-5", "--yes")
	expect.Equal(w.t, "the counts after the edits", "a=10 c=1 d=-5", w.counts())
	w.kafka.Write(w.name, 0, "a", "b", "c", "d")
	w.awaitCounts("a=11 b=1 c=2 d=-4")
}

// lags gives the input's partitions, each as its position and its lag.
func (w *world) lags(job jobStatus) (all []string) {
	for _, lane := range job.Lanes {
		for _, p := range lane.Positions {
			if offset, _ := p.offset(); p.Stream == "in" {
				all = append(all, fmt.Sprintf("%s: %d+%s", p.Partition[len(w.name):], offset, shownLag(p.Lag)))
			}
		}
	}
	return all
}

// resetUnder resets a job that runs, which stops at its next batch and writes nothing.
func (w *world) resetUnder(jobs ...running) {
	expect.Equal(w.t, "the result", `{"job":"wordcount","keys":{"counts":4}}`+"\n", w.ok(w.onKafka("reset", "wordcount", "--yes", "--json")...))
	w.kafka.Write(w.name, 0, "e")
	w.kafka.Write(w.name, 1, "e")
	for _, job := range jobs {
		// A copy in a group that looks only once the reset is over cannot tell it from a flush.
		if err := job.wait(); !errors.Is(err, trident.ErrReplaced) && (len(jobs) == 1 || !errors.Is(err, trident.ErrDataLost)) {
			w.t.Errorf("after the reset, the job ends with %v", err)
		}
	}
	w.fails(1, `state "counts": not found`, "state", "scan", "counts")
	w.fails(1, `job "wordcount": not found`, w.onKafka("status", "wordcount")...)
}

func aloneStory(w *world) {
	start := func() running { top, _ := w.wordcount(w.topic()); return w.start(top) }
	job := start()
	w.correct()
	must(w.t, job.stop())

	w.kafka.Write(w.name, 1, "a", "a")
	w.kafka.GrowTopic(w.name, 3)
	w.kafka.With().Write(w.name, 2, "a")
	got := w.status(w.onKafka()...)
	expect.Equal(w.t, "the lags of a job that is down", []string{"/0: 7+0", "/1: 1+2", "/2: -1+1"}, w.lags(got))
	expect.Equal(w.t, "the whole lag", "3", shownLag(got.Lag))
	contains(w.t, w.ok(w.onKafka("status")...), "Job wordcount, alone, with a lag of 3\n", got.Lanes[0].Owner)
	expect.Equal(w.t, "the notes without Kafka", []string{"For the lag, give --kafka."}, w.status().Notes)

	job = start()
	w.awaitCounts("a=14 b=1 c=2 d=-4")
	w.resetUnder(job)
	job = start()
	w.awaitCounts("a=6 b=2 c=2 d=1 e=2")
	must(w.t, job.stop())

	w.kafka.DeleteTopic(w.name)
	contains(w.t, w.fails(1, "is incomplete", w.onKafka("status")...).out, "Job wordcount, alone\n", w.name+"/2")
}

func publishingStory(w *world) {
	w.kafka.CreateTopic(w.name+"-out", 1)
	start := func() running {
		top, counts := w.wordcount(w.topic())
		counts.NewValuesStream().Publish(kafkastate.Topic(kafkastate.New(kafkastate.Config{Brokers: w.brokers, LogTopic: w.name + "-log"}), w.name+"-out", word))
		return w.start(top)
	}
	job := start()
	w.correct()
	whole, part := w.status(w.onKafka()...), w.status()
	expect.Equal(w.t, "the lags", []string{"/0: 7+0", "/1: 1+0"}, w.lags(whole))
	expect.Equal(w.t, "the txid that Redis alone gives", whole.Lanes[0].TxID, part.Lanes[0].TxID)
	contains(w.t, w.ok("status"), "kafka (not read)", "it needs --kafka")
	contains(w.t, w.fails(1, "is incomplete", "status", "--timeout", "1s", "--kafka", testenv.FreeAddr(w.t)).out, "kafka (not read)")

	w.fails(1, "it has a batch log in Kafka", "reset", "wordcount", "--yes")
	w.fails(1, "the log topic does not have its log", "reset", "wordcount", "--yes", "--kafka", w.brokers[0], "--log-topic", w.name+"-other")
	w.resetUnder(job)
	job = start()
	w.awaitCounts("a=3 b=2 c=2 d=1 e=2")
	must(w.t, job.stop())
}

func groupStory(w *world) {
	start := func() running {
		top, _ := w.wordcount(w.topic())
		return w.start(top, trident.WithGroup(kafkagroup.New(kafkagroup.Config{Brokers: w.brokers, Name: w.name, Lanes: 2, LogTopic: w.name + "-log"})))
	}
	one, other := start(), start()
	w.correct()
	var got jobStatus
	testenv.Await(w.t, "two members with two lanes each", func(context.Context) error {
		if got = w.status(w.onKafka()...); len(got.Members) != 2 || len(got.Members[0].Lanes) != 2 {
			return fmt.Errorf("got %v", got.Members)
		}
		return nil
	})
	lanes := slices.Concat(got.Members[0].Lanes, got.Members[1].Lanes)
	slices.Sort(lanes)
	expect.Equal(w.t, "the members' lanes", []string{"in/0", "in/1", "to-counts/0", "to-counts/1"}, lanes)
	expect.Equal(w.t, "the lags", []string{"/0: 7+0", "/1: 1+0"}, w.lags(got))
	expect.Equal(w.t, "whether every lag is known", true, got.Lag != nil)
	contains(w.t, w.ok(w.onKafka("status")...), "in the group "+w.name, "MEMBER", got.Members[1].Member)

	w.resetUnder(one, other)
	one = start()
	w.awaitCounts("a=3 b=2 c=2 d=1 e=2")
	must(w.t, one.stop())
}

// damageStory resets a job that began in Kafka and moved to a group, after each sort of damage.
func damageStory(w *world) {
	w.kafka.CreateTopic(w.name+"-out", 1)
	w.kafka.Write(w.name, 0, "a", "b", "a")
	run := func(group string) {
		top, counts := w.wordcount(w.topic())
		counts.NewValuesStream().Publish(kafkastate.Topic(kafkastate.New(kafkastate.Config{Brokers: w.brokers, LogTopic: w.name + "-log"}), w.name+"-out", word))
		job := w.start(top, trident.WithGroup(kafkagroup.New(kafkagroup.Config{Brokers: w.brokers, Name: group, Lanes: 1, LogTopic: w.name + "-log"})))
		w.awaitCounts("a=2 b=1")
		must(w.t, job.stop())
	}
	reset, partial := w.onKafka("reset", "wordcount", "--yes"), w.onKafka("reset", "wordcount", "--yes", "--partial")

	run(w.name)
	must(w.t, w.rdb.Set(w.t.Context(), "_trident:layout:wordcount", "junk", 0).Err())
	w.fails(1, "trident reset", w.onKafka("status")...)
	w.fails(1, "--partial", reset...)
	w.ok(partial...)
	w.fails(1, "not found", "state", "scan", "counts")

	run("")
	send := func(value []byte) {
		w.kafka.Send(&kgo.Record{Topic: w.name + "-log", Key: []byte("wordcount:0"), Value: value})
	}
	send([]byte("junk"))
	w.fails(1, `holds "junk" where "go-trident log 1" is expected`, partial...)
	send(nil)
	w.ok(partial...)
	w.fails(1, "not found", "state", "scan", "counts")
	run("")
}
