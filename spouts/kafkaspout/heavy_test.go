//go:build integration

package kafkaspout_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// These cost too much for the quick tests.
func TestHeavyStories(t *testing.T) {
	stories := map[string]func(*testing.T, *cluster){"large records": largeRecords, "any range replays": anyRangeReplays}
	t.Run("fake", func(t *testing.T) { tell(t, fakeCluster, stories) })
	t.Run("Kafka", func(t *testing.T) { tell(t, sharedCluster, stories) })
}

func largeRecords(t *testing.T, c *cluster) {
	topic := c.topic(2, "max.message.bytes=8000000")
	large := strings.Repeat("x", 3<<20)
	producer := c.With(kgo.ProducerBatchMaxBytes(6 << 20))
	for p := range 2 {
		for _, v := range []string{"small", large, "after"} {
			producer.Write(topic, p, v)
		}
	}
	for _, bufferBytes := range []int{0, 64 << 10} {
		cfg := c.config(topic)
		cfg.BufferBytes = bufferBytes
		start(t, kafkaspout.Opaque(cfg, value)).expectInAnyOrder("small", "small", large, large, "after", "after")
	}

	packed := c.topic(1, "max.message.bytes=8000000")
	producer.With(kgo.ProducerBatchCompression(kgo.ZstdCompression())).Write(packed, 0, large)
	for _, topic := range []string{topic, packed} {
		cfg := c.config(topic)
		cfg.MaxBatchBytes, cfg.BufferBytes = 1<<20, 1<<20
		wantPlain(t, start(t, kafkaspout.Opaque(cfg, value)).failure(), "too large", "raise Config.MaxBatchBytes")
	}
}

// anyRangeReplays cuts a log of mixed batches at random, and replays between the cuts.
func anyRangeReplays(t *testing.T, c *cluster) {
	random := rand.New(rand.NewPCG(1, 2))
	topic := c.topic(1)
	packer, transactor := c.With(kgo.ProducerBatchCompression(kgo.Lz4Compression())), c.transactor()
	var want []string
	for i := range 16 {
		values := numbered(fmt.Sprintf("batch number %d, record number ", i), 1+random.IntN(30))
		switch i % 4 {
		case 0, 1:
			transactor.Begin()
			transactor.Write(topic, 0, values...)
			if transactor.End(i%4 == 0); i%4 == 1 {
				continue
			}
		case 2:
			packer.Write(topic, 0, values...)
		case 3:
			c.Write(topic, 0, values...)
		}
		want = append(want, values...)
	}
	s := c.transactional(topic, kafkaspout.Stop)
	r := start(t, s)
	cuts, counts := []spouts.Positions{begin(t, s)}, []int{0}
	for len(r.rows) < len(want) {
		r.mustStep(1 + random.IntN(12))
		cuts, counts = append(cuts, spouts.Positions{topic + "/0": r.at[topic+"/0"]}), append(counts, len(r.rows))
	}
	same(t, r.rows, want)
	for range 25 {
		i := random.IntN(len(cuts))
		j := i + random.IntN(len(cuts)-i)
		again := replay(t, s, cuts[i], cuts[j])
		same(t, again.finish(), want[counts[i]:counts[j]])
		same(t, again.stop(), cuts[j])
	}
}
