//go:build integration

package kafkawire

import (
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
)

// A topic with a codec of its own has the broker compress each batch again, with the code of Java's producer.
func TestJavasFramingsFitASmallLimit(t *testing.T) {
	addr, long := testenv.KafkaAddr(t), strings.Repeat("several blocks ", 10_000)
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			topic := testenv.Topic(t, addr, 1, "compression.type="+codec)
			kafkatest.Connect(t, []string{addr}).Write(topic, 0, "short", long)
			conn, err := Dial(t.Context(), nil, addr)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			read := &Read{Partition: Partition{Topic: topic, Epoch: -1}}
			same(t, conn.Fetch(Fetch{Reads: []*Read{read}, MaxBytes: 1 << 20, MaxPartitionBytes: 1 << 20, Buffer: newReply}), nil)
			rows, err := committed(&Decoder{Limit: 256 << 10}, read.batches)
			if err != nil || strings.Join(rows, " ") != "0:short 1:"+long || len(read.batches) > len(long)/2 {
				t.Errorf("%d bytes gave %.20q and %v", len(read.batches), rows, err)
			}
		})
	}
}
