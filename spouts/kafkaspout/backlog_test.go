//go:build integration

package kafkaspout_test

import (
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// drain opens a source, emits its first records on this goroutine, and closes it.
func drain(t testing.TB, s spouts.Spout, records int) {
	t.Helper()
	source, err := s.Open(t.Context(), spouts.Span{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	out := spouts.Emitter{Columns: s.Info().Fields.Columns()}
	out.Flush = func(rows int, _ func(int) string) error {
		records -= rows
		out.Columns[0].Reset()
		return nil
	}
	for records > 0 {
		piece, err := source.Next(t.Context(), records)
		if err != nil {
			t.Fatal(err)
		}
		if err := piece.Emit(t.Context(), &out); err != nil {
			t.Fatal(err)
		}
		piece.Release()
	}
}

// backlog is a spout of 250-byte records, in four partitions.
func backlog(t testing.TB, records int) spouts.Spout {
	addr := testenv.KafkaAddr(t)
	topic := testenv.Topic(t, addr, 4)
	testenv.Produce(t, addr, topic, slices.Repeat([]string{strings.Repeat("x", 250)}, records)...)
	return kafkaspout.Opaque(kafkaspout.Config{Brokers: []string{addr}, Topics: []string{topic}}, value)
}

func TestNoAllocationPerRecordOnKafka(t *testing.T) {
	const records = 100_000
	s := backlog(t, records)
	if allocations := testing.AllocsPerRun(1, func() { drain(t, s, records) }); allocations > records/10 {
		t.Errorf("%v allocations for %d records, connections included", allocations, records)
	}
}

func BenchmarkBacklog(b *testing.B) {
	const records = 1_000_000
	s := backlog(b, records)
	runtime.GC()
	b.ReportAllocs()
	for b.Loop() {
		drain(b, s, records)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/records, "ns/record")
}
