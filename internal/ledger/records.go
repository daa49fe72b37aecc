package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// format is the version of all that this package stores.
const format = 1

// space holds the records. No state can have this name.
const space = "_trident"

// A lane is a share of a job with a log of its own, by the name that its records have. A job that runs alone has one.
type lane string

func (l lane) key(record string) states.Key {
	return states.Key{Space: space, Name: record + ":" + string(l)}
}

func (l lane) log() states.Key  { return l.key("log") }
func (l lane) head() states.Key { return l.key("head") }
func (l lane) mark() states.Key { return l.key("mark") }

func (l lane) segment(n int) states.Key {
	return states.Key{Space: space, Name: fmt.Sprintf("undo:%s:%d", l, n)}
}

func jobKey(job string) states.Key     { return states.Key{Space: space, Name: "job:" + job} }
func stateKey(state string) states.Key { return states.Key{Space: space, Name: "state:" + state} }

// always is a guard that holds. It is only for a write that does no harm if it arrives late, or a second time.
var always = []states.Guard{{Key: states.Key{Space: space, Name: "none"}}}

// A jobRecord says how a job was laid out when it was made. It lies beside its first log.
type jobRecord struct {
	Format int `json:"format"`
	// ID tells this job from another of the same name, made after its log was lost.
	ID         string `json:"id"`
	Generation int64  `json:"generation"`
	Layout     origin `json:"layout"`
}

type origin struct {
	Mode   string `json:"mode"`
	Log    string `json:"log"`
	Hash   string `json:"hash"`
	Lanes  int    `json:"lanes"`
	Shards int    `json:"shards"` // of the log's store
}

// A logRecord is the batch log. Writing it commits a batch. It lies in shard 0.
type logRecord struct {
	Format int    `json:"format"`
	Job    string `json:"job"` // the id
	Epoch  epoch  `json:"epoch"`
	// Member is the process that the epoch belongs to.
	Member string `json:"member,omitempty"`
	// Resetting says that the job is being deleted, and that no one may take the log over.
	Resetting bool `json:"resetting,omitempty"`
	// Closed says that the lane has ended for good, in a move.
	Closed bool  `json:"closed,omitempty"`
	TxID   int64 `json:"txid"`
	// At is when TxID committed, in Unix milliseconds.
	At int64 `json:"at,omitempty"`
	// Streams has each stream's positions after TxID, and Retired those of streams that have left the topology.
	Streams Streams `json:"streams"`
	Retired Streams `json:"retired,omitempty"`
	// Open, if not nil, has where the batch after TxID ends, for the partitions that it read of transactional streams.
	Open Streams `json:"open,omitzero"`
	// Stores has, by store id, each shard's stamp after TxID.
	Stores map[string][]stamp    `json:"stores"`
	States map[string]stateEntry `json:"states"`
}

// samePlace reports whether two logs have the same commit and the same open batch, whoever owns them.
func (r logRecord) samePlace(other logRecord) bool {
	place := func(r logRecord) []byte {
		return encode(logRecord{Job: r.Job, TxID: r.TxID, Streams: r.Streams, Open: r.Open})
	}
	return bytes.Equal(place(r), place(other))
}

// Streams has positions by the name of their stream.
type Streams map[string]spouts.Positions

type stateEntry struct {
	Store string `json:"store"`
	// Since is the first txid that the state took.
	Since int64 `json:"since"`
	// Left, if not 0, is the first txid after the state left the topology.
	Left int64 `json:"left,omitempty"`
}

// A markRecord is what readers need of the log. Each store has one in shard 0, so a reader needs no other store.
// It covers all the job's stores, so that a query of several needs only one mark: they do not move at the same moment.
type markRecord struct {
	Job    string                `json:"job"` // the id
	TxID   int64                 `json:"txid"`
	At     int64                 `json:"at,omitempty"`
	Stores map[string][]stamp    `json:"stores"`
	States map[string]stateEntry `json:"states"`
	Closed bool                  `json:"closed,omitempty"`
}

// A stateRecord ties a state's keys to one job and one shape. It lies in shard 0 of the state's store.
type stateRecord struct {
	Format   int    `json:"format"`
	Topology string `json:"topology"`
	Job      string `json:"job"` // the id
	// Inherited says how the state got its first values, if it did not start empty.
	Inherited string `json:"inherited,omitempty"`
	Shape
	// TTL is that of the last job to have the state, for edits by hand.
	TTL time.Duration `json:"ttl,omitempty"`
	// Began has where the streams were before the state's first batch.
	Began Streams `json:"began,omitempty"`
	Route route   `json:"route,omitzero"`
}

// encode cannot fail: a record holds only strings, numbers and positions that were checked.
func encode[R any](record R) []byte {
	data, err := json.Marshal(record)
	if err != nil {
		panic(err)
	}
	return data
}

// decode gives nil for an absent record.
func decode[R any](key states.Key, data []byte) (*R, error) {
	if data == nil {
		return nil, nil
	}
	record := new(R)
	if err := json.Unmarshal(data, record); err != nil {
		return nil, damaged(key, data, "which is no record of format %d: %w", format, err)
	}
	return record, nil
}

// decodeVersioned looks at the format first, since a newer one may differ in anything else.
func decodeVersioned[R any](key states.Key, data []byte) (*R, error) {
	version, err := decode[struct{ Format int }](key, data)
	if version == nil {
		return nil, err
	}
	if version.Format < 1 {
		return nil, damaged(key, data, "which names no format")
	}
	if version.Format != format {
		return nil, incompatible("key %q has the stored format %d, and this version of go-trident knows only %d: upgrade it",
			key, version.Format, format)
	}
	return decode[R](key, data)
}

func getOne(ctx context.Context, store states.Store, shard int, key states.Key) ([]byte, error) {
	values, err := store.Get(ctx, shard, []states.Key{key})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
