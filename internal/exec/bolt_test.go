package exec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	word trident.Field[string] = "word"
	n    trident.Field[int64]  = "n"
)

type (
	Word  struct{ Word string }
	Tally struct {
		Word string
		N    int64
	}
	none = struct{}
)

// collector is a bolt that hands all of a task's rows to a function.
type collector[In, Out any] struct {
	task   ops.Task
	rows   []In
	finish func(ops.Task, []In, func(Out)) error
}

func (c *collector[In, Out]) Execute(_ context.Context, row In, _ func(Out)) error {
	c.rows = append(c.rows, row)
	return nil
}

func (c *collector[In, Out]) Finish(_ context.Context, emit func(Out)) error {
	return c.finish(c.task, c.rows, emit)
}

func collect[In, Out any](finish func(ops.Task, []In, func(Out)) error) func(ops.Task) ops.BatchBolt[In, Out] {
	return func(task ops.Task) ops.BatchBolt[In, Out] { return &collector[In, Out]{task: task, finish: finish} }
}

func tally(_ ops.Task, rows []Word, emit func(Tally)) error {
	counts := map[string]int64{}
	for _, row := range rows {
		counts[row.Word]++
	}
	for w, count := range counts {
		emit(Tally{w, count})
	}
	return nil
}

// A database keeps counts by Storm's rule for a transactional spout.
type database struct {
	mu     sync.Mutex
	counts map[string]int64
	txids  map[string]int64
}

func newDatabase() *database { return &database{counts: map[string]int64{}, txids: map[string]int64{}} }

func (db *database) commit(task ops.Task, rows []Tally, _ func(none)) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	fresh := slices.DeleteFunc(rows, func(row Tally) bool { return db.txids[row.Word] == task.TxID })
	for _, row := range fresh {
		db.counts[row.Word], db.txids[row.Word] = db.counts[row.Word]+row.N, task.TxID
	}
	return nil
}

func quiet(log states.Store, more ...trident.Option) []trident.Option {
	return append(more, trident.WithLogStore(log), trident.WithLogger(nil))
}

func TestGroupings(t *testing.T) {
	words := strings.Fields("a b c d e f a b c a a a")
	shares := func(group func(*trident.Stream) trident.Grouping) [][]string {
		got := make([][]string, 3)
		top := trident.NewTopology("t")
		top.NewBolt("b", 3, ops.Batch(collect(func(task ops.Task, rows []Word, _ func(none)) error {
			got[task.Index] = []string{} // Finish came.
			for _, row := range rows {
				got[task.Index] = append(got[task.Index], row.Word)
			}
			return nil
		})), group(top.NewStream("s", spouts.Fixed(word, words))))
		if err := top.Run(t.Context(), trident.WithLogger(nil)); err != nil {
			t.Fatal(err)
		}
		return got
	}
	for name, test := range map[string]struct {
		group func(*trident.Stream) trident.Grouping
		want  [][]string
	}{
		"shuffle": {(*trident.Stream).ShuffleGrouping, [][]string{words[:4], words[4:8], words[8:]}},
		"global":  {(*trident.Stream).GlobalGrouping, [][]string{words, {}, {}}},
		"all":     {(*trident.Stream).AllGrouping, [][]string{words, words, words}},
		// A key's task must be the same in every version, since committers may store by task.
		"fields": {func(s *trident.Stream) trident.Grouping { return s.FieldsGrouping(word) },
			[][]string{{"d", "e"}, {"b", "c", "b", "c"}, {"a", "f", "a", "a", "a", "a"}}},
	} {
		if diff := cmp.Diff(test.want, shares(test.group)); diff != "" {
			t.Errorf("%s grouping: -want +got:\n%s", name, diff)
		}
	}
}

