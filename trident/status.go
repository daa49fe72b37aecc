package trident

import (
	"context"

	"github.com/gotrident/go-trident/report"
)

// A Status is what one copy of a job knows of it at one moment.
type Status = report.Status

// Status gives a snapshot, whether the job is running or not. It asks the spouts for their lag and reads a key of each
// store, allowing them 2 s, and uses their answers again for 1 s. A job that nobody asks does none of that.
func (j *Job) Status(ctx context.Context) Status { return j.engine.Status(ctx) }

// Diagram gives what [Job.Explain] prints as data to draw from. Its Mermaid method writes it as a flowchart.
func (j *Job) Diagram() report.Diagram { return j.plan.Diagram() }
