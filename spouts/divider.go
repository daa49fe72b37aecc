package spouts

import "context"

// A Divider is a [Spout] whose partitions can be read by different processes, which a job needs to run in a group.
// Its sources obey [Span.Only], and its Begin gives each partition a position that means the same without the others.
type Divider interface {
	// Partitions names all that there are now. One that has been named is named by every later call.
	Partitions(ctx context.Context) ([]string, error)
}
