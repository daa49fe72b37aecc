package spouts_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

type entry struct{ Text string }

// logs implements all three typed contracts. As a coordinator it reads the partitions end to end.
type logs struct {
	step    int
	endless bool
	// before, if not nil, runs first in NextBatch and Read, and its error is theirs.
	before func(ctx context.Context, partition string) error

	mu      sync.Mutex
	records map[string][]string
}

func coordinatedOf(l *logs) spouts.Spout { return spouts.Coordinated("logs", 3, l) }
func partitionedOf(l *logs) spouts.Spout { return spouts.Partitioned("logs", l) }
func opaqueOf(l *logs) spouts.Spout      { return spouts.OpaquePartitioned("logs", l) }

func eachAdapter(t *testing.T, test func(t *testing.T, adapt func(*logs) spouts.Spout)) {
	for name, adapt := range map[string]func(*logs) spouts.Spout{"coordinated": coordinatedOf, "partitioned": partitionedOf, "opaque": opaqueOf} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, adapt) }) })
	}
}

func (l *logs) add(partition string, records ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records[partition] = append(l.records[partition], records...)
}

// entries gives those of every partition for the name "".
func (l *logs) entries(partition string) (entries []entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(l.records)) {
		for _, record := range l.records[name] {
			if partition == name || partition == "" {
				entries = append(entries, entry{record})
			}
		}
	}
	return entries
}

func (l *logs) Partitions(context.Context) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := slices.Sorted(maps.Keys(l.records))
	return append(names, names...), nil // A name that is listed twice is still one partition.
}

func (l *logs) Read(ctx context.Context, partition string, last int) ([]entry, int, error) {
	if l.before != nil {
		if err := l.before(ctx, partition); err != nil {
			return nil, 0, err
		}
	}
	entries := l.entries(partition)
	next := min(last+l.step, len(entries))
	if next == len(entries) && !l.endless {
		return entries[last:], next, io.EOF
	}
	return entries[last:next], next, nil
}

func (l *logs) Reread(_ context.Context, partition string, last, next int) ([]entry, error) {
	entries := l.entries(partition)
	return entries[last:min(next, len(entries))], nil
}

type window struct{ From, To int }

func (l *logs) NextBatch(ctx context.Context, previous window) (window, error) {
	entries, next, err := l.Read(ctx, "", previous.To)
	switch {
	case len(entries) > 0:
		return window{previous.To, next}, nil
	case err == nil:
		err = spouts.ErrNotReady
	}
	return window{}, err
}

func (l *logs) EmitBatch(_ context.Context, _ spouts.Attempt, batch window, emitter, emitters int) (share []entry, _ error) {
	entries := l.entries("")
	for i := batch.From + emitter; i < batch.To; i += emitters {
		share = append(share, entries[i])
	}
	return share, nil
}

func TestAnIdleSourceIsPolledGently(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(*logs) spouts.Spout) {
		polls := 0
		l := &logs{step: 5, endless: true, records: map[string][]string{"a": nil}}
		l.before = func(context.Context, string) error {
			l.mu.Lock()
			defer l.mu.Unlock()
			polls++
			return nil
		}
		d := mustOpen(t, adapt(l), nil)
		start := time.Now()
		time.AfterFunc(10*time.Second, func() { l.add("a", "late") })
		d.mustStep(t, noLimit)
		d.source.Close()
		equal(t, "records", d.records, []string{"late"})
		if waited := time.Since(start); waited > 10*time.Second+50*time.Millisecond || polls > 210 {
			t.Errorf("a record that came after 10s was read after %v and %d polls", waited, polls)
		}
	})
}

func TestAFailureOfTheUsersCodeIsNeverTheEnd(t *testing.T) {
	errDenied := errors.New("denied")
	eachAdapter(t, func(t *testing.T, adapt func(*logs) spouts.Spout) {
		fail := func(before func() error) error {
			_, err := read(t, adapt(&logs{records: map[string][]string{"a": nil}, before: func(context.Context, string) error { return before() }}), nil, nil)
			return err
		}
		failsWith(t, fail(func() error { return fmt.Errorf("get: %w", io.EOF) }), "get: EOF")
		failsWith(t, fail(func() error { panic("boom") }), "panicked: boom", "typed_test.go")
		if err := fail(func() error { return errDenied }); !errors.Is(err, errDenied) {
			t.Errorf("got %v, want it to wrap %v", err, errDenied)
		}
	})
}

