package exec

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// An exchange keeps a node's rows for the next stage: each in its own partition, or where a shuffle sends it.
type exchange struct {
	worker    *worker
	from      *node
	to        *stage
	side      int
	traced    bool
	blockRows int
	fields    tuple.Schema
	places    []int
	copies    []bool // whether a field's bytes end before the next stage has done with them
	keyPlaces []int
	key       keyer
	check     keyCheck
	rows      [][]int32 // by partition
	turn      int       // the partition that an even shuffle serves next
	all       counting
	early     *earlyMerge // takes the rows at once, in the place of the lanes
}

func newExchange(w *worker, from, to *node) *exchange {
	e := &exchange{
		worker: w, from: from, to: to.stage, blockRows: 2 * spouts.ChunkRows, fields: to.arrives(from), rows: make([][]int32, to.stage.width),
	}
	e.side = slices.Index(to.Inputs(), from.Node)
	e.traced = w.letters && to.GetsRecords() && to.Op != plan.Join
	if e.to.serial {
		e.blockRows = ledger.MaxKeys // Each block may cost a round trip to the store.
	}
	for _, field := range e.fields {
		at := from.Schema.Index(field.Name)
		lasts := from.lives[at]
		e.places, e.copies = append(e.places, at), append(e.copies, lasts == thisChunk || lasts == thisBatch && to.Op == plan.Bolt)
	}
	if from.Op == plan.Shuffle {
		for _, field := range from.Fields {
			e.keyPlaces = append(e.keyPlaces, from.Schema.Index(field.Name))
		}
		e.key = newKeyer(from.Fields)
		if from.Records {
			e.check = newKeyCheck(from.Schema, from.Fields)
		}
	}
	return e
}

// withoutBadKeys runs even where there is one partition, so that their number does not decide which records are bad.
func (e *exchange) withoutBadKeys(c chunk) (chunk, error) {
	var bad map[int32]bool
	for row, err := range e.check.faults(c) {
		if e.worker.program.badShare == 0 {
			return c, e.from.failed(c.placeOf(row), err)
		}
		if bad == nil {
			bad = map[int32]bool{}
		}
		bad[int32(row)] = true
		e.worker.skip(e.from, c.whence(row), err)
	}
	if bad == nil {
		return c, nil
	}
	return c.only(c.rowsBut(bad)), nil
}

func (e *exchange) push(c chunk) error {
	switch c, err := e.withoutBadKeys(c); {
	case err != nil || c.rows == 0:
		return err
	case e.from.Op != plan.Shuffle || e.from.Routing == plan.InPlace:
		e.send(c, e.worker.partition, e.all.upTo(c.rows))
	case e.from.Routing == plan.ToAll:
		for to := range e.to.width {
			e.send(c, to, e.all.upTo(c.rows))
		}
	case e.to.width == 1 || e.from.Routing == plan.ByKey && len(e.keyPlaces) == 0:
		e.send(c, 0, e.all.upTo(c.rows))
	case e.from.Routing == plan.ByBatch:
		e.send(c, int(e.worker.memory.attempt.TxID%int64(e.to.width)), e.all.upTo(c.rows))
	case e.from.Routing == plan.ByNumber:
		numbers := c.columns[e.keyPlaces[0]]
		e.sendEach(c, func(row int) int {
			if numbers.IsNull(row) {
				return 0
			}
			return (tuple.Values[int](numbers)[row]%e.to.width + e.to.width) % e.to.width
		})
	case e.from.Routing == plan.Evenly:
		for rows := range slices.Chunk(e.all.upTo(c.rows), (c.rows-1)/e.to.width+1) {
			e.send(c, e.turn, rows)
			e.turn = (e.turn + 1) % e.to.width
		}
	default:
		return e.sendByKey(c)
	}
	return nil
}

func (e *exchange) sendByKey(c chunk) error {
	c.pick(e.key.columns, e.keyPlaces)
	keys, bad, err := e.key.forGrouping(c.rows)
	if err != nil {
		return e.from.failed(c.placeOf(bad), err)
	}
	// Committers may store by task, so this function must never change.
	e.sendEach(c, func(row int) int {
		if e.key.isNull(row) {
			return 0
		}
		return int(xxhash.Sum64String(keys[row]) >> 32 * uint64(e.to.width) >> 32)
	})
	return nil
}

func (e *exchange) sendEach(c chunk, partitionOf func(row int) int) {
	for i := range e.rows {
		e.rows[i] = e.rows[i][:0]
	}
	for row := range c.rows {
		to := partitionOf(row)
		e.rows[to] = append(e.rows[to], int32(row))
	}
	for i := range e.rows {
		to := (i + e.worker.partition) % len(e.rows) // Senders start apart, and so seldom wait for an early merge.
		e.send(c, to, e.rows[to])
	}
}

func (e *exchange) send(c chunk, to int, rows []int32) {
	if e.early != nil {
		e.early.merge(c, to, rows)
		return
	}
	m := e.worker.memory
	lane := &m.into(e.to, to)[e.to.senders[e.from]+e.worker.partition]
	for len(rows) > 0 {
		b := lane.open(e.fields, e.blockRows)
		n, size := min(len(rows), e.blockRows-b.rows), 0
		for i, column := range b.columns {
			column.Gather(c.columns[e.places[i]], rows[:n])
			if size += n * int(column.Type().Size()); e.copies[i] {
				size += column.Detach(b.rows)
			} else {
				size += textBytes(column, b.rows)
			}
		}
		if e.traced {
			size += b.keepWhences(c, rows[:n])
		}
		m.bytes.Add(int64(size))
		b.side, b.rows, rows = e.side, b.rows+n, rows[n:]
	}
}

// keepWhences returns the bytes that it took.
func (b *block) keepWhences(c chunk, rows []int32) (size int) {
	if b.trace == nil {
		b.trace = func(row int) whence { return b.whences[row] }
	}
	for _, row := range rows {
		from := c.whence(int(row))
		b.whences, size = append(b.whences, from), size+len(from.place)+len(from.record)+int(unsafe.Sizeof(from))
	}
	return size
}

// textBytes is the size of a column's strings or byte slices, from one row on.
func textBytes(c *tuple.Column, from int) int {
	switch {
	case c.Type().Kind() == reflect.String:
		return totalLen(tuple.Values[string](c)[from:])
	case plan.IsText(c.Type()):
		return totalLen(tuple.Values[[]byte](c)[from:])
	}
	return 0
}

func totalLen[T string | []byte](texts []T) (size int) {
	for _, text := range texts {
		size += len(text)
	}
	return size
}

// counting holds 0, 1, 2 and so on, to name every row of a chunk.
type counting []int32

func (c *counting) upTo(n int) []int32 {
	for len(*c) < n {
		*c = append(*c, int32(len(*c)))
	}
	return (*c)[:n]
}
