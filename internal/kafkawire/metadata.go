package kafkawire

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/segmentio/kafka-go/protocol"
)

// A TopicID tells apart topics that have had the same name. It is zero before Kafka 2.8.
type TopicID [16]byte

// String is the id as Kafka's tools print it, or empty for the zero id.
func (id TopicID) String() string {
	if id == (TopicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// Metadata is one broker's view of the cluster.
type Metadata struct {
	Brokers []string
	// Controller is the address of the broker to ask for a new topic, or empty while there is none.
	Controller string
	Topics     []Topic // by name
}

// A Topic lists its partitions in order, unless Err is set.
type Topic struct {
	Name       string
	ID         TopicID
	Err        error
	Partitions []Partition
}

// A Partition says where a partition is served.
type Partition struct {
	Topic   string
	TopicID TopicID
	Index   int32
	// Leader is an address, or empty while there is no leader.
	Leader string
	// Epoch counts the partition's leaders. A broker refuses a request that carries another than its own.
	Epoch int32
}

// Metadata asks about some topics. It never creates one.
func (c *Conn) Metadata(topics []string) (Metadata, error) {
	version := min(c.versions[protocol.Metadata], 10)
	w := c.begin(protocol.Metadata, version, version >= 9)
	w.count(len(topics))
	for _, topic := range topics {
		if version >= 10 {
			w.id(TopicID{})
		}
		w.string(topic)
		w.tags()
	}
	w.int8(0) // create missing topics
	if version >= 8 {
		w.int16(0) // list the allowed operations, on the cluster and on topics
	}
	r, err := c.exchange(w, 0, newReply)
	if err != nil {
		return Metadata{}, c.explain(err)
	}
	m := readMetadata(&r, version)
	if r.err == nil && len(m.Brokers) == 0 {
		// Such a broker also calls every topic unknown, which must not be taken for a deletion.
		return Metadata{}, c.explain(transient{errors.New("it is starting, and has yet to learn about its cluster")})
	}
	return m, c.explain(r.err)
}

func readMetadata(r *reader, version int16) (m Metadata) {
	r.int32() // throttle
	addrs := map[int32]string{}
	r.each(func() {
		id, host, port := r.int32(), r.string(), r.int32()
		r.string() // rack
		addrs[id] = net.JoinHostPort(host, strconv.Itoa(int(port)))
		m.Brokers = append(m.Brokers, addrs[id])
	})
	r.string() // cluster
	m.Controller = addrs[r.int32()]
	r.each(func() {
		topic := Topic{Err: codeError(r.int16()), Name: r.string()}
		if version >= 10 {
			topic.ID = r.id()
		}
		r.take(1) // internal
		r.each(func() {
			r.int16() // The only error that matters shows as a missing leader.
			topic.Partitions = append(topic.Partitions,
				Partition{Topic: topic.Name, TopicID: topic.ID, Index: r.int32(), Leader: addrs[r.int32()], Epoch: r.int32()})
			for range 3 { // replicas: all, in sync, offline
				r.take(r.bounded(4 * int64(r.count())))
			}
		})
		if version >= 8 {
			r.int32() // allowed operations
		}
		slices.SortFunc(topic.Partitions, func(a, b Partition) int { return cmp.Compare(a.Index, b.Index) })
		m.Topics = append(m.Topics, topic)
	})
	slices.SortFunc(m.Topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	return m
}
