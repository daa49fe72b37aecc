package exec

import (
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/states"
)

// Config is an engine's settings. Package trident gives their defaults and their reasons.
type Config struct {
	Workers    int
	BatchSize  int
	BatchBytes int
	BatchDelay time.Duration
	MaxPending int
	Retries    int
	Grace      time.Duration
	Logger     *slog.Logger
	Hooks      Hooks
}

// Hooks are told what a job does. Any may be nil. They are called one at a time, and hold the job up while they run.
type Hooks struct {
	// Resumed is called after each take-over of the log, with its last committed txid.
	Resumed func(txid int64)
	// Committed is called after a batch has committed. A commit whose reply was lost shows only in the next Resumed.
	Committed func(Batch)
	// Failed is called with each error that the job will try to recover from.
	Failed func(error)
}

// A Batch describes a batch that has committed.
type Batch struct {
	TxID int64
	// Records is the number of records that the spouts emitted.
	Records int64
	// Late is the number that EventTime found late, and Bad the number that were skipped or became dead letters.
	Late, Bad int64
	// Watermark is that of event time after the batch. It is zero until there is one.
	Watermark time.Time
}

// An Engine runs one plan, and answers its queries whether it runs or not.
type Engine struct {
	cfg     Config
	name    string
	log     states.Store
	program *program

	running   atomic.Bool
	committed atomic.Int64
	// writing is held whole by a commit, and in part by a query that commits keep passing.
	writing *semaphore.Weighted
	queries sync.Pool // of *worker
}

const everyone = math.MaxInt32

// New does no I/O.
func New(p *plan.Plan, cfg Config) (*Engine, error) {
	prog, err := compile(p, cfg.Workers)
	if err != nil {
		return nil, err
	}
	e := &Engine{cfg: cfg, name: p.Name, log: p.Log, program: prog, writing: semaphore.NewWeighted(everyone)}
	if e.log == nil {
		e.log = new(states.Memory)
	}
	return e, nil
}
