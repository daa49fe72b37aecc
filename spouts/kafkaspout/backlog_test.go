//go:build integration

package kafkaspout_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/kafkatest"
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
	emit(t, s, source, records)
}

func emit(t testing.TB, s spouts.Spout, source spouts.Source, records int) {
	t.Helper()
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

// BenchmarkTrickle writes 10 records each millisecond, and reports how long after its broker's answer each is emitted.
func BenchmarkTrickle(b *testing.B) {
	for _, partitions := range []int{4, 256} {
		b.Run(fmt.Sprint(partitions, " partitions"), func(b *testing.B) {
			addr := testenv.KafkaAddr(b)
			topic, client := testenv.Topic(b, addr, partitions), kafkatest.Connect(b, []string{addr})
			s := kafkaspout.Opaque(kafkaspout.Config{Brokers: []string{addr}, Topics: []string{topic}}, value)
			for p := range partitions {
				client.Write(topic, p, "warm")
			}
			source, err := s.Open(b.Context(), spouts.Span{Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				b.Fatal(err)
			}
			defer source.Close()
			emit(b, s, source, partitions)
			var delays []time.Duration
			for tick, values := time.Tick(time.Millisecond), numbered("record", 10); b.Loop(); <-tick {
				client.Write(topic, len(delays)%partitions, values...)
				written := time.Now()
				emit(b, s, source, len(values))
				delays = append(delays, time.Since(written))
			}
			slices.Sort(delays)
			b.ReportMetric(float64(delays[len(delays)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(delays[len(delays)*99/100].Microseconds()), "p99-µs")
		})
	}
}

// BenchmarkFirstRecord is a stream's first run, up to its first record.
func BenchmarkFirstRecord(b *testing.B) {
	s := backlog(b, 4)
	for b.Loop() {
		if _, err := s.Begin(b.Context(), slog.New(slog.DiscardHandler)); err != nil {
			b.Fatal(err)
		}
		drain(b, s, 1)
	}
}
