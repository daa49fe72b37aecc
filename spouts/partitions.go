package spouts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"
)

// A PartitionReader is a source of named partitions, each read a step at a time. Metadata M says where a step ended,
// and is stored as JSON. The records are of the struct type T. The methods run concurrently, but one partition has
// one Read at a time.
type PartitionReader[M, T any] interface {
	// Partitions lists the partitions, or returns [ErrNotReady]. It is asked about once a second, so that new ones
	// are found. The input ends when every listed partition has.
	Partitions(ctx context.Context) ([]string, error)
	// Read returns the records that follow last, which at first is the zero M, and the metadata after them. It must
	// not change the slice later. It returns [ErrNotReady] if there are none yet, and io.EOF, with or without the
	// last records, at the partition's end. After a failure it is called with the last metadata that committed.
	//
	// For event time, a partition is idle only while Read says that it has nothing, or once it has ended. A Read
	// that waits for records should therefore give up with [ErrNotReady] within a second.
	Read(ctx context.Context, partition string, last M) (records []T, next M, err error)
}

const listEvery = time.Second

// partitions is what the two partitioned spouts share.
type partitions[M, T any] struct {
	typed[T]
	user PartitionReader[M, T]
	only string // of a source that reads one
}

func newPartitions[M, T any](name string, kind Kind, user PartitionReader[M, T]) partitions[M, T] {
	p := partitions[M, T]{newTyped[M, T](name, kind, user == nil), user, ""}
	p.info.Watched = true
	return p
}

// A partition is one that is being read.
type partition struct {
	name  string
	at    stepPosition
	ended bool
	made  json.RawMessage // the End of its last piece
}

// Partitions implements [Divider].
func (p partitions[M, T]) Partitions(ctx context.Context) ([]string, error) {
	names, err := p.list(ctx)
	if errors.Is(err, ErrNotReady) {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// within gives the spout as a source for the span sees it.
func (p partitions[M, T]) within(span Span) partitions[M, T] {
	p.only = span.Only
	return p
}

func (p partitions[M, T]) list(ctx context.Context) (names []string, _ error) {
	if p.only != "" {
		return []string{p.only}, nil
	}
	ended, err := callUser("Partitions", func() (err error) {
		names, err = p.user.Partitions(ctx)
		return err
	})
	if ended { // Only a partition has an end, so this is a connection that broke.
		err = failure("Partitions", io.EOF)
	}
	return names, err
}

// discover lists the partitions that are not yet known, and adds them.
func (p partitions[M, T]) discover(ctx context.Context, from Positions, known *tails) ([]*partition, error) {
	names, err := p.list(ctx)
	if err != nil {
		return nil, err
	}
	var found []*partition
	added := map[string]*tail{}
	for _, name := range names {
		if added[name] != nil || known.knows(name) {
			continue
		}
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("the partition name %q is not UTF-8, so its position cannot be stored: escape it", name)
		}
		at, err := decodePosition[stepPosition](from, name)
		if err != nil {
			return nil, err
		}
		added[name], found = &tail{}, append(found, &partition{name: name, at: at})
	}
	known.add(added)
	return found, nil
}

// read takes one step. It fails with ErrNotReady or io.EOF if there is none.
func (p partitions[M, T]) read(ctx context.Context, part *partition, known *tails) (Piece, error) {
	piece, err := p.step(ctx, part)
	var empty time.Time
	switch {
	case err == nil:
		part.made = piece.End
	case errors.Is(err, ErrNotReady) && !errors.Is(err, ErrUnavailable):
		empty = time.Now()
	case !errors.Is(err, io.EOF):
		part.ended = false // Its last records could not be made into a piece.
	}
	known.noteRead(part, empty)
	return piece, err
}

func (p partitions[M, T]) step(ctx context.Context, part *partition) (Piece, error) {
	metadata, err := decodeMetadata[M](part.at)
	if err != nil {
		return Piece{}, fmt.Errorf("partition %q: %w", part.name, err)
	}
	unmoved, _ := advance(part.at, metadata, 0) // Should it fail, any metadata counts as a move.
	var records []T
	part.ended, err = callUser(fmt.Sprintf("Read of partition %q", part.name), func() (err error) {
		records, metadata, err = p.user.Read(ctx, part.name, metadata)
		return err
	})
	switch {
	case err != nil:
		return Piece{}, err
	case part.ended && len(records) == 0:
		return Piece{}, io.EOF
	}
	next, err := advance(part.at, metadata, len(records))
	switch {
	case err != nil:
		return Piece{}, fmt.Errorf("partition %q: %w", part.name, err)
	case len(records) == 0 && bytes.Equal(next.Metadata, unmoved.Metadata):
		return Piece{}, ErrNotReady
	}
	part.at = next
	return p.piece(part.name, next, func(context.Context) ([]T, error) { return records, nil }), nil
}

func (p partitions[M, T]) piece(name string, step stepPosition, get func(context.Context) ([]T, error)) Piece {
	piece := Piece{Partition: name, End: encodePosition(step), Records: step.Records}
	if step.Records == 0 {
		return piece
	}
	piece.Emit = func(ctx context.Context, out *Emitter) error {
		records, err := get(ctx)
		if err != nil {
			return err
		}
		return emitRows(out, p.binding, records, func(i int) string {
			return fmt.Sprintf("partition %q, step to %s, record %d", name, step.Metadata, i+1)
		})
	}
	return piece
}
