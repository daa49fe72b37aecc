package ops

import (
	"context"

	"github.com/gotrident/go-trident/tuple"
)

// A Function turns each row into none, one or many. Its outputs are appended to the row's fields, except that an
// output named like one of the function's own inputs replaces it. A filter is a function with no outputs.
type Function struct {
	// Name shows in plans and errors.
	Name string
	// In lists the fields read. A null in one that is not nullable never reaches the kernel: the record is bad.
	In tuple.Schema
	// Out lists the fields written.
	Out   tuple.Schema
	Shape Shape
	// Pure promises that the kernel never fails and has no effect but its result, which depends on the row alone.
	// The planner may then change which rows it sees.
	Pure bool
	// Borrows promises that the kernel keeps no string or byte slice past the call, which saves copying them. In
	// return its outputs may point into its inputs, or into buffers that it reuses on the next call.
	Borrows bool
	// Substrings adds to Borrows that outputs point only into inputs. If a later function needs copies of them, the
	// engine then copies the inputs in their place, which is faster where one gives many.
	Substrings bool
	// New makes a kernel for one worker.
	New func() Kernel
	// Err is a mistake in how the function was made. Building the plan reports it.
	Err error
}

// A Shape says how a function's output rows relate to its input rows.
type Shape int

const (
	// OneToMany gives any number of rows for each row, and lists their origins in [Call.From].
	OneToMany Shape = iota
	// OneToOne gives exactly one row for each row.
	OneToOne
	// Selects keeps the rows that it lists in [Call.From], and has no outputs.
	Selects
)

// A Kernel processes one chunk of rows. It is never called from two goroutines at once.
type Kernel func(ctx context.Context, call *Call) error

// A Call is one chunk on its way through an operator.
type Call struct {
	// Rows is the number of input rows, at least 1.
	Rows int
	// In has a column for each input, only for reading.
	In []*tuple.Column
	// Out has an empty column for each output, or nil where nothing reads the output.
	Out []*tuple.Column
	// From starts empty. Unless it is OneToOne, the kernel appends the input row of each output row, in order.
	From []int32
	// Row is the input row at work. A kernel that may fail or panic keeps it current, so that the error can say
	// which record was at fault. It starts at -1, which blames none.
	Row int
	// State is the state that a [Query] reads. It is nil for any other function.
	State State
	// Skip is the engine's. It is nil unless the job goes on past a bad record.
	Skip func(row int, cause error)
}

// Reject reports that the current row is bad: trying it again would fail again. If it returns an error, the kernel
// returns that. If it returns nil, the engine has taken the row out, and the kernel goes on with the next one, after
// filling the row's outputs with anything if it is OneToOne.
func (c *Call) Reject(cause error) error {
	if c.Skip == nil || c.Row < 0 || cause == nil {
		return Reject(cause)
	}
	c.Skip(c.Row, Reject(cause))
	return nil
}

// PerWorker gives each worker a function of its own, made by factory, which may therefore keep buffers or clients
// without locks. The factory also runs once while the plan is built, and must always name the same fields.
func PerWorker(factory func() Function) Function {
	if factory == nil {
		return Function{Name: "PerWorker", Err: errIfNil(true)}
	}
	f := factory()
	f.Pure = false
	f.New = func() Kernel { return factory().New() }
	return f
}
