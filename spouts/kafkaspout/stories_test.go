package kafkaspout_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/spouts/spouttest"
	"github.com/gotrident/go-trident/tuple"
)

// A cluster is kfake or a real one. The stories run on both.
type cluster struct {
	*kafkatest.Client
	t     *testing.T
	addrs []string
	// tidy runs a fake's compaction and retention. A real broker runs them by itself.
	tidy func()
}

func connect(t *testing.T, addrs []string, options ...kgo.Opt) *cluster {
	return &cluster{Client: kafkatest.Connect(t, addrs, options...), t: t, addrs: addrs, tidy: func() {}}
}

func (c *cluster) topic(partitions int, config ...string) string {
	c.t.Helper()
	name := testenv.Name(c.t)
	c.CreateTopic(name, partitions, config...)
	c.t.Cleanup(func() { c.DeleteTopic(name) })
	return name
}

func (c *cluster) config(topics ...string) kafkaspout.Config {
	return kafkaspout.Config{Brokers: c.addrs, Topics: topics}
}

func (c *cluster) opaque(topic string, policy kafkaspout.Policy) spouts.Spout {
	cfg := c.config(topic)
	cfg.OnLost = policy
	return kafkaspout.Opaque(cfg, value)
}

func (c *cluster) transactional(topic string, policy kafkaspout.Policy) spouts.Spout {
	cfg := c.config(topic)
	cfg.OnLost = policy
	return kafkaspout.Transactional(cfg, value)
}

func (c *cluster) transactor() *kafkatest.Client {
	return c.With(kgo.TransactionalID(testenv.Name(c.t)))
}

// remake deletes a topic and makes it again, with values in partition 0.
func (c *cluster) remake(topic string, partitions int, values ...string) {
	c.t.Helper()
	c.DeleteTopic(topic)
	c.CreateTopic(topic, partitions)
	c.With().Write(topic, 0, values...)
}

func runStories(t *testing.T, newCluster func(*testing.T) *cluster) {
	tell(t, newCluster, map[string]func(*testing.T, *cluster){
		"fields":                        fields,
		"codecs":                        codecs,
		"starts":                        starts,
		"wrong starts":                  wrongStarts,
		"start at a group":              startAtGroup,
		"start at a new group":          startAtNewGroup,
		"untils":                        untils,
		"until and a transaction":       untilWaitsForATransaction,
		"mirrors":                       mirrors,
		"mirror is refused":             mirrorIsRefused,
		"lag":                           lag,
		"lanes":                         lanes,
		"added lane loses records":      addedLaneLosesRecords,
		"job runs in stages":            jobRunsInStages,
		"several topics":                severalTopics,
		"added partitions":              addedPartitions,
		"added partition loses records": addedPartitionLosesRecords,
		"added topic":                   addedTopic,
		"aborted transactions":          abortedTransactions,
		"only markers":                  onlyMarkers,
		"open transaction":              openTransaction,
		"ends":                          ends,
		"ends of a remade topic":        endsOfRemadeTopic,
		"many partitions":               manyPartitions,
		"missing topic":                 missingTopic,
		"compaction":                    compaction,
		"retention":                     retention,
		"deleted records":               deletedRecords,
		"deleted records in a replay":   deletedRecordsInReplay,
		"beyond the end":                beyondTheEnd,
		"topic remade while stopped":    remadeWhileStopped,
		"topic remade while running":    remadeWhileRunning,
		"topic remade behind a backlog": remadeBehindBacklog,
		"rewritten log":                 rewrittenLog,
	})
}

func tell(t *testing.T, newCluster func(*testing.T) *cluster, stories map[string]func(*testing.T, *cluster)) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, newCluster(t))
		})
	}
}

type constructor func(kafkaspout.Config, tuple.Field[string], ...kafkaspout.Option) spouts.Spout

