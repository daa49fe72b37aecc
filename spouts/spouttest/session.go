package spouttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/gotrident/go-trident/spouts"
)

// A reading says what to open, and how to read it.
type reading struct {
	spout       spouts.Spout
	from, until spouts.Positions
	only        string
	limit       int
	pruned      func(field int) bool // nil prunes nothing
}

// A session is an open source, with every answer checked.
type session struct {
	*trial
	reading reading
	span    spouts.Span
	source  spouts.Source
	end     context.CancelFunc
	at      spouts.Positions
	open    bool // the last piece said NoCut
}

// stored gives positions as a batch log would give them back.
func stored(positions spouts.Positions) (spouts.Positions, error) {
	encoded, err := json.Marshal(positions)
	if err != nil {
		return nil, broken("a position is not JSON: %v", err)
	}
	var decoded spouts.Positions
	return decoded, json.Unmarshal(encoded, &decoded)
}

// with opens a source for the length of body.
func (x *trial) with(r reading, body func(*session) error) error {
	ctx, end := context.WithCancel(x.ctx)
	defer end()
	from, fromErr := stored(r.from)
	until, untilErr := stored(r.until)
	if err := errors.Join(fromErr, untilErr); err != nil {
		return err
	}
	s := &session{trial: x, reading: r, end: end, at: r.from, span: spouts.Span{From: from, Until: until, Only: r.only, Logger: x.logger}}
	var err error
	if s.source, err = await("Open", func() (spouts.Source, error) { return r.spout.Open(ctx, s.span) }); err != nil {
		return err
	}
	return errors.Join(body(s), s.close())
}

func (s *session) close() error {
	s.end()
	if err := awaitErr("Close", s.source.Close); err != nil {
		return err
	}
	from, _ := stored(s.reading.from)
	until, _ := stored(s.reading.until)
	if !reflect.DeepEqual(s.span.From, from) || !reflect.DeepEqual(s.span.Until, until) {
		return broken("the source changed the maps of its Span")
	}
	return nil
}

func (s *session) next(ctx context.Context) (*step, error) {
	piece, err := await("Next", func() (spouts.Piece, error) {
		piece, err := s.source.Next(ctx, s.reading.limit)
		if errors.Is(err, io.EOF) && err != io.EOF { //nolint:errorlint // The engine takes only io.EOF itself for the end.
			err = broken("it wrapped io.EOF, which is a failure and not the end of the input: %s", err.Error())
		}
		return piece, err
	})
	switch {
	case errors.Is(err, io.EOF) && s.open:
		return nil, broken("the input ended after a piece that said NoCut")
	case err != nil:
		return nil, err
	case piece.Records > s.reading.limit && piece.Cut == spouts.MayCut:
		return nil, broken("a piece has %d records, past the limit of %d", piece.Records, s.reading.limit)
	case !utf8.ValidString(piece.Partition):
		return nil, broken("the partition's name %q is not UTF-8, so it cannot be stored", piece.Partition)
	}
	s.open = piece.Cut == spouts.NoCut
	if piece.End != nil {
		at := spouts.Positions{}
		maps.Copy(at, s.at)
		at[piece.Partition] = piece.End
		if s.at, err = stored(at); err != nil {
			return nil, err
		}
	}
	return &step{Piece: piece, endWas: string(piece.End), after: s.at}, nil
}

// take is next, emit and release.
func (s *session) take(ctx context.Context) (*step, error) {
	taken, err := s.next(ctx)
	if err != nil {
		return nil, err
	}
	return taken, s.emit(taken, nil)
}

// all reads to the end. An endless source is taken to be there once it has given so many records and gone quiet.
func (s *session) all(records int) ([]*step, error) {
	endless := s.Endless && s.reading.until == nil
	ctx, cancel := context.WithTimeout(s.ctx, patience-time.Second)
	defer cancel()
	var steps []*step
	for got, watching := 0, false; got <= records; {
		if endless && got == records && !s.open && !watching {
			watching = true
			defer time.AfterFunc(quiet, cancel).Stop()
		}
		taken, err := s.take(ctx)
		switch {
		case errors.Is(err, errBroken):
			return nil, err
		case errors.Is(err, io.EOF) && endless:
			return nil, broken("an endless source returned io.EOF after %d of %d records", got, records)
		case errors.Is(err, io.EOF), err != nil && watching && ctx.Err() != nil:
			return steps, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return nil, broken("the source gave %d of %d records, and then neither another nor io.EOF", got, records)
		case err != nil:
			return nil, err
		}
		steps, got = append(steps, taken), got+taken.rows
	}
	return steps, nil
}

// read checks that a reading gives the records that are wanted, each once.
func (x *trial) read(r reading, want []string) (steps []*step, err error) {
	err = x.with(r, func(s *session) error {
		if steps, err = s.all(len(want)); err != nil {
			return err
		}
		return sameRecords(recordsOf(steps), want)
	})
	if err != nil {
		err = fmt.Errorf("reading from %s with a limit of %d: %w", show(r.from), r.limit, err)
	}
	return steps, err
}

func show(positions spouts.Positions) string {
	encoded, _ := json.Marshal(positions) // They came out of JSON.
	return string(encoded)
}
