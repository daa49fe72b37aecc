package kafkastate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func jobStories() []story {
	return []story{
		{"job through faults", jobThroughFaults},
		{"job that is replaced", jobReplaced},
		{"job that is overtaken as it starts", jobOvertaken},
		{"job that gains output and loses it", jobGainsOutput},
		{"job that does not fit", jobThatDoesNotFit},
		{"jobs that share an output", jobsShareOutput},
		{"job with a record too large", jobRecordTooLarge},
		{"job whose log is deleted", jobLogDeleted},
	}
}

const outPartitions = 3

// A tally is a job that reads lines of "word number" from Kafka, counts the words in Redis, and publishes each line.
type tally struct {
	*world
	name, in, out string
	brokers       []string
	rdb           *redis.Client
	lines         []string
	counts        map[string]int64
	foreign       []string // what other clients have committed to out
	// fail, if it is set, is returned once by an operator that follows the state.
	fail atomic.Pointer[error]
}

func newTally(w *world) *tally {
	return &tally{
		world: w, name: testenv.Name(w.t), in: w.topic(2), out: w.topic(outPartitions),
		brokers: []string{w.addr}, rdb: w.redisClient(w.redis), counts: map[string]int64{},
	}
}

func (j *tally) feed() {
	records := make([]*kgo.Record, 40)
	for i := range records {
		key := fmt.Sprint("w", len(j.lines)%7)
		line := fmt.Sprint(key, " ", len(j.lines))
		j.lines, records[i] = append(j.lines, line), &kgo.Record{Topic: j.in, Partition: int32(i % 2), Value: []byte(line)}
		j.counts[key]++
	}
	j.Send(records...)
}

// topology publishes nothing if out is nil.
func (j *tally) topology(out *kafkastate.Output, state states.Map) *trident.Topology {
	input := kafkaspout.Config{Brokers: j.brokers, Topics: []string{j.in}, Transport: j.config().Transport}
	spout := kafkaspout.Opaque(input, text)
	if state.Settings().Kind == states.Transactional {
		spout = kafkaspout.Transactional(input, text)
	}
	top := trident.NewTopology(j.name)
	lines := top.NewStream("lines", spout).Each(ops.Map(text, word, func(line string) string { return strings.Fields(line)[0] }))
	counts := lines.GroupBy(word).PersistAggregate(state, ops.Count("count"))
	if out != nil {
		lines.Publish(kafkastate.Topic(out, j.out, text, kafkastate.Key(word)))
	}
	lines.StateQuery(counts, ops.MapGet(word, trident.Field[int64]("seen"))).Each(ops.FilterFunc(func(struct{ Seen int64 }) (bool, error) {
		if err := j.fail.Swap(nil); err != nil {
			return false, *err
		}
		return true, nil
	}))
	return top
}

func (j *tally) state() states.Map { return redisstate.Opaque(j.rdb, j.name) }

// A run is one call of Run.
type run struct {
	cancel   func()
	done     chan struct{}
	err      error
	failures atomic.Int64
}

func start(t *testing.T, top *trident.Topology, options ...trident.Option) *run {
	ctx, cancel := context.WithCancel(t.Context())
	r := &run{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		hooks := trident.Hooks{Failed: func(err error) {
			t.Log("retrying:", err)
			r.failures.Add(1)
		}}
		r.err = top.Run(ctx, append(options, trident.WithLogger(nil), trident.WithBatchSize(25), trident.WithRetries(1), trident.WithHooks(hooks))...)
	}()
	t.Cleanup(func() { <-r.done })
	return r
}

func (r *run) wait() error { <-r.done; return r.err }
func (r *run) stop() error { r.cancel(); return r.wait() }

// await fails the test if the run ends first.
func (r *run) await(t *testing.T, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-r.done:
		t.Fatalf("the job ended: %v", r.err)
	}
}

// awaitCounts waits until as many lines are counted as were fed, and compares each word's count.
func (j *tally) awaitCounts(r *run, state states.Map) {
	j.t.Helper()
	reader, err := trident.NewReader[string, int64](state)
	must(j.t, err)
	got := map[string]int64{}
	j.Await("the counts", func(ctx context.Context) error {
		select {
		case <-r.done:
			j.t.Fatalf("the job ended: %v", r.err)
		default:
		}
		entries, err := reader.GetAll(ctx, "w0", "w1", "w2", "w3", "w4", "w5", "w6")
		total := 0
		for _, e := range entries {
			got[e.Key], total = e.Value, total+int(e.Value)
		}
		if err == nil && total < len(j.lines) {
			err = fmt.Errorf("%d of %d lines are counted", total, len(j.lines))
		}
		return err
	})
	same(j.t, "counts", j.counts, got)
}

func (j *tally) expectOutput() {
	j.t.Helper()
	j.expect(j.out, outPartitions, slices.Concat(j.lines, j.foreign)...)
}

