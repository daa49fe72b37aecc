package kafkawire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

const testLimit = 8 << 20

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// committed gives "offset:value" for each committed record of an answer, as far as it can be read.
func committed(d *Decoder, data []byte, aborted ...abortedTxn) (rows []string, err error) {
	defer d.Reset()
	err = (&Read{batches: data, aborted: aborted}).Scan(func(b Batch, committed bool) (bool, error) {
		if !committed {
			return true, nil
		}
		records, err := d.Open(b)
		if err != nil {
			return false, err
		}
		for records.Next() {
			records.AppendHeaders(nil, func(key []byte) string { return string(key) })
			rows = append(rows, fmt.Sprintf("%d:%s", records.Offset, records.Value))
		}
		return true, records.Err()
	})
	return rows, err
}

func codecs(t testing.TB) map[string]kafkatest.Batch {
	codecs := map[string]kafkatest.Batch{
		"none":        {},
		"bare snappy": {Attributes: int16(compress.Snappy), Compress: func(plain []byte) []byte { return snappy.Encode(nil, plain) }},
	}
	for _, codec := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		codecs[codec.String()] = kafkatest.Batch{Attributes: int16(codec), Compress: func(plain []byte) []byte {
			var packed bytes.Buffer
			w := codec.Codec().NewWriter(&packed)
			_, err := w.Write(plain)
			if err = errors.Join(err, w.Close()); err != nil {
				t.Error(err)
			}
			return packed.Bytes()
		}}
	}
	return codecs
}

// eachCodec gives the test a function that encodes records as one batch.
func eachCodec(t *testing.T, test func(t *testing.T, encode func([]kmsg.Record) []byte)) {
	for name, batch := range codecs(t) {
		t.Run(name, func(t *testing.T) {
			test(t, func(records []kmsg.Record) []byte {
				batch.Records = records
				return batch.Bytes()
			})
		})
	}
}

func sample() []kmsg.Record {
	records := kafkatest.Values("one", strings.Repeat("two", 50), "three")
	records[1].Key, records[1].Headers = []byte("key"), []kmsg.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}}
	return records
}

func TestScanHidesWhatIsNotCommitted(t *testing.T) {
	data := func(first, producer int64, value string) []byte {
		return kafkatest.Batch{First: first, Producer: producer, Attributes: transactionalBit, Records: kafkatest.Values(value)}.Bytes()
	}
	marker := func(first, producer int64, kind byte) []byte {
		return kafkatest.Batch{First: first, Producer: producer, Attributes: transactionalBit | controlBit,
			Records: []kmsg.Record{{Key: []byte{0, 0, 0, kind}, Value: make([]byte, 6)}}}.Bytes()
	}
	const abort, commit = 0, 1
	log := slices.Concat(
		data(10, 1, "begun before the fetch"), data(11, 2, "a"), marker(12, 1, abort), data(13, 1, "b"),
		marker(14, 2, commit), data(15, 2, "aborted"), marker(16, 1, commit),
		kafkatest.Batch{First: 17, Producer: 2, Records: kafkatest.Values("c")}.Bytes(),
		kafkatest.Batch{First: 18, Span: 5}.Bytes(), // emptied by compaction
		data(23, 2, "aborted"), marker(24, 2, abort), data(25, 2, "d"),
	)
	rows, err := committed(&Decoder{Limit: testLimit}, log, abortedTxn{2, 15}, abortedTxn{1, 3})
	same(t, err, nil)
	same(t, rows, []string{"11:a", "13:b", "17:c", "25:d"})
}

// A broker cuts its answer at any byte.
func TestScanLeavesAPartialBatch(t *testing.T) {
	first := kafkatest.Batch{Records: kafkatest.Values("a", "b")}.Bytes()
	log := slices.Concat(first, kafkatest.Batch{First: 2, Records: kafkatest.Values("c")}.Bytes())
	for n := range log {
		var want []string
		if n >= len(first) {
			want = []string{"0:a", "1:b"}
		}
		rows, err := committed(&Decoder{Limit: testLimit}, log[:n:n])
		same(t, err, nil)
		same(t, rows, want)
	}
}

