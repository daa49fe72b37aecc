package deadletter_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/spouttest"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

func TestEachLetterIsFedOnce(t *testing.T) { testFedOnce(t, "job", new(states.Memory)) }

func testFedOnce(t *testing.T, name string, store states.Store) {
	j, in := newJob(t, name, store, states.Opaque, states.WithTTL(time.Hour)), singly("a", "!a", "!!b", "!c", "!d")
	notC := func(l deadletter.Letter) ([]byte, bool) { return l.Record[1:], string(l.Record) != "!c" }
	for _, through := range []int64{0, 3, 3, 1, 0, 3} {
		j.mustRun(in, through, notC)
	}
	j.wantCounts(map[string]int64{"a": 2})
	j.wantLetters("1 !a (batch 2, record 1)", "2 !!b (batch 3, record 1)", "3 !c (batch 4, record 1)", "4 !d (batch 5, record 1)", "5 !b (dead letter 2)")
	j.mustRun(in, 5, hush)
	j.wantCounts(map[string]int64{"a": 2, "b": 1, "d": 1})
}

// With the log in another store, a commit takes several writes. The run after the crash cuts its batches otherwise, and
// may have lost its flag.
func TestACrashAtAnyWriteFeedsNothingTwice(t *testing.T) {
	for _, kind := range []states.Kind{states.Transactional, states.Opaque} {
		for _, variant := range []struct{ inLog, after bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
			t.Run(fmt.Sprintf("%v %+v", kind, variant), func(t *testing.T) {
				for write := int64(1); ; write++ {
					crashing := &crashingStore{Memory: new(states.Memory), after: variant.after}
					var store, log states.Store = crashing, new(states.Memory)
					if variant.inLog {
						store, log = log, store
					}
					j, inLog := newJob(t, "job", store, kind), trident.WithLogStore(log)
					var err error
					synctest.Test(t, func(t *testing.T) {
						j.t = t
						crashing.left.Store(math.MaxInt64)
						j.mustRun(singly("!a", "!a", "!!b"), 0, nil, inLog)
						in := singly("!a", "!a", "!!b", "a")
						crashing.left.Store(write)
						if err = j.run(t.Context(), in, 3, hush, inLog, trident.WithBatchSize(2)); err != nil && !errors.Is(err, errCrash) {
							t.Fatal(err)
						}
						crashing.left.Store(math.MaxInt64)
						j.mustRun(in, write%2*3, hush, inLog, trident.WithBatchSize(1))
						j.mustRun(in, 3, hush, inLog)
						j.wantCounts(map[string]int64{"a": 3})
						j.wantLetters("1 !a (batch 1, record 1)", "2 !a (batch 2, record 1)", "3 !!b (batch 3, record 1)", "4 !b (dead letter 3)")
					})
					if err == nil && write < 4 {
						t.Fatalf("write %d never came", write)
					} else if err == nil {
						return
					}
				}
			})
		}
	}
}

// A lending spout has more fields beside its text, as Kafka's may.
type lending struct{ spouts.Spout }

func (l lending) Info() spouts.Info {
	info := l.Spout.Info()
	info.Borrows = true
	return info
}

