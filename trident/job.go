package trident

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/internal/exec"
	"github.com/gotrident/go-trident/internal/plan"
)

// A Job is a topology that has been checked and planned. It is safe for concurrent use, and is a [drpc.Handler].
type Job struct {
	plan     *plan.Plan
	engine   *exec.Engine
	settings settings
	server   *DRPC
}

// Build checks and plans the topology, with no I/O. Its error has every mistake, each a [*Mistake] with the file
// and line of the call. Later calls on the topology do not change the job.
func (t *Topology) Build(options ...Option) (*Job, error) {
	s, graph := newSettings(options), t.graph
	graph.Log = s.log
	s.Logger = s.Logger.With("topology", graph.Name)
	job := new(Job)
	server, serverErr := s.newServer(job)
	p, err := plan.Build(graph, s.rules)
	if err = errors.Join(err, t.unaggregated(), t.err, s.err, serverErr); err != nil {
		return nil, err
	}
	if s.Divided, err = divide(graph, s); err != nil {
		return nil, err
	}
	engine, err := exec.New(p, s.Config)
	if err != nil {
		return nil, err
	}
	if s.Divided != nil && s.Divided.Group != "" {
		p = s.Divided
	}
	*job = Job{p, engine, s, server}
	return job, nil
}

// Explain prints the plan: its stages, their partitioning, the fields that leave each step, and each state's guarantee.
func (j *Job) Explain() string { return j.plan.Explain() }

// Run takes the topology over from any process that ran it before, and goes on after its last commit.
//
// It returns nil when the context ends, after committing the open batches, and when all input has been committed,
// unless it serves DRPC. It waits for a server that is down. It returns any other error that retries do not cure, and
// no part of the batch at fault has then been committed. It leaves no goroutine behind. In a group it takes over only
// the lanes that it is assigned, and does not return at the end of the input.
func (j *Job) Run(ctx context.Context) error {
	for _, warning := range j.plan.Warnings {
		j.settings.Logger.Warn(warning)
	}
	return j.serveDRPC(ctx, j.engine.Run)
}