// interfere has other clients write to the output: plainly, in a transaction that commits and in one that does not.
func (j *tally) interfere(other *world, during func()) {
	n := len(j.foreign)
	plain, committed := fmt.Sprint("plain ", n), fmt.Sprint("committed ", n)
	j.Write(j.out, n%outPartitions, plain)
	other.Begin()
	other.Write(j.out, n%outPartitions, "aborted")
	other.End(kgo.TryAbort)
	other.Begin()
	other.Write(j.out, n%outPartitions, committed)
	during()
	other.End(kgo.TryCommit)
	j.foreign = append(j.foreign, plain, committed)
}

// carrying matches a request of one kind in a transaction that publishes to a topic.
func carrying(topic string, key kmsg.Key) func([]byte) bool {
	publishing := false
	return func(data []byte) bool {
		if request(kmsg.AddPartitionsToTxn)(data) {
			publishing = strings.Contains(string(data), topic)
		}
		return publishing && request(key)(data)
	}
}

func jobThroughFaults(t *testing.T, w *world) {
	for name, newState := range map[string]func(redis.UniversalClient, string, ...states.Option) states.Map{
		"opaque": redisstate.Opaque, "transactional": redisstate.Transactional,
	} {
		t.Log("with a state that is", name)
		newTally(w).throughFaults(newState)
	}
}

func (j *tally) throughFaults(newState func(redis.UniversalClient, string, ...states.Option) states.Map) {
	t := j.t
	cfg, proxy := j.proxied()
	redisProxy := testenv.StartProxy(t, j.redis)
	top := j.topology(kafkastate.New(cfg), newState(j.redisClient(redisProxy.Addr), j.name))
	other := &world{Client: j.With(kgo.TransactionalID(j.name + "-other"))}
	r := start(t, top)
	lose := func(p *testenv.Proxy, match func([]byte) bool) func() {
		return func() { cut := p.CutAfter(match); j.feed(); r.await(t, cut) }
	}
	for _, fault := range []func(){
		j.feed,
		lose(proxy, carrying(j.out, kmsg.AddPartitionsToTxn)),
		lose(proxy, carrying(j.out, kmsg.Produce)),
		lose(proxy, carrying(j.out, kmsg.EndTxn)),
		lose(proxy, request(kmsg.EndTxn)), // with a transactional spout, that of the announcement
		lose(redisProxy, func(data []byte) bool { return strings.Contains(string(data), "_trident:undo:") }),
		lose(redisProxy, func(data []byte) bool { return strings.Contains(string(data), "_trident:mark:") }),
		func() { j.fail.Store(new(errors.New("injected"))); j.feed() },
		func() { // The commit never reaches Kafka, though Redis has the batch.
			gate := proxy.HoldAt(carrying(j.out, kmsg.EndTxn))
			j.feed()
			r.await(t, gate.Reached())
			proxy.Cut()
		},
		func() {
			j.feed()
			must(t, r.stop())
			if got := r.failures.Load(); got < 6 {
				t.Errorf("the job saw only %d failures", got)
			}
			j.feed()
			r = start(t, top)
		},
	} {
		j.interfere(other, func() {
			fault()
			j.awaitCounts(r, newState(j.rdb, j.name))
		})
	}
	must(t, r.stop())
	j.expectOutput()
	ours := slices.DeleteFunc(values(j.Uncommitted(j.out, outPartitions)), func(v string) bool { return v[0] != 'w' })
	if len(ours) <= len(j.lines) {
		t.Errorf("%d records were sent for %d lines, so no fault made the job send any again", len(ours), len(j.lines))
	}
}

func jobReplaced(t *testing.T, w *world) {
	j := newTally(w)
	for _, at := range []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce, kmsg.EndTxn} {
		cfg, proxy := w.proxied()
		gate := proxy.HoldAt(carrying(j.out, at))
		old := start(t, j.topology(kafkastate.New(cfg), j.state()))
		j.feed()
		old.await(t, gate.Reached())

		next := start(t, j.topology(kafkastate.New(w.config()), j.state()))
		j.awaitCounts(next, j.state())
		gate.Open()
		j.feed()
		wantError(t, old.wait(), trident.ErrReplaced)
		j.feed()
		j.awaitCounts(next, j.state())
		must(t, next.stop())
		same(t, "the successor's failures", 0, next.failures.Load())
	}
	j.expectOutput()
}

// The running copy commits between its successor's survey and claim.
func jobOvertaken(t *testing.T, w *world) {
	j := newTally(w)
	old := start(t, j.topology(kafkastate.New(w.config()), j.state()))
	j.feed()
	j.awaitCounts(old, j.state())
	cfg, proxy := w.proxied()
	gate := proxy.HoldAt(request(kmsg.InitProducerID))
	next := start(t, j.topology(kafkastate.New(cfg), j.state()))
	next.await(t, gate.Reached())
	j.feed()
	j.awaitCounts(old, j.state())
	must(t, old.stop())
	gate.Open()
	j.feed()
	j.awaitCounts(next, j.state())
	must(t, next.stop())
	same(t, "failures", 0, old.failures.Load()+next.failures.Load())
	j.expectOutput()
}