func runConformance(t *testing.T, newCluster func(*testing.T) *cluster, kinds ...constructor) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind(kafkaspout.Config{}, value).Info().Kind.String(), func(t *testing.T) {
			t.Parallel()
			spouttest.Run(t, spouttest.Subject{
				Endless: true, Resumes: true, Lingering: []string{"franz-go"},
				Load: func(t *testing.T, values []string) func() spouts.Spout {
					c := newCluster(t)
					topic := c.topic(3)
					for batch := range slices.Chunk(values, 300) {
						var records []*kgo.Record
						for i, v := range batch {
							records = append(records, &kgo.Record{Topic: topic, Partition: int32(i % 3), Value: []byte(v)})
						}
						c.Send(records...)
					}
					return func() spouts.Spout { return kind(c.config(topic), value) }
				},
			})
		})
	}
}

func fields(t *testing.T, c *cluster) {
	type raw []byte
	topic := c.topic(2, "retention.ms=-1")
	when := time.Now().Truncate(time.Millisecond).UTC()
	c.Send(
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: when, Key: []byte{0xff}, Value: []byte("v"),
			Headers: []kgo.RecordHeader{{Key: "a", Value: []byte{1}}, {Key: "a", Value: []byte{2}}}},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: when.Add(-time.Second), Key: []byte{}},
		&kgo.Record{Topic: topic, Partition: 1, Timestamp: when.Add(time.Second), Value: []byte{}},
	)
	s := kafkaspout.Opaque(c.config(topic), value, kafkaspout.Key(tuple.Field[raw]("key")), kafkaspout.Headers("headers"),
		kafkaspout.Timestamp("time"), kafkaspout.Topic("topic"), kafkaspout.Partition("partition"), kafkaspout.Offset("offset"))
	r := start(t, s)
	r.expect(
		fmt.Sprintf("v [255] [{a [1]} {a [2]}] %v %s 1 0", when, topic),
		fmt.Sprintf("%s [] [] %v %s 1 1", null, when.Add(-time.Second), topic),
		fmt.Sprintf(" %s [] %v %s 1 2", null, when.Add(time.Second), topic),
	)
	same(t, r.places[2], fmt.Sprintf("topic %q partition 1 offset 2", topic))

	pruned := start(t, s)
	clear(pruned.out.Columns[:6])
	pruned.expect("0", "1", "2")

	c.Send(&kgo.Record{Topic: topic, Value: []byte("timeless"), Timestamp: time.UnixMilli(-1)})
	r.expect(fmt.Sprintf("timeless %s [] %s %s 0 0", null, null, topic))
}

func codecs(t *testing.T, c *cluster) {
	values := numbered(strings.Repeat("compressible ", 10), 700)
	topic := c.topic(1)
	var want []string
	for _, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		c.With(kgo.ProducerBatchCompression(codec)).Write(topic, 0, values...)
		want = append(want, values...)
	}
	// kafka-go frames snappy as Java does, and franz-go does not.
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	var records []kafka.Record
	for _, v := range values {
		records = append(records, kafka.Record{Value: kafka.NewBytes([]byte(v))})
	}
	reply, err := (&kafka.Client{Addr: kafka.TCP(c.addrs...), Transport: transport}).Produce(t.Context(), &kafka.ProduceRequest{
		Topic: topic, RequiredAcks: kafka.RequireAll, Compression: kafka.Snappy, Records: kafka.NewRecordReader(records...),
	})
	if err != nil || reply.Error != nil {
		t.Fatal(err, reply)
	}
	want = append(want, values...)

	var stored []byte
	for _, b := range c.batches(topic) {
		stored = append(stored, b[22]&7)
	}
	same(t, slices.Compact(stored), []byte{0, 1, 2, 3, 4, 2})
	start(t, c.opaque(topic, kafkaspout.Stop)).expect(want...)
}

