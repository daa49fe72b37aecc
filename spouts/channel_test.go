package spouts_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

func filled[T any](records ...T) chan T {
	c := make(chan T, len(records))
	for _, record := range records {
		c <- record
	}
	close(c)
	return c
}

func numbered(n int) []string {
	records := make([]string, n)
	for i := range records {
		records[i] = strconv.Itoa(i)
	}
	return records
}

const quickSeeds = 10

func TestRetriesFromMemoryLoseAndDoubleNothing(t *testing.T) { retryFromMemory(t, 0, quickSeeds) }

func retryFromMemory(t *testing.T, firstSeed, endSeed uint64) {
	records := numbered(300)
	for seed := firstSeed; seed < endSeed; seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		spout := spouts.Channel(line, filled(records...))
		if seed%2 == 1 {
			spout = spouts.Lines(line, "stdin", strings.NewReader(strings.Join(records, "\n")))
		}
		var committed []string
		var at spouts.Positions
		for len(committed) < len(records) {
			d, kept := mustOpen(t, spout, at), 0
			for random.IntN(6) > 0 && d.step(t.Context(), 1+random.IntN(20)) == nil {
				if random.IntN(3) == 0 {
					committed, kept, at = append(committed, d.records[kept:]...), len(d.records), maps.Clone(d.at)
				}
				if random.IntN(2) == 0 { // An Ack may be late, or come twice.
					spout.(spouts.Acker).Ack(at)
				}
			}
			d.source.Close()
			if len(d.pieces) == 0 && len(mustRead(t, spout, at, nil).records) == 0 {
				break
			}
		}
		equal(t, "seed "+strconv.FormatUint(seed, 10), committed, records)
	}
}

func TestChannelIgnoresAnotherProcessesPosition(t *testing.T) {
	earlier := mustRead(t, spouts.Channel(line, filled("a", "b")), nil, nil).at
	spout := spouts.Channel(line, filled("c", "d", "e"))
	for range 2 {
		spout.(spouts.Acker).Ack(earlier)
		equal(t, "records", mustRead(t, spout, earlier, nil).records, []string{"c", "d", "e"})
	}
}

func TestChannelRunAgainGoesOnAfterWhatCommitted(t *testing.T) {
	spout := spouts.Channel(line, filled("a", "b", "c", "d"))
	d := mustOpen(t, spout, nil)
	d.mustStep(t, 1)
	rolledBack := maps.Clone(d.at)
	d.mustStep(t, 1)
	spout.(spouts.Acker).Ack(d.at)
	d.mustStep(t, 1)

	_, err := open(t, spout, nil, nil)
	failsWith(t, err, "being read by another stream")
	d.source.Close()

	d = mustRead(t, spout, nil, nil)
	equal(t, "with a new log", d.records, []string{"c", "d"})
	equal(t, "places", d.places, []string{"channel record 3", "channel record 4"})
	if d = mustRead(t, spout, rolledBack, nil); !strings.Contains(d.log.String(), "records=1") {
		t.Errorf("after a rollback the log has %q, want a warning of one lost record", d.log.String())
	}
}

func TestChannelTakesWhatIsWaitingWithinBounds(t *testing.T) {
	sent := make(chan string, 10_000)
	d := mustOpen(t, spouts.Channel(line, sent), nil)
	sent <- "a"
	sent <- "b"
	if piece := d.mustStep(t, noLimit); piece.Records != 2 || piece.Behind {
		t.Errorf("got %+v, want 2 records and nothing behind", piece)
	}
	large := strings.Repeat("x", 1<<20)
	sent <- large
	sent <- large
	for range 2 {
		if piece := d.mustStep(t, noLimit); piece.Records != 1 || piece.Kept < len(large) {
			t.Errorf("got %+v, want one large record, and its bytes kept", piece)
		}
	}
	for range cap(sent) {
		sent <- ""
	}
	if piece := d.mustStep(t, noLimit); piece.Records != 4096 || !piece.Behind {
		t.Errorf("got %+v, want 4096 records and more behind", piece)
	}
}

func TestAckLetsGoOfRecords(t *testing.T) {
	sent := make(chan []byte, 1)
	spout := spouts.Channel(tuple.Field[[]byte]("value"), sent)
	record := make([]byte, 1024)
	held := weak.Make(&record[0])
	sent <- record
	source := mustOpen(t, spout, nil).source
	piece, err := source.Next(t.Context(), noLimit)
	if err != nil {
		t.Fatal(err)
	}
	at := spouts.Positions{piece.Partition: piece.End}
	if runtime.GC(); held.Value() == nil {
		t.Error("the record is gone before its commit")
	}
	spout.(spouts.Acker).Ack(at)
	if runtime.GC(); held.Value() != nil {
		t.Error("the record is still held after its commit")
	}
	source.Close()
}

// discard emits and releases a piece into an emitter that drops the rows.
func discard(tb testing.TB, schema tuple.Schema) func(spouts.Piece) {
	out := &spouts.Emitter{Columns: schema.Columns()}
	out.Flush = func(int, func(int) string) error {
		for _, column := range out.Columns {
			column.Reset()
		}
		return nil
	}
	return func(piece spouts.Piece) {
		if err := piece.Emit(context.Background(), out); err != nil {
			tb.Fatal(err)
		}
		if piece.Release != nil {
			piece.Release()
		}
	}
}

func TestChannelAllocatesPerPieceOnly(t *testing.T) {
	sent := make(chan order, 2000)
	spout := spouts.ChannelRows(sent)
	source, emit := mustOpen(t, spout, nil).source, discard(t, spout.Info().Fields)
	allocations := testing.AllocsPerRun(10, func() {
		for range cap(sent) {
			sent <- order{Customer: "ann"}
		}
		piece, err := source.Next(t.Context(), noLimit)
		if err != nil || piece.Records != cap(sent) {
			t.Fatalf("got %d records and %v", piece.Records, err)
		}
		emit(piece)
	})
	if allocations > 30 {
		t.Errorf("%v allocations for %d records", allocations, cap(sent))
	}
}
