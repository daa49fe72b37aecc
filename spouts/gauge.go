package spouts

import "context"

// A Gauge is a [Spout] that can tell how much input is waiting.
type Gauge interface {
	// Lag says how many records each partition has beyond a position, or an upper bound. It lists every partition,
	// and counts one that has no position from its first record. It asks the servers, so it needs no open source, and
	// may run at the same time as any other method. With an error it gives the partitions that it could reach.
	Lag(ctx context.Context, at Positions) (map[string]int64, error)
}
