//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/testenv"
)

const (
	queryEvery = 50 * time.Millisecond
	queryWords = 200
	// One query in so many asks for every word, which takes several reads of each state.
	fullQueryOdds = 25
)

// A rig is one job on its servers, under load and under queries.
type rig struct {
	*servers
	t       *testing.T
	random  *rand.Rand
	program string
	pair    string
	text    *text
	load    *load

	worker atomic.Pointer[worker] // the one that gets the queries
	trial  atomic.Pointer[trial]  // the fault under way
}

// A worker is one process of the job.
type worker struct {
	*testenv.Program
	client *drpc.Client
}

func newRig(t *testing.T, random *rand.Rand, program, pair string, on *servers) *rig {
	r := &rig{servers: on, t: t, random: random, program: program, pair: pair, text: newText(random)}
	r.load = startLoad(t, on.broker, on.topic, r.text)
	r.trial.Store(new(trial))
	r.start()
	return r
}

// start starts a worker, and sends the queries there.
func (r *rig) start(flags ...string) *worker {
	proxies := map[string]string{}
	for _, n := range r.nodes {
		proxies[n.Addr] = n.proxy.Addr
	}
	encoded, err := json.Marshal(proxies)
	r.must(err)
	addr := testenv.FreeAddr(r.t)
	w := &worker{client: drpc.NewClient(addr), Program: testenv.StartProgram(r.t, nil, r.program, slices.Concat(r.workerFlags, flags, []string{
		"-kafka", r.broker, "-topic", r.topic, "-proxies", string(encoded), "-drpc", addr, "-pair", r.pair,
		fmt.Sprint("-cache=", r.random.IntN(4) > 0),
	})...)}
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
	return r.start(fmt.Sprint("-batch=", 2*burstRecords+r.random.IntN(burstRecords)))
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

// query checks one reply. It may be called from any goroutine.
func (r *rig) query(ctx context.Context, words ...string) (prefix, error) {
	words = append(r.text.markers(), words...)
	reply, err := r.worker.Load().client.Execute(ctx, "both", strings.Join(words, " "))
	if err != nil {
		return prefix{}, err
	}
	if len(words) > partitions {
		r.trial.Load().queries.Add(1)
	}
	read, err := checkReply(reply, words, r.text, r.load.sent.Load())
	return read, r.judge(err)
}

// keepQuerying goes on until the test ends. A query may fail in a fault, but may never be wrong.
func (r *rig) keepQuerying() {
	random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
	var querier sync.WaitGroup
	r.t.Cleanup(querier.Wait)
	querier.Go(func() {
		for ticks := time.Tick(queryEvery); r.t.Context().Err() == nil; <-ticks {
			words := r.text.sample(random, queryWords)
			if random.IntN(fullQueryOdds) == 0 {
				words = r.text.words[partitions:]
			}
			ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
			if _, err := r.query(ctx, words...); errors.Is(err, errWrong) {
				r.t.Error(err)
			}
			cancel()
		}
	})
}

// progress makes a check that passes once the job has committed records that are not yet written.
func (r *rig) progress() func(context.Context) error {
	before := r.load.hurry()
	return func(ctx context.Context) error {
		read, err := r.query(ctx)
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
		err = r.judge(checkStored(r.t.Context(), clients(r.primaries()), r.text, all, "counts", "letters"))
	})
	return err
}
