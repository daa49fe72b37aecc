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
	Hooks      []Hooks
}

// An Engine runs one plan, and answers its queries whether it runs or not.
type Engine struct {
	cfg     Config
	name    string
	log     states.Store
	program *program
	monitor *monitor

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
	e := &Engine{cfg: cfg, name: p.Name, log: p.Log, program: prog, monitor: newMonitor(p, cfg.Hooks), writing: semaphore.NewWeighted(everyone)}
	if e.log == nil {
		e.log = new(states.Memory)
	}
	return e, nil
}