// batches gives what partition 0 of a small topic holds.
func (c *cluster) batches(topic string) (batches []kafkawire.Batch) {
	c.t.Helper()
	c.Await("the batches of "+topic, func(ctx context.Context) error {
		conn, err := kafkawire.Dial(ctx, nil, c.addrs[0])
		if err != nil {
			return err
		}
		defer conn.Close()
		metadata, err := conn.Metadata([]string{topic})
		if err != nil {
			return err
		}
		read := kafkawire.Read{Partition: metadata.Topics[0].Partitions[0]}
		err = conn.Fetch(kafkawire.Fetch{Reads: []*kafkawire.Read{&read}, MaxBytes: 1 << 20, MaxPartitionBytes: 1 << 20,
			Buffer: func(size int) ([]byte, error) { return make([]byte, size), nil }})
		batches = nil
		return errors.Join(err, read.Err, read.Scan(func(b kafkawire.Batch, _ bool) (bool, error) {
			batches = append(batches, b)
			return true, nil
		}))
	})
	return batches
}

func starts(t *testing.T, c *cluster) {
	topic := c.topic(2)
	noon := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, v := range []string{"gone", "before", "noon", "after"} {
		c.Send(&kgo.Record{Topic: topic, Value: []byte(v), Timestamp: noon.Add(time.Duration(i-2) * time.Minute)})
	}
	c.Send(&kgo.Record{Topic: topic, Partition: 1, Value: []byte("old"), Timestamp: noon.Add(-time.Minute)})
	c.DeleteRecords(topic, 0, 1)
	all := []string{"before", "noon", "after", "old"}
	cases := []struct {
		at   kafkaspout.Place
		want []string
	}{
		{kafkaspout.Place{}, all},
		{kafkaspout.Latest(), nil},
		{kafkaspout.At(noon), []string{"noon", "after"}},
		{kafkaspout.At(noon.Add(time.Microsecond)), []string{"after"}},
		{kafkaspout.At(noon.Add(48 * time.Hour)), nil},
		{kafkaspout.At(time.UnixMilli(-1)), all},
		{kafkaspout.Offsets(map[string]int64{topic + "/0": 1, topic + "/1": 0}), all},
		{kafkaspout.Offsets(map[string]int64{topic + "/0": 3, topic + "/1": 1}), []string{"after"}},
	}
	var begun []spouts.Positions
	for _, start := range cases {
		cfg := c.config(topic)
		cfg.Start = start.at
		begun = append(begun, begin(t, kafkaspout.Opaque(cfg, value)))
	}
	c.Write(topic, 0, "new0")
	c.Write(topic, 1, "new1")
	for i, start := range cases {
		open(t, c.opaque(topic, kafkaspout.Stop), begun[i]).expectInAnyOrder(append(start.want, "new0", "new1")...)
	}
}

// severalTopics also has silent partitions.
func severalTopics(t *testing.T, c *cluster) {
	a, b := c.topic(3), c.topic(2)
	c.Write(a, 1, "x")
	c.Write(b, 1, "y")
	r := start(t, kafkaspout.Transactional(c.config(a, b), value, kafkaspout.Topic("topic")))
	from := begin(t, kafkaspout.Opaque(c.config(a, b), value))
	same(t, len(from), 5)
	r.expectInAnyOrder("x "+a, "y "+b)
	c.Write(a, 1, "z")
	r.expect("z " + a)
	same(t, r.pieces[2].Behind, false)
	until := r.stop()

	// The program then drops a topic: its last batch replays whole, and nothing more is read from it.
	onlyA := c.transactional(a, kafkaspout.Stop)
	same(t, slices.Sorted(slices.Values(replay(t, onlyA, from, until).finish())), []string{"x", "y", "z"})
	c.Write(b, 0, "dropped")
	c.Write(a, 0, "kept")
	r = open(t, onlyA, until)
	r.expect("kept")
	same(t, r.pieces[0].Behind, false)
}

func addedPartitions(t *testing.T, c *cluster) {
	topic := c.topic(1)
	cfg := c.config(topic)
	cfg.Start, cfg.DiscoverEvery = kafkaspout.Latest(), 20*time.Millisecond
	s := kafkaspout.Transactional(cfg, value)
	from := begin(t, s)
	r := open(t, s, from)
	c.Write(topic, 0, "first")
	r.expect("first")

	c.GrowTopic(topic, 2)
	c.With().Write(topic, 1, "running")
	r.expect("running")
	until := r.stop()

	c.GrowTopic(topic, 3)
	c.With().Write(topic, 2, "stopped")
	same(t, slices.Sorted(slices.Values(replay(t, s, from, until).finish())), []string{"first", "running"})
	open(t, s, until).expect("stopped")
}

