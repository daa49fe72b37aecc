//go:build integration

package kafkagroup_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

type visit struct {
	ID, User string
	At       time.Time
}

type minute struct {
	User        string `json:"user"`
	WindowStart int64  `json:"window_start"`
	Count       int64  `json:"count"`
}

// A visitJob publishes how often each user came in each minute, and counts a visit once however often it is sent.
type visitJob struct {
	*kafkatest.Client
	t                     *testing.T
	broker, name, in, out string
	rdb                   *redis.Client
	sent                  int
	minutes               map[minute]int64
}

const visitPartitions = 3

func newVisitJob(t *testing.T) *visitJob {
	broker, rdb := testenv.KafkaAddr(t), redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	j := &visitJob{
		Client: kafkatest.Connect(t, []string{broker}), t: t, broker: broker, name: testenv.Name(t), rdb: rdb, minutes: map[minute]int64{},
		in: testenv.Topic(t, broker, visitPartitions), out: testenv.Topic(t, broker, 1),
	}
	t.Cleanup(func() {
		rdb.Close()
		for _, topic := range []string{"", ".to-seen", ".to-minutes"} {
			j.DeleteTopic(j.name + topic)
		}
	})
	return j
}

// start returns once the copy runs a lane.
func (j *visitJob) start(group string) (stop func()) {
	const raw, id, user trident.Field[string] = "raw", "id", "user"
	brokers, top := []string{j.broker}, trident.NewTopology("visits")
	top.NewStream("visits", kafkaspout.Opaque(kafkaspout.Config{Brokers: brokers, Topics: []string{j.in}}, raw)).
		Each(ops.JSON[visit](raw)).EventTime("at", 10*time.Second).DropLate().
		Dedupe(redisstate.Opaque(j.rdb, "seen"), 0, id).
		GroupBy(user).Window(ops.Tumbling(time.Minute)).PersistAggregate(redisstate.Opaque(j.rdb, "minutes"), ops.Count("count")).
		Closed().Publish(kafkastate.JSON[minute](kafkastate.New(kafkastate.Config{Brokers: brokers, LogTopic: j.name}), j.out))

	ctx, cancel := context.WithCancel(j.t.Context())
	running, run := context.WithCancel(ctx)
	var job sync.WaitGroup
	job.Go(func() {
		defer run()
		err := top.Run(ctx, trident.WithGroup(kafkagroup.New(kafkagroup.Config{Brokers: brokers, Name: group, Lanes: 3, LogTopic: j.name})),
			trident.WithBatchSize(100), trident.WithHooks(trident.Hooks{Resumed: func(trident.TakeOver) { run() }}),
			trident.WithLogger(slog.New(slog.NewTextHandler(j.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))))
		if err != nil {
			j.t.Errorf("a copy in the group %q ends with %v", group, err)
		}
	})
	stop = func() { cancel(); job.Wait() }
	j.t.Cleanup(stop)
	<-running.Done()
	return stop
}

// send writes five minutes of visits, a second apart. Every fifth comes again, in another partition.
func (j *visitJob) send() {
	var records []*kgo.Record
	for range 300 {
		n := j.sent
		v := visit{fmt.Sprint(n), fmt.Sprint("u", n*n%11), time.Unix(int64(n), 0)}
		value, err := json.Marshal(v)
		if err != nil {
			j.t.Fatal(err)
		}
		records = append(records, &kgo.Record{Topic: j.in, Partition: int32(n % visitPartitions), Value: value})
		if n%5 == 0 {
			records = append(records, &kgo.Record{Topic: j.in, Partition: int32((n + 1) % visitPartitions), Value: value})
		}
		j.sent++
		j.minutes[minute{User: v.User, WindowStart: v.At.Truncate(time.Minute).UnixMilli()}]++
	}
	j.Send(records...)
}

// awaitRows requires a row for every minute but the last, which is still open.
func (j *visitJob) awaitRows() (got []string) {
	j.t.Helper()
	var want []string
	for m, count := range j.minutes {
		if m.WindowStart < int64(j.sent-60)*1000 {
			want = append(want, fmt.Sprintf(`{"user":%q,"window_start":%d,"count":%d}`, m.User, m.WindowStart, count))
		}
	}
	j.Await("the rows", func(context.Context) error {
		got = nil
		for _, record := range j.Committed(j.out, 1) {
			got = append(got, string(record.Value))
		}
		if len(got) < len(want) {
			return fmt.Errorf("%d of %d are published", len(got), len(want))
		}
		return nil
	})
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		j.t.Fatalf("the rows after %d visits (-want +got):\n%s", j.sent, diff)
	}
	return got
}

func TestAGroupPublishesWhatAJobAloneDoes(t *testing.T) {
	t.Parallel()
	alone := newVisitJob(t)
	alone.start("")
	for range 4 {
		alone.send()
	}

	// Each change finds an open window, and visits on their way.
	j := newVisitJob(t)
	j.send()
	stop := j.start("")
	j.awaitRows()
	stop()
	j.send()
	stopFirst, stopSecond := j.start(j.name), j.start(j.name)
	j.awaitRows()
	j.send()
	stopFirst()
	j.awaitRows()
	j.send()
	stopSecond()
	j.start("")

	if diff := cmp.Diff(alone.awaitRows(), j.awaitRows()); diff != "" {
		t.Errorf("the rows (-alone +group):\n%s", diff)
	}
}