// Each seed has two spouts, two layers of bolts, a committer and a state, with delays and failures everywhere.
func TestLayersAreExactAndCommitInOrder(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random, want := rand.New(rand.NewPCG(seed, 0)), map[string]int64{}
			batches := func() (all [][]string) {
				for range 12 {
					batch := make([]string, random.IntN(30))
					for i := range batch {
						batch[i] = fmt.Sprint("w", random.IntN(9))
						want[batch[i]]++
					}
					all = append(all, batch)
				}
				return all
			}
			trouble := func(layer uint64, task ops.Task) error {
				dice := rand.New(rand.NewPCG(seed<<8|layer, uint64(task.TxID)<<16|uint64(task.Attempt<<8|task.Index)))
				time.Sleep(time.Duration(dice.IntN(20)) * time.Millisecond)
				if task.Attempt < 3 && dice.IntN(25) == 0 {
					return errors.New("injected")
				}
				return nil
			}

			var mu sync.Mutex
			committed, ahead, failures := int64(0), false, 0
			db, state := newDatabase(), new(states.Memory).Transactional("counts")
			top := trident.NewTopology("t")
			partial := top.NewBolt("partial", 4, ops.Batch(collect(func(task ops.Task, rows []Word, emit func(Tally)) error {
				mu.Lock()
				ahead = ahead || task.TxID > committed+1
				mu.Unlock()
				return errors.Join(tally(task, rows, emit), trouble(1, task))
			})),
				top.NewStream("left", spouts.Fixed(word, batches()...)).ShuffleGrouping(),
				top.NewStream("right", spouts.Fixed(word, batches()...)).FieldsGrouping(word))
			passed := top.NewBolt("commit", 3, ops.Committer(collect(func(task ops.Task, rows []Tally, emit func(Tally)) error {
				mu.Lock()
				if task.TxID != committed+1 {
					t.Errorf("seed %d: the committer got txid %d after %d had committed", seed, task.TxID, committed)
				}
				mu.Unlock()
				for _, row := range rows {
					emit(row)
				}
				return errors.Join(db.commit(task, rows, nil), trouble(2, task))
			})), partial.FieldsGrouping(word))
			passed.GroupBy(word).PersistAggregate(state, ops.Sum(n, n))

			err := top.Run(t.Context(), quiet(state.Store(), trident.WithHooks(trident.Hooks{
				Failed: func(error) { failures++ },
				Committed: func(b trident.Batch) {
					mu.Lock()
					defer mu.Unlock()
					committed = b.TxID
				},
			}))...)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for name, got := range map[string]map[string]int64{"database": db.counts, "state": readAll(t, state)} {
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("seed %d, after %d failures, the %s: -want +got:\n%s", seed, failures, name, diff)
				}
			}
			if !ahead {
				t.Errorf("seed %d: no batch was processed before the one ahead of it had committed", seed)
			}
		})
	}
}

func readAll(t *testing.T, state states.Map) map[string]int64 {
	t.Helper()
	reader, err := trident.NewReader[string, int64](state)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]int64{}
	for entry, err := range reader.Scan(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		all[entry.Key] = entry.Value
	}
	return all
}

type Cursor struct{ First, End int }

// stepper makes batches of its own size, so a new process would cut them otherwise.
type stepper struct{ size, end int }

func (s stepper) NextBatch(_ context.Context, previous Cursor) (Cursor, error) {
	if previous.End >= s.end {
		return previous, io.EOF
	}
	return Cursor{previous.End, min(previous.End+s.size, s.end)}, nil
}

func (stepper) EmitBatch(_ context.Context, _ spouts.Attempt, batch Cursor, emitter, emitters int) (rows []Word, _ error) {
	for i := batch.First + emitter; i < batch.End; i += emitters {
		rows = append(rows, Word{fmt.Sprint(i)})
	}
	return rows, nil
}

func TestARestartReplaysTheBatchThatACommitterSaw(t *testing.T) {
	log, crash := new(states.Memory), errors.New("crash")
	var seen []string
	run := func(source stepper, crashAt int64) error {
		top := trident.NewTopology("t")
		top.NewBolt("c", 1, ops.Committer(collect(func(task ops.Task, rows []Word, _ func(none)) error {
			slices.SortFunc(rows, func(a, b Word) int { return strings.Compare(a.Word, b.Word) })
			seen = append(seen, fmt.Sprintf("txid %d attempt %d %v", task.TxID, task.Attempt, rows))
			return map[int64]error{crashAt: crash}[task.TxID]
		})), top.NewStream("s", spouts.Coordinated("steps", 2, source)).GlobalGrouping())
		return top.Run(t.Context(), quiet(log, trident.WithRetries(1))...)
	}
	if err := run(stepper{2, 9}, 2); !errors.Is(err, crash) || !strings.Contains(err.Error(), "committer c(word)") || !strings.Contains(err.Error(), "txid 2, task 0") {
		t.Fatalf("got %v, want the crash, with its committer, txid and task", err)
	}
	if err := run(stepper{5, 9}, 0); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"txid 1 attempt 0 [{0} {1}]",
		"txid 2 attempt 0 [{2} {3}]",
		"txid 2 attempt 1 [{2} {3}]",
		"txid 2 attempt 0 [{2} {3}]",
		"txid 3 attempt 0 [{4} {5} {6} {7} {8}]",
	}
	if diff := cmp.Diff(want, seen); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAReplacedOwnerDoesNotStartACommitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, calls := new(states.Memory), 0
		run := func(words chan string) error {
			top := trident.NewTopology("t")
			top.NewBolt("c", 1, ops.Committer(collect(func(ops.Task, []Word, func(none)) error {
				calls++
				return nil
			})), top.NewStream("s", spouts.Channel(word, words)).GlobalGrouping())
			return top.Run(t.Context(), quiet(log)...)
		}
		first, second, ended := make(chan string), make(chan string), make(chan error)
		go func() { ended <- run(first) }()
		synctest.Wait()
		close(second)
		if err := run(second); err != nil {
			t.Fatal(err)
		}
		first <- "late"
		if err := <-ended; !errors.Is(err, trident.ErrReplaced) || calls != 0 {
			t.Errorf("got %v and %d calls of the committer, want ErrReplaced and none", err, calls)
		}
	})
}