func TestAStreamGetsOnlyItsOwnLetters(t *testing.T) {
	store := new(states.Memory)
	type row struct{ Raw, Key string }
	for _, through := range []int64{0, 2} {
		top := trident.NewTopology("job")
		for _, name := range []string{"left", "right"} {
			fix := func(l deadletter.Letter) ([]byte, bool) {
				return fmt.Appendf(nil, `{"cents":1,"from":%q}`, l.Record), true
			}
			top.NewStream(deadletter.FeedBack(name, lending{spouts.FixedRows([]row{{name, "key"}})}, store.Opaque("letters"), through, fix)).
				Each(ops.JSON[struct{ From string }](raw)).
				Each(ops.Func(func(in struct {
					From string
					Key  *string
				}) (struct{ Seen string }, error) {
					return struct{ Seen string }{fmt.Sprint(in.From, " ", in.Key)}, nil
				})).
				GroupBy(trident.Field[string]("seen")).
				PersistAggregate(store.Opaque(name), ops.Count("count"))
		}
		deadletter.Keep(top.DeadLetters(1), store.Opaque("letters"))
		if err := top.Run(t.Context(), trident.WithLogger(nil)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"left", "right"} {
		if diff := cmp.Diff(map[string]int64{name + " <nil>": 1}, scan(t, store.Opaque(name))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestANewStateIsFedFromItsFirstLetter(t *testing.T) {
	store := new(states.Memory)
	j := newJob(t, "job", store, states.Opaque)
	j.mustRun(singly("!a"), 0, nil)
	j.mustRun(singly("!a"), 1, hush)
	j.letters = store.Opaque("others")
	j.mustRun(singly("!a", "!b"), 0, nil)
	j.mustRun(singly("!a", "!b"), 1, hush)
	j.wantCounts(map[string]int64{"a": 1, "b": 1})
}

func TestMistakes(t *testing.T) {
	for want, c := range map[string]struct {
		spout   spouts.Spout
		through int64
	}{
		`no dead letter 2 to feed back: the newest in "job-letters" is 1`: {singly("!a", "b"), 2},
		"was given the number -1":       {singly("!a"), -1},
		"whose records are text":        {spouts.Fixed("raw", []int{1}), 0},
		"such as Kafka values or lines": {spouts.FixedRows([]struct{ Raw, Key string }{}), 0},
		"spout":                         {nil, 0},
	} {
		t.Run(want, func(t *testing.T) {
			j := newJob(t, "job", new(states.Memory), states.Opaque)
			j.mustRun(singly("!a"), 0, nil)
			if err := j.run(t.Context(), c.spout, c.through, hush); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			j.wantCounts(map[string]int64{})
		})
	}
}

// A script is a watched, endless partition.
type script []string

func (script) Partitions(context.Context) ([]string, error) { return []string{"p"}, nil }

func (s script) Read(_ context.Context, _ string, last int) ([]struct{ Raw string }, int, error) {
	if last == len(s) {
		return nil, last, spouts.ErrNotReady
	}
	return []struct{ Raw string }{{s[last]}}, last + 1, nil
}

func TestLettersAndTheWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(states.Memory)
		letters := store.Opaque("letters")
		// run gives the watermark in seconds, long before any partition could count as idle.
		run := func(through int64, records ...string) (watermark int64) {
			top := trident.NewTopology("job")
			top.NewStream(deadletter.FeedBack("in", spouts.OpaquePartitioned("script", script(records)), letters, through, hush)).
				Each(ops.ParseTime(raw, "at", time.Second)).
				EventTime("at", 10*time.Second).RejectLate().
				GroupBy(raw).
				PersistAggregate(store.Opaque("counts"), ops.Count("count"))
			deadletter.Keep(top.DeadLetters(1), letters)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			hooks := trident.Hooks{Committed: func(b trident.Batch) { watermark = b.Watermark.Unix() }}
			if err := top.Run(ctx, trident.WithLogger(nil), trident.WithHooks(hooks), trident.WithBatchSize(1)); err != nil {
				t.Fatal(err)
			}
			return watermark
		}
		first := []string{"!80", "!95", "!500", "!501", "99", "100"}
		got := []int64{run(0, first...), run(4, append(first, "119", "120")...)}
		if diff := cmp.Diff([]int64{90, 110}, got); diff != "" {
			t.Errorf("watermarks (-want +got):\n%s", diff)
		}
		want := map[string]int64{"95": 1, "99": 1, "100": 1, "119": 1, "120": 1, "500": 1, "501": 1}
		if diff := cmp.Diff(want, scan(t, store.Opaque("counts"))); diff != "" {
			t.Errorf("counts (-want +got):\n%s", diff)
		}
		late := deadletter.Letter{
			Number: 5, Stream: "in", Place: "dead letter 1", Record: []byte("80"), Late: true,
			Error: "late: 1970-01-01T00:01:20Z is before the watermark, 1970-01-01T00:01:30Z",
		}
		if diff := cmp.Diff([]deadletter.Letter{late}, list(t, letters, 4)); diff != "" {
			t.Errorf("new letters (-want +got):\n%s", diff)
		}
	})
}

type acking struct {
	spouts.Spout
	last spouts.Positions
}

func (a *acking) Ack(committed spouts.Positions) { a.last = committed }

func TestTheInnerSpoutIsToldOfItsOwnPositions(t *testing.T) {
	j, in := newJob(t, "job", new(states.Memory), states.Opaque), &acking{Spout: singly("!a", "b")}
	j.mustRun(singly("!a"), 0, nil)
	j.mustRun(in, 1, hush)
	if diff := cmp.Diff(spouts.Positions{"fixed": []byte(`{"batches":2}`)}, in.last); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// conform puts one record in so many among the letters, and the others in the inner spout.
func conform(t *testing.T, subject spouttest.Subject, oneIn int) {
	load := subject.Load
	subject.Load = func(t *testing.T, records []string) func() spouts.Spout {
		j, n := newJob(t, "job", new(states.Memory), states.Opaque), len(records)/oneIn
		var loud []string
		for _, record := range records[:n] {
			loud = append(loud, "!"+record)
		}
		j.mustRun(spouts.Fixed(raw, loud), 0, nil)
		inner := load(t, records[n:])
		return func() spouts.Spout {
			_, spout := deadletter.FeedBack("in", inner(), j.letters, int64(n), hush)
			return spout
		}
	}
	spouttest.Run(t, subject)
}

func TestConformance(t *testing.T) {
	t.Run("files", func(t *testing.T) {
		t.Parallel()
		conform(t, spouttest.Subject{Load: func(t *testing.T, records []string) func() spouts.Spout {
			path := filepath.Join(t.TempDir(), "in")
			if err := os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			return func() spouts.Spout { return spouts.Files(raw, path) }
		}}, 2)
	})
	t.Run("channel", func(t *testing.T) {
		t.Parallel()
		conform(t, spouttest.Subject{Resumes: true, Load: func(_ *testing.T, records []string) func() spouts.Spout {
			in := make(chan string, len(records))
			for _, record := range records {
				in <- record
			}
			close(in)
			return func() spouts.Spout { return spouts.Channel(raw, in) }
		}}, 2)
	})
	// The suite requires every partition among the ends, which that of the letters is not, so here there are no letters.
	t.Run("watched", func(t *testing.T) {
		t.Parallel()
		conform(t, spouttest.Subject{Endless: true, Load: func(_ *testing.T, records []string) func() spouts.Spout {
			return func() spouts.Spout { return spouts.OpaquePartitioned("script", script(records)) }
		}}, math.MaxInt)
	})
}