func TestNewPartitionsAreFound(t *testing.T) {
	eachAdapter(t, func(t *testing.T, adapt func(*logs) spouts.Spout) {
		l := &logs{step: 5, endless: true, records: map[string][]string{"a": nil}}
		d := mustOpen(t, adapt(l), nil)
		defer d.source.Close()
		time.AfterFunc(time.Minute, func() { l.add("b", "new") })
		d.mustStep(t, noLimit)
		equal(t, "records", d.records, []string{"new"})
	})
}

func TestABatchIsFinishedAfterACancel(t *testing.T) {
	for _, adapt := range []func(*logs) spouts.Spout{coordinatedOf, partitionedOf} {
		d := mustOpen(t, adapt(&logs{step: 2, records: map[string][]string{"a": {"1", "2", "3"}, "b": {"4"}}}), nil)
		equal(t, "the first piece's cut", d.mustStep(t, noLimit).Cut, spouts.NoCut)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for d.step(ctx, noLimit) == nil {
		}
		equal(t, "whole batches", d.batches, [][]string{d.records})
	}
}

func TestCoordinatedReplaysStoredMetadata(t *testing.T) {
	l := &logs{step: 5, records: map[string][]string{"a": {"1", "2"}}}
	first := mustRead(t, coordinatedOf(l), nil, nil)
	equal(t, "places", first.places, []string{`batch {"From":0,"To":2}, emitter 0, record 1`, `batch {"From":0,"To":2}, emitter 1, record 1`})
	l.add("a", "3")
	equal(t, "a replay with one emitter", mustRead(t, spouts.Coordinated("logs", 1, l), nil, first.at).batches, [][]string{{"1", "2"}})

	second := mustRead(t, coordinatedOf(l), first.at, nil)
	_, err := read(t, coordinatedOf(l), nil, second.at)
	failsWith(t, err, "from step 0 to step 2")
}

func TestPartitionedTakesOneStepOfEach(t *testing.T) {
	l := &logs{step: 2, records: map[string][]string{"a": {"a1", "a2", "a3"}, "b": {"b1"}}}
	equal(t, "batches", mustRead(t, partitionedOf(l), nil, nil).batches, [][]string{{"a1", "a2", "b1"}, {"a3"}})
}

func TestPartitionedRefusesAReplayThatDiffers(t *testing.T) {
	first := mustRead(t, partitionedOf(&logs{step: 2, records: map[string][]string{"a": {"1", "2"}}}), nil, nil)
	_, err := read(t, partitionedOf(&logs{records: map[string][]string{"a": {"1"}}}), nil, first.at)
	failsWith(t, err, `partition "a"`, "gave 1 records, where Read gave 2")
}

func TestPartitionedWaitsForAnUnavailablePartition(t *testing.T) {
	down := true
	l := &logs{step: 1, records: map[string][]string{"a": {"a1"}, "b": {"b1"}}}
	l.before = func(_ context.Context, partition string) error {
		if partition == "b" && down {
			return fmt.Errorf("%w: %w", spouts.ErrUnavailable, io.EOF)
		}
		return nil
	}
	d := mustOpen(t, partitionedOf(l), nil)
	if err := d.step(t.Context(), noLimit); !errors.Is(err, spouts.ErrUnavailable) || errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want ErrUnavailable and no EOF", err)
	}
	down = false
	d.mustStep(t, noLimit)
	d.mustStep(t, noLimit)
	equal(t, "batches", d.batches, [][]string{{"a1", "b1"}})
}

func TestOpaqueGoesOnWithoutAPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		l := &logs{step: 1, records: map[string][]string{"down": {"d"}, "hung": {"h"}, "up": {"1", "2", "3"}}}
		l.before = func(_ context.Context, partition string) error {
			switch {
			case partition == "hung":
				time.Sleep(time.Hour)
			case partition == "down" && time.Since(start) < time.Minute:
				return spouts.ErrUnavailable
			}
			return nil
		}
		d := mustRead(t, opaqueOf(l), nil, nil)
		equal(t, "records", d.records, []string{"1", "2", "3", "d", "h"})
		equal(t, "warnings that name the partition", strings.Count(d.log.String(), `\"down\"`), 1)
	})
}

func TestAPartitionNameMustBeStorable(t *testing.T) {
	for _, adapt := range []func(*logs) spouts.Spout{partitionedOf, opaqueOf} {
		_, err := read(t, adapt(&logs{records: map[string][]string{"\xff": nil}}), nil, nil)
		failsWith(t, err, `"\xff" is not UTF-8`)
	}
}

// constant makes batches with the given metadata, and emits what it is handed.
type constant[M any] struct{ metadata M }

func (c constant[M]) NextBatch(context.Context, M) (M, error) { return c.metadata, nil }

func (c constant[M]) EmitBatch(_ context.Context, attempt spouts.Attempt, batch M, _, _ int) ([]entry, error) {
	return []entry{{fmt.Sprint(attempt.TxID, " ", batch)}}, nil
}

func withMetadata[M any](metadata M) spouts.Spout {
	return spouts.Coordinated("constant", 1, constant[M]{metadata})
}

func TestMetadataMustSurviveJSON(t *testing.T) {
	type (
		hidden struct{ offset int }
		tree   struct{ Children []tree }
		base   struct{ N int }
	)
	for want, spout := range map[string]spouts.Spout{
		"1 9223372036854775807":             withMetadata(int64(math.MaxInt64)),
		"1 {[{[]}]}":                        withMetadata(tree{[]tree{{}}}),
		"1 map[1:<a>]":                      withMetadata(map[int]string{1: "<a>"}),
		"1 [255]":                           withMetadata([]byte{255}),
		"1 7":                               withMetadata(big.NewInt(7)),
		"1 {{3}}":                           withMetadata(struct{ base }{base{3}}),
		"1 {1970-01-01 00:00:01 +0000 UTC}": withMetadata(struct{ At time.Time }{time.Unix(1, 0).UTC()}),
	} {
		d := mustOpen(t, spout, nil)
		d.mustStep(t, noLimit)
		equal(t, "records", d.records, []string{want})
	}
	for want, spout := range map[string]spouts.Spout{
		"offset is not exported":          withMetadata(map[string][]*hidden{"": {{offset: 1}}}),
		"Cursor holds a value of type in": withMetadata(struct{ Cursor any }{}),
		"it holds a value of type func()": withMetadata(func() {}),
		"keys of type float64":            withMetadata(map[float64]int{}),
		"left out by its tag": withMetadata(struct {
			N int `json:"-"`
		}{}),
		`two fields are named "N"`: withMetadata(struct {
			base
			N int
		}{}),
		"embedded time.Time hide": withMetadata(struct {
			time.Time
			N int
		}{}),
		"it has 0 emitters":     spouts.Coordinated("logs", 0, &logs{}),
		"implementation is nil": spouts.Partitioned[int, entry]("logs", nil),
		"int is not a struct":   spouts.OpaquePartitioned[int, int]("logs", nil),
	} {
		failsWith(t, spout.Info().Err, want)
	}
	failsWith(t, mustOpen(t, withMetadata("a\xff"), nil).step(t.Context(), 1), "would come back from JSON as")
	failsWith(t, mustOpen(t, withMetadata(math.NaN()), nil).step(t.Context(), 1), "NaN cannot be stored")
}

func TestMetadataOfAnEarlierTypeIsRefused(t *testing.T) {
	earlier := mustOpen(t, withMetadata(struct{ Offset int }{5}), nil)
	earlier.mustStep(t, noLimit)
	failsWith(t, mustOpen(t, withMetadata(window{}), earlier.at).step(t.Context(), 1), `{"Offset":5}`, "spouts_test.window")
}
