package memgroup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// pieceMessages is small, so that a modest backlog makes several pieces.
const pieceMessages = 4

type receiver struct {
	topic
	index int
	drain bool
}

func (r receiver) Info() spouts.Info {
	return spouts.Info{Name: "memgroup(" + r.name + ")", Kind: spouts.Opaque, Fields: tuple.SchemaOf(groups.Message), Borrows: true}
}

// Begin gives the very start, so that a message which is gone counts as lost.
func (r receiver) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{r.key(r.index): encode(0)}, nil
}

func (r receiver) offset(positions spouts.Positions) (int, error) {
	var at position
	if stored, ok := positions[r.key(r.index)]; ok {
		if err := json.Unmarshal(stored, &at); err != nil {
			return 0, fmt.Errorf("the position %s of %s: %w", stored, r.key(r.index), err)
		}
	}
	return at.Offset, nil
}

func (r receiver) Ack(committed spouts.Positions) {
	c := r.copy.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	p, missing := r.partition(r.index)
	if offset, err := r.offset(committed); err == nil && missing == nil {
		p.acks = append(p.acks, ack{offset, time.Now().Add(c.Keep)})
	}
}

func (r receiver) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	at, err := r.offset(span.From)
	if err != nil {
		return nil, err
	}
	s := &source{receiver: r, at: at, until: math.MaxInt}
	err = r.copy.call(ctx, Call{Open, r.key(r.index)}, func() (err error) {
		if s.log, err = r.partition(r.index); err != nil {
			return fmt.Errorf("%w: %w", groups.ErrDataLost, err)
		}
		if r.drain {
			s.until = s.log.end()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

type source struct {
	receiver
	log       *partition
	at, until int
}

func (s *source) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	if s.at == s.until {
		return spouts.Piece{}, io.EOF
	}
	if err := s.copy.cluster.await(ctx, func() bool { return s.log.end() != s.at }); err != nil {
		return spouts.Piece{}, err
	}
	key, first := s.key(s.index), s.at
	var messages [][]byte
	var behind bool
	err := s.copy.call(ctx, Call{Fetch, key}, func() error {
		if s.log.trim(); first < s.log.first || first > s.log.end() {
			return fmt.Errorf("%w: %s is to be read from %d, but holds %d to %d", groups.ErrDataLost, key, first, s.log.first, s.log.end())
		}
		waiting := s.log.messages[first-s.log.first : min(s.log.end(), s.until)-s.log.first]
		messages = waiting[:min(len(waiting), max(limit, 1), pieceMessages)]
		behind = len(messages) < len(waiting)
		return nil
	})
	if err != nil {
		return spouts.Piece{}, err
	}
	s.at += len(messages)
	return spouts.Piece{Partition: key, End: encode(s.at), Records: len(messages), Behind: behind,
		Emit: func(_ context.Context, out *spouts.Emitter) error {
			if column := out.Columns[0]; column != nil {
				rows := tuple.Extend[[]byte](column, len(messages))
				for i, message := range messages {
					rows[i] = bytes.Clone(message)
					defer clear(rows[i]) // It was only lent.
				}
			}
			return out.Flush(len(messages), func(row int) string { return fmt.Sprint(key, " offset ", first+row) })
		}}, nil
}

func (s *source) Close() error { return nil }
