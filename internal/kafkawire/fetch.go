package kafkawire

import (
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

const readCommitted = 1

// A Fetch asks a broker for committed records.
type Fetch struct {
	// Reads are served in order until MaxBytes is reached. Only the first that has records may pass a limit, by
	// what it takes to hold one batch.
	Reads                       []*Read
	MaxBytes, MaxPartitionBytes int
	// Wait is how long the broker may hold the request while it has no records.
	Wait time.Duration
	// Uncommitted reads up to the high watermark. [Read.Scan] then takes the batches of open and aborted
	// transactions for committed ones, and the caller must follow the markers.
	Uncommitted bool
	// Buffer gives memory of exactly the size asked for. It is called only once the reply has begun to arrive, so a
	// request that waits holds none.
	Buffer func(size int) ([]byte, error)
}

// A Read is one partition's share of a [Fetch], and the answer to it.
type Read struct {
	Partition
	Offset int64

	// Answered is false if the broker left the partition out, as it does to a client that is over its quota.
	Answered                  bool
	Err                       error
	HighWatermark, LastStable int64
	batches                   []byte
	aborted                   []abortedTxn
}

type abortedTxn struct{ producer, first int64 }

// partitionKey holds the topic's name or its id, whichever the request's version uses.
type partitionKey struct {
	name  string
	id    TopicID
	index int32
}

func (r *Read) named(key partitionKey, version int16) bool {
	if version >= 13 {
		return r.TopicID == key.id
	}
	return r.Topic == key.name
}

// Fetch fills in the answers of the reads.
func (c *Conn) Fetch(f Fetch) error {
	version := min(c.versions[protocol.Fetch], 13)
	if slices.ContainsFunc(f.Reads, func(read *Read) bool { return read.TopicID == TopicID{} }) {
		version = min(version, 12)
	}
	for _, read := range f.Reads {
		read.Answered, read.Err, read.HighWatermark, read.LastStable, read.batches, read.aborted = false, nil, 0, 0, nil, read.aborted[:0]
	}
	w := c.begin(protocol.Fetch, version, version >= 12)
	f.write(&w, version)
	r, err := c.exchange(w, f.Wait, f.Buffer)
	if err == nil {
		c.throttle = time.Duration(max(r.int32(), 0)) * time.Millisecond
		err = readFetch(&r, version, f.Reads)
	}
	return c.explain(err)
}

func (f Fetch) write(w *writer, version int16) {
	w.int32(-1) // replica
	w.int32(int32(f.Wait.Milliseconds()))
	w.int32(1) // least bytes
	w.int32(int32(f.MaxBytes))
	if f.Uncommitted {
		w.int8(0)
	} else {
		w.int8(readCommitted)
	}
	w.int32(0)  // session
	w.int32(-1) // its epoch: keep none

	// A topic is named again whenever it comes up, to keep the reads in order.
	runs := runsOf(f.Reads, func(read *Read) string { return read.Topic })
	w.count(len(runs))
	for _, run := range runs {
		if version >= 13 {
			w.id(run[0].TopicID)
		} else {
			w.string(run[0].Topic)
		}
		w.count(len(run))
		for _, read := range run {
			w.int32(read.Index)
			w.int32(read.Epoch)
			w.int64(read.Offset)
			if version >= 12 {
				w.int32(-1) // a follower's last epoch
			}
			w.int64(-1) // a follower's first offset
			w.int32(int32(f.MaxPartitionBytes))
			w.tags()
		}
		w.tags()
	}
	w.count(0) // topics to drop from the session
	if version >= 11 {
		w.string("") // rack
	}
}

func readFetch(r *reader, version int16, reads []*Read) error {
	if err := codeError(r.int16()); err != nil {
		return err
	}
	r.int32() // session
	next := 0
	r.each(func() {
		var key partitionKey
		if version >= 13 {
			key.id = r.id()
		} else {
			key.name = r.string()
		}
		r.each(func() {
			key.index = r.int32()
			// Brokers answer in the order of the request, so the search ends at its first step.
			var read *Read
			for range reads {
				if read, next = reads[next], (next+1)%len(reads); read.Index == key.index && read.named(key, version) {
					break
				}
				read = nil
			}
			if read == nil || read.Answered {
				r.fail()
				return
			}
			read.Answered, read.Err, read.HighWatermark, read.LastStable = true, codeError(r.int16()), r.int64(), r.int64()
			r.int64() // first offset
			r.each(func() { read.aborted = append(read.aborted, abortedTxn{producer: r.int64(), first: r.int64()}) })
			if version >= 11 {
				r.int32() // a nearer replica
			}
			read.batches = r.bytes()
		})
	})
	return r.err
}
