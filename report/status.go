package report

import "time"

// A Status is what one copy of a job knows of it at one moment.
type Status struct {
	Topology string
	At       time.Time
	// Unhealthy is nil while this copy does its work: its lanes are up, and its stores and spouts answer.
	Unhealthy error
	// Unready is nil once this copy has taken up its work, for as long as its stores answer and no error has ended it.
	Unready error
	// Lanes is sorted by name. A job that runs alone has one, from its first Run on.
	Lanes []LaneStatus
	// Members is sorted by name. It is empty for a job that runs alone.
	Members []Member
	// Totals count what this copy has done since it was built.
	Totals Totals
	// Functions has every DRPC function, sorted by name, after the nameless entry for calls of unknown ones.
	Functions []FunctionStatus
	// Errors has the latest few of each kind, newest first.
	Errors []Incident
	// History covers the last ten minutes in equal periods, oldest first. The last one has not ended.
	History []Period
}

// A LaneState says what a lane is doing.
type LaneState string

const (
	// LaneStarting is a lane that has not yet taken its log over.
	LaneStarting LaneState = "starting"
	// LaneUp is a lane that owns its log, and has got past its last failure.
	LaneUp LaneState = "up"
	// LaneRetrying is a lane that has failed, and has since neither committed nor stayed without work or failure for 2 s.
	LaneRetrying LaneState = "retrying"
	// LaneStuck is a lane with a batch that has been in flight for a minute longer than the batch delay.
	LaneStuck LaneState = "stuck"
	// LaneStopped is a lane that has ended.
	LaneStopped LaneState = "stopped"
	// LaneElsewhere is a lane of another member. Only its name and owner are known.
	LaneElsewhere LaneState = "elsewhere"
)

// A LaneStatus describes a share of a job that has a log of its own.
type LaneStatus struct {
	// Name and Owner, a member's name, are empty in a job that runs alone.
	Name, Owner string
	State       LaneState
	// Since is when the lane came to that state.
	Since time.Time
	// Err is why it is retrying or has stopped, if there is an error.
	Err error
	// TxID is the last batch that has committed, and CommittedAt when it did.
	TxID        int64
	CommittedAt time.Time
	// InFlight has the batches that have begun and not committed, oldest first.
	InFlight []OpenBatch
	// Watermark is that of event time. It is zero until there is one.
	Watermark time.Time
	// Lag has each stream whose spout is a spouts.Gauge.
	Lag []Lag
}

// An OpenBatch is a batch in flight.
type OpenBatch struct {
	TxID   int64
	Begun  time.Time
	Replay bool
	// Committing says that it is in the ordered phase.
	Committing bool
}

// A Lag is how far the committed positions of a stream are behind its input.
type Lag struct {
	Stream string
	// Partitions has the records that wait in each. It lacks those that the spout could not reach, and Err then says why.
	Partitions map[string]int64
	Err        error
}

// A Member is one copy of a job in its group.
type Member struct {
	Name string
	// Self marks the copy that gave the status.
	Self  bool
	Lanes []string
}

// Totals count committed batches, but for Replays and Failures.
type Totals struct {
	Batches, Records, Late, Bad int64
	CacheHits, CacheMisses      int64
	// Replays counts the batches that were begun again, and Failures the errors of lanes.
	Replays, Failures int64
	// Streams has the records of each stream.
	Streams map[string]int64
	// Rows has the rows that have left each step that reads a spout or feeds another stage, by its number in Explain.
	Rows       map[int]int64
	CommitTime Histogram
}

// A FunctionStatus counts the calls of a DRPC function.
type FunctionStatus struct {
	Name   string
	Failed int64
	// Time counts every call.
	Time Histogram
}

// An Incident is an error of a lane or a DRPC function, or a bad record that was skipped.
type Incident struct {
	// At is the last time that it happened, of Count.
	At    time.Time
	Count int64
	// Kind is "retried", "fatal", "bad record" or "query".
	Kind string
	Lane string
	Text string
}

// A Period is a few seconds of a job's past.
type Period struct {
	Start time.Time
	// Records is the number that committed in it.
	Records int64
	// Lag is the sum over this copy's lanes, or -1 if no call of Status learnt it then.
	Lag int64
}
