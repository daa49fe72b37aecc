package commit

import "time"

// An Event is something that has happened to the job.
type Event struct {
	Kind EventKind
	TxID int64
	// Partial comes with Committed. It marks a replay that left streams out, and so says nothing of what failed before.
	Partial bool
	// Fault comes with Failed.
	Fault Fault
}

// An EventKind says what has happened.
type EventKind int

const (
	// TookOver says that the job owns the log, whose last committed batch is TxID.
	TookOver EventKind = iota
	// Sealed says that batch TxID has all its input.
	Sealed
	// Ended says that there is no input left for batch TxID, which therefore does not exist.
	Ended
	// Processed says that batch TxID has been through the parallel phase.
	Processed
	// Committed says that the log has taken batch TxID.
	Committed
	// Failed says that batch TxID has failed, or with a TxID of 0, that the take-over has.
	Failed
	// Stopping says that the job is to end. The input will say Ended soon.
	Stopping
)

// A Fault is a failure, and what can be done about it.
type Fault struct {
	Err    error
	Remedy Remedy
	// Culprit names the record or key at fault, if one is. Other batches may commit between its failures, so it has a
	// count of its own.
	Culprit string
}

// A Remedy is what might cure a fault.
type Remedy int

const (
	// Retry tries again a limited number of times.
	Retry Remedy = iota
	// Wait tries again for as long as it takes.
	Wait
	// None ends the job.
	None
)

// An Action is something that the job must do.
type Action struct {
	Kind ActionKind
	TxID int64
	// Delay comes with TakeOver.
	Delay time.Duration
	// Err is the fault that a TakeOver is to cure, or that ends the job. It is nil if there is none.
	Err error
}

// An ActionKind says what to do.
type ActionKind int

const (
	// TakeOver asks to give up all work, wait for Delay, and take the log over. No event from before it may follow it.
	TakeOver ActionKind = iota
	// Start asks to fill batch TxID and run its parallel phase.
	Start
	// Commit asks to run the ordered phase of batch TxID, and to commit it.
	Commit
	// Drop asks to give up batch TxID and all later ones.
	Drop
	// Finish asks to end the job with Err. It is the last action.
	Finish
)