func addedPartitionLosesRecords(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "a")
	s := c.opaque(topic, kafkaspout.Stop)
	r := start(t, s)
	r.expect("a")
	at := r.stop()

	c.GrowTopic(topic, 2)
	c.With().Write(topic, 1, "gone", "left")
	c.With().DeleteRecords(topic, 1, 1)
	open(t, s, at).expectLoss("partition 1", "offsets 0 to 0")
	open(t, c.opaque(topic, kafkaspout.FromEarliest), at).expect("left")
}

// addedTopic has a program read one more topic, whose oldest records were gone before that.
func addedTopic(t *testing.T, c *cluster) {
	old, added := c.topic(1), c.topic(2)
	at := begin(t, c.opaque(old, kafkaspout.Stop))
	for p := range 2 {
		c.Write(added, p, "gone")
		c.DeleteRecords(added, p, 1)
	}
	s := kafkaspout.Opaque(c.config(old, added), value)
	for p := range 2 {
		c.Write(added, p, "new")
		r := open(t, s, at)
		r.expect("new")
		r.awaitLog("WARN", "no stored position", "partition 1")
		at = r.stop()
	}
}

func abortedTransactions(t *testing.T, c *cluster) {
	topic := c.topic(1)
	a, b := c.transactor(), c.transactor()
	a.Begin()
	b.Begin()
	a.Write(topic, 0, "ABORTED", "ABORTED")
	b.Write(topic, 0, "ok1")
	c.Write(topic, 0, "ok2")
	a.Write(topic, 0, "ABORTED")
	a.End(kgo.TryAbort)
	a.Begin()
	a.Write(topic, 0, "ok3")
	b.End(kgo.TryCommit)
	b.Begin()
	b.Write(topic, 0, "ABORTED")
	a.End(kgo.TryCommit)
	b.End(kgo.TryAbort)
	c.AwaitRange(topic, 0, 11)
	c.Write(topic, 0, "ok4")

	s := kafkaspout.Opaque(c.config(topic), value, kafkaspout.Offset("offset"))
	whole := start(t, s)
	whole.reach(topic+"/0", 12)
	var values []string
	for _, row := range whole.rows {
		values = append(values, strings.Fields(row)[0])
	}
	same(t, values, []string{"ok1", "ok2", "ok3", "ok4"})

	// A reader may start at any offset, in the middle of a transaction too.
	for first := range int64(12) {
		r := open(t, s, spouts.Positions{topic + "/0": fmt.Appendf(nil, `{"offset":%d}`, first)})
		r.reach(topic+"/0", 12)
		same(t, r.rows, slices.DeleteFunc(slices.Clone(whole.rows), func(row string) bool {
			return offsetOf(t, []byte(`{"offset":`+strings.Fields(row)[1]+`}`)) < first
		}))
		r.close()
	}
}

func onlyMarkers(t *testing.T, c *cluster) {
	topic := c.topic(1)
	s := c.transactional(topic, kafkaspout.Stop)
	from := begin(t, s)
	producer := c.transactor()
	producer.Begin()
	producer.Write(topic, 0, "ABORTED")
	producer.End(kgo.TryAbort)
	r := open(t, s, from)
	r.reach(topic+"/0", 2)
	same(t, r.rows, nil)
	until := r.stop()

	c.Write(topic, 0, "later")
	again := replay(t, s, from, until)
	same(t, again.finish(), nil)
	same(t, again.at, until)
	open(t, s, until).expect("later")
}

