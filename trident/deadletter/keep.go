package deadletter

import (
	"context"
	"fmt"
	"strings"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// Keep stores each row of the stream from [trident.Topology.DeadLetters] under its number. Letters stay for ever, unless
// the state has [states.WithTTL]. Its store must be able to undo a batch, as Redis and memory are.
func Keep(letters *trident.Stream, state states.Map) {
	filing := ops.FlatFunc(file)
	if store := state.Store(); store != nil && !store.Info().Atomic {
		// A replay may number its letters otherwise, and so must find none of the first try's.
		filing.Err = fmt.Errorf("%s could not undo a failed batch of the dead letters in %q: keep them in Redis", store.Info().Name, state.Settings().Name)
	}
	letters.Number(state.Settings().Name, "earlier").
		Each(filing).
		GroupBy(number).
		PersistAggregate(state, ops.Combine(filed, "letter", func(e entry) entry { return e }, newer))
}

const (
	number trident.Field[int64] = "number"
	filed  trident.Field[entry] = "filed"
)

// A row is one of the stream of dead letters, with the number of those before it.
type row struct {
	Earlier              int64
	Stream, Place, Error string
	Record               *[]byte
	Late                 bool
}

type keyed struct {
	Number int64
	Filed  entry
}

func file(_ context.Context, r row, emit func(keyed)) error {
	// An error may quote any bytes of its record, and a state stores no string that is not UTF-8.
	place, cause := strings.ToValidUTF8(r.Place, "\ufffd"), strings.ToValidUTF8(r.Error, "\ufffd")
	e := entry{Number: r.Earlier + 1, Stream: r.Stream, Place: place, Error: cause, Late: r.Late}
	if r.Record != nil {
		e.setRecord(*r.Record)
	}
	emit(keyed{e.Number, e})
	emit(keyed{newestKey, entry{Number: e.Number}})
	return nil
}

func newer(a, b entry) entry {
	if a.Number > b.Number {
		return a
	}
	return b
}
