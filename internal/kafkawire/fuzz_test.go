package kafkawire

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

// FuzzBatch seals what it is given, or nearly every input would end at the checksum.
func FuzzBatch(f *testing.F) {
	records := kafkatest.Values("", "a", strings.Repeat("compressible ", 20))
	records[1].Key, records[1].Headers = []byte("k"), []kmsg.Header{{Key: "h", Value: []byte("v")}}
	for _, batch := range codecs(f) {
		batch.Records = records
		f.Add(batch.Bytes())
	}
	f.Add(kafkatest.Batch{Attributes: controlBit | transactionalBit, Records: []kmsg.Record{{Key: []byte{0, 0, 0, 1}}}}.Bytes())
	f.Add(kafkatest.Batch{Span: 9, Records: []kmsg.Record{{OffsetDelta: 2}, {OffsetDelta: 7}}}.Bytes())
	const limit = 64 << 10
	used := &Decoder{Limit: limit}
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = slices.Clone(data); len(data) >= headerSize {
			kafkatest.Seal(data)
		}
		rows, err := committed(used, data)
		if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTooLarge) && !strings.Contains(err.Error(), "message format") {
			t.Fatalf("got %v, want a named error", err)
		}
		if fresh, freshErr := committed(&Decoder{Limit: limit}, data); (err == nil) != (freshErr == nil) || !slices.Equal(rows, fresh) {
			t.Fatalf("a used decoder gave %q and %v, and a new one %q and %v", rows, err, fresh, freshErr)
		}
		if b, _ := cutBatch(data); err == nil && len(rows) > 0 {
			n, stop, err := used.Take(b, 0, math.MaxInt64, math.MaxInt)
			if err != nil || n != len(rows) || stop != b.End() {
				t.Fatalf("Take gave %d, %d and %v for %d records", n, stop, err, len(rows))
			}
		}
	})
}

func FuzzScan(f *testing.F) {
	record := kafkatest.Batch{Attributes: transactionalBit, Producer: 5, Records: kafkatest.Values("a")}
	marker := kafkatest.Batch{First: 1, Attributes: controlBit | transactionalBit, Producer: 5, Records: []kmsg.Record{{Key: make([]byte, 4)}}}
	f.Add(slices.Concat(record.Bytes(), marker.Bytes()), int64(5), int64(0))
	f.Fuzz(func(t *testing.T, data []byte, producer, first int64) {
		var seen []byte
		end := int64(0)
		_ = (&Read{batches: data, aborted: []abortedTxn{{producer, first}}}).Scan(func(b Batch, _ bool) (bool, error) {
			if b.First() < end || b.End() <= b.First() {
				t.Fatalf("a batch from %d to %d follows offset %d", b.First(), b.End(), end)
			}
			seen, end = append(seen, b...), b.End()
			return true, nil
		})
		if !bytes.HasPrefix(data, seen) {
			t.Fatal("the batches are not the start of the answer")
		}
	})
}

type question struct {
	reply kmsg.Response
	call  func(*Conn) (string, error)
	want  string
}

func shown[T any](answer T, err error) (string, error) { return fmt.Sprint(answer), err }

