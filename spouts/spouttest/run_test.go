package spouttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A toy is a transactional spout of a slice. It is right, but for the fault that it is told to have.
type toy struct {
	fault   string
	endless bool
	records []string
	never   <-chan struct{} // closed once the test is over

	opened bool
	acked  int
}

func toySubject(fault string, endless bool) Subject {
	return Subject{Endless: endless, Field: "value", Load: func(t *testing.T, records []string) func() spouts.Spout {
		return func() spouts.Spout {
			return &toy{fault: fault, endless: endless, records: records, never: t.Context().Done()}
		}
	}}
}

func (y *toy) Info() spouts.Info {
	fields := tuple.SchemaOf(tuple.Field[int]("offset"), tuple.Field[[]byte]("value"))
	return spouts.Info{Name: "toy", Kind: spouts.Transactional, Fields: fields, Watched: true}
}

func (y *toy) Begin(context.Context, *slog.Logger) (spouts.Positions, error) { return nil, nil }

func offset(positions spouts.Positions) int {
	n, _ := strconv.Atoi(string(positions["p"]))
	return n
}

func (y *toy) Ack(committed spouts.Positions) {
	if y.fault == "drops too much at Ack" {
		y.acked = offset(committed) + 1
	}
}

func (y *toy) Open(_ context.Context, span spouts.Span) (spouts.Source, error) {
	s := &toySource{toy: y, at: max(offset(span.From), y.acked), end: len(y.records), waits: y.endless && span.Until == nil}
	if span.Until != nil {
		s.end = offset(span.Until)
	}
	switch {
	case y.fault == "ignores Until", y.fault == "replays unlisted partitions" && len(span.Until) == 0:
		s.end = len(y.records)
	case y.fault == "resumes one early":
		s.at = max(0, s.at-1)
	case y.fault == "keeps its position in memory" && !y.opened:
		s.at = 0
	case y.fault == "loses the last record":
		s.end--
	case y.fault == "changes From" && span.From != nil:
		delete(span.From, "p")
	case y.fault == "leaves a goroutine":
		go func() { <-y.never }()
	case y.fault == "never ends", y.fault == "ends":
		s.waits = !s.waits
	}
	y.opened, s.from, s.since = true, s.at, time.Now()
	if y.fault == "is no Watcher" {
		return struct{ spouts.Source }{s}, nil
	}
	return s, nil
}

type toySource struct {
	*toy
	at, end int
	waits   bool
	from    int
	since   time.Time

	mu       sync.Mutex
	position []byte
	buffer   [many * 32]byte
	current  []string
}

func (s *toySource) Ends() map[string]spouts.End {
	s.mu.Lock()
	at := s.at
	s.mu.Unlock()
	end, ends := spouts.End{At: time.Now()}, map[string]spouts.End{"silent": {At: time.Now()}}
	if at > s.from || s.fault == "takes From for a piece" && at > 0 {
		end.After = fmt.Append(nil, at)
	}
	switch {
	case s.fault == "never knows its partitions":
		return nil
	case s.fault == "lists a partition late" && at == s.from, s.fault == "drops a partition at its end" && at == s.end:
		return ends
	case s.fault == "blocks in Ends" && at == s.end:
		<-s.never
	case s.fault == "is always at its end":
	case s.fault == "counts what it has read ahead":
		end.After = fmt.Append(nil, s.end)
	case at < s.end, s.fault == "is never at its end", s.fault == "needs a piece to find its end" && at == s.from:
		end.At = time.Time{}
	case s.fault == "never renews":
		end.At = s.since
	case s.fault == "renews slowly":
		end.At = end.At.Truncate(2 * time.Second)
	case s.fault == "dates its end ahead":
		end.At = end.At.Add(time.Hour)
	case s.fault == "leaves After out":
		end.After = nil
	case s.fault == "spells After otherwise":
		end.After = append(end.After, ' ')
	case s.fault == "overlooks a silent partition":
		ends["silent"] = spouts.End{}
	}
	ends["p"] = end
	return ends
}

func (s *toySource) Close() error {
	if s.fault == "hangs in Close" {
		<-s.never
	}
	return nil
}

func (s *toySource) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	switch {
	case ctx.Err() != nil && s.fault == "takes a cancel for the end":
		return spouts.Piece{}, io.EOF
	case ctx.Err() != nil:
		return spouts.Piece{}, ctx.Err()
	case s.at >= s.end && s.fault == "wraps the end":
		return spouts.Piece{}, fmt.Errorf("toy: %w", io.EOF)
	case s.at >= s.end && !s.waits:
		return spouts.Piece{}, io.EOF
	case s.at >= s.end && s.fault == "ignores a cancel":
		<-s.never
		return spouts.Piece{}, io.EOF
	case s.at >= s.end:
		<-ctx.Done()
		return spouts.Piece{}, ctx.Err()
	case s.fault == "ignores the limit":
		limit = noLimit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	first, records := s.at, slices.Clone(s.records[s.at:min(s.at+limit, s.end)])
	s.at, s.current = s.at+len(records), records
	piece := spouts.Piece{Partition: "p", End: fmt.Append(nil, s.at), Records: len(records)}
	piece.Emit = func(_ context.Context, out *spouts.Emitter) error { return s.emit(out, first, records) }
	switch s.fault {
	case "reverses":
		slices.Reverse(records)
	case "counts too few":
		piece.Records--
	case "has a position that is not JSON":
		piece.End = []byte("p@3")
	case "reuses End":
		s.position = fmt.Append(s.position[:0], s.at)
		piece.End = s.position
	case "ends in a batch":
		piece.Cut = spouts.NoCut
	}
	return piece, nil
}

