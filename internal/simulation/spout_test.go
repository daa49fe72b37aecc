package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A spout cuts its input anew each time, except in a replay. A position is an offset.
type spout struct{ *world }

func (s spout) Info() spouts.Info {
	return spouts.Info{Name: "simulated", Kind: s.Spout, Fields: tuple.SchemaOf(wordID, weight)}
}

func (s spout) Begin(ctx context.Context, _ *slog.Logger) (spouts.Positions, error) {
	return nil, s.pass(ctx, &call{what: "spout begin", advance: func() (bool, error) { return true, nil }})
}

func (s spout) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	src := &source{world: s.world, at: s.offsets(span.From), away: -1}
	for _, records := range s.input {
		src.end = append(src.end, len(records))
	}
	err := s.pass(ctx, &call{what: "spout open", advance: func() (bool, error) {
		if span.Until != nil {
			src.end = s.offsets(span.Until)
			s.count(replayed)
		} else if s.Spout == spouts.Opaque && len(s.input) > 1 && s.rand.IntN(2) == 0 {
			src.away = s.rand.IntN(len(s.input))
			s.count(partitionLeftOut)
		}
		return true, nil
	}})
	return src, err
}

func (w *world) offsets(positions spouts.Positions) []int {
	offsets := make([]int, len(w.input))
	for p := range offsets {
		offsets[p], _ = strconv.Atoi(string(positions[strconv.Itoa(p)])) // A partition that is not listed is at 0.
	}
	return offsets
}

type source struct {
	*world
	at, end []int
	away    int // a partition that is read only when the others have ended
}

func (s *source) Next(ctx context.Context, limit int) (piece spouts.Piece, err error) {
	var next spouts.Piece
	err = s.pass(ctx, &call{what: "spout next", advance: func() (bool, error) {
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
	from := s.at[p]
	s.at[p] = min(from+most, s.end[p])
	records := s.input[p][from:s.at[p]]
	return spouts.Piece{
		Partition: strconv.Itoa(p), End: json.RawMessage(strconv.Itoa(s.at[p])), Records: len(records),
		Behind: s.rand.IntN(2) == 0, Cut: oneOf(s.rand, spouts.MayCut, spouts.MayCut, spouts.MustCut),
		Emit: func(ctx context.Context, out *spouts.Emitter) error {
			for _, r := range records {
				copy(tuple.Extend[int](out.Columns[0], 2), r.words[:])
				copy(tuple.Extend[int64](out.Columns[1], 2), []int64{r.weight, r.weight})
			}
			if err := out.Flush(2*len(records), nil); err != nil {
				return err
			}
			return s.pass(ctx, &call{what: fmt.Sprint("spout emit ", p, "@", from), advance: func() (bool, error) { return true, nil }})
		},
	}
}

func (s *source) Close() error { return nil }
