package exec

import (
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A join is the step that holds a partition's rows of every side, and then pairs those of each key.
type join struct {
	worker *worker
	node   *node
	key    keyer
	groups *grouping
	ids    []int32 // the groups of the rows in a chunk, coming or going
	all    counting
	sides  []*side
	out    []*tuple.Column
	next   fanout
}

type side struct {
	*plan.Node
	keyPlaces []int
	columns   []*tuple.Column
	// Each group's rows are a list that starts at first[group], goes on by after[row], and ends with -1.
	first, after []int32
	at           int32   // the row in the pairing at hand, or -1 if the side is absent
	picked       []int32 // its row for each row going out
}

func newJoin(w *worker, n *node, next fanout) *join {
	key := n.Input.Fields
	j := &join{worker: w, node: n, key: newKeyer(key), groups: newGrouping(key, reflect.TypeFor[bool]()), out: n.Schema.Columns(), next: next}
	for _, input := range n.Inputs() {
		j.sides = append(j.sides, &side{Node: input, keyPlaces: placesIn(input.Schema, input.Fields), columns: input.Schema.Columns()})
	}
	return j
}

func (j *join) start() {
	j.groups.reset()
	for _, s := range j.sides {
		s.first, s.after, s.picked = s.first[:0], s.after[:0], s.picked[:0]
		for _, column := range s.columns {
			column.Reset()
		}
	}
}

func (j *join) push(in chunk) error {
	s := j.sides[in.side]
	in.pick(j.key.columns, s.keyPlaces)
	j.ids = slices.Grow(j.ids[:0], in.rows)[:in.rows]
	if _, _, err := j.groups.assign(&j.key, j.ids); err != nil {
		return j.node.failed("", err)
	}
	s.cover(j.groups.totals.Len())
	for _, group := range j.ids {
		s.after, s.first[group] = append(s.after, s.first[group]), int32(len(s.after))
	}
	for i, column := range s.columns {
		column.Gather(in.columns[i], j.all.upTo(in.rows))
	}
	return nil
}

func (s *side) cover(groups int) {
	for len(s.first) < groups {
		s.first = append(s.first, -1)
	}
}

func (j *join) finish() error {
	for _, s := range j.sides {
		s.cover(j.groups.totals.Len())
		for _, column := range s.columns { // One more row stands for an absent side.
			if column.AppendZeros(1); !s.Zeros {
				column.SetNull(len(s.after))
			}
		}
	}
	j.ids = j.ids[:0]
	for group := range int32(j.groups.totals.Len()) {
		if slices.ContainsFunc(j.sides, func(s *side) bool { return s.first[group] < 0 && !s.Outer }) {
			continue
		}
		for _, s := range j.sides {
			s.at = s.first[group]
		}
		for more := true; more; more = j.nextPairing(group) {
			for _, s := range j.sides {
				if s.picked = append(s.picked, s.at); s.at < 0 {
					s.picked[len(j.ids)] = int32(len(s.after))
				}
			}
			if j.ids = append(j.ids, group); len(j.ids) == 2*spouts.ChunkRows {
				if err := j.flush(); err != nil {
					return err
				}
			}
		}
	}
	return j.flush()
}

// nextPairing turns the sides as an odometer's wheels, and reports false once all are back at their first rows.
func (j *join) nextPairing(group int32) bool {
	for _, s := range j.sides {
		if s.at >= 0 && s.after[s.at] >= 0 {
			s.at = s.after[s.at]
			return true
		}
		s.at = s.first[group]
	}
	return false
}

func (j *join) flush() error {
	rows := len(j.ids)
	if err := j.worker.ctx.Err(); err != nil || rows == 0 {
		return err
	}
	for i, column := range j.out {
		column.Reset()
		name := j.node.Schema[i].Name
		if field := j.node.Input.Fields.Index(name); field >= 0 {
			j.groups.appendKey(column, field, j.key.bare, j.ids)
			continue
		}
		for _, s := range j.sides {
			if at := s.Schema.Index(name); at >= 0 && s.Fields.Index(name) < 0 {
				column.Gather(s.columns[at], s.picked)
			}
		}
	}
	j.ids = j.ids[:0]
	for _, s := range j.sides {
		s.picked = s.picked[:0]
	}
	return j.next.push(chunk{rows: rows, columns: j.out})
}
