package trident

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/gotrident/go-trident/internal/exec"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/states"
)

// An Option changes how a topology runs. None changes what it computes, beyond where its batches end and how many
// partitions there are.
type Option func(*settings)

type settings struct {
	exec.Config
	drpc      drpcSettings
	log       states.Store
	rules     plan.Rules
	groupSite string
	err       error
}

func newSettings(options []Option) settings {
	s := settings{rules: plan.AllRules, Config: exec.Config{
		Workers: runtime.GOMAXPROCS(0), BatchSize: 1 << 24, BatchBytes: 32 << 20, BatchDelay: 500 * time.Millisecond,
		MaxPending: 3, Retries: 5, Grace: 5 * time.Second, Logger: slog.Default(),
	}}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	return s
}

// bounded makes an option that sets a number within limits.
func bounded[N int | time.Duration](name string, value, least, most N, field func(*settings) *N) Option {
	at := siteAbove(1)
	return func(s *settings) {
		if *field(s) = value; value < least || value > most {
			s.err = errors.Join(s.err, &Mistake{Site: at, Err: fmt.Errorf("trident.%s(%v): give %v to %v", name, value, least, most)})
		}
	}
}

// WithLogger sets where the job logs. The default is [slog.Default], and nil logs nothing.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) {
		if s.Logger = logger; logger == nil {
			s.Logger = slog.New(slog.DiscardHandler)
		}
	}
}

// WithLogStore keeps the batch log in that store. By default it lies beside the first state in the most capable store:
// a durable one, and then an atomic one. A job cannot change this store. While it publishes, or runs in a group, the
// store keeps the record that says where its logs are.
func WithLogStore(store states.Store) Option { return func(s *settings) { s.log = store } }

// WithFormerOutput names the output that the topology used to publish to, and so kept its batch log in. The job moves
// the log back beside its states. After one such run the option does nothing. By default there is none.
func WithFormerOutput(output states.Outbox) Option {
	return func(s *settings) { s.FormerOutput = output }
}

// WithParallelism sets the number of workers, and of partitions after a GroupBy. The default is GOMAXPROCS. More help
// only where functions wait.
func WithParallelism(workers int) Option {
	return bounded("WithParallelism", workers, 1, 1024, func(s *settings) *int { return &s.Workers })
}

// WithBatchSize ends a batch at that many records of one stream, unless its spout cuts its own batches. The default is
// so large, 16,777,216, that time and bytes decide.
func WithBatchSize(records int) Option {
	return bounded("WithBatchSize", records, 1, 1<<30, func(s *settings) *int { return &s.BatchSize })
}

// WithBatchBytes ends a batch once it holds about that much: its distinct keys, its shuffled rows, and what its spouts
// keep for a replay. The default is 32 MiB. With [WithMaxPending] it bounds the job's memory. A batch whose many keys
// repeat may hold up to three times as much while the one before it commits, and then no third one starts.
func WithBatchBytes(bytes int) Option {
	return bounded("WithBatchBytes", bytes, 1, 1<<30, func(s *settings) *int { return &s.BatchBytes })
}

// WithBatchDelay ends a batch that long after its first record. It matters under a backlog, where a longer delay
// writes each key less often: a batch that has caught up ends within milliseconds. The default is 500 ms.
// The first batch after a start takes an eighth of it, and one with tens of thousands of keys for a state goes on
// filling until the one before it has committed.
func WithBatchDelay(delay time.Duration) Option {
	return bounded("WithBatchDelay", delay, time.Microsecond, time.Hour, func(s *settings) *time.Duration { return &s.BatchDelay })
}

// WithMaxPending bounds the batches in flight. The default is 3: one fills, one is combined and one commits.
func WithMaxPending(batches int) Option {
	return bounded("WithMaxPending", batches, 1, 1024, func(s *settings) *int { return &s.MaxPending })
}

// WithRetries sets how often a batch is tried again after an error or a panic, before Run returns it. The default is
// 5, over about 1.5 s. A server that is down is waited for without limit, and a bad record is never tried again.
func WithRetries(retries int) Option {
	return bounded("WithRetries", retries, 0, 1<<30, func(s *settings) *int { return &s.Retries })
}

// WithStopTimeout sets how long the open batches may take to commit once Run's context has ended. After that they are
// left to the next run. The default is 5 s.
func WithStopTimeout(timeout time.Duration) Option {
	return bounded("WithStopTimeout", timeout, 0, time.Hour, func(s *settings) *time.Duration { return &s.Grace })
}
