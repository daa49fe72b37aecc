package tridenttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A Feed is a transactional spout of the records that a test sends. Each of its partitions has its own event time, and
// turns idle as the clock moves, as those of a Kafka topic do.
type Feed[R any] struct {
	t          *T
	binding    tuple.Binding[R]
	partitions []string

	// These are under t.mu. A position is a length of sends.
	sends       []send[R]
	unreachable map[string]bool
	closed      bool
	committed   int
	open        int // sources
}

type send[R any] struct {
	batch     int
	partition string
	records   []R
}

// NewFeed makes a feed of one field. It has the named partitions, or else one.
func NewFeed[R any](t *T, field tuple.Field[R], partitions ...string) *Feed[R] {
	return newFeed(t, tuple.BindField(field), partitions)
}

// NewRowFeed is [NewFeed] for a struct type, with a field for each of its members.
func NewRowFeed[R any](t *T, partitions ...string) *Feed[R] {
	t.Helper()
	binding, err := tuple.BindStruct[R]()
	if err != nil {
		t.Fatal(err)
	}
	return newFeed(t, binding, partitions)
}

func newFeed[R any](t *T, binding tuple.Binding[R], partitions []string) *Feed[R] {
	if len(partitions) == 0 {
		partitions = []string{"0"}
	}
	f := &Feed[R]{t: t, binding: binding, partitions: slices.Clone(partitions), unreachable: map[string]bool{}}
	t.feeds = append(t.feeds, f)
	return f
}

// Send gives the records to the first partition as one batch, and returns when that has committed.
func (f *Feed[R]) Send(records ...R) {
	f.t.Helper()
	f.SendTo(f.partitions[0], records...)
}

// SendTo is [Feed.Send] to a named partition.
func (f *Feed[R]) SendTo(partition string, records ...R) {
	f.t.Helper()
	if f.mustHave(partition); f.closed {
		f.t.Fatal("the feed has been closed")
	}
	f.t.mu.Lock()
	f.sends, f.unreachable[partition] = append(f.sends, send[R]{f.t.batches, partition, slices.Clone(records)}), false
	f.t.mu.Unlock()
	f.t.release()
}

// Disconnect makes a partition unreachable until it is next sent to. It never turns idle, and so holds the watermark.
func (f *Feed[R]) Disconnect(partition string) {
	f.t.Helper()
	f.mustHave(partition)
	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	f.unreachable[partition] = true
}

// Close ends the input, as the end of a file does.
func (f *Feed[R]) Close() {
	f.t.Helper()
	f.t.mu.Lock()
	f.closed = true
	f.t.mu.Unlock()
	f.t.release()
}

func (f *Feed[R]) mustHave(partition string) {
	f.t.Helper()
	if !slices.Contains(f.partitions, partition) {
		f.t.Fatalf("the feed has no partition %q, only %q", partition, f.partitions)
	}
}

// unfinished knows that a job closes its sources while it recovers from a failure.
func (f *Feed[R]) unfinished() error {
	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	switch {
	case f.open == 0:
		return errors.New("it does not read a feed: that is in no stream, or the job fails again and again")
	case f.readable(f.committed):
		return fmt.Errorf("send %d of a feed has not committed", f.committed+1)
	}
	return nil
}

func (f *Feed[R]) readable(i int) bool { return i < len(f.sends) && f.sends[i].batch < f.t.batches }

// Info implements [spouts.Spout].
func (f *Feed[R]) Info() spouts.Info {
	return spouts.Info{Name: "feed", Kind: spouts.Transactional, Fields: f.binding.Schema(), Watched: true}
}

// Begin implements [spouts.Spout].
func (f *Feed[R]) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{}, nil
}

// Open implements [spouts.Spout].
func (f *Feed[R]) Open(_ context.Context, span spouts.Span) (spouts.Source, error) {
	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	f.open++
	return &source[R]{feed: f, next: furthest(span.From), until: span.Until, given: spouts.Positions{}}, nil
}

// Ack implements [spouts.Acker].
func (f *Feed[R]) Ack(committed spouts.Positions) {
	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	f.committed = furthest(committed)
}

func furthest(positions spouts.Positions) (n int) {
	for _, position := range positions {
		at, _ := strconv.Atoi(string(position)) // Another spout's position counts as the start.
		n = max(n, at)
	}
	return n
}

type source[R any] struct {
	feed         *Feed[R]
	next         int
	until, given spouts.Positions
}

func (s *source[R]) Next(ctx context.Context, _ int) (spouts.Piece, error) {
	for {
		piece, changed, err := s.take()
		if changed == nil {
			return piece, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return piece, ctx.Err()
		}
	}
}

// take gives a piece, or a channel to wait on.
func (s *source[R]) take() (spouts.Piece, <-chan struct{}, error) {
	f := s.feed
	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	switch {
	case s.until != nil && s.next >= furthest(s.until), f.closed && s.next >= len(f.sends):
		return spouts.Piece{}, nil, io.EOF
	case !f.readable(s.next):
		return spouts.Piece{}, f.t.changed, nil
	}
	next, cut := f.sends[s.next], spouts.MustCut
	if s.next++; s.next < len(f.sends) && f.sends[s.next].batch == next.batch {
		cut = spouts.NoCut
	}
	number := s.next
	s.given[next.partition] = json.RawMessage(strconv.Itoa(number))
	return spouts.Piece{
		Partition: next.partition, End: s.given[next.partition], Records: len(next.records), Cut: cut,
		Emit: func(_ context.Context, out *spouts.Emitter) error { return f.emit(out, number, next.records) },
	}, nil, nil
}

func (f *Feed[R]) emit(out *spouts.Emitter, number int, records []R) error {
	for first := 0; first < len(records); first += spouts.ChunkRows {
		chunk := records[first:min(first+spouts.ChunkRows, len(records))]
		f.binding.Store(out.Columns, chunk)
		if err := out.Flush(len(chunk), func(row int) string { return fmt.Sprintf("send %d, record %d", number, first+row+1) }); err != nil {
			return err
		}
	}
	return nil
}

// Ends waits out a move of the clock. A job asks four times a second, which for a month would take minutes.
func (s *source[R]) Ends() map[string]spouts.End {
	f := s.feed
	f.t.mu.Lock()
	landed := f.t.landed
	f.t.mu.Unlock()
	<-landed

	f.t.mu.Lock()
	defer f.t.mu.Unlock()
	ends := map[string]spouts.End{}
	for _, partition := range f.partitions {
		end := spouts.End{After: s.given[partition]}
		unread := slices.ContainsFunc(f.sends[min(s.next, len(f.sends)):], func(next send[R]) bool { return next.partition == partition })
		if !unread && !f.unreachable[partition] {
			end.At = time.Now()
		}
		ends[partition] = end
	}
	return ends
}

func (s *source[R]) Close() error {
	s.feed.t.mu.Lock()
	defer s.feed.t.mu.Unlock()
	s.feed.open--
	return nil
}
