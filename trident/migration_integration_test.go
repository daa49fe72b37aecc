//go:build integration

package trident_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func redisAt(t *testing.T, addr string) *redis.Client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { rdb.Close() })
	return rdb
}

func awaitCounts(t *testing.T, state states.Map, want map[string]int64) {
	t.Helper()
	testenv.Await(t, "the counts", func(context.Context) error {
		if diff := cmp.Diff(want, committed(t, state)); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		return nil
	})
}

func TestStormsValuesAndChangesOnRedis(t *testing.T) {
	rdb := redisAt(t, testenv.StartRedis(t).Addr)
	empty := func(t *testing.T) redis.UniversalClient {
		must(t, rdb.FlushAll(t.Context()).Err())
		return rdb
	}
	testStormsValues(t, empty, stormLayouts...)
	testChangesThatWouldCorrupt(t, empty(t))
}

func TestStormsValuesOnACluster(t *testing.T) {
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: testenv.StartRedisCluster(t, 2, 0).Addrs()})
	t.Cleanup(func() { rdb.Close() })
	testStormsValues(t, func(t *testing.T) redis.UniversalClient {
		must(t, rdb.ForEachMaster(t.Context(), func(ctx context.Context, node *redis.Client) error { return node.FlushAll(ctx).Err() }))
		return rdb
	}, stormLayouts[:2]...)
}

func TestAJobGoesOnFromStormsOffsets(t *testing.T) {
	broker, rdb := testenv.KafkaAddr(t), redisAt(t, testenv.RedisAddr(t))
	topic, lines := testenv.Topic(t, broker, 1), []string{stormBatches[0], stormBatches[1], "the dog sat"}
	testenv.Produce(t, broker, topic, lines...)
	for _, layout := range stormLayouts {
		for kind, txid := range map[states.Kind]int64{states.Opaque: 1, states.Transactional: 2, states.NonTransactional: 2} {
			t.Run(fmt.Sprint(layout, ", ", kind), func(t *testing.T) {
				name := testenv.Name(t)
				counts, total := afterStorm(t, rdb, name, layout, kind, txid)
				run(t, countAndTotal(name, kafkaspout.Transactional(kafkaspout.Config{
					Brokers: []string{broker}, Topics: []string{topic},
					Start: kafkaspout.Offsets(map[string]int64{topic + "/0": txid}), Until: kafkaspout.Latest(),
				}, line), counts, total))
				wantCountsAndTotal(t, counts, total, lines...)
			})
		}
	}
}

func TestAJobReplacesALoopOfINCRBY(t *testing.T) {
	ctx, broker, proxy := t.Context(), testenv.KafkaAddr(t), testenv.StartProxy(t, testenv.RedisAddr(t))
	rdb, name, topic := redisAt(t, testenv.RedisAddr(t)), testenv.Name(t), testenv.Topic(t, broker, 2)
	// The loop counts four lines, with more keys than one write converts, and leaves two.
	lines := []string{strings.Join(numbered(2500), " "), "the cat", "the dog", "w1", "the end", "w2 w2"}
	testenv.Produce(t, broker, topic, lines[:4]...)
	loop := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{broker}, Topic: topic, GroupID: name, MaxWait: 100 * time.Millisecond})
	t.Cleanup(func() { loop.Close() })
	for range 4 {
		message, err := loop.FetchMessage(ctx)
		must(t, err)
		pipe := rdb.Pipeline()
		for word := range strings.FieldsSeq(string(message.Value)) {
			pipe.IncrBy(ctx, name+":"+word, 1)
		}
		_, err = pipe.Exec(ctx)
		must(t, err)
		must(t, loop.CommitMessages(ctx, message))
	}

	replace := func() error {
		top := trident.NewTopology(name)
		top.NewStream("lines", kafkaspout.Opaque(kafkaspout.Config{
			Brokers: []string{broker}, Topics: []string{topic}, Start: kafkaspout.GroupOffsets(name), Until: kafkaspout.Latest(),
		}, line)).Each(ops.Split(line, word)).GroupBy(word).
			PersistAggregate(redisstate.Opaque(redisAt(t, proxy.Addr), name, states.WithInheritedKeys(states.Inheritance{})), counting)
		return build(t, top, trident.WithRetries(0)).Run(ctx)
	}
	failsWith(t, replace(), name, "member")
	equal(t, "a key after the refusal", "2", rdb.Get(ctx, name+":the").Val())
	must(t, loop.Close())
	testenv.Produce(t, broker, topic, lines[4:]...)

	cut := proxy.CutAfter(func(request []byte) bool {
		return strings.Contains(string(request), "[0,1,1]") && strings.HasSuffix(string(request), "exec\r\n")
	})
	for range 2 {
		must(t, replace())
		equal(t, "the counts", tally(lines), committed(t, redisstate.Opaque(rdb, name)))
	}
	<-cut
	failsWith(t, rdb.IncrBy(ctx, name+":cat", 1).Err(), "not an integer")

	// A loop that comes back can still make a key, which stops the job and is never counted.
	must(t, rdb.IncrBy(ctx, name+":stray", 1).Err())
	testenv.Produce(t, broker, topic, "stray")
	err := replace()
	isError(t, err, trident.ErrIncompatible)
	failsWith(t, err, name+":stray", "another program")
}

