package deadletter

import (
	"context"
	"strings"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// Keep stores each row of the stream from [trident.Topology.DeadLetters] under its number. Letters stay for ever, unless
// the state has [states.WithTTL].
func Keep(letters *trident.Stream, state states.Map) {
	letters.Number(state.Settings().Name, "earlier").
		Each(ops.FlatFunc(file)).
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

type filing struct {
	Number int64
	Filed  entry
}

func file(_ context.Context, r row, emit func(filing)) error {
	// An error may quote any bytes of its record, and a state stores no string that is not UTF-8.
	place, cause := strings.ToValidUTF8(r.Place, "\ufffd"), strings.ToValidUTF8(r.Error, "\ufffd")
	e := entry{Number: r.Earlier + 1, Stream: r.Stream, Place: place, Error: cause, Late: r.Late}
	if r.Record != nil {
		e.setRecord(*r.Record)
	}
	emit(filing{e.Number, e})
	emit(filing{newestKey, entry{Number: e.Number}})
	return nil
}

func newer(a, b entry) entry {
	if a.Number > b.Number {
		return a
	}
	return b
}