func TestMalformedBatches(t *testing.T) {
	good := func() []byte { return kafkatest.Batch{First: 7, Records: kafkatest.Values("a", "b")}.Bytes() }
	with := func(at int, value ...byte) []byte {
		b := good()
		copy(b[at:], value)
		return b
	}
	sparse := func(deltas ...int32) []byte {
		records := make([]kmsg.Record, len(deltas))
		for i, delta := range deltas {
			records[i].OffsetDelta = delta
		}
		return kafkatest.Batch{First: 7, Span: 4, Records: records}.Bytes()
	}
	seal, ones := kafkatest.Seal, bytes.Repeat([]byte{0xff}, 4)
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"old format":            {with(atMagic, 1), "before Kafka 0.11"},
		"future format":         {with(atMagic, 3), "format or length"},
		"negative length":       {with(atLength, ones...), "format or length"},
		"length within header":  {with(atLength, 0, 0, 0, 48), "format or length"},
		"negative offset":       {with(0, 0x80), "disagree"},
		"offset overflows":      {with(0, binary.BigEndian.AppendUint64(nil, math.MaxInt64)...), "disagree"},
		"negative span":         {seal(with(atLastDelta, ones...)), "disagree"},
		"negative count":        {seal(with(atCount, ones...)), "disagree"},
		"more records than fit": {seal(with(atCount, 0, 0, 0, 3)), "disagree"},
		"count too low":         {seal(with(atCount, 0, 0, 0, 1)), "malformed"},
		"unknown codec":         {seal(with(atAttributes, 0, 5)), "codec, number 5"},
		"overlap":               {slices.Concat(good(), good()), "overlaps"},
		"damage makes a marker": {with(atAttributes, 0, controlBit), "checksum"},
		"damage empties it":     {with(atCount, 0, 0, 0, 0), "checksum"},
		"null record":           {seal(with(headerSize, 1)), "malformed"},
		"record past the end":   {seal(with(headerSize, 0x7e)), "malformed"},
		"negative key length":   {seal(with(headerSize+4, 3)), "malformed"},
		"header is missing":     {seal(with(headerSize+7, 2)), "malformed"},
		"endless varint":        {seal(with(headerSize, slices.Repeat(ones, 3)...)), "malformed"},
		"offset repeats":        {sparse(1, 1), "malformed"},
		"offset before batch":   {sparse(-1), "malformed"},
		"offset after batch":    {sparse(4), "malformed"},
	} {
		if _, err := committed(&Decoder{Limit: testLimit}, c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	eachCodec(t, func(t *testing.T, encode func([]kmsg.Record) []byte) {
		d, good := &Decoder{Limit: testLimit}, encode(sample())
		for bit := 8 * atCRC; bit < 8*len(good); bit++ {
			b := slices.Clone(good)
			b[bit/8] ^= 1 << (bit % 8)
			if rows, err := committed(d, b); !errors.Is(err, ErrCorrupt) || len(rows) > 0 {
				t.Fatalf("bit %d: got %q and %v", bit, rows, err)
			}
		}
	})
}

// A faulty producer seals its damage with a good checksum.
func TestSealedDamage(t *testing.T) {
	eachCodec(t, func(t *testing.T, encode func([]kmsg.Record) []byte) {
		d, good := &Decoder{Limit: testLimit}, encode(sample())
		want := []string{"0:one", "1:" + strings.Repeat("two", 50), "2:three"}
		for n := headerSize; n < len(good); n++ {
			// A codec may do without its trailer.
			if rows, err := committed(d, kafkatest.Seal(slices.Clone(good[:n]))); !errors.Is(err, ErrCorrupt) && !slices.Equal(rows, want) {
				t.Fatalf("cut to %d bytes: got %q and %v", n, rows, err)
			}
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 1000 {
			b := slices.Clone(good)
			for range 1 + random.IntN(3) {
				b[headerSize+random.IntN(len(b)-headerSize)] = byte(random.Uint32())
			}
			rows, err := committed(d, kafkatest.Seal(b))
			if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTooLarge) && (err != nil || len(rows) != len(want)) {
				t.Fatalf("%x: got %q and %v", b, rows, err)
			}
		}
		rows, err := committed(d, good)
		same(t, err, nil)
		same(t, rows, want)
	})
}

func TestLimitIsPerBatch(t *testing.T) {
	eachCodec(t, func(t *testing.T, encode func([]kmsg.Record) []byte) {
		d := &Decoder{Limit: testLimit}
		fits := encode([]kmsg.Record{{Value: make([]byte, testLimit-100)}})
		for range 2 {
			records, err := d.Open(fits)
			if err != nil || !records.Next() || len(records.Value) != testLimit-100 {
				t.Fatalf("got %d bytes and %v", len(records.Value), err)
			}
		}
		d.Reset()
		if _, err := d.Open(encode([]kmsg.Record{{Value: make([]byte, testLimit)}})); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v, want ErrTooLarge", err)
		}
	})
}

