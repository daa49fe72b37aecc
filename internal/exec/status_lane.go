package exec

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/report"
)

// A laneWatch is what one runner reports to.
type laneWatch struct {
	*monitor
	only    string
	sources []*node

	status    report.LaneStatus
	positions ledger.Streams // as committed, or nil before the first take-over
	resumedAt time.Time      // zero between terms
	ordered   time.Time      // when the batch at work began its ordered phase
	// written is the batch that the log may have taken. It outlives a failure, which may be only a lost reply.
	written *tally
}

// A tally is what a batch adds to the status.
type tally struct {
	report.Batch
	positions ledger.Streams
	rows      map[*plan.Node]int64
	firstBad  error
}

// open begins the watch of a lane, in place of any earlier one of that name. The lane reads the sources, and of them
// only one partition unless that is empty.
func (m *monitor) open(name, only string, sources []*node) *laneWatch {
	w := &laneWatch{monitor: m, only: only, sources: sources, status: report.LaneStatus{Name: name, State: report.LaneStarting, Since: time.Now()}}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lanes[name] = w
	return w
}

// close ends the watch, with the error that has ended the lane, if one has.
func (w *laneWatch) close(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enter(report.LaneStopped, err)
	if w.status.InFlight, w.written = nil, nil; err != nil {
		w.totals.Failures++
		w.note("fatal", w.status.Name, err)
	}
}

func (w *laneWatch) enter(state report.LaneState, err error) {
	if w.status.Err = err; w.status.State != state {
		w.status.State, w.status.Since = state, time.Now()
	}
}

// settleTime is how long a lane with nothing to commit must go without a failure to count as up again.
const settleTime = 2 * time.Second

func (w *laneWatch) settle() {
	if w.status.State == report.LaneRetrying && len(w.status.InFlight) == 0 && !w.resumedAt.IsZero() && time.Since(w.resumedAt) >= settleTime {
		w.enter(report.LaneUp, nil)
	}
}

// failed follows the end of a term, or a take-over that has failed.
func (w *laneWatch) failed(err error) {
	w.mu.Lock()
	w.settle()
	w.enter(report.LaneRetrying, err)
	w.status.InFlight, w.resumedAt = nil, time.Time{}
	w.totals.Failures++
	w.note("retried", w.status.Name, err)
	w.mu.Unlock()
	w.hooks.failed(err)
}

// resumed follows a take-over.
func (w *laneWatch) resumed(at ledger.Resume, committedAt time.Time, c *clocks) {
	if w.written != nil && at.Unbroken && w.written.TxID == at.TxID {
		w.committed()
	}
	w.mu.Lock()
	if w.status.State == report.LaneStarting {
		w.enter(report.LaneUp, nil)
	}
	w.written, w.positions, w.resumedAt, w.started = nil, ledger.Streams{}, time.Now(), true
	maps.Copy(w.positions, at.Positions)
	w.status.TxID, w.status.CommittedAt, w.status.Watermark = at.TxID, committedAt, time.Time{}
	if c.event.Watermark > math.MinInt64 {
		w.status.Watermark = time.UnixMilli(c.event.Watermark).UTC()
	}
	w.mu.Unlock()
	w.hooks.resumed(report.TakeOver{Lane: w.status.Name, TxID: at.TxID})
}

func (w *laneWatch) begun(b *batch) {
	open := report.OpenBatch{TxID: b.txid, Begun: time.Now(), Replay: b.memory.attempt.Number > 0 || b.open != nil}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settle()
	if w.status.InFlight = append(w.status.InFlight, open); open.Replay {
		w.totals.Replays++
	}
}

// ordering starts the ordered phase of the oldest batch in flight.
func (w *laneWatch) ordering() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ordered, w.status.InFlight[0].Committing = time.Now(), true
}

// writing comes before that batch's writes.
func (w *laneWatch) writing(b *batch, p *program, l *ledger.Ledger) {
	m := b.memory
	t := &tally{
		Batch:     report.Batch{TxID: b.txid, Records: b.records.Load(), Late: m.late.Load(), Bad: m.bad.Load(), Watermark: b.watermark},
		positions: b.positions, rows: countRows(b, p), firstBad: m.firstBad,
	}
	if p.has(plan.Receive) {
		t.Records = 0 // A stream's lane has counted them.
	}
	t.CacheHits, t.CacheMisses = l.CacheUse()
	w.mu.Lock()
	defer w.mu.Unlock()
	t.Lane, t.Replay, w.written = w.status.Name, w.status.InFlight[0].Replay, t
}

// countRows reads what the batch holds anyway, so that counting costs nothing per chunk.
func countRows(b *batch, p *program) map[*plan.Node]int64 {
	rows := map[*plan.Node]int64{}
	for _, s := range p.stages {
		for from, first := range s.senders {
			sent := b.memory.sentAside(from)
			for partition := range s.width {
				for _, l := range b.memory.into(s, partition)[first:][:from.stage.width] {
					for _, block := range l.blocks[:l.used] {
						sent += int64(block.rows)
					}
				}
			}
			rows[from.Node] = max(rows[from.Node], sent)
		}
	}
	for _, n := range p.sources {
		rows[n.Node] = b.emitted[n.index].Load()
	}
	return rows
}

// committed says that the log has taken the batch that was being written.
func (w *laneWatch) committed() {
	w.mu.Lock()
	t, s := w.written, &w.status
	t.CommitTime = time.Since(w.ordered)
	w.enter(report.LaneUp, nil)
	w.written, w.positions = nil, t.positions
	s.TxID, s.CommittedAt, s.Watermark = t.TxID, time.Now(), t.Watermark
	s.InFlight = slices.DeleteFunc(s.InFlight, func(b report.OpenBatch) bool { return b.TxID <= t.TxID })
	w.add(t)
	w.mu.Unlock()
	w.hooks.committed(t.Batch)
}

// add needs the lock.
func (m *monitor) add(t *tally) {
	all := &m.totals
	all.Batches, all.Records, all.Late, all.Bad = all.Batches+1, all.Records+t.Records, all.Late+t.Late, all.Bad+t.Bad
	all.CacheHits, all.CacheMisses = all.CacheHits+t.CacheHits, all.CacheMisses+t.CacheMisses
	all.CommitTime.Add(t.CommitTime)
	m.past.at(time.Now()).Records += t.Records
	for n, rows := range t.rows {
		if all.Rows[m.numbers[n]] += rows; n.Op == plan.Source {
			all.Streams[n.Name] += rows
		}
	}
	if t.firstBad != nil {
		m.note("bad record", t.Lane, t.firstBad)
	}
}
