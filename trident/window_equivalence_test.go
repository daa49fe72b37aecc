package trident_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A timedRecord is the record Seq of its case. Copies share an ID.
type timedRecord struct {
	Seq, ID, Amount int64
	Partition, Word string
	At              time.Time
}

type windowTotal struct {
	Word                          string
	WindowStart, WindowEnd, Total int64
}

func (w windowTotal) key() string { return fmt.Sprintf("%s:%d", w.Word, w.WindowStart) }

type numberedRecord struct{ Seq, Number int64 }

// A windowCase is a random job with windows. Its times are in milliseconds, and -1 is off.
type windowCase struct {
	streams                      []map[string][]timedRecord
	records                      []timedRecord
	window                       ops.Window
	size, slide, gap             int64
	zone                         *time.Location
	lateness, leap, keep, within int64
	opaque                       bool
}

func newWindowCase(t *testing.T, r *rand.Rand) *windowCase {
	unit, origin, kind := []int64{1, 250}[r.IntN(2)], int64(-20), r.IntN(7)
	if kind == 6 {
		unit, origin = 3_600_000, time.Date(1996, 10, 24, 0, 0, 0, 0, time.UTC).Unix()/3600
	}
	orOff := func(n int64) int64 { return []int64{-1, 0, r.Int64N(n) * unit}[r.IntN(3)] }
	c := &windowCase{lateness: r.Int64N(12) * unit, leap: (5 + r.Int64N(20)) * unit, keep: orOff(60), within: orOff(30), opaque: r.IntN(2) == 0}
	c.slide = 2 + r.Int64N(12)
	switch c.size = c.slide + r.Int64N(20)*int64(kind%2); kind {
	case 0, 1:
		c.size, c.slide = c.size*unit, c.slide*unit
		c.window = ops.Sliding(inMillis(c.size), inMillis(c.slide))
	case 2, 3:
		c.window, c.keep = ops.SlidingCount(c.size, c.slide), min(c.keep, 40)
	case 4, 5:
		c.gap = c.slide * unit
		c.window = ops.Session(inMillis(c.gap))
	default:
		var err error
		c.zone, err = time.LoadLocation("Europe/Paris")
		must(t, err)
		c.window = ops.Days(c.zone.String())
	}
	for s := range 1 + r.IntN(2) {
		c.streams = append(c.streams, map[string][]timedRecord{})
		for p := range 1 + r.IntN(3) {
			name, now := fmt.Sprint(s, "/", p), origin
			for now < origin+100 {
				now += r.Int64N(8)
				at := now - r.Int64N(1+r.Int64N(20)) + []int64{0, 5000}[r.IntN(41)/40]
				e := timedRecord{ID: int64(len(c.records)), Amount: 1 + r.Int64N(1000), Word: "abc"[r.IntN(3):], At: time.UnixMilli(at * unit)}
				if len(c.records) > 0 && r.IntN(4) == 0 {
					if original := c.records[max(0, len(c.records)-1-r.IntN(1+r.IntN(40)))]; c.within > 0 {
						e.ID = original.ID
					} else {
						e = original
					}
				}
				e.Seq, e.Partition = int64(len(c.records)), name
				c.records, c.streams[s][name] = append(c.records, e), append(c.streams[s][name], e)
			}
		}
	}
	return c
}

func inMillis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// A windowRig runs a case, with faults, and notes what committers get in the last try at each txid.
type windowRig struct {
	*windowCase
	store *steeredStore
	kind  states.Kind
	ends  bool // the partitions end after their last record

	mu              sync.Mutex
	dice            *rand.Rand
	txid            int64
	resumed         []int64
	watermarks      map[int64]int64 // as the log had them
	read, late      map[int64][]struct{ Seq int64 }
	kept            map[int64][]numberedRecord
	updated, closed map[int64][]windowTotal
}

func (w *windowRig) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dice.IntN(n)
}

type timedPartitions struct {
	rig     *windowRig
	records map[string][]timedRecord
}

func (p timedPartitions) Partitions(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(p.records)), nil
}

func (p timedPartitions) Read(_ context.Context, name string, last int) ([]timedRecord, int, error) {
	switch all := p.records[name]; {
	case last < len(all):
		time.Sleep(inMillis(int64(p.rig.roll(12))))
		next := min(len(all), last+1+p.rig.roll(6))
		return all[last:next], next, nil
	case p.rig.ends:
		return nil, last, io.EOF
	}
	return nil, last, spouts.ErrNotReady
}

