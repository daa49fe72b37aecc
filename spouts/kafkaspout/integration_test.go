//go:build integration

package kafkaspout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

func sharedCluster(t *testing.T) *cluster { return connect(t, []string{testenv.KafkaAddr(t)}) }

func TestStoriesOnKafka(t *testing.T) { runStories(t, sharedCluster) }

func TestConformanceOnKafka(t *testing.T) {
	runConformance(t, sharedCluster, kafkaspout.Opaque[string], kafkaspout.Transactional[string], kafkaspout.NonTransactional[string])
}

// A topic with a codec of its own has the broker compress, so these batches are as Java's producer writes them.
func TestJavaCodecsOnKafka(t *testing.T) {
	values := numbered(strings.Repeat("compressible ", 10), 3000) // several blocks in each codec
	for i, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			c := sharedCluster(t)
			topic := c.topic(1, "compression.type="+codec)
			c.Write(topic, 0, values...)
			same(t, int(c.batches(topic)[0][22]&7), i+1)
			start(t, c.opaque(topic, kafkaspout.Stop)).expect(values...)
		})
	}
}

func TestAppendTimeOnKafka(t *testing.T) {
	c := sharedCluster(t)
	topic := c.topic(1, "message.timestamp.type=LogAppendTime")
	c.Send(&kgo.Record{Topic: topic, Value: []byte("v"), Timestamp: time.Now().Add(-time.Hour)})
	witness := c.With(kgo.ConsumeTopics(topic)).PollRecords(t.Context(), 1).Records()[0]
	same(t, witness.Attrs.TimestampType(), 1)
	start(t, kafkaspout.Opaque(c.config(topic), value, kafkaspout.Timestamp("time"))).expect(fmt.Sprint("v ", witness.Timestamp.UTC()))
}
