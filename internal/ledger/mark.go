package ledger

import (
	"context"
	"slices"

	"github.com/gotrident/go-trident/states"
)

func (l *Ledger) markPut(log logRecord) states.Put {
	return states.Put{Key: l.lane.mark(), Value: encode(markRecord{log.Job, log.TxID, log.At, log.Stores, log.States, log.Closed})}
}

// farStores are those that do not hold the log, and so get their marks in writes of their own.
func (l *Ledger) farStores() []*store { return slices.DeleteFunc(slices.Clone(l.stores), l.holdsLog) }

// readMarks must follow the fence, after which no other owner writes them.
func (l *Ledger) readMarks(ctx context.Context) error {
	return atOnce(ctx, l.farStores(), func(ctx context.Context, s *store) (err error) {
		s.mark, err = getOne(ctx, s, 0, l.lane.mark())
		return err
	})
}

// publishMarks tells the far stores how far the log is.
func (l *Ledger) publishMarks(ctx context.Context) error {
	return atOnce(ctx, l.farStores(), func(ctx context.Context, s *store) error {
		// The head stays as it is for as long as batches miss shard 0, so it alone would let a repeated write set the
		// mark back.
		first, put := s.shards[0], l.markPut(l.log)
		if err := s.Write(ctx, 0, []states.Guard{first.guard(), {Key: put.Key, Value: s.mark}}, []states.Put{put}); err != nil {
			return first.explain(err)
		}
		s.mark = put.Value
		return nil
	})
}
