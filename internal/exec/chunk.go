package exec

import (
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// A chunk is some rows on their way from one step to the next. Its columns are the sender's, and last for the call.
type chunk struct {
	rows    int
	columns []*tuple.Column
	// trace says where a row came from. It is nil where that is not known.
	trace func(row int) whence
	// side is the input that it came by, for the first step of a stage.
	side int
}

// whence is the record behind a row. Its bytes are a copy, and are there only for dead letters.
type whence struct {
	stream, place string
	record        []byte
}

func (c chunk) whence(row int) whence {
	if c.trace == nil || row < 0 || row >= c.rows {
		return whence{}
	}
	return c.trace(row)
}

func (c chunk) placeOf(row int) string { return c.whence(row).place }

// pick fills dst with some of the chunk's columns.
func (c chunk) pick(dst []*tuple.Column, places []int) {
	for i, at := range places {
		dst[i] = c.columns[at]
	}
}

// only copies some of the rows. It allocates, and is for bad records.
func (c chunk) only(rows []int32) chunk {
	kept := chunk{rows: len(rows), trace: func(row int) whence { return c.whence(int(rows[row])) }}
	for _, column := range c.columns {
		kept.columns = append(kept.columns, gathered(column, rows))
	}
	return kept
}

func (c chunk) rowsBut(dropped map[int32]bool) []int32 {
	return slices.DeleteFunc(new(counting).upTo(c.rows), func(row int32) bool { return dropped[row] })
}

func gathered(c *tuple.Column, rows []int32) *tuple.Column {
	copied := tuple.NewColumn(c.Type())
	copied.Gather(c, rows)
	return copied
}