func (p timedPartitions) Reread(_ context.Context, name string, last, next int) ([]timedRecord, error) {
	return p.records[name][last:next], nil
}

var errWindowCrash = errors.New("crash")

type windowWitness[T any] struct {
	rig  *windowRig
	txid int64
	rows []T
	into map[int64][]T
}

func (w *windowWitness[T]) Execute(_ context.Context, row T, _ func(struct{})) error {
	w.rows = append(w.rows, row)
	return nil
}

func (w *windowWitness[T]) Finish(context.Context, func(struct{})) error {
	if w.rig.roll(80) == 0 {
		return errWindowCrash
	}
	w.rig.mu.Lock()
	defer w.rig.mu.Unlock()
	w.into[w.txid] = w.rows
	return w.rig.noteWatermark()
}

func (w *windowRig) noteWatermark() error {
	data, err := w.store.Get(context.Background(), 0, []states.Key{{Space: "_trident", Name: "log:windows:0"}})
	if err != nil {
		return err
	}
	var log struct {
		TxID    int64
		Streams map[string]struct{ Event struct{ Watermark int64 } }
	}
	err = json.Unmarshal(data[0], &log)
	w.watermarks[log.TxID] = log.Streams[""].Event.Watermark
	return err
}

func witnessInto[T any](w *windowRig, top *trident.Topology, name string, into *map[int64][]T, streams ...*trident.Stream) {
	if *into == nil {
		*into = map[int64][]T{}
	}
	var inputs []trident.Grouping
	for _, s := range streams {
		inputs = append(inputs, s.GlobalGrouping())
	}
	top.NewBolt(name, 1, ops.Committer(func(task ops.Task) ops.BatchBolt[T, struct{}] {
		return &windowWitness[T]{rig: w, txid: task.TxID, into: *into}
	}), inputs[0], inputs[1:]...)
}

func (w *windowRig) state(name string) states.Map {
	return states.NewMap(w.store, w.kind, name, states.WithCache([]int{0, 2000, 1 << 20}[w.roll(3)]))
}

// job plans the case in a new way each time.
func (w *windowRig) job(t *testing.T) *trident.Job {
	type field = trident.Field[int64]
	top := trident.NewTopology("windows")
	var raw, onTime, late []*trident.Stream
	for i, records := range w.streams {
		spout := spouts.Partitioned("timed", timedPartitions{w, records})
		if w.opaque && i == 0 {
			spout = spouts.OpaquePartitioned("timed", timedPartitions{w, records})
		}
		s := top.NewStream(strconv.Itoa(i), spout).Each(ops.Map("amount", "cents", func(n int64) int64 { return n }))
		kept, tap := s.EventTime("at", inMillis(w.lateness), trident.MaxLeap(inMillis(w.leap)), trident.IdleAfter(time.Hour), trident.CloseAtEnd()).SplitLate()
		raw, onTime, late = append(raw, s), append(onTime, kept), append(late, tap)
	}
	s := onTime[0]
	if len(onTime) > 1 {
		s = top.Merge(s, onTime[1])
	}
	if w.within >= 0 {
		s = s.Dedupe(w.state("seen"), inMillis(w.within), field("id"))
	}
	if w.window.ByCount {
		s = s.Number("rows", "number")
	} else {
		s = s.Each(ops.Map("seq", "number", func(n int64) int64 { return n }))
	}
	windowed := s.GroupBy(word).Window(w.window)
	if w.keep >= 0 {
		windowed = windowed.KeepFor(inMillis(w.keep))
	}
	totals := windowed.PersistAggregate(w.state("totals"), ops.Sum(field("cents"), "total"))
	witnessInto(w, top, "read", &w.read, raw...)
	witnessInto(w, top, "late", &w.late, late...)
	witnessInto(w, top, "kept", &w.kept, s)
	witnessInto(w, top, "updated", &w.updated, totals.NewValuesStream())
	witnessInto(w, top, "closed", &w.closed, totals.Closed())

	type span struct {
		Word     string
		From, To int64
	}
	top.NewDRPCStream("range").Each(ops.JSON[span](trident.Args)).StateQuery(totals, ops.WindowsGet(field("from"), "to", field("total"), word)).
		Project(ops.WindowStart, ops.WindowEnd, field("total"))
	return build(t, top, trident.WithLogStore(w.store), trident.WithRules(plan.Rules(w.roll(int(plan.AllRules)+1))), trident.WithParallelism(1+w.roll(4)),
		trident.WithMaxPending(1+w.roll(4)), trident.WithBatchSize(1+w.roll(30)), trident.WithRetries(w.roll(2)), trident.WithHooks(trident.Hooks{
			Resumed:   func(at trident.TakeOver) { w.txid, w.resumed = at.TxID, append(w.resumed, at.TxID) },
			Committed: func(b trident.Batch) { w.txid = b.TxID },
		}))
}

