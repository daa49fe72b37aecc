package spouts

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
)

// A run is consecutive records in memory, at least one. They never change.
type run interface {
	records() int
	bytes() int
	// split takes 0 < n < records().
	split(n int) (head, tail run)
	// emit is told how many records came before the run.
	emit(out *Emitter, before int64) error
}

// A fetch waits for the next run of an input, and says whether more is waiting. It may return more than limit
// records. When it fails it has lost nothing.
type fetch func(ctx context.Context, limit int) (r run, behind bool, err error)

// A backlog is the spout of an input that can be read only once. It keeps every record from when it is fetched
// until it is acknowledged, so that the next source can give it again.
type backlog struct {
	info  Info
	fetch fetch  // called only by the open source
	id    string // tells this backlog's positions from those of an earlier process

	mu      sync.Mutex
	reading bool
	acked   int64 // the number of records before kept[0]
	kept    []run
}

const backlogPartition = "memory"

type backlogPosition struct {
	ID      string `json:"id"`
	Records int64  `json:"records"`
}

func newBacklog(info Info, fetch fetch) *backlog {
	return &backlog{info: info, fetch: fetch, id: rand.Text()}
}

func (b *backlog) Info() Info { return b.info }

func (b *backlog) Begin(context.Context, *slog.Logger) (Positions, error) { return Positions{}, nil }

func (b *backlog) Ack(committed Positions) {
	position, err := decodePosition[backlogPosition](committed, backlogPartition)
	if err != nil || position.ID != b.id {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if position.Records > b.acked {
		b.kept, b.acked = dropRecords(b.kept, position.Records-b.acked), position.Records
	}
}

func (b *backlog) Open(_ context.Context, span Span) (Source, error) {
	from, err := decodePosition[backlogPosition](span.From, backlogPartition)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reading {
		return nil, fmt.Errorf("%s is being read by another stream: make one stream of it, and branch that", b.info.Name)
	}
	b.reading = true
	start := b.acked
	if from.ID == b.id {
		if from.Records < b.acked {
			span.Logger.Warn("records that had committed are no longer in memory, and are not given again",
				"spout", b.info.Name, "records", b.acked-from.Records)
		}
		start = max(start, from.Records)
	}
	return &backlogSource{backlog: b, given: start, waiting: dropRecords(slices.Clone(b.kept), start-b.acked)}, nil
}

// dropRecords takes the first n records off runs, in place.
func dropRecords(runs []run, n int64) []run {
	for n > 0 && len(runs) > 0 {
		size := int64(runs[0].records())
		if n < size {
			_, runs[0] = runs[0].split(int(n))
			break
		}
		runs[0] = nil
		runs, n = runs[1:], n-size
	}
	return runs
}

type backlogSource struct {
	*backlog
	given   int64 // the number of records before waiting[0]
	waiting []run
	behind  bool
}

func (s *backlogSource) Next(ctx context.Context, limit int) (Piece, error) {
	if err := ctx.Err(); err != nil {
		return Piece{}, err
	}
	if len(s.waiting) == 0 {
		fetched, behind, err := s.fetch(ctx, limit)
		if err != nil {
			return Piece{}, err
		}
		s.mu.Lock()
		s.kept = append(s.kept, fetched)
		s.mu.Unlock()
		s.waiting, s.behind = append(s.waiting, fetched), behind
	}
	head, before := s.waiting[0], s.given
	if head.records() > limit {
		head, s.waiting[0] = head.split(limit)
	} else {
		s.waiting = dropRecords(s.waiting, int64(head.records()))
	}
	s.given += int64(head.records())
	return Piece{
		Partition: backlogPartition,
		End:       encodePosition(backlogPosition{ID: s.id, Records: s.given}),
		Records:   head.records(),
		Kept:      head.bytes(),
		Behind:    s.behind || len(s.waiting) > 0,
		Emit:      func(_ context.Context, out *Emitter) error { return head.emit(out, before) },
	}, nil
}

func (s *backlogSource) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading = false
	return nil
}
