package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A spout cuts its input anew each time, except in a replay. A position is an offset.
type spout struct {
	*world
	name     string
	kind     spouts.Kind
	from, to int // its partitions
}

func (w *world) spouts() []spout {
	n := len(w.input)
	if w.Second == spouts.NonTransactional {
		return []spout{{w, "in", w.Spout, 0, n}}
	}
	return []spout{{w, "in", w.Spout, 0, n - 1}, {w, "second", w.Second, n - 1, n}}
}

func (s spout) Info() spouts.Info {
	return spouts.Info{Name: "simulated", Kind: s.kind, Fields: tuple.SchemaOf(wordID, weight, rowID, at, bad), Watched: true}
}

func (s spout) Begin(ctx context.Context, _ *slog.Logger) (spouts.Positions, error) {
	return nil, s.pass(ctx, &call{what: s.name + " begin", advance: func() (bool, error) { return true, nil }})
}

func (s spout) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	src := &source{spout: s, at: s.offsets(span.From), end: make([]int, len(s.input)), away: -1, given: map[int]json.RawMessage{}}
	for p := s.from; p < s.to; p++ {
		src.end[p] = len(s.input[p])
	}
	err := s.pass(ctx, &call{what: s.name + " open", advance: func() (bool, error) {
		if span.Until != nil {
			src.end = s.offsets(span.Until)
			s.count(replayed)
		} else if s.kind == spouts.Opaque && len(s.input) > 1 && s.rand.IntN(2) == 0 {
			src.away = s.rand.IntN(len(s.input))
			s.count(partitionLeftOut)
		}
		return true, nil
	}})
	return src, err
}

func (w *world) offsets(streams ...spouts.Positions) []int {
	offsets := make([]int, len(w.input))
	for p := range offsets {
		for _, positions := range streams {
			if position := positions[strconv.Itoa(p)]; position != nil {
				offsets[p] = int(parseNumber(position))
			}
		}
	}
	return offsets
}

type source struct {
	spout
	away int // a partition that is read only when the others have ended

	mu      sync.Mutex // against Ends
	at, end []int
	given   map[int]json.RawMessage
}

// Ends lets a partition turn idle only after its last record.
func (s *source) Ends() map[string]spouts.End {
	s.mu.Lock()
	defer s.mu.Unlock()
	ends := map[string]spouts.End{}
	for p := s.from; p < s.to; p++ {
		end := spouts.End{After: s.given[p]}
		if s.at[p] == len(s.input[p]) {
			end.At = time.Now()
		}
		ends[strconv.Itoa(p)] = end
	}
	return ends
}

func (s *source) Next(ctx context.Context, limit int) (piece spouts.Piece, err error) {
	var next spouts.Piece
	err = s.pass(ctx, &call{what: s.name + " next", advance: func() (bool, error) {
		var ready []int
		for p := range s.at {
			if s.at[p] < s.end[p] && p != s.away {
				ready = append(ready, p)
			}
		}
		if ready == nil && s.away >= 0 && s.at[s.away] < s.end[s.away] {
			ready = []int{s.away}
		}
		if ready == nil {
			return true, io.EOF
		}
		next = s.take(oneOf(s.rand, ready...), 1+s.rand.IntN(min(limit, 3)))
		return true, nil
	}})
	if err != nil {
		return piece, err
	}
	return next, nil
}

func (s *source) take(p, most int) spouts.Piece {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.at[p]
	s.at[p] = min(from+most, s.end[p])
	records := s.input[p][from:s.at[p]]
	s.given[p] = json.RawMessage(strconv.Itoa(s.at[p]))
	return spouts.Piece{
		Partition: strconv.Itoa(p), End: s.given[p], Records: len(records),
		Behind: s.rand.IntN(2) == 0, Cut: oneOf(s.rand, spouts.MayCut, spouts.MayCut, spouts.MustCut),
		Emit: func(ctx context.Context, out *spouts.Emitter) error {
			for _, r := range records {
				extend(out.Columns[0], r.words[:]...)
				extend(out.Columns[1], r.weight(), r.weight())
				extend(out.Columns[2], 2*r.id, 2*r.id+1)
				extend(out.Columns[3], time.UnixMilli(r.at), time.UnixMilli(r.at))
				extend(out.Columns[4], r.bad, r.bad)
			}
			place := func(row int) string { return strconv.Itoa(2*records[row/2].id + row%2) }
			if err := out.Flush(2*len(records), place); err != nil {
				return err
			}
			return s.pass(ctx, &call{what: fmt.Sprint("spout emit ", p, "@", from), advance: func() (bool, error) { return true, nil }})
		},
	}
}

func extend[T any](column *tuple.Column, values ...T) {
	if column != nil {
		copy(tuple.Extend[T](column, len(values)), values)
	}
}

func (s *source) Close() error { return nil }