// settle runs the job again and again, until it has had a second with nothing to do, or has ended.
func (w *windowRig) settle(t *testing.T) *trident.Job {
	for patience := inMillis(int64(w.roll(100))); ; patience = time.Second {
		before, job := w.txid, w.job(t)
		failed := false
		w.store.around = func(_ context.Context, write func() error) error {
			fault := w.roll(25)
			if fault > 1 {
				return write()
			}
			w.mu.Lock()
			failed = true
			w.mu.Unlock()
			if fault == 1 {
				return errors.Join(write(), errWindowCrash)
			}
			return errWindowCrash
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := job.Run(ctx)
		cancel()
		if err != nil && !errors.Is(err, errWindowCrash) {
			t.Fatal(err)
		} else if err == nil && !failed && patience == time.Second && w.txid == before {
			return job
		}
	}
}

func TestWindowsAgreeWithPlainCode(t *testing.T) {
	for seed := range uint64(windowSeeds) {
		inBubble(t, strconv.FormatUint(seed, 10), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 5))
			w := &windowRig{windowCase: newWindowCase(t, r), dice: r, watermarks: map[int64]int64{}, store: newSteeredStore(1 + r.IntN(3)), kind: states.Opaque}
			if !w.opaque && r.IntN(2) == 0 {
				w.kind = states.Transactional
			}
			t.Logf("%s, %v, lateness %d, keep %d, within %d", w.window.Name, w.kind, w.lateness, w.keep, w.within)
			job, want := w.settle(t), newWindowReference(w.windowCase)
			must(t, w.noteWatermark())
			for txid := int64(1); txid <= w.txid && !t.Failed(); txid++ {
				want.check(t, w, txid)
			}
			if equal(t, "records read", len(w.records), want.read); t.Failed() {
				return
			}
			want.advance()

			kept := map[string]int64{}
			for _, e := range entries[struct {
				Word        string
				WindowStart int64
			}, int64](t, w.state("totals")) {
				kept[windowTotal{Word: e.Key.Word, WindowStart: e.Key.WindowStart}.key()] = e.Value
			}
			wantKept, wantRange := map[string]int64{}, [][3]int64{}
			all := want.totals()
			from, to := all[r.IntN(len(all))].WindowStart+r.Int64N(2), all[r.IntN(len(all))].WindowStart+r.Int64N(2)
			for _, total := range slices.DeleteFunc(all, want.expired) {
				if wantKept[total.key()] = total.Total; total.Word == "bc" && total.WindowStart >= from && total.WindowStart < to {
					wantRange = append(wantRange, [3]int64{total.WindowStart, total.WindowEnd, total.Total})
				}
			}
			equal(t, "the state", wantKept, kept)
			equal(t, "stored keys, with tombstones", len(wantKept), len(stored(t, w.state("totals"))))
			var gotRange [][3]int64
			must(t, json.NewDecoder(strings.NewReader(ask(t, job, "range", fmt.Sprintf(`{"word":"bc","from":%d,"to":%d}`, from, to)))).Decode(&gotRange))
			equal(t, "the range", wantRange, gotRange)

			w.ends = true
			w.settle(t)
			var closed []windowTotal
			for txid := int64(1); txid <= w.txid; txid++ {
				closed = append(closed, w.closed[txid]...)
			}
			equal(t, "all that closed", slices.DeleteFunc(want.totals(), func(total windowTotal) bool {
				return w.window.ByCount && total.WindowEnd > want.clock()
			}), sortedTotals(closed))
		})
	}
}

const windowSeeds = 40
