package trident

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A Field names a field of a stream and fixes its Go type. A pointer type reads null as nil.
type Field[T any] = tuple.Field[T]

// Args is the only field of a DRPC stream at its start: the caller's argument.
const Args Field[string] = plan.Args

// A Topology is a set of streams that commit together. It is built from one goroutine.
type Topology struct {
	graph plan.Graph
	err   error // mistakes in calls that add no step
	// awaiting has each GroupBy and Window that no aggregate has followed yet.
	awaiting []*Mistake
}

// NewTopology starts an empty topology. Its batch log is stored under the name, so a program that keeps the name
// resumes where it stopped.
func NewTopology(name string) *Topology {
	return &Topology{graph: plan.Graph{Name: name, Site: site()}}
}

// NewStream starts a stream with a spout's records. The spout's position is stored under the name.
func (t *Topology) NewStream(name string, spout spouts.Spout) *Stream {
	return t.add(&plan.Node{Op: plan.Source, Site: site(), Name: name, Spout: spout})
}

// NewDRPCStream starts the DRPC function of that name. Each call is a batch of one row, [Args], and the reply is the
// rows that reach the stream's end, as a JSON array of arrays.
func (t *Topology) NewDRPCStream(function string) *Stream {
	return t.add(&plan.Node{Op: plan.Request, Site: site(), Name: function})
}

// Run builds the topology and runs it. See [Job.Run].
func (t *Topology) Run(ctx context.Context, options ...Option) error {
	job, err := t.Build(options...)
	if err != nil {
		return err
	}
	return job.Run(ctx)
}

func (t *Topology) add(n *plan.Node) *Stream {
	t.graph.Nodes = append(t.graph.Nodes, n)
	return &Stream{t, n}
}

// site is the file and line that called the function which calls site.
func site() string { return siteAbove(1) }

// siteAbove is site for the function that lies so many calls above its caller.
func siteAbove(calls int) string {
	_, file, line, _ := runtime.Caller(2 + calls)
	return fmt.Sprintf("%s:%d", filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file)), line)
}
