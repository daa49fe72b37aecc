package kafkastate_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/states"
)

func sessionStories() []story {
	return []story{
		{"only Publish carries output", onlyPublish},
		{"lost replies", lostReplies},
		{"late requests", lateRequests},
		{"lost claim", lostClaim},
		{"replaced", replaced},
		{"Close aborts", closeAborts},
		{"shared log", sharedLog},
		{"foreign log records", foreignLogRecords},
		{"log topic that deletes", logThatDeletes},
	}
}

func onlyPublish(t *testing.T, w *world) {
	topic, o := w.topic(1), open(t, w.config(), "job")
	same(t, "a new log", "", o.takeOver())
	o.stageText(topic, "discarded")
	o.Discard()
	o.stageText(topic, "kept")
	must(t, o.Write(t.Context(), 0, []states.Guard{{Key: logKey}}, []states.Put{{Key: logKey, Value: []byte("announced")}}))
	w.expect(topic, 1)
	same(t, "the log, to an onlooker", "announced", open(t, w.config(), "job").read())
	o.read()
	o.commit("1")
	o.commit("2")

	o.stageText(topic, "guarded")
	o.value = []byte("1")
	wantError(t, o.publish(t.Context(), "3"), states.ErrConflict)
	same(t, "the log", "2", o.takeOver())
	w.expect(topic, 1, "kept")
}

func lostReplies(t *testing.T, w *world) {
	cfg, proxy := w.proxied()
	topic, o := w.topic(1), open(t, cfg, "job")
	o.takeOver()
	o.commit("start")
	for _, c := range []struct {
		at  kmsg.Key
		log string
	}{{kmsg.AddPartitionsToTxn, "start"}, {kmsg.Produce, "start"}, {kmsg.EndTxn, "EndTxn"}} {
		o.stageText(topic, c.at.Name())
		proxy.CutAfter(request(c.at))
		wantError(t, o.publish(t.Context(), c.at.Name()), states.ErrUnavailable)
		same(t, "the log after a lost reply to "+c.at.Name(), c.log, o.takeOver())
	}
	o.stageText(topic, "last")
	o.commit("last")
	w.expect(topic, 1, "EndTxn", "last")
	same(t, "what was sent", []string{"Produce", "EndTxn", "last"}, values(w.Uncommitted(topic, 1)))
}

// A request that its sender has given up arrives in the middle of the next transaction, which is never to commit.
func lateRequests(t *testing.T, w *world) {
	cfg, proxy := w.proxied()
	topic, o := w.topic(1), open(t, cfg, "job")
	o.takeOver()
	var want []string
	for _, at := range []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.EndTxn} {
		o.stageText(topic, "given up")
		ctx, cancel := context.WithCancel(t.Context())
		late, outcome := o.stall(ctx, proxy, at, "given up")
		cancel()
		wantError(t, outcome(), context.Canceled)
		before := o.takeOver()

		o.stageText(topic, "never ended")
		ctx, cancel = context.WithCancel(t.Context())
		_, outcome = o.stall(ctx, proxy, kmsg.EndTxn, "never ended")
		late.Open()
		w.Uncommitted(topic, 1) // some round trips, in which it arrives
		cancel()
		wantError(t, outcome(), context.Canceled)
		same(t, "the log", before, o.takeOver())

		o.stageText(topic, at.Name())
		o.commit(at.Name())
		want = append(want, at.Name())
	}
	w.expect(topic, 1, want...)
}

func lostClaim(t *testing.T, w *world) {
	cfg, proxy := w.proxied()
	o := open(t, cfg, "job")
	for _, log := range []string{"first claim", "later claim"} {
		proxy.CutAfter(request(kmsg.InitProducerID))
		wantError(t, o.Claim(t.Context()), states.ErrUnavailable)
		o.takeOver()
		o.commit(log)
	}
	same(t, "the log", "later claim", o.takeOver())
}

