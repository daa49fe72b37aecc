package exec_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const at trident.Field[time.Time] = "at"

type Event struct {
	Word string
	At   time.Time
}

type Total struct {
	Word                      string
	WindowStart, WindowEnd, N int64
}

// parseEvents reads "a@3 b@12", in seconds.
func parseEvents(text string) (all []Event) {
	for field := range strings.FieldsSeq(text) {
		var e Event
		var seconds int64
		if _, err := fmt.Sscanf(strings.Replace(field, "@", " ", 1), "%s %d", &e.Word, &seconds); err != nil {
			panic(err)
		}
		e.At = time.Unix(seconds, 0)
		all = append(all, e)
	}
	return all
}

func events(batches ...string) spouts.Spout {
	all := make([][]Event, len(batches))
	for i, batch := range batches {
		all[i] = parseEvents(batch)
	}
	return spouts.FixedRows(all...)
}

// A timedJob is a topology that a test feeds, runs again and again, and watches. It is its own store and its own
// partitioned source.
type timedJob struct {
	states.Memory
	t *testing.T
	// define gives the state whose closed windows are noted.
	define func(*trident.Topology) *trident.State

	mu         sync.Mutex
	partitions map[string][]Event
	down       map[string]bool
	failWrite  func(puts []states.Put) error // after its effect
	batches    []trident.Batch
	closed     []string
	gets       int
}

func newTimedJob(t *testing.T, partitions ...string) *timedJob {
	j := &timedJob{t: t, partitions: map[string][]Event{}, down: map[string]bool{}}
	for _, name := range partitions {
		j.partitions[name] = nil
	}
	return j
}

func (j *timedJob) locked(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f()
}

func (j *timedJob) Partitions(context.Context) (names []string, _ error) {
	j.locked(func() { names = slices.Sorted(maps.Keys(j.partitions)) })
	return names, nil
}

func (j *timedJob) Read(_ context.Context, name string, last int) ([]Event, int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch all := j.partitions[name]; {
	case j.down[name]:
		return nil, last, spouts.ErrUnavailable
	case last < len(all):
		return all[last:], len(all), nil
	}
	return nil, last, spouts.ErrNotReady
}

func (j *timedJob) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	j.locked(func() { j.gets++ })
	return j.Memory.Get(ctx, shard, keys)
}

func (j *timedJob) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) (err error) {
	j.locked(func() {
		if err = j.Memory.Write(ctx, shard, guards, puts); err == nil && j.failWrite != nil {
			err = j.failWrite(puts)
		}
	})
	return err
}

func (j *timedJob) spout() spouts.Spout { return spouts.OpaquePartitioned[int, Event]("events", j) }

func (j *timedJob) state(name string) states.Map { return states.NewMap(j, states.Opaque, name) }

// count counts a stream's words in windows of 10 s.
func (j *timedJob) count(s *trident.Stream) *trident.State {
	return s.GroupBy(word).Window(ops.Tumbling(10*time.Second)).PersistAggregate(j.state("counts"), ops.Count(n))
}

// send adds events to a partition, and lets a second of the bubble's time pass.
func (j *timedJob) send(partition, text string) {
	j.locked(func() { j.partitions[partition] = append(j.partitions[partition], parseEvents(text)...) })
	time.Sleep(time.Second)
}

func (j *timedJob) setDown(partition string, down bool) {
	j.locked(func() { j.down[partition] = down })
}

func (j *timedJob) build(options ...trident.Option) *trident.Job {
	j.t.Helper()
	top := trident.NewTopology("t")
	top.NewBolt("closed", 1, ops.Committer(collect(func(_ ops.Task, rows []Total, _ func(none)) error {
		j.locked(func() {
			for _, r := range rows {
				j.closed = append(j.closed, fmt.Sprintf("%s[%d,%d)=%d", r.Word, r.WindowStart/1000, r.WindowEnd/1000, r.N))
			}
		})
		return nil
	})), j.define(top).Closed().GlobalGrouping())
	job, err := top.Build(quiet(j, append(options, trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) {
		j.locked(func() { j.batches = append(j.batches, b) })
	}}))...)...)
	if err != nil {
		j.t.Fatal(err)
	}
	return job
}

// run is for an input that ends.
func (j *timedJob) run(options ...trident.Option) {
	j.t.Helper()
	if err := j.build(options...).Run(j.t.Context()); err != nil {
		j.t.Fatal(err)
	}
}

func (j *timedJob) start(options ...trident.Option) (stop func()) {
	ctx, cancel := context.WithCancel(j.t.Context())
	job, ended := j.build(options...), make(chan error)
	go func() { ended <- job.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			j.t.Error(err)
		}
	})
	j.t.Cleanup(stop)
	return stop
}

// expect checks the watermark in seconds, or -1 for none, and what has closed since the last call.
func (j *timedJob) expect(why string, watermark int64, closed string) {
	j.t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	got := int64(-1)
	if last := len(j.batches) - 1; last >= 0 && !j.batches[last].Watermark.IsZero() {
		got = j.batches[last].Watermark.Unix()
	}
	if slices.Sort(j.closed); got != watermark || strings.Join(j.closed, " ") != closed {
		j.t.Errorf("%s: the watermark is %d and closed are %q, want %d and %q", why, got, j.closed, watermark, closed)
	}
	j.closed = nil
}

func (j *timedJob) totals() (batches, late int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, b := range j.batches {
		batches, late = batches+1, late+b.Late
	}
	return batches, late
}

// keysOf lists a state's keys, and adds up their bytes with those of their values.
func keysOf(t *testing.T, store states.Store, space string) (keys []string, bytes int) {
	t.Helper()
	for page, err := range store.(states.Scanner).Scan(t.Context(), 0, space) {
		if keys = append(keys, page...); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for names := range slices.Chunk(keys, 1000) {
		var page []states.Key
		for _, name := range names {
			page = append(page, states.Key{Space: space, Name: name})
		}
		values, err := store.Get(t.Context(), 0, page)
		if err != nil {
			t.Fatal(err)
		}
		for i, value := range values {
			bytes += len(names[i]) + len(value)
		}
	}
	return keys, bytes
}

func (j *timedJob) expectKeys(space, want string) {
	j.t.Helper()
	keys, _ := keysOf(j.t, &j.Memory, space)
	agree(j.t, "the keys of "+space, strings.Fields(want), keys)
}

func agree[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}
