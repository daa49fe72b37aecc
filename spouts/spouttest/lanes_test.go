package spouttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A pair deals its records to the partitions "0" and "1". It is right, but for the fault that it is told to have.
type pair struct {
	fault   string
	records []string
	listed  bool
}

func (*pair) Info() spouts.Info {
	return spouts.Info{Name: "pair", Kind: spouts.Transactional, Fields: tuple.SchemaOf(tuple.Field[string]("value"))}
}

func (*pair) Begin(context.Context, *slog.Logger) (spouts.Positions, error) { return nil, nil }

func (p *pair) Partitions(context.Context) ([]string, error) {
	again := p.listed
	switch p.listed = true; {
	case p.fault == "leaves a partition out", p.fault == "forgets a partition" && again:
		return []string{"0"}, nil
	case p.fault == "names one twice":
		return []string{"0", "1", "1"}, nil
	}
	return []string{"0", "1"}, nil
}

func readOf(positions spouts.Positions, partition int) int {
	n, _ := strconv.Atoi(string(positions[strconv.Itoa(partition)]))
	return n
}

func (p *pair) Lag(_ context.Context, at spouts.Positions) (map[string]int64, error) {
	if p.fault == "ignores positions in Lag" {
		at = nil
	}
	return map[string]int64{"0": int64(few/2 - readOf(at, 0)), "1": int64(few/2 - readOf(at, 1))}, nil
}

func (p *pair) Open(_ context.Context, span spouts.Span) (spouts.Source, error) {
	s := &pairSource{pair: p}
	for i := range 2 {
		s.at[i], s.end[i] = readOf(span.From, i), few/2
		if span.Until != nil && p.fault != "ignores Until in a lane" {
			s.end[i] = readOf(span.Until, i)
		}
		if span.Only != "" && span.Only != strconv.Itoa(i) && p.fault != "ignores Only" {
			s.end[i] = 0
		}
		if span.Only != "" && p.fault == "ignores From in a lane" {
			s.at[i] = 0
		}
	}
	return s, nil
}

type pairSource struct {
	*pair
	at, end [2]int
}

func (*pairSource) Close() error { return nil }

func (s *pairSource) Next(context.Context, int) (spouts.Piece, error) {
	for i := range 2 {
		if s.at[i] < s.end[i] {
			record := s.records[2*s.at[i]+i]
			s.at[i]++
			return spouts.Piece{Partition: strconv.Itoa(i), End: fmt.Append(nil, s.at[i]), Records: 1, Emit: func(_ context.Context, out *spouts.Emitter) error {
				tuple.Extend[string](out.Columns[0], 1)[0] = record
				return out.Flush(1, func(int) string { return record })
			}}, nil
		}
	}
	return spouts.Piece{}, io.EOF
}

func TestFaultsOfDividersAndGauges(t *testing.T) {
	for fault, want := range map[string]string{
		"":                         "",
		"leaves a partition out":   "left out",
		"forgets a partition":      "no longer names",
		"names one twice":          "repeated",
		"ignores Only":             `only "1" gave a piece of "0"`,
		"ignores Until in a lane":  "in a replay",
		"ignores From in a lane":   "further piece",
		"ignores positions in Lag": "Lag gave",
	} {
		synctest.Test(t, func(t *testing.T) {
			subject := Subject{Load: func(_ *testing.T, records []string) func() spouts.Spout {
				return func() spouts.Spout { return &pair{fault: fault, records: records} }
			}}
			err := errors.Join(check{"", few, divides}.run(t, subject), check{"", few, gauges}.run(t, subject))
			if want == "" && err != nil || want != "" && (!errors.Is(err, errBroken) || !strings.Contains(err.Error(), want)) {
				t.Errorf("a spout that %s: got %v, want %q", fault, err, want)
			}
		})
	}
}
