package exec

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// memory is what a batch or a query keeps between tasks. Each part has one writer, the task of its partition, or a
// lock, and is read only after that stage has ended. A later batch uses it again.
type memory struct {
	attempt spouts.Attempt
	groups  [][]*grouping // by node and partition
	lanes   [][]lane      // by the first node of a stage, then by its partition and by the sender's
	// early guards the groups of a final aggregate while the stage before it runs, by node and partition.
	early [][]sync.Mutex
	// merged counts the rows that have gone into them so, by the shuffle's node.
	merged []atomic.Int64
	// bytes estimates what is in use.
	bytes  atomic.Int64
	clocks map[string]*reading
	// stateRows counts the rows that were merged early on their way to a state, and stateKeys their distinct keys.
	stateRows, stateKeys atomic.Int64

	late, bad atomic.Int64
	firstBad  error // written by whoever counts the first
	mu        sync.Mutex
	letters   []letter
	// marks has the headers of the messages that brought a watermark.
	marks []header
	// backlog says that more input waits, here or in a lane that has sent to this one.
	backlog atomic.Bool
}

// A lane is the rows that one partition sends to one partition of the next stage.
type lane struct {
	blocks []*block
	used   int
}

type block struct {
	rows    int
	columns []*tuple.Column
	side    int
	// whences has the rows' records, if a later step may make dead letters of them. trace then reads it.
	whences []whence
	trace   func(row int) whence
}

func newMemory(p *program) *memory {
	m := &memory{clocks: map[string]*reading{}, groups: make([][]*grouping, len(p.nodes)), lanes: make([][]lane, len(p.nodes))}
	m.early, m.merged = make([][]sync.Mutex, len(p.nodes)), make([]atomic.Int64, len(p.nodes))
	for _, n := range p.nodes {
		m.groups[n.index], m.early[n.index] = make([]*grouping, n.stage.width), make([]sync.Mutex, n.stage.width)
		if n == n.stage.nodes[0] {
			m.lanes[n.index] = make([]lane, n.stage.width*n.stage.lanes)
		}
	}
	return m
}

// into gives the lanes into one partition of a stage, by the sender's partition.
func (m *memory) into(s *stage, partition int) []lane {
	return m.lanes[s.nodes[0].index][partition*s.lanes:][:s.lanes]
}

func (m *memory) blocks(s *stage, partition int) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		for _, l := range m.into(s, partition) {
			for _, b := range l.blocks[:l.used] {
				if !yield(b) {
					return
				}
			}
		}
	}
}

// idle reports whether a stage has nothing to do in a partition.
func (m *memory) idle(s *stage, partition int) bool {
	for range m.blocks(s, partition) {
		return false
	}
	for _, n := range s.nodes {
		if m.hasGroups(n, partition) || n.alwaysRuns(partition) {
			return false
		}
	}
	from := s.nodes[0].input
	return from == nil || !from.handsOver() || !m.hasGroups(from, partition)
}

func (m *memory) hasGroups(n *node, partition int) bool {
	g := m.groups[n.index][partition]
	return g != nil && g.totals.Len() > 0
}

// sentAside counts the rows that a node has given to the next stage through no lane.
func (m *memory) sentAside(n *node) int64 {
	rows := m.merged[n.index].Load()
	if n.handsOver() {
		for _, g := range m.groups[n.index] {
			if g != nil {
				rows += int64(g.totals.Len())
			}
		}
	}
	return rows
}

func (m *memory) reset() {
	for i := range m.groups {
		m.merged[i].Store(0)
		for _, g := range m.groups[i] {
			if g != nil {
				g.reset()
			}
		}
		for j := range m.lanes[i] {
			m.lanes[i][j].used = 0
		}
	}
	m.bytes.Store(0)
	m.stateRows.Store(0)
	m.stateKeys.Store(0)
	m.late.Store(0)
	m.bad.Store(0)
	m.backlog.Store(false)
	m.firstBad, m.letters, m.marks = nil, nil, m.marks[:0]
	clear(m.clocks)
}

// open gives the lane's last block if it has fewer rows than limit, and otherwise a new one.
func (l *lane) open(schema tuple.Schema, limit int) *block {
	if l.used > 0 && l.blocks[l.used-1].rows < limit {
		return l.blocks[l.used-1]
	}
	if l.used == len(l.blocks) {
		l.blocks = append(l.blocks, &block{columns: schema.Columns()})
	}
	b := l.blocks[l.used]
	l.used, b.rows, b.whences = l.used+1, 0, b.whences[:0]
	for _, column := range b.columns {
		column.Reset()
	}
	return b
}
