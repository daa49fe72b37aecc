package deadletter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A Fix gives the record to feed back for a letter, or false to pass the letter over for good. It sees a letter again
// when its batch is retried, and must then answer the same. It may be called from several goroutines at once.
type Fix func(Letter) (record []byte, feed bool)

// FeedBack gives the arguments for [trident.Topology.NewStream]: the name, and a spout that first emits the stream's own
// letters up to the number through, and then reads on as the given one does. A nil fix leaves the records as they are.
//
// How far it has fed commits with the job, so no letter is fed twice, however often the program starts with the same
// number. With 0 it feeds none. Once a stream has fed a letter, it must keep this wrapper.
//
// The spout's records must be text, as [trident.DeadRecord] defines it. Its other fields, such as a Kafka key, are null
// for a letter.
//
// In a group the letters are one more lane, with records of any key. So the stream cannot be declared PartitionedBy.
func FeedBack(stream string, spout spouts.Spout, state states.Map, through int64, fix Fix) (string, spouts.Spout) {
	if spout == nil {
		return stream, nil // Building the plan reports it.
	}
	if fix == nil {
		fix = func(l Letter) ([]byte, bool) { return l.Record, true }
	}
	box, err := openBox(state)
	return stream, (&feeder{stream: stream, inner: spout, box: box, through: through, fix: fix, err: err}).extended()
}

type feeder struct {
	stream  string
	inner   spouts.Spout
	box     box
	through int64
	fix     Fix
	err     error
}

// partition is where the feeder keeps its position, beside those of the inner spout.
const partition = "_trident:dead letters"

// A position names its state, because the numbers of another mean other letters.
type position struct {
	State string `json:"state"`
	Fed   int64  `json:"fed"`
}

func (f *feeder) Info() spouts.Info {
	info := f.inner.Info()
	info.Fields, info.Mixed = slices.Clone(info.Fields), true
	for i := 1; i < len(info.Fields); i++ {
		info.Fields[i].Nullable = true
	}
	if info.Err == nil && !readsText(info) {
		info.Err = fmt.Errorf("FeedBack needs a spout whose records are text, such as Kafka values or lines, and %s has %v", info.Name, info.Fields)
	}
	if f.through < 0 {
		info.Err = errors.Join(info.Err, fmt.Errorf("FeedBack was given the number %d: give a letter's, or 0 for none", f.through))
	}
	info.Err = errors.Join(info.Err, f.err)
	return info
}

// readsText reports whether a letter's record is the spout's first field, and not a JSON object of them all.
func readsText(info spouts.Info) bool {
	if len(info.Fields) == 0 || len(info.Fields) > 1 && !info.Borrows {
		return false
	}
	t := info.Fields[0].Type
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func (f *feeder) Begin(ctx context.Context, logger *slog.Logger) (spouts.Positions, error) {
	return f.inner.Begin(ctx, logger)
}

func (f *feeder) Ack(committed spouts.Positions) {
	if acker, ok := f.inner.(spouts.Acker); ok {
		acker.Ack(inner(committed))
	}
}

func (f *feeder) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	if span.Only != "" && span.Only != partition {
		span.From, span.Until = inner(span.From), inner(span.Until)
		return f.inner.Open(ctx, span)
	}
	s := &source{feeder: f, last: f.through, nullable: f.inner.Info().Fields[0].Nullable}
	var err error
	if s.fed, err = f.fedAt(span.From); err != nil {
		return nil, err
	}
	if span.Until != nil {
		// A replay goes by what the batch had, whatever the number is now.
		if s.last, err = f.fedAt(span.Until); err != nil {
			return nil, err
		}
		if len(inner(span.Until)) == 0 {
			return s, nil
		}
	} else if s.fed < s.last {
		if err := f.checkThrough(ctx); err != nil {
			return nil, err
		}
	}
	if span.Only == partition {
		return watchedSource{s, noEnds{}}, nil
	}
	span.From, span.Until = inner(span.From), inner(span.Until)
	if s.rest, err = f.inner.Open(ctx, span); err != nil {
		return nil, err
	}
	if watcher, ok := s.rest.(spouts.Watcher); ok {
		return watchedSource{s, watcher}, nil
	}
	return s, nil
}

// checkThrough refuses a number still to come: the position would pass letters that were never fed.
func (f *feeder) checkThrough(ctx context.Context) error {
	newest, err := f.box.newest(ctx)
	if err == nil && newest < f.through {
		err = fmt.Errorf("there is no dead letter %d to feed back: the newest in %q is %d", f.through, f.box.name, newest)
	}
	return err
}

func (f *feeder) fedAt(positions spouts.Positions) (int64, error) {
	stored := positions[partition]
	if stored == nil {
		return 0, nil
	}
	var at position
	if err := json.Unmarshal(stored, &at); err != nil || at.Fed < 0 {
		return 0, fmt.Errorf(`the stored position of the dead letters, %s, is not like {"state":"letters","fed":7}`, stored)
	}
	if at.State != f.box.name {
		return 0, nil
	}
	return at.Fed, nil
}

// inner gives the inner spout's positions. Nil stays nil.
func inner(positions spouts.Positions) spouts.Positions {
	positions = maps.Clone(positions)
	delete(positions, partition)
	return positions
}
