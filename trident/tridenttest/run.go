package tridenttest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/trident"
)

// A T is a test that runs one topology at a time. Call its methods, and those of its feeds, from the test's goroutine.
type T struct {
	testing.TB
	topology *trident.Topology
	options  []trident.Option
	job      *trident.Job
	stop     func()
	done     chan error // nil unless the job is running
	log      *batchLog
	feeds    []interface{ unfinished() error }
	batching bool
	caught   *error // inside Try

	mu sync.Mutex // for what feeds and sinks share with the job
	// batches is the number that the job may read.
	batches int
	// changed is closed when there is more to read, and landed when the clock has arrived.
	changed, landed chan struct{}
}

// patience is how long, on the test's clock, a job may take to finish its work.
const patience = 10 * time.Minute

// Run calls test in a [synctest] bubble, and then stops the job that it has started. The clock starts at 2100-01-01
// 00:00 UTC, so that no real event time lies ahead of it.
func Run(t *testing.T, test func(t *T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Helper()
		run(t, test)
	})
}

func run(tb testing.TB, test func(*T)) {
	tb.Helper()
	t := &T{TB: tb, log: new(batchLog), changed: make(chan struct{})}
	t.Advance(time.Until(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)))
	defer t.halt()
	if test(t); t.log.armed() {
		t.Error("no batch came after the last FailNext or CrashNext")
	}
}

// Start builds and runs a topology, in place of any before it. The batch log is the test's own, so the topology's
// states must be in memory, and its sinks from [NewSink].
func (t *T) Start(top *trident.Topology, options ...trident.Option) {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	// Two workers bring out a dependence on partitions, and the same one on every machine.
	t.options = append([]trident.Option{trident.WithLogger(logger), trident.WithParallelism(2)}, options...)
	t.topology, t.options = top, append(t.options, trident.WithLogStore(t.log))
	t.Restart()
}

// Restart stops the job, and starts a new one that knows only what is stored.
func (t *T) Restart() {
	t.Helper()
	t.halt()
	t.launch()
	t.settle()
}

func (t *T) launch() {
	t.Helper()
	if t.topology == nil {
		t.Fatal("there is no job to restart: call Start first")
	}
	var err error
	if t.job, err = t.topology.Build(t.options...); err != nil {
		t.report(err)
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	job, done := t.job, make(chan error, 1)
	t.stop, t.done = stop, done
	t.log.serve(stop)
	go func() { done <- job.Run(ctx) }()
}

func (t *T) halt() {
	t.Helper()
	done := t.done
	if t.done = nil; done == nil {
		return
	}
	t.stop()
	select {
	case err := <-done:
		if err != nil && !t.Failed() {
			t.Errorf("the job failed as it stopped: %v", err)
		}
	case <-time.After(patience):
		t.Error("the job does not stop: a function blocks, and ignores its context")
	}
}

// Batch makes one batch of all that send sends, to any feeds and partitions.
func (t *T) Batch(send func()) {
	t.Helper()
	outer := t.batching
	t.batching = true
	send()
	t.batching = outer
	t.release()
}

// release lets the job read what has been sent.
func (t *T) release() {
	t.Helper()
	if t.batching {
		return
	}
	t.mu.Lock()
	t.batches++
	close(t.changed)
	t.changed = make(chan struct{})
	t.mu.Unlock()
	t.settle()
}

// Advance moves the clock, at once however far. Windows of processing time close, and partitions turn idle.
func (t *T) Advance(d time.Duration) {
	t.Helper()
	landed := make(chan struct{})
	t.mu.Lock()
	t.landed = landed
	t.mu.Unlock()
	time.Sleep(d)
	close(landed)
	t.settle()
}

// Try calls f, and returns the error that ends the job meanwhile or keeps it from being built. Anywhere else that error
// fails the test. The job then stays down until [T.Start] or [T.Restart].
func (t *T) Try(f func()) (err error) {
	t.Helper()
	outer := t.caught
	defer func() { t.caught = outer }()
	t.caught = &err
	f()
	return err
}

func (t *T) report(err error) {
	t.Helper()
	if t.caught == nil {
		t.Fatalf("the job failed: %v", err)
	}
	*t.caught = errors.Join(*t.caught, err)
}

// settle waits until the job has ended or has nothing to do. The clock moves only while the job waits for it.
func (t *T) settle() {
	t.Helper()
	for began := time.Now(); t.done != nil; {
		synctest.Wait()
		if len(t.done) > 0 {
			err := <-t.done
			if t.stop(); t.log.crashed() {
				t.launch()
				continue
			}
			if t.done = nil; err != nil {
				t.report(err)
			}
			return
		}
		err, waited := t.unfinished(), time.Since(began)
		if err == nil {
			return
		}
		if waited >= patience {
			t.Fatalf("the job is stuck after %v on the test's clock: %v", patience, err)
		}
		time.Sleep(max(time.Millisecond, waited.Truncate(time.Second)/10))
	}
}

func (t *T) unfinished() error {
	if len(t.feeds) == 0 {
		return errors.New("it has no feed, and its input has not ended")
	}
	var errs []error
	for _, f := range t.feeds {
		errs = append(errs, f.unfinished())
	}
	return errors.Join(errs...)
}
