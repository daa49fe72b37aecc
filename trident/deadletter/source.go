package deadletter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A source gives the letters after fed up to last, and then the pieces of rest.
type source struct {
	*feeder
	fed, last int64
	nullable  bool
	rest      spouts.Source // nil in a replay or a lane of letters alone
}

// A watchedSource lists only the inner partitions, so the letters neither hold the watermark back nor move it.
type watchedSource struct {
	*source
	spouts.Watcher
}

func (s *source) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	switch {
	case s.fed < s.last:
		return s.nextPage(ctx, limit)
	case s.rest == nil:
		return spouts.Piece{}, io.EOF
	}
	return s.rest.Next(ctx, limit)
}

func (s *source) nextPage(ctx context.Context, limit int) (spouts.Piece, error) {
	end := min(s.last, s.fed+int64(max(1, min(limit, pageSize))))
	page, err := s.box.page(ctx, s.fed, end)
	if err != nil {
		return spouts.Piece{}, err
	}
	var letters []Letter
	for _, letter := range page {
		if letter.Stream != s.stream {
			continue
		}
		if record, feed := s.fix(letter); feed {
			letters = append(letters, Letter{Number: letter.Number, Record: record})
		}
	}
	s.fed = end
	at, _ := json.Marshal(position{s.box.name, end}) // A string and a number cannot fail.
	piece := spouts.Piece{
		Partition: partition, End: at, Records: len(letters), Behind: end < s.last,
		Emit: func(_ context.Context, out *spouts.Emitter) error { return s.emit(out, letters) },
	}
	if end == s.last {
		piece.Cut = spouts.MustCut // The inner spout may cut its own batches, which must not gain records.
	}
	return piece, nil
}

func (s *source) emit(out *spouts.Emitter, letters []Letter) error {
	for i, column := range out.Columns {
		switch {
		case column == nil:
		case i > 0:
			column.AppendNulls(len(letters))
		default:
			s.write(column, letters)
		}
	}
	return out.Flush(len(letters), func(row int) string { return fmt.Sprint("dead letter ", letters[row].Number) })
}

func (s *source) write(column *tuple.Column, letters []Letter) {
	column.AppendZeros(len(letters))
	for row, letter := range letters {
		switch {
		case letter.Record == nil && s.nullable:
			column.SetNull(row)
		case column.Type().Kind() == reflect.String:
			tuple.Values[string](column)[row] = string(letter.Record)
		default:
			tuple.Values[[]byte](column)[row] = letter.Record
		}
	}
}

func (s *source) Close() error {
	if s.rest == nil {
		return nil
	}
	return s.rest.Close()
}
