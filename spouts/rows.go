package spouts

import "github.com/gotrident/go-trident/tuple"

// emitRows writes records a chunk at a time. place is given an index into records.
func emitRows[T any](out *Emitter, binding tuple.Binding[T], records []T, place func(index int) string) error {
	first := 0
	placeInChunk := func(row int) string { return place(first + row) }
	for ; first < len(records); first += ChunkRows {
		chunk := records[first:min(first+ChunkRows, len(records))]
		binding.Store(out.Columns, chunk)
		if err := out.Flush(len(chunk), placeInChunk); err != nil {
			return err
		}
	}
	return nil
}
