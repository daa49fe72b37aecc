package trident

import (
	"context"

	"github.com/gotrident/go-trident/internal/exec"
	"github.com/gotrident/go-trident/plan"
)

type (
	// A Status is what one copy of a job knows of it at one moment.
	Status = exec.Status
	// A LaneStatus describes a share of a job that has a log of its own.
	LaneStatus = exec.LaneStatus
	// A LaneState says what a lane is doing.
	LaneState = exec.LaneState
	// An OpenBatch is a batch in flight.
	OpenBatch = exec.OpenBatch
	// A Lag is how far the committed positions of a stream are behind its input.
	Lag = exec.Lag
	// A Member is one copy of a job in its group.
	Member = exec.Member
	// Totals count what a copy has done since it was built.
	Totals = exec.Totals
	// A FunctionStatus counts the calls of a DRPC function.
	FunctionStatus = exec.FunctionStatus
	// An Incident is an error of a lane or a DRPC function, or a bad record that was skipped.
	Incident = exec.Incident
	// A Period is a few seconds of a job's past.
	Period = exec.Period
	// A Histogram counts durations.
	Histogram = exec.Histogram
)

const (
	// LaneStarting has not yet taken its log over.
	LaneStarting = exec.Starting
	// LaneUp owns its log, and has got past its last failure.
	LaneUp = exec.Up
	// LaneRetrying has failed, and has since neither committed nor gone for 2 s without work or failure.
	LaneRetrying = exec.Retrying
	// LaneStuck has had a batch in flight for a minute longer than [WithBatchDelay].
	LaneStuck = exec.Stuck
	// LaneStopped has ended.
	LaneStopped = exec.Stopped
	// LaneElsewhere belongs to another member of the group.
	LaneElsewhere = exec.Elsewhere
)

// Status gives a snapshot, whether the job is running or not. It asks the spouts for their lag and reads a key of each
// store, allowing them 2 s, and uses their answers again for 1 s. A job that nobody asks does none of that.
func (j *Job) Status(ctx context.Context) Status { return j.engine.Status(ctx) }

// Diagram gives what [Job.Explain] prints as data to draw from. Its Mermaid method writes it as a flowchart.
func (j *Job) Diagram() plan.Diagram { return j.plan.Diagram() }
