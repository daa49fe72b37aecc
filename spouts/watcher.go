package spouts

import (
	"encoding/json"
	"time"
)

// A Watcher is a [Source] that knows which of its partitions it has read to their end. Any other partition holds the
// watermark back, so that one which is slow or unreachable does not make its records late.
type Watcher interface {
	// Ends has an entry for every partition that the source reads, or is nil while it does not know them all. It may
	// run at the same time as Next, and must not block. It is not called on a replay.
	Ends() map[string]End
}

// An End says when a partition was last seen to have nothing more to read.
type End struct {
	// At is that moment, or zero if the partition has more, or is not known not to. While the partition stays empty
	// and reachable it must be renewed at least once a second: an older one soon counts as zero.
	At time.Time
	// After is the End of the last piece of the partition that Next of this source had returned by then, or nil if none.
	After json.RawMessage
}