func openTransaction(t *testing.T, c *cluster) {
	topic := c.topic(2)
	c.Write(topic, 0, "before")
	producer := c.transactor()
	producer.Begin()
	producer.Write(topic, 0, "pending")
	c.Write(topic, 0, "behind it")
	r := start(t, c.opaque(topic, kafkaspout.Stop))
	r.expect("before")
	same(t, r.pieces[0].Behind, false)
	c.Write(topic, 1, "elsewhere")
	r.expect("elsewhere")

	cfg := c.config(topic)
	cfg.Start = kafkaspout.Latest()
	latest := start(t, kafkaspout.Opaque(cfg, value))
	producer.End(kgo.TryCommit)
	r.expect("pending", "behind it")
	latest.expect("pending", "behind it")
}

// manyPartitions has a backlog of many fetches in each partition, and checks that none waits for another to drain.
func manyPartitions(t *testing.T, c *cluster) {
	const partitions, rounds = 64, 6
	topic := c.topic(partitions)
	for round := range rounds {
		var records []*kgo.Record
		for p := range int32(partitions) {
			records = append(records, &kgo.Record{Topic: topic, Partition: p, Value: fmt.Appendf(nil, "%d %5000d", round, p)})
		}
		c.Send(records...)
	}
	cfg := c.config(topic)
	cfg.BufferBytes = 64 << 10 // A fetch has room for 3 records.
	r := start(t, kafkaspout.Opaque(cfg, value))
	rows := r.take(partitions * rounds)
	same(t, len(slices.Compact(slices.Sorted(slices.Values(rows)))), partitions*rounds)
	served := map[string]bool{}
	for _, row := range rows[:3*partitions] {
		served[strings.Fields(row)[1]] = true
	}
	same(t, len(served), partitions)
	same(t, slices.IndexFunc(r.pieces, func(p spouts.Piece) bool { return !p.Behind }), len(r.pieces)-1)
}

func missingTopic(t *testing.T, c *cluster) {
	cfg := c.config(c.topic(1), testenv.Name(t))
	wantPlain(t, beginError(t, cfg), cfg.Topics[1], "does not exist")
	wantPlain(t, open(t, kafkaspout.NonTransactional(cfg, value), nil).failure(), cfg.Topics[1], "does not exist")
}

func compaction(t *testing.T, c *cluster) {
	topic := c.topic(1, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "segment.ms=1", "min.compaction.lag.ms=3600000")
	s := c.transactional(topic, kafkaspout.Stop)
	c.Write(topic, 0, "a=1", "b=1", "c=1", "d=1") // is thinned
	c.Write(topic, 0, "e=1", "f=1")               // goes
	c.Write(topic, 0, "g=1", "h=1")               // stays
	c.Send(&kgo.Record{Topic: topic, Key: []byte("i")})
	c.Write(topic, 0, "b=2", "d=2", "e=2", "f=2")
	before := []string{"a=1", "b=1", "c=1", "d=1", "e=1", "f=1", "g=1", "h=1", null, "b=2", "d=2", "e=2", "f=2"}
	removed := func(v string) bool { return slices.Contains([]string{"b=1", "d=1", "e=1", "f=1"}, v) }
	left := func(from, to int) []string { return slices.DeleteFunc(slices.Clone(before[from:to]), removed) }

	cuts := []spouts.Positions{begin(t, s)}
	r := open(t, s, cuts[0])
	for _, v := range before {
		r.expect(v)
		cuts = append(cuts, spouts.Positions{topic + "/0": r.at[topic+"/0"]})
	}
	r.close()

	c.Configure(topic, "min.compaction.lag.ms=0")
	c.Await("compaction", func(context.Context) error {
		c.Write(topic, 0, "z=0") // The newest segment is never compacted, so start another.
		c.tidy()
		r := start(t, s)
		defer r.close()
		if got := r.take(len(left(0, 13))); !slices.Equal(got, left(0, 13)) {
			return fmt.Errorf("the topic holds %q", got)
		}
		return nil
	})

	for i, cut := range cuts[:13] {
		r := open(t, s, cut)
		r.expect(left(i, 13)...)
		r.close()
		// Each record is a range, which replays unless it is gone.
		if again := replay(t, s, cut, cuts[i+1]); removed(before[i]) {
			again.expectLoss("differs by -1 records", "compaction")
		} else {
			same(t, again.finish(), before[i:i+1])
		}
	}
	wantLoss(t, replay(t, s, cuts[0], cuts[13]).failure(), "differs by -4 records")
	excused := replay(t, c.transactional(topic, kafkaspout.FromEarliest), cuts[0], cuts[13])
	same(t, excused.finish(), left(0, 13))
	excused.awaitLog("WARN", "position lost", "compaction")

	// Positions that are taken among the gaps serve as well.
	r, from := start(t, s), cuts[0]
	for _, v := range left(0, 13) {
		r.expect(v)
		until := spouts.Positions{topic + "/0": r.at[topic+"/0"]}
		same(t, replay(t, s, from, until).finish(), []string{v})
		from = until
	}
}

