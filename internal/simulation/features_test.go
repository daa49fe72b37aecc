package simulation

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// features are the steps that a scenario has besides its sums. None makes a result depend on where batches end.
type features struct {
	// Second is the kind of a second stream, which has the last partition and is merged in. NonTransactional is none.
	Second spouts.Kind
	// Windows is "tumbling", "sliding", "session" or none. They feed a state of closed windows.
	Windows                                      string
	Dedupe, CloseAtEnd                           bool
	Lateness, Keep, Within                       time.Duration
	NewValues, Number, Join, Reducer, Publishing bool
	// Rejects is where a step makes dead letters of the bad records: "first", "last" or nowhere.
	Rejects string
}

// The windows' measures, in milliseconds and in rows.
const (
	windowSize, slide, gap = 4000, 2000, 3200
	rowsPerWindow          = 5
)

func (f features) any() bool   { return f != features{} }
func (f features) timed() bool { return f.Windows != "" || f.Dedupe }

// chooseFeatures takes few at a time, so that most faults strike one that is under way.
func (s *scenario) chooseFeatures(r *rand.Rand) {
	some := func(percent int) bool { return r.IntN(100) < percent }
	s.features = features{
		Windows: oneOf(r, "", "tumbling", "sliding", "session", "session"), Dedupe: some(35), CloseAtEnd: some(60),
		Lateness: oneOf(r, 0, time.Second, 3*time.Second), Keep: oneOf(r, 0, time.Second, 4*time.Second), Within: oneOf(r, 0, 0, 2*time.Second),
		NewValues: some(12), Number: some(18), Join: some(12), Reducer: some(12), Publishing: s.Atomic && some(25),
		Rejects: oneOf(r, "", "", "", "", "", "", "first", "last"),
	}
	if some(35) {
		s.Second = oneOf(r, spouts.Opaque, spouts.Transactional)
	}
}

var errBad = ops.Reject(errors.New("marked as bad"))

// rows gives the rows that count: those of every stream, less the bad ones and the copies.
func (w *world) rows(top *trident.Topology) *trident.Stream {
	reject := ops.FilterFunc(func(row struct{ Bad bool }) (bool, error) {
		if row.Bad {
			return false, errBad
		}
		return true, nil
	})
	var rows *trident.Stream
	for _, spout := range w.spouts() {
		stream := top.NewStream(spout.name, spout)
		if w.Rejects == "first" {
			stream = stream.Each(reject)
		}
		if w.timed() {
			options := []trident.TimeOption{trident.IdleAfter(10 * time.Millisecond)}
			if w.CloseAtEnd {
				options = append(options, trident.CloseAtEnd())
			}
			stream = stream.EventTime(at, w.Lateness, options...).DropLate()
		}
		if rows != nil {
			stream = top.Merge(rows, stream)
		}
		rows = stream
	}
	if w.Dedupe {
		rows = rows.Dedupe(w.state("seen"), w.Within, rowID)
	}
	if w.Rejects == "last" {
		rows = rows.Each(reject)
	}
	return rows
}

func (w *world) state(name string) states.Map {
	return states.NewMap(w.handle(0), w.Kinds[0], name, states.WithCache(w.CacheBytes))
}

// result is a state that is fed by another, and may lie in another store.
func (w *world) result(name string) states.Map {
	return states.NewMap(w.handle(w.GlobalStore), w.Kinds[len(w.Kinds)-1], name, states.WithCache(w.CacheBytes))
}

// addFeatures builds what model describes. It returns the weights of the closed windows, or nil if there are no windows.
func (w *world) addFeatures(top *trident.Topology, rows *trident.Stream, sums *trident.State) (closed *trident.Stream) {
	if w.Windows != "" {
		window := map[string]ops.Window{
			"tumbling": ops.Tumbling(windowSize * time.Millisecond),
			"sliding":  ops.Sliding(windowSize*time.Millisecond, slide*time.Millisecond),
			"session":  ops.Session(gap * time.Millisecond),
		}[w.Windows]
		closed = rows.GroupBy(wordID).Window(window).KeepFor(w.Keep).PersistAggregate(w.state("windows"), ops.Sum(weight, weight)).Closed()
		closed.GroupBy(wordID, ops.WindowStart, ops.WindowEnd).PersistAggregate(w.result("closed"), ops.Sum(weight, total))
	}
	if w.Number {
		rows.Number("rows", number).Window(ops.TumblingCount(rowsPerWindow)).KeepFor(time.Millisecond).
			PersistAggregate(w.state("counted"), ops.Sum(number, sum)).
			Closed().GroupBy(ops.WindowStart).PersistAggregate(w.result("filled"), ops.Sum(sum, total))
	}
	if w.NewValues {
		sums.NewValuesStream().GroupBy(word).PersistAggregate(w.result("peaks"), ops.Max(sum, total))
	}
	if w.Join {
		top.Join(rows.Project(rowID, wordID).On(rowID), rows.Project(rowID, weight).On(rowID)).
			GroupBy(wordID).PersistAggregate(w.result("joined"), ops.Sum(weight, sum))
	}
	if w.Reducer {
		fold := func(sum int64, row weighed) (int64, error) { return sum + row.Weight, nil }
		rows.GroupBy(wordID).PersistAggregate(w.state("reduced"), ops.Reduce(sum, func() int64 { return 1 }, fold))
	}
	if w.Rejects != "" {
		top.DeadLetters(1).GroupBy(trident.DeadPlace).PersistAggregate(w.result("dead"), ops.Count(total))
	}
	if w.Publishing {
		rows.Publish(w.outbox.sink())
	}
	return closed
}