func replaced(t *testing.T, w *world) {
	topic := w.topic(1)
	var want []string
	for _, at := range []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.EndTxn} {
		oldCfg, oldProxy := w.proxied()
		old := open(t, oldCfg, "job")
		before := old.takeOver()
		old.stageText(topic, "from the old owner")
		gate, outcome := old.stall(t.Context(), oldProxy, at, "old")

		cfg, proxy := w.proxied()
		next := open(t, cfg, "job")
		same(t, "the log", before, next.takeOver())
		gate.Open()
		wantError(t, outcome(), states.ErrUnavailable, "another process took over")
		wantError(t, old.Claim(t.Context()), states.ErrFenced, w.log+":job")

		// Nothing that the old owner does may end its successor's open transaction.
		next.stageText(topic, at.Name())
		gate, outcome = next.stall(t.Context(), proxy, kmsg.EndTxn, at.Name())
		wantError(t, old.Claim(t.Context()), states.ErrFenced)
		old.Close()
		gate.Open()
		must(t, outcome())
		want = append(want, at.Name())
	}
	w.expect(topic, 1, want...)
}

func closeAborts(t *testing.T, w *world) {
	cfg, proxy := w.proxied()
	cfg.TransactionTimeout = 10 * time.Minute // longer than a reader waits
	topic, o := w.topic(1), open(t, cfg, "job")
	o.takeOver()
	o.stageText(topic, "open")
	proxy.CutAfter(request(kmsg.Produce))
	wantError(t, o.publish(t.Context(), "1"), states.ErrUnavailable)
	o.Close()
	w.expect(topic, 1)
}

func sharedLog(t *testing.T, w *world) {
	dormant := open(t, w.config(), "dormant")
	dormant.takeOver()
	dormant.commit("long ago")
	const history = 2000
	records := make([]*kgo.Record, history)
	for i := range records {
		records[i] = &kgo.Record{Topic: w.log, Key: fmt.Append(nil, "other", i), Value: []byte(strings.Repeat("x", 1000))}
	}
	others := w.With(kgo.ProducerBatchMaxBytes(8 << 10))
	others.Send(records...)

	// Another job dies in a transaction, which holds up every reader of committed records.
	dead := w.With(kgo.TransactionalID(w.log+"-dead"), kgo.TransactionTimeout(10*time.Minute))
	dead.Begin()
	dead.Write(w.log, 0, "dead=")
	defer dead.End(kgo.TryAbort)

	cfg, proxy := w.proxied()
	o := open(t, cfg, "job")
	same(t, "a new log", "", o.takeOver())
	o.commit("committed")
	for range 12 { // more than a first window's worth
		proxy.CutAfter(request(kmsg.Produce))
		wantError(t, o.publish(t.Context(), "aborted"), states.ErrUnavailable)
		same(t, "the log", "committed", o.takeOver())
	}
	proxy.CutAfter(request(kmsg.Produce))
	wantError(t, o.publish(t.Context(), "open"), states.ErrUnavailable)

	cfg, received := metered(w.config())
	same(t, "the log", "committed", open(t, cfg, "job").read())
	if got := received.Load(); got > history*1000/10 {
		t.Errorf("reading a recent record took %d bytes, of a log of %d", got, history*1000)
	}
	same(t, "the dormant log", "long ago", open(t, w.config(), "dormant").takeOver())
}

func foreignLogRecords(t *testing.T, w *world) {
	o := open(t, w.config(), "job")
	o.takeOver()
	o.commit("1")
	w.Write(w.log, 0, "job=nonsense")
	_, err := o.Get(t.Context(), 0, []states.Key{logKey})
	wantError(t, err, nil, w.log, `holds "job=nonsense"`)
	w.Send(&kgo.Record{Topic: w.log, Key: []byte("job")})
	same(t, "the log after a tombstone", "", o.takeOver())
}

func logThatDeletes(t *testing.T, w *world) {
	w.CreateTopic(w.log, 1, "cleanup.policy=delete")
	wantError(t, open(t, w.config(), "job").Claim(t.Context()), nil, w.log, "cleanup.policy=delete", "set it to compact")
}
