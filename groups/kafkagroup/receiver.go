package kafkagroup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/tuple"
)

// A receiver is the spout of one partition: a lane of the Kafka spout, with trimming behind it.
type receiver struct {
	topic *topic
	index int
	drain bool
}

func (r *receiver) key() string { return r.topic.key(r.index) }

func (r *receiver) place() place { return place{r.topic.name, r.index} }

func (r *receiver) Info() spouts.Info {
	return spouts.Info{
		Name: "kafka(" + r.topic.name + ")", Kind: spouts.Opaque, Fields: tuple.SchemaOf(groups.Message), Borrows: true,
		Err: r.topic.checkIndex(r.index),
	}
}

// Begin gives the very start, so that a message which is gone counts as lost.
func (r *receiver) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{r.key(): position{}.encode()}, r.topic.checkIndex(r.index)
}

func (r *receiver) Ack(committed spouts.Positions) {
	if stored, ok := committed[r.key()]; ok {
		r.topic.group.trimmer.ack(r.place(), decodePosition(stored))
	}
}

// Lag implements [spouts.Gauge], for the one partition. It counts transaction markers too.
func (r *receiver) Lag(ctx context.Context, at spouts.Positions) (map[string]int64, error) {
	from := decodePosition(at[r.key()])
	end, err := r.end(ctx, from)
	if err != nil {
		return nil, err
	}
	return map[string]int64{r.key(): end - from.Offset}, nil
}

// end gives the high watermark, which is not before from.
func (r *receiver) end(ctx context.Context, from position) (end int64, err error) {
	if err := r.topic.checkIndex(r.index); err != nil {
		return 0, err
	}
	err = r.topic.visit(ctx, func(c *kafkawire.Client) error {
		partitions, err := c.Partitions(r.topic.name)
		switch {
		case errors.Is(err, kafkawire.ErrNoTopic):
			return lost(fmt.Sprintf("topic %q has been deleted", r.topic.name))
		case err != nil:
			return err
		case r.index >= len(partitions) || !from.in(partitions[r.index]):
			return lost(fmt.Sprintf("topic %q was deleted and made again, or this is another cluster", r.topic.name))
		}
		conn, err := c.Leader(partitions[r.index])
		if err != nil {
			return err
		}
		ends, err := conn.Offsets(kafkawire.HighWatermark, partitions[r.index])
		if err != nil {
			return err
		}
		if end = ends[0]; end < from.Offset {
			return lost(fmt.Sprintf("%s was read up to offset %d, but now ends at %d", r.key(), from.Offset, end))
		}
		return nil
	})
	return end, err
}

func (r *receiver) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	if err := r.topic.checkIndex(r.index); err != nil {
		return nil, err
	}
	spout, from := r.topic.live, decodePosition(span.From[r.key()])
	if r.drain {
		end, err := r.end(ctx, from)
		if err != nil {
			return nil, err
		}
		spout = r.topic.spout(kafkaspout.Offsets(map[string]int64{r.key(): end}))
	}
	span.Only, span.Until = r.key(), nil
	opened, err := spout.Open(ctx, span)
	if err != nil {
		return nil, err
	}
	return &source{opened, sync.OnceFunc(r.topic.group.trimmer.watch(r.place(), from, span.Logger))}, nil
}

type source struct {
	spouts.Source
	unwatch func()
}

func (s *source) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	piece, err := s.Source.Next(ctx, limit)
	if errors.Is(err, kafkaspout.ErrPositionLost) {
		// The spout's advice is about settings that a group does not have.
		cause, _, _ := strings.Cut(err.Error(), ". To go on")
		err = lost(cause)
	}
	return piece, err
}

func (s *source) Close() error {
	s.unwatch()
	return s.Source.Close()
}

func lost(cause string) error {
	return fmt.Errorf("%w: %s; if a store has gone back by more than kafkagroup.Config.Keep, restore a later copy of it, "+
		"and otherwise count again under new names for the topology and its states", groups.ErrDataLost, cause)
}