// Java's client does not know a batch's size in advance, and so names its level's window: 2 MiB by default, and 128 MiB
// at level 22.
func TestAZstdWindowIsNoSize(t *testing.T) {
	const limit = 1 << 20
	for _, window := range []int{2 << 20, 128 << 20} {
		d := &Decoder{Limit: limit}
		encode := func(value []byte) []byte {
			return kafkatest.Batch{Attributes: int16(compress.Zstd), Records: []kmsg.Record{{Value: value}}, Compress: func(plain []byte) []byte {
				var packed bytes.Buffer
				w, err := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(limit))
				same(t, err, nil)
				_, err = w.Write(plain)
				// After a flush the header has no size, and its sixth byte is the window.
				same(t, errors.Join(err, w.Flush(), w.Close()), nil)
				packed.Bytes()[5] = byte(bits.Len(uint(window))-11) << 3
				return packed.Bytes()
			}}.Bytes()
		}
		var opened []Records
		values := [][]byte{[]byte("small"), bytes.Repeat([]byte("large"), limit/5-20), []byte("last")}
		for _, value := range values {
			records, err := d.Open(encode(value))
			same(t, err, nil)
			opened = append(opened, records)
		}
		for i, records := range opened {
			if !records.Next() || !bytes.Equal(records.Value, values[i]) {
				t.Errorf("with a window of %d, value %d is %.20q", window, i, records.Value)
			}
		}
		d = &Decoder{Limit: limit}
		if _, err := d.Open(encode(make([]byte, 8*limit))); !errors.Is(err, ErrTooLarge) || cap(d.plain) > 2*limit {
			t.Errorf("with a window of %d: got %v, with %d bytes held", window, err, cap(d.plain))
		}
	}
}

func TestClaimedSizeIsNotAllocated(t *testing.T) {
	const claim = 1<<31 - 1
	for codec, packed := range map[compress.Compression][]byte{
		compress.Snappy: append(binary.AppendUvarint(nil, claim), make([]byte, 16)...),
		compress.Zstd:   append(binary.LittleEndian.AppendUint32([]byte{0x28, 0xb5, 0x2f, 0xfd, 0xa0}, claim), 1, 0, 0),
	} {
		d := &Decoder{Limit: 1 << 20}
		_, err := d.Open(kafkatest.Batch{Attributes: int16(codec), Records: sample(), Compress: func([]byte) []byte { return packed }}.Bytes())
		if !errors.Is(err, ErrTooLarge) || cap(d.plain) > 2*d.Limit {
			t.Errorf("%v: got %v, with %d bytes held", codec, err, cap(d.plain))
		}
	}
}

func TestTake(t *testing.T) {
	dense := Batch(kafkatest.Batch{First: 10, Records: make([]kmsg.Record, 10)}.Bytes())
	sparse := Batch(kafkatest.Batch{First: 10, Span: 10, Records: []kmsg.Record{{OffsetDelta: 2}, {OffsetDelta: 3}, {OffsetDelta: 7}}}.Bytes())
	for _, c := range []struct {
		batch             Batch
		first, end, limit int64
		want              [2]int64 // records, stop
	}{
		{dense, 0, 99, 99, [2]int64{10, 20}},
		{dense, 12, 99, 3, [2]int64{3, 15}},
		{dense, 12, 14, 3, [2]int64{2, 14}},
		{sparse, 0, 99, 3, [2]int64{3, 20}},
		{sparse, 0, 99, 2, [2]int64{2, 17}},
		{sparse, 13, 17, 9, [2]int64{1, 17}},
		{sparse, 18, 99, 9, [2]int64{0, 20}},
	} {
		n, stop, err := (&Decoder{Limit: testLimit}).Take(c.batch, c.first, c.end, int(c.limit))
		same(t, err, nil)
		same(t, [2]int64{int64(n), stop}, c.want)
	}
}

func TestVarintAgreesWithTheStandardLibrary(t *testing.T) {
	for shift := range 64 {
		for _, want := range []int64{1<<shift - 1, 1 << shift, -1 << shift, -1<<shift - 1} {
			data := binary.AppendVarint(nil, want)
			got, end := varint(data, 0)
			_, short := varint(data[:len(data)-1], 0)
			same(t, []int64{got, int64(end), int64(short)}, []int64{want, int64(len(data)), -1})
		}
	}
}
