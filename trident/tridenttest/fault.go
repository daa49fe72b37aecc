package tridenttest

// A Moment is a point in a batch's commit.
type Moment int

const (
	// BeforeWrites is when the batch has been computed, and has written no state.
	BeforeWrites Moment = iota + 1
	// MidWrites is when the batch has written its states and not the log, so that its writes must be undone.
	MidWrites
	// AfterCommit is when the log has taken the batch, and the job has not had the reply.
	AfterCommit
)

// FailNext fails the next batch at that moment. The job recovers as it does from a store that was down: the batch comes
// again with the same txid, unless it had committed.
func (t *T) FailNext(at Moment) {
	t.Helper()
	t.arm(fault{at: at})
}

// CrashNext is [T.FailNext], but the job dies there, and a new one takes over.
func (t *T) CrashNext(at Moment) {
	t.Helper()
	t.arm(fault{at, true})
}

type fault struct {
	at    Moment
	crash bool
}

func (t *T) arm(f fault) {
	t.Helper()
	if f.at < BeforeWrites || f.at > AfterCommit {
		t.Fatalf("there is no such moment as %d", f.at)
	}
	if t.log.armed() {
		t.Fatal("the next batch is to fail already")
	}
	t.log.mu.Lock()
	defer t.log.mu.Unlock()
	t.log.fault = f
}
