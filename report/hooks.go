package report

import "time"

// Hooks are told what a job does. Any may be nil. All but Queried are called one at a time, and hold the job up while
// they run.
type Hooks struct {
	// Resumed is called after each take-over of a log.
	Resumed func(TakeOver)
	// Committed is called after a batch has committed. If the store's reply was lost, that is just before the next Resumed.
	Committed func(Batch)
	// Failed is called with each error that the job will try to recover from.
	Failed func(error)
	// Queried is called after each DRPC call, on its goroutine, and so at the same time as itself and the other hooks.
	Queried func(Query)
}

// A TakeOver describes a log that the job has made its own.
type TakeOver struct {
	// Lane is empty in a job that runs alone.
	Lane string
	// TxID is the last batch that had committed.
	TxID int64
}

// A Batch describes a batch that has committed.
type Batch struct {
	// Lane is empty in a job that runs alone. Each lane has txids of its own.
	Lane string
	TxID int64
	// Records is the number of records that the spouts emitted.
	Records int64
	// Late is the number that EventTime found late, and Bad the number that were skipped or became dead letters.
	Late, Bad int64
	// Watermark is that of event time after the batch. It is zero until there is one.
	Watermark time.Time
	// Replay says that the batch had been begun before.
	Replay bool
	// CommitTime runs from the start of the ordered phase until the job knew that the log had the batch.
	CommitTime time.Duration
	// CacheHits and CacheMisses count the keys that the batch read from the states' caches, and from their stores.
	CacheHits, CacheMisses int64
}

// A Query describes a DRPC call that has been answered.
type Query struct {
	// Function is empty if the job has none of the name that the caller gave.
	Function string
	Time     time.Duration
	Err      error
}
