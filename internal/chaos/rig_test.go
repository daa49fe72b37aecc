//go:build integration || chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/testenv"
)

// A workload is what the tests know of one program: how to start it, and what it must have made of its input.
type workload interface {
	// flags are those beyond -kafka and -topic.
	flags(drpcAddr string) []string
	// committed says how far the job has read.
	committed(context.Context) (prefix, error)
	// peek checks a query while a commit is held up.
	peek(context.Context) error
	// check waits until every result is that of the prefix.
	check(context.Context, prefix) error
}

// A rig is one job on its servers, under load and under queries.
type rig struct {
	*servers
	t        *testing.T
	random   *rand.Rand
	program  string
	topology string
	work     workload
	load     *load
	kafkaLog *kafkaLog // nil if the batch log is in Redis

	worker atomic.Pointer[worker] // the one that gets the queries
	trial  atomic.Pointer[trial]  // the fault under way
}

// A worker is one process of the job.
type worker struct {
	*testenv.Program
	client *drpc.Client
}

// run starts the load and the first worker.
func (r *rig) run(work workload, in input) {
	r.work, r.load = work, startLoad(r.t, r.broker, r.topic, in)
	r.trial.Store(new(trial))
	r.start()
}

// start starts a worker, and sends the queries there.
func (r *rig) start(flags ...string) *worker {
	addr := testenv.FreeAddr(r.t)
	flags = slices.Concat([]string{"-kafka", r.broker, "-topic", r.topic}, r.work.flags(addr), flags)
	w := &worker{testenv.StartProgram(r.t, nil, r.program, flags...), drpc.NewClient(addr)}
	r.t.Cleanup(func() { w.client.Close() })
	r.worker.Store(w)
	return w
}

// startSuccessor often takes less than a burst in a batch. An opaque replay would otherwise have every key of the failed
// attempt, and come out right even with no undo.
func (r *rig) startSuccessor() *worker {
	if r.oneIn(2) {
		return r.start()
	}
	return r.start(fmt.Sprint("-batch=", 2*r.load.burst+r.random.Int64N(r.load.burst)))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// judge notes a wrong count, and passes every error on.
func (r *rig) judge(err error) error {
	if errors.Is(err, errWrong) {
		r.trial.Load().wrong.CompareAndSwap(nil, &err)
	}
	return err
}

// progress makes a check that passes once the job has committed records that are not yet written.
func (r *rig) progress() func(context.Context) error {
	before := r.load.hurry()
	return func(ctx context.Context) error {
		read, err := r.work.committed(ctx)
		if errors.Is(err, errWrong) {
			r.t.Fatal(err)
		}
		if err == nil && slices.Min(read[:]) <= before {
			return fmt.Errorf("it has committed %v records, want more than %d of each partition", read, before)
		}
		return err
	}
}

func (r *rig) awaitProgress() {
	r.t.Helper()
	r.worker.Load().Await("the job to go on", r.progress())
}

// recovers times the job from now, when nothing stands in its way any more.
func (r *rig) recovers() {
	r.t.Helper()
	start := time.Now()
	r.awaitProgress()
	r.trial.Load().recovery = time.Since(start)
}

// recoversOrEnds is like recovers, but reports false if the worker ends.
func (r *rig) recoversOrEnds() bool {
	r.t.Helper()
	start, w, progress := time.Now(), r.worker.Load(), r.progress()
	testenv.Await(r.t, "the job to go on or to end", func(ctx context.Context) error {
		if w.Ended() {
			return nil
		}
		return progress(ctx)
	})
	r.trial.Load().recovery = time.Since(start)
	return !w.Ended()
}

// endsWith requires a worker to fail, with all the texts in its error.
func (r *rig) endsWith(w *worker, texts ...string) {
	r.t.Helper()
	status, line := w.Wait()
	for _, text := range texts {
		if status != 1 || !strings.Contains(line, text) {
			r.t.Fatalf("the worker exits with %d and %q, want 1 and %q", status, line, text)
		}
	}
}

// verify stops the load for a moment, and checks every key.
func (r *rig) verify() (err error) {
	r.load.still(func(all prefix) {
		err = r.judge(r.work.check(r.t.Context(), all))
	})
	return err
}
