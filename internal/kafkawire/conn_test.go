package kafkawire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A recording is a socket that gives some bytes, whatever it is sent, and then hangs up.
type recording struct {
	net.Conn
	rest []byte
}

func (*recording) SetDeadline(time.Time) error { return nil }
func (*recording) Write(p []byte) (int, error) { return len(p), nil }

func (r *recording) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func answering(reply kmsg.Response, stream []byte) *Conn {
	return &Conn{addr: "b:1", socket: &recording{rest: stream}, versions: map[protocol.ApiKey]int16{protocol.ApiKey(reply.Key()): reply.GetVersion()}}
}

func body(reply kmsg.Response) []byte {
	if reply.IsFlexible() {
		return reply.AppendTo([]byte{0})
	}
	return reply.AppendTo(nil)
}

// frame makes the answer to a connection's first request.
func frame(body []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(4+len(body))), []byte{0, 0, 0, 1}, body)
}

var served = Partition{Topic: "t", TopicID: TopicID{7}, Index: 1, Leader: "b:1", Epoch: 4}

func fetchReply(version int16) *kmsg.FetchResponse {
	reply := &kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{
		Topic: "t", TopicID: served.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{{
			Partition: 1, HighWatermark: 9, LastStableOffset: 8, RecordBatches: []byte("batches"),
			AbortedTransactions: []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 5, FirstOffset: 6}},
		}},
	}}}
	reply.UnknownTags.Set(99, []byte("from a later Kafka"))
	return reply
}

func fetch(c *Conn) (string, error) {
	read := Read{Partition: served}
	err := c.Fetch(Fetch{Reads: []*Read{&read}, Buffer: func(size int) ([]byte, error) { return make([]byte, size), nil }})
	return fmt.Sprintf("%v %v %d %d %v %s", read.Answered, read.Err, read.HighWatermark, read.LastStable, read.aborted, read.batches), err
}

func metadataReply(version int16) *kmsg.MetadataResponse {
	return &kmsg.MetadataResponse{
		Version: version, ControllerID: 3, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 3, Host: "::1", Port: 1, Rack: new("r")}},
		Topics: []kmsg.MetadataResponseTopic{{Topic: new("t"), Partitions: []kmsg.MetadataResponseTopicPartition{
			{Partition: 1, Leader: 3, LeaderEpoch: 4, Replicas: []int32{3, 4}, ISR: []int32{3}}, {Leader: -1},
		}}},
	}
}

func lookUp(c *Conn) (string, error) {
	m, err := c.Metadata([]string{"t"})
	return fmt.Sprint(m), err
}

