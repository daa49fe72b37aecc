//go:build integration || chaos

package chaos

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
)

// An input is what a load writes: bursts of so many records in each partition.
type input struct {
	burst  int64
	every  time.Duration
	record func(partition int, offset int64) []byte
}

// A load writes an input to a topic until its test ends. Its producer is idempotent, so it outlasts a broker's restart.
type load struct {
	input
	// sent is the number of records in each partition, with those that are on their way.
	sent atomic.Int64
	// width is the topic's number of partitions. One that is added gets all the records that it has missed.
	width atomic.Int64
	// slow makes a burst one record.
	slow    atomic.Bool
	running sync.Mutex
	written prefix
	now     chan struct{}
}

func startLoad(t *testing.T, broker, topic string, in input) *load {
	return startNarrowLoad(t, []string{broker}, topic, in, partitions)
}

func startNarrowLoad(t *testing.T, brokers []string, topic string, in input, width int64) *load {
	// A proxy hangs up at once while its broker is down, which the client would take for a wrong setting.
	l, client := &load{input: in, now: make(chan struct{}, 1)}, kafkatest.Connect(t, brokers, kgo.AlwaysRetryEOF())
	l.width.Store(width)
	var producer sync.WaitGroup
	t.Cleanup(producer.Wait)
	producer.Go(func() {
		for ctx, ticks := t.Context(), time.Tick(in.every); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			case <-l.now:
			}
			if now := l.width.Load(); now != width {
				width, client = now, client.With() // The old one would refuse a partition that it has not heard of.
			}
			l.send(t, ctx, client.Client, topic, int(width))
		}
	})
	return l
}

func (l *load) send(t *testing.T, ctx context.Context, client *kgo.Client, topic string, width int) {
	l.running.Lock()
	defer l.running.Unlock()
	burst := l.burst
	if l.slow.Load() {
		burst = 1
	}
	end := l.sent.Add(burst)
	for p := range width {
		for offset := l.written[p]; offset < end; offset++ {
			record := &kgo.Record{Topic: topic, Partition: int32(p), Value: l.record(p, offset)}
			client.Produce(ctx, record, func(record *kgo.Record, err error) {
				if ctx.Err() == nil && (err != nil || record.Offset != offset) && !t.Failed() {
					t.Errorf("the load is at fault: record %d of partition %d got offset %d and error %v", offset, p, record.Offset, err)
				}
			})
		}
		l.written[p] = end
	}
	_ = client.Flush(ctx) // It fails only when the test ends.
}

// hurry sends a burst at once, and returns the number of records in each partition before it.
func (l *load) hurry() int64 {
	before := l.sent.Load()
	select {
	case l.now <- struct{}{}:
	default:
	}
	return before
}

func (l *load) awaitMore(t *testing.T) {
	t.Helper()
	before := l.hurry()
	testenv.Await(t, "more records", func(context.Context) error {
		if l.sent.Load() == before {
			return errors.New("there are none")
		}
		return nil
	})
}

// still calls f while nothing is written, with all that the topic holds.
func (l *load) still(f func(all prefix)) {
	l.running.Lock()
	defer l.running.Unlock()
	f(l.written)
}
