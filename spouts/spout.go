package spouts

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/gotrident/go-trident/tuple"
)

// A Kind says what a spout can replay after a failure.
type Kind int

const (
	// NonTransactional promises no replay.
	NonTransactional Kind = iota
	// Transactional replays a batch with exactly the records that it had before.
	Transactional
	// Opaque resumes after the last committed record, but may cut its batches differently.
	Opaque
)

func (k Kind) String() string {
	return [...]string{"non-transactional", "transactional", "opaque"}[k]
}

// ErrUnavailable marks an error that waiting may cure, such as a server that is down. A job retries it for as long
// as it runs. Any other error is retried a few times, and then ends the job.
var ErrUnavailable = errors.New("source unavailable")

// A Spout is the source of a stream. It keeps no position of its own: the job stores the positions with each commit,
// and after any failure closes the [Source] and opens another.
type Spout interface {
	// Info describes the spout. It does no I/O.
	Info() Info
	// Begin says where a stream that has never run starts. The job stores the answer before it reads anything.
	Begin(ctx context.Context, logger *slog.Logger) (Positions, error)
	// Open starts to read. The context lasts until the source is about to be closed.
	Open(ctx context.Context, span Span) (Source, error)
}

// An Acker is a [Spout] that wants to know how far its stream has committed, to let go of what it kept for a replay.
// Ack may run at the same time as the methods of a source, and must not block.
type Acker interface {
	Ack(committed Positions)
}

// Info describes a spout.
type Info struct {
	// Name shows in plans and errors, such as "kafka(orders)".
	Name   string
	Kind   Kind
	Fields tuple.Schema
	// Borrows says that emitted strings and byte slices point into buffers that the spout reuses once Emit has
	// returned. The engine then copies those that something may keep.
	Borrows bool
	// Watched says that the partitions advance independently, and that each source is a [Watcher]. Event time is then
	// kept for each partition. Otherwise the whole stream counts as one.
	Watched bool
	// Mixed says that the partitions are not those of one topic, so that no partitioner tells which of them has a key.
	// A group then refuses a stream that is declared to be partitioned.
	Mixed bool
	// Err is a mistake in the spout's settings. Building the plan reports it.
	Err error
}

// Positions says, for each partition by name, how far it has been read. What a position holds is up to the spout.
// A partition that is not listed has not been read at all.
type Positions map[string]json.RawMessage

// A Span is what a source is opened to read. The source must not change its maps.
type Span struct {
	From Positions
	// Until, if not nil, asks a transactional spout to replay one batch: exactly the records between From and Until,
	// then io.EOF. A partition that Until does not list is not read.
	Until Positions
	// Only, if not empty, is the one partition to read, of a spout that is a [Divider]. If From does not list it, it has
	// been added since Begin, and is owed from its first record.
	Only string
	// Logger is never nil.
	Logger *slog.Logger
}

// A Source is an open spout. Its methods are called from one goroutine at a time.
type Source interface {
	// Next waits for the next piece, of at most limit records unless the spout cuts its own batches. Each
	// partition's pieces come in order. At the end of the input it returns io.EOF itself, not wrapped.
	Next(ctx context.Context, limit int) (Piece, error)
	// Close ends the source's goroutines and connections. Every piece has been released by then.
	Close() error
}

// A Piece is a run of consecutive records of one partition, the unit of work that the engine hands to a worker.
// Pieces are emitted in parallel, even those of one partition, so decoding belongs in Emit and not in Next.
type Piece struct {
	Partition string
	// End is the partition's position after the piece. Nil leaves it as it was.
	End json.RawMessage
	// Records is the number of records, or an upper bound, or 0 if only Emit will know.
	Records int
	// Kept is the number of bytes that the spout holds on to until the piece has committed.
	Kept int
	// Behind says that more input is known to be waiting, so the batch is worth keeping open.
	Behind bool
	Cut    Cut
	// Emit writes the records. It is nil for a piece that only moves the position.
	Emit func(ctx context.Context, out *Emitter) error
	// Release, if not nil, is called exactly once, after Emit or in its stead, from any goroutine. It may come late:
	// a source that waits in Next for a free buffer must also watch its context.
	Release func()
}

// A Cut says whether a batch may end after a piece.
type Cut int

const (
	// MayCut leaves it to the engine, which goes by size and time.
	MayCut Cut = iota
	// NoCut joins the next piece to this one's batch. The engine emits none of the pieces so joined until it has them
	// all, so Next must not wait for their release.
	NoCut
	// MustCut ends the batch.
	MustCut
)
