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

const (
	// A burst, of so many records in each partition, has enough distinct words for a commit of three writes.
	burstRecords = 50
	burstEvery   = 250 * time.Millisecond
)

// A load writes a text to a topic until its test ends. Its producer is idempotent, so it outlasts a broker's restart.
type load struct {
	// sent is the number of records in each partition, with those that are on their way.
	sent    atomic.Int64
	running sync.Mutex
	now     chan struct{}
}

func startLoad(t *testing.T, broker, topic string, text *text) *load {
	l, client := &load{now: make(chan struct{}, 1)}, kafkatest.Connect(t, []string{broker})
	var producer sync.WaitGroup
	t.Cleanup(producer.Wait)
	producer.Go(func() {
		for ctx, ticks := t.Context(), time.Tick(burstEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			case <-l.now:
			}
			l.burst(t, ctx, client.Client, topic, text)
		}
	})
	return l
}

func (l *load) burst(t *testing.T, ctx context.Context, client *kgo.Client, topic string, text *text) {
	l.running.Lock()
	defer l.running.Unlock()
	end := l.sent.Add(burstRecords)
	for p := range partitions {
		for offset := end - burstRecords; offset < end; offset++ {
			record := &kgo.Record{Topic: topic, Partition: int32(p), Value: []byte(text.sentence(p, offset))}
			client.Produce(ctx, record, func(record *kgo.Record, err error) {
				if ctx.Err() == nil && (err != nil || record.Offset != offset) {
					t.Errorf("the load is at fault: record %d of partition %d got offset %d and error %v", offset, p, record.Offset, err)
				}
			})
		}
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
	f(everywhere(l.sent.Load()))
}
