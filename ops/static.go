package ops

import (
	"reflect"

	"github.com/gotrident/go-trident/tuple"
)

// A Static is a state that a topology only reads, such as a table in memory or keys that another program writes.
// Queries of it run in the parallel phase.
type Static struct {
	// Name shows in plans and errors, with the staleness if there is any, such as "redis ads:*, at most 1m0s old".
	Name string
	// Key and Value are the types of its keys' fields and of its values. The fields' names are only for messages.
	Key   tuple.Schema
	Value reflect.Type
	// New makes a view for one worker. It must keep no string or byte slice of a key past the call, and the values
	// that it gives must stay as they are.
	New func() State
	// Err is a mistake in how it was made. Building the plan reports it.
	Err error
}