func retention(t *testing.T, c *cluster) {
	topic := c.topic(1, "retention.ms=-1")
	for _, v := range []string{"read", "unread"} {
		c.Send(&kgo.Record{Topic: topic, Value: []byte(v), Timestamp: time.Now().Add(-2 * time.Hour)})
	}
	s := c.opaque(topic, kafkaspout.Stop)
	r := start(t, s)
	r.expect("read")
	at := r.stop()
	c.Configure(topic, "retention.ms=3600000")
	c.tidy()
	c.AwaitRange(topic, 2, 2)
	open(t, s, at).expectLoss(topic, "retention", "offsets 1 to 1")
}

func deletedRecords(t *testing.T, c *cluster) {
	topic := c.topic(1)
	for _, v := range []string{"a", "b", "c", "d"} {
		c.Write(topic, 0, v+"1", v+"2")
	}
	s := c.opaque(topic, kafkaspout.Stop)
	r := start(t, s)
	r.expect("a1", "a2")
	at := r.stop()

	c.DeleteRecords(topic, 0, 2)
	open(t, s, at).expect("b1")

	c.DeleteRecords(topic, 0, 5)
	open(t, s, at).expectLoss(topic, "partition 0", "offsets 2 to 4")
	for _, s := range []spouts.Spout{c.opaque(topic, kafkaspout.FromEarliest), kafkaspout.NonTransactional(c.config(topic), value)} {
		r := open(t, s, at)
		r.expect("c2", "d1", "d2")
		r.awaitLog("WARN", "position lost", topic, "offsets 2 to 4", "earliest")
		same(t, r.pieces[0].Cut, spouts.MustCut)
	}
	r = open(t, c.opaque(topic, kafkaspout.FromLatest), at)
	r.reach(topic+"/0", 8)
	r.awaitLog("WARN", "position lost", "latest")
	c.Write(topic, 0, "e")
	r.reach(topic+"/0", 9)
	same(t, r.rows, []string{"e"})

	r = open(t, s, nil)
	r.expect("c2")
	r.awaitLog("WARN", "no stored position", "offset=5")
}

func deletedRecordsInReplay(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "a", "b", "c", "d")
	s := c.transactional(topic, kafkaspout.Stop)
	from := begin(t, s)
	r := open(t, s, from)
	r.take(3)
	until := r.stop()

	c.DeleteRecords(topic, 0, 1)
	replay(t, s, from, until).expectLoss("offsets 0 to 0")
	wantLoss(t, replay(t, s, nil, until).failure(), "differs by -1 records")
	for policy, want := range map[kafkaspout.Policy][]string{kafkaspout.FromEarliest: {"b", "c"}, kafkaspout.FromLatest: nil} {
		r := replay(t, c.transactional(topic, policy), from, until)
		same(t, r.finish(), want)
		same(t, r.at, until)
		r.awaitLog("WARN", "position lost")
	}
	c.DeleteRecords(topic, 0, 4)
	replay(t, s, nil, until).expectLoss("differs by -3 records")
	same(t, replay(t, c.transactional(topic, kafkaspout.FromEarliest), from, until).finish(), nil)
}

