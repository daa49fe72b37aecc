package kafkawire

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"
)

// Sizes decide what a broker accepts, so they must be right to the byte, also where a length takes one byte more.
func TestBuilderSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func() []byte {
		return [][]byte{nil, {}, bytes.Repeat([]byte("x"), random.IntN(140)), make([]byte, 8100+random.IntN(100))}[random.IntN(4)]
	}
	var many Builder
	var want []Record
	for range 300 {
		r := Record{Key: some(), Value: some(), Timestamp: random.Int64N(1 << random.IntN(45))}
		for range random.IntN(3) {
			r.Headers = append(r.Headers, kafka.Header{Key: string(some()), Value: some()})
		}
		var one Builder
		one.Add(&r)
		if len(one.buf) != r.Size() {
			t.Fatalf("a batch of one record has %d bytes, and Size is %d", len(one.buf), r.Size())
		}
		before := many
		many.Add(&r)
		if size := len(many.buf); len(want) > 0 && (!before.Fits(&r, size) || before.Fits(&r, size-1)) {
			t.Fatalf("Fits does not turn at %d bytes", size)
		}
		want = append(want, r)
	}
	if err := many.Cut(kafka.Snappy); err != nil {
		t.Fatal(err)
	}
	batch := many.Batches()[0]
	if next := batch.Seal(Producer{ID: 7}, math.MaxInt32-9); next != 290 {
		t.Errorf("the sequence wraps to %d, want 290", next)
	}
	records, err := (&Decoder{Limit: 1 << 24}).Open(batch)
	if err != nil {
		t.Fatal(err)
	}
	var got []Record
	for records.Next() {
		got = append(got, Record{records.Key, records.Value, records.AppendHeaders(nil, func(key []byte) string { return string(key) }), records.Timestamp})
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) })); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}