func TestABoltThatPanicsOrGetsANullFailsTheBatch(t *testing.T) {
	ignore := func(ops.Task, []Word, func(none)) error { return nil }
	for want, bolt := range map[string]ops.Bolt{
		"panic: in the factory": ops.Batch(func(ops.Task) ops.BatchBolt[none, none] { panic("in the factory") }),
		"panic: in Finish":      ops.Batch(collect(func(ops.Task, []none, func(none)) error { panic("in Finish") })),
		`"word" is null`:        ops.Batch(collect(ignore)),
	} {
		top, state := trident.NewTopology("t"), new(states.Memory).Opaque("counts")
		words := top.NewStream("s", spouts.Fixed(trident.Field[*string](word), []*string{new("a"), nil}))
		words.Each(ops.FilterNull(word)).GroupBy(word).PersistAggregate(state, ops.Count(n))
		top.NewBolt("b", 2, bolt, words.ShuffleGrouping())
		err := top.Run(t.Context(), trident.WithRetries(0), trident.WithLogger(nil))
		if step, ok := errors.AsType[*trident.OperatorError](err); !ok || !strings.HasPrefix(step.Operator, "bolt b") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error of bolt b with %q", err, want)
		}
		if got := readAll(t, state); len(got) > 0 {
			t.Errorf("%s: %v was committed", want, slices.Collect(maps.Keys(got)))
		}
	}
}

func TestExplainShowsTheLayers(t *testing.T) {
	top := trident.NewTopology("t")
	words := top.NewStream("s", spouts.Fixed(word, nil))
	partial := top.NewBolt("partial", 4, ops.Batch(collect(tally)), words.ShuffleGrouping(), words.AllGrouping())
	top.NewBolt("commit", 1, ops.Committer(collect(newDatabase().commit)), partial.GlobalGrouping())
	job, err := top.Build(quiet(new(states.Memory))...)
	if err != nil {
		t.Fatal(err)
	}
	want := `topology t, batch log in memory
stage 1: parallel, partitioned as read
   1  stream s from fixed, transactional -> (word string)
   2  shuffle evenly
   3  after 1: shuffle to every partition
stage 2: parallel, 4 tasks
   4  after 2, 3: bolt partial(word) -> (word string, n int64)
   5  shuffle to one partition
stage 3: ordered, one task
   6  committer commit(word, n) -> (): at least once, in txid order
`
	if diff := cmp.Diff(want, job.Explain()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestBoltMistakesComeAllAtOnce(t *testing.T) {
	top, counting := trident.NewTopology("t"), ops.Batch(collect(tally))
	words := top.NewStream("s", spouts.Fixed(word, nil))
	top.NewBolt("a", 0, counting, words.ShuffleGrouping())
	top.NewBolt("a", 1, ops.Bolt{}, words.FieldsGrouping(n))
	top.NewBolt("c", 1, ops.Committer(collect(newDatabase().commit)), words.GlobalGrouping())
	top.NewBolt("d", 1, counting, trident.Grouping{})
	top.NewBolt("e", 1, counting, top.NewDRPCStream("q").Each(ops.Split(trident.Args, word)).AllGrouping())
	_, err := top.Build()
	for _, want := range []string{
		`bolt "a" has 0 tasks`, `the name "a" is taken by the bolt`, `bolt "a" is empty`, `FieldsGrouping reads the field "n"`,
		`bolt "c" reads the field "n"`, `committer "c" needs a batch log`, "is no grouping of a stream", `"q" cannot feed a bolt`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
}
