package spouts

import "github.com/gotrident/go-trident/tuple"

// ChunkRows is the number of rows to put in a chunk, so that it stays in the CPU's cache through a whole stage.
const ChunkRows = 512

// An Attempt names one try at a batch.
type Attempt struct {
	// TxID counts a job's batches from 1.
	TxID int64
	// Number counts this process's tries at the batch from 0.
	Number int
}

// An Emitter takes the records of a piece, a chunk at a time.
type Emitter struct {
	Attempt Attempt
	// Columns has an empty column for each of the spout's fields, or nil where nothing reads the field.
	Columns []*tuple.Column
	// Flush runs the stage on the columns, which all hold the given number of rows, and empties them. Should a row
	// fail, place is asked where it lies in the source, such as "orders.json:12". Emit returns any error from Flush.
	Flush func(rows int, place func(row int) string) error
}