// The batch log moves to Kafka with the output, and back without it.
func jobGainsOutput(t *testing.T, w *world) {
	j, out := newTally(w), kafkastate.New(w.config())
	count := func(r *run) { j.feed(); j.awaitCounts(r, j.state()); must(t, r.stop()) }
	count(start(t, j.topology(nil, j.state())))
	silent := len(j.lines)
	count(start(t, j.topology(out, j.state())))
	published := slices.Clone(j.lines[silent:])

	wantError(t, start(t, j.topology(nil, j.state())).wait(), trident.ErrIncompatible, "has its batch log in kafka", "WithFormerOutput")
	count(start(t, j.topology(nil, j.state()), trident.WithFormerOutput(out)))
	w.expect(j.out, outPartitions, published...)

	w.DeleteTopic(w.log) // The job no longer needs it.
	count(start(t, j.topology(nil, j.state())))
}

func jobThatDoesNotFit(t *testing.T, w *world) {
	j, out := newTally(w), kafkastate.New(w.config())
	running := start(t, j.topology(out, j.state()))
	j.feed()
	j.awaitCounts(running, j.state())

	wantError(t, start(t, j.topology(out, redisstate.Transactional(j.rdb, j.name))).wait(), trident.ErrIncompatible)
	wantError(t, start(t, j.topology(nil, j.state())).wait(), trident.ErrDataLost, "batch log is gone or in another store")
	j.feed()
	j.awaitCounts(running, j.state())
	must(t, running.stop())
	same(t, "the running job's failures", 0, running.failures.Load())

	published := j.lines
	silent := start(t, j.topology(nil, j.state()), trident.WithLogStore(out))
	j.feed()
	j.awaitCounts(silent, j.state())
	must(t, silent.stop())
	w.expect(j.out, outPartitions, published...)
}

func jobsShareOutput(t *testing.T, w *world) {
	type total struct {
		Word  string `json:"word"`
		Count int64  `json:"count"`
	}
	out, topic, name := kafkastate.New(w.config()), w.topic(1), testenv.Name(t)
	build := func(batches ...[]string) (counter, copier *trident.Topology) {
		counter, copier = trident.NewTopology(name), trident.NewTopology(name+"-copy")
		counter.NewStream("words", spouts.Fixed(word, batches...)).
			GroupBy(word).PersistAggregate(redisstate.Opaque(w.redisClient(w.redis), name), ops.Count("count")).
			NewValuesStream().Publish(kafkastate.JSON[total](out, topic, kafkastate.Key(word)))
		words := copier.NewStream("words", spouts.Fixed(word, batches...))
		words.Publish(kafkastate.Topic(out, topic, word))
		words.Each(ops.Map(word, text, strings.ToUpper)).Publish(kafkastate.Topic(out, topic, text))
		return counter, copier
	}
	batches := [][]string{{"a", "a"}, {}, {"a", "b"}}
	for _, n := range []int{1, 3, 3} {
		counter, copier := build(batches[:n]...)
		first, second := start(t, counter), start(t, copier)
		must(t, errors.Join(first.wait(), second.wait()))
	}
	w.expect(topic, 1, "a", "a", "a", "b", "A", "A", "A", "B", `{"word":"a","count":2}`, `{"word":"a","count":3}`, `{"word":"b","count":1}`)
}

func jobRecordTooLarge(t *testing.T, w *world) {
	topic, top := w.topic(1, "max.message.bytes=2000"), trident.NewTopology(testenv.Name(t))
	top.NewStream("texts", spouts.Fixed(text, []string{"first"}, []string{"beside", strings.Repeat("x", 3000)})).
		Publish(kafkastate.Topic(kafkastate.New(w.config()), topic, text))
	r := start(t, top)
	wantError(t, r.wait(), ops.ErrBadRecord, "it takes 3070 bytes, and the limit is 2000")
	same(t, "retries", 0, r.failures.Load())
	w.expect(topic, 1, "first")
}

func jobLogDeleted(t *testing.T, w *world) {
	j := newTally(w)
	top := j.topology(kafkastate.New(w.config()), j.state())
	r := start(t, top)
	j.feed()
	j.awaitCounts(r, j.state())
	w.DeleteTopic(w.log)
	j.Write(j.in, 0, "w0 never committed")
	wantError(t, r.wait(), trident.ErrDataLost, "is gone from kafka")
	wantError(t, start(t, top).wait(), trident.ErrDataLost, "batch log is gone")
	j.expectOutput()
}
