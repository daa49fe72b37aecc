package kafkawire

import (
	"cmp"
	"slices"
)

// Scan calls visit for each whole batch in the answer, until it returns false or an error. A batch is committed if it
// holds records for a reader, and is not an aborted one, a transaction's marker or one that compaction has emptied.
// Scan checks the checksums of those that are not committed, which nothing will decode.
func (r *Read) Scan(visit func(b Batch, committed bool) (bool, error)) error {
	if len(r.batches) == 0 {
		return nil
	}
	slices.SortFunc(r.aborted, func(a, b abortedTxn) int { return cmp.Compare(a.first, b.first) })
	ahead := r.aborted
	aborting := map[int64]bool{}
	for data, end := r.batches, int64(0); ; {
		b, err := cutBatch(data)
		if b == nil {
			return err
		}
		if b.First() < end {
			return b.corrupt("it overlaps the batch before")
		}
		data, end = data[len(b):], b.End()
		for ; len(ahead) > 0 && ahead[0].first < end; ahead = ahead[1:] {
			aborting[ahead[0].producer] = true
		}
		control, producer := b.flags()&controlBit != 0, b.int64(atProducer)
		committed := !control && b.Count() > 0 && (b.flags()&transactionalBit == 0 || !aborting[producer])
		if !committed {
			if err := b.Check(); err != nil {
				return err
			}
		}
		if commits, ok := b.Marker(); ok && !commits {
			delete(aborting, producer)
		}
		if more, err := visit(b, committed); !more || err != nil {
			return err
		}
	}
}

// Marker reports whether the batch ends a transaction, and if so whether it commits it.
func (b Batch) Marker() (commits, ok bool) {
	if b.flags()&controlBit == 0 {
		return false, false
	}
	// The one key of a control batch is a version and a type. Brokers never compress it.
	records := b.records(b[headerSize:])
	if !records.Next() || len(records.Key) < 4 || records.Key[2] != 0 {
		return false, false
	}
	return records.Key[3] == 1, records.Key[3] <= 1
}
