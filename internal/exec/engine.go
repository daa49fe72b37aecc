package exec

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/report"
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
	Hooks      []report.Hooks
	// FormerOutput, if not nil, may have the job's log, from when it published there.
	FormerOutput states.Outbox
	// Group may be nil. Otherwise Divided is the plan for it, which has no segments if the topology cannot run in one.
	Group   groups.Group
	Divided *plan.Plan
}

// An Engine runs one plan, and answers its queries whether it runs or not.
type Engine struct {
	cfg  Config
	name string
	// member names this copy of the job.
	member string
	// log is where the job has its batch log when it runs alone. home has its layout, and is nil if it has no state.
	log, home states.Store
	program   *program
	division  *division // nil without a group
	monitor   *monitor

	running atomic.Bool
	// committed is a txid that has, of any lane.
	committed *atomic.Int64
	// writing is held whole by a commit, and in part by a query that commits keep passing.
	writing *semaphore.Weighted
	queries sync.Pool // of *worker
}

const everyone = math.MaxInt32

// New does no I/O.
func New(p *plan.Plan, cfg Config) (*Engine, error) {
	prog, err := compile(p, cfg.Workers, nil)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		cfg: cfg, name: p.Name, member: memberName(), log: p.Log, home: p.Home, program: prog, committed: new(atomic.Int64),
		writing: semaphore.NewWeighted(everyone),
	}
	if e.log == nil {
		e.log = new(states.Memory)
	}
	if cfg.Group != nil {
		if e.division, err = newDivision(cfg.Group, cfg.Divided, prog); err != nil {
			return nil, err
		}
	}
	if e.inGroup() {
		p = cfg.Divided
	}
	e.monitor = newMonitor(p, cfg.Hooks)
	return e, nil
}

func (e *Engine) inGroup() bool { return e.division != nil && e.division.aim.Group != "" }

// memberName has a random part, since containers share host names and process ids.
func memberName() string {
	host, _ := os.Hostname() // Without one the rest will do.
	return fmt.Sprintf("%.40s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:6]))
}
