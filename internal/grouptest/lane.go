package grouptest

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"testing"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

var must = expect.NoError

// A Sender drives a session as a lane does. Its log is one key.
type Sender struct {
	states.Session
	t   testing.TB
	log []byte
}

func logKey() states.Key { return states.Key{Space: "test", Name: "log"} }

// Own opens and claims a lane, until the test ends.
func Own(t testing.TB, log states.Outbox, lane string) *Sender {
	t.Helper()
	s := &Sender{Session: log.Open(lane), t: t}
	t.Cleanup(s.Close)
	must(t, s.Claim(t.Context()))
	s.Log()
	return s
}

// Log reads the lane's log.
func (s *Sender) Log() string {
	s.t.Helper()
	found, err := s.Get(s.t.Context(), 0, []states.Key{logKey()})
	must(s.t, err)
	s.log = found[0]
	return string(s.log)
}

// Send stages messages.
func (s *Sender) Send(topic groups.Topic, partition int, messages ...string) {
	s.t.Helper()
	for _, message := range messages {
		lent := []byte(message)
		must(s.t, topic.Send(s.t.Context(), s.Session, partition, lent))
		clear(lent)
	}
}

// Try publishes with a new log, or with none if that is empty.
func (s *Sender) Try(log string) error {
	put := states.Put{Key: logKey()}
	if log != "" {
		put.Value = []byte(log)
	}
	err := s.Publish(s.t.Context(), []states.Guard{{Key: logKey(), Value: s.log}}, []states.Put{put})
	if err == nil {
		s.log = put.Value
	}
	return err
}

// Commit is a Try that must succeed.
func (s *Sender) Commit(log string) { s.t.Helper(); must(s.t, s.Try(log)) }

// A Reader reads a topic's spout.
type Reader struct {
	// At is the position after what has been read.
	At     spouts.Positions
	t      testing.TB
	source spouts.Source
	err    error
}

// Open starts to read, until the test ends. [Reader.Read] reports a failure.
func Open(t testing.TB, spout spouts.Spout, from spouts.Positions) *Reader {
	r := &Reader{At: spouts.Positions{}, t: t}
	maps.Copy(r.At, from)
	if r.source, r.err = spout.Open(t.Context(), spouts.Span{From: from, Logger: slog.New(slog.DiscardHandler)}); r.err == nil {
		t.Cleanup(func() { r.source.Close() })
	}
	return r
}

// Read gives the next n messages, or all up to the end if n is negative.
func (r *Reader) Read(n int) (messages []string, err error) {
	if r.err != nil {
		return nil, r.err
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	out := &spouts.Emitter{Columns: tuple.SchemaOf(groups.Message).Columns()}
	out.Flush = func(rows int, _ func(int) string) error {
		for row, message := range tuple.Values[[]byte](out.Columns[0])[:rows] {
			if out.Columns[0].IsNull(row) {
				return errors.New("a message is null")
			}
			messages = append(messages, string(message))
		}
		out.Columns[0].Reset()
		return nil
	}
	for n < 0 || len(messages) < n {
		limit := n - len(messages)
		if n < 0 {
			limit = 100
		}
		piece, err := r.source.Next(ctx, limit)
		if err == io.EOF && n < 0 { //nolint:errorlint // The contract forbids wrapping it.
			break
		}
		if err == nil && piece.Emit != nil {
			err = piece.Emit(ctx, out)
		}
		if piece.Release != nil {
			piece.Release()
		}
		if err != nil {
			return messages, err
		}
		if piece.End != nil {
			r.At[piece.Partition] = piece.End
		}
	}
	return messages, nil
}