// questions has a sound reply, as franz-go writes it, for each version of each request that a reader or a member makes.
func questions() []question {
	all := []question{
		{
			&kmsg.FindCoordinatorResponse{Version: 2, Host: "h", Port: 1},
			func(c *Conn) (string, error) { return c.GroupKeeper("g") }, "h:1",
		},
		{
			&kmsg.DescribeGroupsResponse{Version: 2, Groups: []kmsg.DescribeGroupsResponseGroup{{Group: "g", State: "Empty"}}},
			func(c *Conn) (string, error) { return shown(c.GroupInUse("g")) }, "false",
		},
		{
			&kmsg.OffsetCommitResponse{Version: 6, Topics: []kmsg.OffsetCommitResponseTopic{{Topic: "t", Partitions: make([]kmsg.OffsetCommitResponseTopicPartition, 1)}}},
			func(c *Conn) (string, error) { return "", c.StoreGroupOffsets("g", []GroupOffset{{"t", 0, 1}}) }, "",
		},
		{
			&kmsg.JoinGroupResponse{Version: 4, Generation: 3, Protocol: new("p"), LeaderID: "a", MemberID: "a", Members: []kmsg.JoinGroupResponseMember{
				{MemberID: "a", ProtocolMetadata: []byte{1}}, {MemberID: "b", ProtocolMetadata: []byte{2, 3}},
			}},
			func(c *Conn) (string, error) {
				m := Member{Group: "g"}
				bids, err := c.JoinGroup(&m, Bid{})
				return fmt.Sprint(m, bids), err
			}, "{g a 3} map[a:[1] b:[2 3]]",
		},
		{
			&kmsg.SyncGroupResponse{Version: 2, MemberAssignment: []byte{1, 2}},
			func(c *Conn) (string, error) { return shown(c.SyncGroup(Member{}, nil, 0)) }, "[1 2]",
		},
		{&kmsg.HeartbeatResponse{Version: 2}, func(c *Conn) (string, error) { return "", c.Heartbeat(Member{}) }, ""},
		{
			&kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: 1, MaxVersion: 17}, {ApiKey: 2, MaxVersion: 9}, {ApiKey: 3, MaxVersion: 12}}},
			func(c *Conn) (string, error) {
				err := c.negotiate()
				return fmt.Sprint(c.versions[protocol.Fetch]), c.explain(err)
			}, "17",
		},
	}
	for i := range int16(4) {
		all = append(all,
			question{fetchReply(10 + i), fetch, "true <nil> 9 8 [{5 6}] batches"},
			question{metadataReply(7 + i), lookUp, "{[[::1]:1] [::1]:1 [{t  <nil> [{t  0  0} {t  1 [::1]:1 4}]}]}"})
	}
	for _, version := range []int16{4, 5} {
		all = append(all, question{
			&kmsg.ListOffsetsResponse{Version: version, Topics: []kmsg.ListOffsetsResponseTopic{{
				Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Partition: 1, Offset: 7}},
			}}},
			func(c *Conn) (string, error) { return shown(c.Offsets(Earliest, served)) }, "[7]",
		})
	}
	for _, version := range []int16{5, 6, 7} {
		all = append(all, question{
			&kmsg.OffsetFetchResponse{Version: version, Topics: []kmsg.OffsetFetchResponseTopic{{
				Topic: "t", Partitions: []kmsg.OffsetFetchResponseTopicPartition{{Offset: -1}, {Partition: 1, Offset: 7}},
			}}},
			func(c *Conn) (string, error) { return shown(c.GroupOffsets("g")) }, "[{t 1 7}]",
		})
	}
	return all
}

// named reports whether an error is one that a damaged reply may give.
func named(err error) bool {
	return err == nil || errors.Is(err, errBadReply) || errors.As(err, new(kafka.Error)) || Transient(err) || strings.Contains(err.Error(), "Kafka 2.1")
}

func FuzzReply(f *testing.F) {
	all := questions()
	for i, q := range all {
		f.Add(uint8(i), body(q.reply))
	}
	f.Fuzz(func(t *testing.T, i uint8, data []byte) {
		q := all[int(i)%len(all)]
		if _, err := q.call(answering(q.reply, frame(data))); !named(err) {
			t.Fatalf("got %v, want a named error", err)
		}
	})
}

func FuzzShortRecordsAgreeWithTheRest(f *testing.F) {
	f.Add(kafkatest.Batch{Records: slices.Concat(sample(), events(2), []kmsg.Record{{TimestampDelta64: -70}, {Key: []byte{}}}, sample())}.Bytes()[headerSize:])
	header := Batch(kafkatest.Batch{First: 5, Timestamp: 1000, Records: events(10)}.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		quick, general := header.records(data), header.records(data)
		for more := true; more; {
			if more = quick.Next(); more != general.nextOfAnyShape() || !reflect.DeepEqual(quick, general) {
				t.Fatalf("got %+v, want %+v", quick, general)
			}
		}
	})
}
