package kafkawire

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

// events are JSON of about 130 bytes, which compresses to a third or so.
func events(n int) []kmsg.Record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]kmsg.Record, n)
	for i := range records {
		records[i].Value = fmt.Appendf(nil, `{"user_id":"%016x","ad_id":"ad-%d","event_type":"view","event_time":%d,"ip_address":"10.0.%d.%d"}`,
			random.Uint64(), random.IntN(1000), 1_700_000_000_000+i, random.IntN(256), random.IntN(256))
	}
	return records
}

func walk(t testing.TB, d *Decoder, b Batch) {
	defer d.Reset()
	records, err := d.Open(b)
	n := 0
	for ; records.Next(); n++ {
	}
	if err != nil || n != b.Count() {
		t.Fatalf("%d of %d records, and %v", n, b.Count(), err)
	}
}

func BenchmarkDecode(b *testing.B) {
	all := codecs(b)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, n := range []int{10, 120, 4000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				batch, d := all[name], &Decoder{Limit: testLimit}
				batch.Records = events(n)
				data := batch.Bytes()
				b.ReportAllocs()
				for b.Loop() {
					walk(b, d, data)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
			})
		}
	}
}

func TestDecodingAllocatesNothingPerRecord(t *testing.T) {
	// These libraries have tables, or pools that the race detector empties at random.
	allowed := map[string]float64{"gzip": 50, "zstd": 20}
	for name, batch := range codecs(t) {
		batch.Records = events(1000)
		data, d := batch.Bytes(), &Decoder{Limit: testLimit}
		if allocations := testing.AllocsPerRun(10, func() { walk(t, d, data) }); allocations > allowed[name] {
			t.Errorf("%s: %v allocations for a batch", name, allocations)
		}
	}
}

// wideFetch gives a function that fetches 256 partitions, of which one has a record.
func wideFetch(t testing.TB) func() {
	reply := &kmsg.FetchResponse{Version: 13, Topics: []kmsg.FetchResponseTopic{{TopicID: served.TopicID}}}
	var request Fetch
	for index := range int32(256) {
		read := &Read{Partition: served}
		read.Index, request.Reads = index, append(request.Reads, read)
		reply.Topics[0].Partitions = append(reply.Topics[0].Partitions, kmsg.FetchResponseTopicPartition{Partition: index})
	}
	reply.Topics[0].Partitions[9].RecordBatches = kafkatest.Batch{Records: events(1)}.Bytes()
	framed := frame(body(reply))
	c, memory := answering(reply, nil), make([]byte, len(framed))
	request.Buffer = func(size int) ([]byte, error) { return memory[:size], nil }
	return func() {
		binary.BigEndian.PutUint32(framed[4:], uint32(c.serial+1))
		c.socket.(*recording).rest = framed
		err, batches := c.Fetch(request), 0
		for _, read := range request.Reads {
			_ = read.Scan(func(Batch, bool) (bool, error) { batches++; return true, nil })
		}
		if err != nil || batches != 1 {
			t.Fatalf("%d batches, and %v", batches, err)
		}
	}
}

func BenchmarkFetchOf256Partitions(b *testing.B) {
	fetch := wideFetch(b)
	b.ReportAllocs()
	for b.Loop() {
		fetch()
	}
}

func TestAFetchAllocatesNothingPerPartition(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, wideFetch(t)); allocations > 3 {
		t.Errorf("%v allocations for a fetch", allocations)
	}
}