func (s *toySource) emit(out *spouts.Emitter, first int, records []string) error {
	s.mu.Lock()
	if s.fault == "reuses a buffer before Release" {
		records = s.current
	}
	buffer := s.buffer[:0]
	for i, record := range records {
		value := unsafe.Slice(unsafe.StringData(record), len(record))
		if s.fault == "borrows unsaid" || s.fault == "shares scratch between workers" {
			buffer = append(buffer, record...)
			value = buffer[len(buffer)-len(record):]
		}
		if out.Columns[0] != nil && s.fault != "leaves a column short" {
			tuple.Extend[int](out.Columns[0], 1)[0] = first + i
		}
		if out.Columns[1] != nil || s.fault == "writes a nil column" {
			tuple.Extend[[]byte](out.Columns[1], 1)[0] = value
		}
	}
	s.mu.Unlock()
	switch s.fault {
	case "has places within a piece":
		first = 0
	case "skips rows that nothing reads":
		if out.Columns[1] == nil {
			return nil
		}
	}
	err := out.Flush(len(records), func(row int) string { return strconv.Itoa(first + row) })
	if s.fault == "swallows Flush's error" {
		return nil
	}
	return err
}

func TestASoundSpoutPasses(t *testing.T) {
	t.Run("finite", func(t *testing.T) { Run(t, toySubject("", false)) })
	t.Run("endless", func(t *testing.T) {
		t.Parallel()
		Run(t, toySubject("", true))
	})
	t.Run("lingering", func(t *testing.T) {
		subject := toySubject("leaves a goroutine", false)
		subject.Lingering = []string{"(*toy).Open"}
		Run(t, subject)
	})
}

func TestBrokenSpoutsAreCaught(t *testing.T) {
	for _, c := range []struct {
		fault   string
		endless bool
		check   string
		want    string
	}{
		{"loses the last record", false, "every record once", "1 of 2567 records are missing"},
		{"loses the last record", true, "every record once", "gave 2566 of 2567 records"},
		{"never ends", false, "no records", "neither another nor io.EOF"},
		{"wraps the end", false, "no records", "wrapped io.EOF"},
		{"ends", true, "no records", "an endless source returned io.EOF"},
		{"ends in a batch", false, "every record once", "said NoCut"},
		{"reverses", false, "limit of 100", "out of order"},
		{"ignores the limit", false, "limit of 1", "past the limit of 1"},
		{"counts too few", false, "limit of 100", "at most 99 records"},
		{"has places within a piece", false, "limit of 100", "does not tell one record"},
		{"has a position that is not JSON", false, "limit of 1", "not JSON"},
		{"reuses End", false, "limit of 1", "overwritten"},
		{"borrows unsaid", false, "limit of 100", "Borrows"},
		{"leaves a column short", false, "every record once", `the column "offset" has 0`},
		{"writes a nil column", false, "no field", "Emit panicked"},
		{"skips rows that nothing reads", false, "no field", "told of 0 rows"},
		{"swallows Flush's error", false, "failed flush", "instead of that error"},
		{"reuses a buffer before Release", false, "parallel emit", "repeated"},
		{"shares scratch between workers", false, "parallel emit", "repeated"},
		{"resumes one early", false, "resume", "repeated"},
		{"resumes one early", true, "retry", "repeated"},
		{"keeps its position in memory", false, "resume", "after a restart"},
		{"changes From", false, "resume", "changed the maps"},
		{"drops too much at Ack", false, "retry", "in a retry"},
		{"ignores Until", false, "replay", "do not belong"},
		{"replays unlisted partitions", false, "replay", "replay until {}"},
		{"is no Watcher", false, "ends", "not a spouts.Watcher"},
		{"never knows its partitions", true, "ends", "lists no partition"},
		{"lists a partition late", false, "ends", `no entry for partition "p"`},
		{"drops a partition at its end", true, "ends", `no entry for partition "p"`},
		{"blocks in Ends", true, "ends", "Ends has not returned"},
		{"is always at its end", false, "ends", "and then Next gave its record"},
		{"counts what it has read ahead", false, "ends", "no piece with that End"},
		{"is never at its end", true, "ends", "its At is zero"},
		{"overlooks a silent partition", true, "ends", `"silent" has been read to its end`},
		{"never renews", true, "ends", "not renewed"},
		{"renews slowly", true, "ends", "not renewed"},
		{"dates its end ahead", true, "ends", "in the future"},
		{"leaves After out", true, "ends", `the End of its last piece is "24"`},
		{"spells After otherwise", true, "ends", `is "24 "`},
		{"takes From for a piece", true, "ends on resume", `the End of its last piece is ""`},
		{"needs a piece to find its end", true, "ends on resume", "its At is zero"},
		{"takes a cancel for the end", false, "cancel", "missing"},
		{"ignores a cancel", true, "no records", "Next has not returned"},
		{"hangs in Close", false, "close", "Close has not returned"},
		{"leaves a goroutine", false, "close", "(*toy).Open"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				named := checks[slices.IndexFunc(checks, func(k check) bool { return k.name == c.check })]
				if err := named.run(t, toySubject("", c.endless)); err != nil {
					t.Fatalf("without the fault: %v", err)
				}
				err := named.run(t, toySubject(c.fault, c.endless))
				if err == nil || errors.Is(err, errNotPromised) || !strings.Contains(err.Error(), c.want) {
					t.Errorf("the check %q gave %v, want an error with %q", c.check, err, c.want)
				}
			})
		})
	}
}