func TestDamagedReplies(t *testing.T) {
	for _, x := range questions() {
		t.Run(fmt.Sprint(kmsg.NameForKey(x.reply.Key()), x.reply.GetVersion()), func(t *testing.T) {
			good := body(x.reply)
			got, err := x.call(answering(x.reply, frame(good)))
			same(t, err, nil)
			same(t, got, x.want)

			for n := range frame(good) {
				if _, err := x.call(answering(x.reply, frame(good)[:n])); !Transient(err) {
					t.Errorf("hung up after %d bytes: got %v, want a transient error", n, err)
				}
			}
			for n := range good {
				// What follows the topics is not read.
				if got, err := x.call(answering(x.reply, frame(good[:n]))); !errors.Is(err, errBadReply) && (err != nil || got != x.want) {
					t.Errorf("a body of %d bytes: got %s and %v", n, got, err)
				}
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 1000 {
				damaged := slices.Clone(good)
				damaged[random.IntN(len(good))] = byte(random.Uint32())
				_, err := x.call(answering(x.reply, frame(damaged)))
				if !named(err) {
					t.Fatalf("%x: got %v", damaged, err)
				}
			}
		})
	}
}

func TestRepliesThatAreRefused(t *testing.T) {
	twice, unasked, metadata := fetchReply(13), fetchReply(13), metadataReply(10)
	twice.Topics = slices.Repeat(twice.Topics, 2)
	unasked.Topics[0].TopicID = TopicID{8}
	offsets := &kmsg.ListOffsetsResponse{Version: 5, Topics: []kmsg.ListOffsetsResponseTopic{{
		Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Partition: 1, Offset: -1}},
	}}}
	earliest := func(c *Conn) (string, error) { return shown(c.Offsets(Earliest, served)) }
	versions := func(c *Conn) (string, error) { return "", c.negotiate() }
	for name, c := range map[string]struct {
		conn *Conn
		call func(*Conn) (string, error)
	}{
		"no earliest offset": {answering(offsets, frame(body(offsets))), earliest},
		"a billion topics":   {answering(offsets, frame([]byte{0, 0, 0, 0, 0x7f, 0, 0, 0})), earliest},
		"a billion versions": {answering(offsets, frame([]byte{0, 0, 0x7f, 0, 0, 0})), versions},
		"a partition twice":  {answering(twice, frame(body(twice))), fetch},
		"another topic":      {answering(unasked, frame(body(unasked))), fetch},
		"a web server":       {answering(metadata, []byte("HTTP/1.1 400 Bad Request\r\n")), lookUp},
		"a negative size":    {answering(metadata, []byte{0xff, 0, 0, 0, 0, 0, 0, 1}), lookUp},
		"a huge size":        {answering(metadata, []byte{0x7f, 0, 0, 0, 0, 0, 0, 1}), lookUp},
	} {
		if _, err := c.call(c.conn); !errors.Is(err, errBadReply) || Transient(err) {
			t.Errorf("%s: got %v, want a bad reply", name, err)
		}
	}
}

func TestPartitionsAnsweredInAnotherOrder(t *testing.T) {
	reply := &kmsg.FetchResponse{Version: 12, Topics: []kmsg.FetchResponseTopic{
		{Topic: "u", Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 3}}},
		{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{{Partition: 1, HighWatermark: 2}, {HighWatermark: 1}}},
	}}
	reads := []*Read{{Partition: Partition{Topic: "t"}}, {Partition: Partition{Topic: "t", Index: 1}}, {Partition: Partition{Topic: "u"}}}
	same(t, answering(reply, frame(body(reply))).Fetch(Fetch{Reads: reads, Buffer: newReply}), nil)
	same(t, []int64{reads[0].HighWatermark, reads[1].HighWatermark, reads[2].HighWatermark}, []int64{1, 2, 3})
}

func TestStartingBrokerIsWaitedFor(t *testing.T) {
	reply := &kmsg.MetadataResponse{Version: 9, Topics: []kmsg.MetadataResponseTopic{{Topic: new("t"), ErrorCode: int16(kafka.UnknownTopicOrPartition)}}}
	if got, err := lookUp(answering(reply, frame(body(reply)))); !Transient(err) {
		t.Errorf("got %s and %v, want a transient error", got, err)
	}
}

func TestAVersionThatTheBrokerLacksIsNotWaitedFor(t *testing.T) {
	reply := &kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{
		{ApiKey: int16(protocol.Fetch), MaxVersion: 10}, {ApiKey: int16(protocol.ListOffsets), MaxVersion: 4},
		{ApiKey: int16(protocol.CreateTopics), MaxVersion: 3}, {ApiKey: int16(protocol.JoinGroup), MaxVersion: 3},
		{ApiKey: int16(protocol.Metadata), MinVersion: 11, MaxVersion: 20},
	}}
	c := answering(reply, frame(body(reply)))
	same(t, c.negotiate(), nil)
	_, joining := c.JoinGroup(new(Member), Bid{})
	_, asking := lookUp(c)
	for want, err := range map[string]error{
		"CreateTopics only up to version 3": c.CreateTopic("t", 1, 1, nil), "JoinGroup only up to version 3": joining,
		"no longer speaks version 10 of Metadata": asking,
	} {
		if err == nil || Transient(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q for good", err, want)
		}
	}
}