func TestAPricingBugIsFixedInMidMonth(t *testing.T) {
	const cents trident.Field[int64] = "cents"
	broker, rdb, name := testenv.KafkaAddr(t), redisAt(t, testenv.RedisAddr(t)), testenv.Name(t)
	topic := testenv.Topic(t, broker, 2)
	type call struct {
		Customer string `json:"customer"`
		Units    int64  `json:"units"`
	}
	billing := func(version string, price int64, cfg kafkaspout.Config) (*trident.Job, states.Map) {
		cfg.Brokers, cfg.Topics = []string{broker}, []string{topic}
		top, state := trident.NewTopology(name+version), redisstate.Opaque(rdb, name+version)
		bills := top.NewStream("calls", kafkaspout.Opaque(cfg, line)).Each(ops.JSON[call](line)).
			Each(ops.Map("units", cents, func(units int64) int64 { return units * price })).
			GroupBy(trident.Field[string]("customer")).PersistAggregate(state, ops.Sum(cents, count))
		top.NewDRPCStream("bill").StateQuery(bills, ops.MapGet(trident.Args, count)).Project(count)
		return build(t, top), state
	}
	units := map[string]int64{}
	use := func() {
		var calls []string
		for i := range int64(40) {
			customer := "c" + strconv.FormatInt(i%3, 10)
			units[customer] += i
			calls = append(calls, fmt.Sprintf(`{"customer":%q,"units":%d}`, customer, i))
		}
		testenv.Produce(t, broker, topic, calls...)
	}
	billed := func(price int64) map[string]int64 {
		bills := map[string]int64{}
		for customer, n := range units {
			bills[customer] = n * price
		}
		return bills
	}

	use() // Last month's, which neither job may bill.
	clear(units)
	month := kafkaspout.Offsets(map[string]int64{topic + "/0": 20, topic + "/1": 20})
	oldJob, wrong := billing("-v1", 30, kafkaspout.Config{Start: month})
	live := start(t, oldJob)
	use()
	awaitCounts(t, wrong, billed(30))

	rebuild, right := billing("-v2", 3, kafkaspout.Config{Start: month, Until: kafkaspout.Latest()})
	must(t, rebuild.Run(t.Context()))
	equal(t, "the rebuilt bills", billed(3), committed(t, right))

	use() // Only the old job sees these as they come.
	awaitCounts(t, wrong, billed(30))
	newJob, _ := billing("-v2", 3, kafkaspout.Config{Start: month})
	fixed := start(t, newJob)
	use()
	awaitCounts(t, wrong, billed(30))
	must(t, live.stop())
	last := billed(30)

	use()
	awaitCounts(t, right, billed(3))
	equal(t, "a bill", fmt.Sprintf("[[%d]]", billed(3)["c1"]), ask(t, newJob, "bill", "c1"))
	must(t, fixed.stop())
	equal(t, "the old bills", last, committed(t, wrong))
}