func beyondTheEnd(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "a", "b")
	s := c.transactional(topic, kafkaspout.Stop)
	for _, stored := range []string{`{"offset":3}`, `{"offset":3,"epoch":0}`, `{"offset":900,"epoch":0}`} {
		at := spouts.Positions{topic + "/0": []byte(stored)}
		open(t, s, at).expectLoss("now ends at 2")
		replay(t, s, begin(t, s), at).expectLoss("now ends at 2")
		open(t, c.opaque(topic, kafkaspout.FromEarliest), at).expect("a", "b")
	}
}

func remadeWhileStopped(t *testing.T, c *cluster) {
	topic := c.topic(2)
	c.Write(topic, 0, "old")
	c.Write(topic, 1, "old")
	s := c.transactional(topic, kafkaspout.Stop)
	from := begin(t, s)
	r := open(t, s, from)
	r.take(2)
	at := r.stop()

	c.DeleteTopic(topic)
	open(t, s, at).expectLoss(topic, "has been deleted")
	lenient := c.transactional(topic, kafkaspout.FromEarliest)
	same(t, replay(t, lenient, from, at).finish(), nil)

	c.remake(topic, 1, "new1", "new2")
	open(t, s, at).expectLoss(topic, "made again")
	open(t, s, from).expectLoss(topic, "made again")
	replay(t, s, nil, at).expectLoss(topic, "made again")

	r = open(t, lenient, at)
	r.expect("new1", "new2")
	r.awaitLog("WARN", "made again")
	// The policy has replaced every position, that of the partition which is gone too.
	c.With().Write(topic, 0, "new3")
	open(t, s, r.stop()).expect("new3")
}

func remadeWhileRunning(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "old")
	strict, lenient := start(t, c.opaque(topic, kafkaspout.Stop)), start(t, c.opaque(topic, kafkaspout.FromEarliest))
	strict.expect("old")
	lenient.expect("old")
	c.DeleteTopic(topic)
	lenient.awaitLog("WARN", "has been deleted")
	c.remake(topic, 1, "new1", "new2")
	strict.expectLoss(topic, "deleted")
	lenient.expect("new1", "new2")
}

// remadeBehindBacklog replaces a topic while the source's buffers are full, so that no fetch finds it missing.
func remadeBehindBacklog(t *testing.T, c *cluster) {
	topic := c.topic(1)
	for _, v := range numbered(strings.Repeat("old", 2000), 20) {
		c.Write(topic, 0, v)
	}
	cfg := c.config(topic)
	cfg.BufferBytes, cfg.DiscoverEvery = 64<<10, time.Hour
	r := start(t, kafkaspout.Opaque(cfg, value))
	r.take(1)
	c.remake(topic, 1, numbered("new", 40)...)
	wantLoss(t, r.failure(), "deleted")
	if i := slices.IndexFunc(r.rows, func(v string) bool { return strings.HasPrefix(v, "new") }); i >= 0 {
		t.Errorf("read %s from the new topic", r.rows[i])
	}
}

// rewrittenLog takes the topic's id out of the positions, which leaves a new topic looking like a rewritten log.
func rewrittenLog(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "a", "b", "c")
	s := c.transactional(topic, kafkaspout.Stop)
	r := start(t, s)
	var cuts []spouts.Positions
	cut := func(at spouts.Positions) {
		var position map[string]json.RawMessage
		if err := json.Unmarshal(at[topic+"/0"], &position); err != nil {
			t.Fatal(err)
		}
		delete(position, "topic_id")
		stored, _ := json.Marshal(position)
		cuts = append(cuts, spouts.Positions{topic + "/0": stored})
	}
	for range 3 {
		r.take(1)
		cut(r.at)
	}
	r.close()
	latest := c.config(topic)
	latest.Start = kafkaspout.Latest()
	cut(begin(t, kafkaspout.Transactional(latest, value)))

	c.remake(topic, 1, "x", "y", "z")
	c.With().Write(topic, 0, "more")
	for _, at := range cuts {
		open(t, s, at).expectLoss("offsets 0 to 2", "written again")
		replay(t, s, nil, at).expectLoss("written again")
	}
	open(t, c.opaque(topic, kafkaspout.FromEarliest), cuts[2]).expect("x", "y", "z", "more")
}
