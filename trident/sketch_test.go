package trident_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// A sketch is a random topology with its input, and the same steps for the reference evaluator.
type sketch struct {
	*rand.Rand
	top *trident.Topology
	// uncut says that no step depends on where the batches end.
	uncut bool
	// large says that some batches have more rows and keys than a chunk takes, so no step may square their number.
	large bool
	// flaky says that batches fail and are tried again, and skips that bad records are skipped.
	flaky, skips bool
	// bad counts the reference's bad records, and letters has those of the batch at hand.
	bad     int64
	letters []row
	// squared says that a step has multiplied the rows already.
	squared   bool
	store     *steeredStore
	forks     []*point
	spouts    []*steeredSpout[record]
	streams   reference
	tables    []*table
	sinks     []*sink
	functions []*function
}

// A point is a place in a stream, with the fields that it has.
type point struct {
	stream *trident.Stream
	fields tuple.Schema
	steps  *reference
	step   int
	// recent is the field last written or grouped by. Steps favour it, so that they bear on each other.
	recent string
	// records says that each row comes from one record, so a bad one can be skipped.
	records bool
}

type table struct {
	states.Map
	state *trident.State
	key   tuple.Schema
	value tuple.Spec
	want  map[string]any
	keys  map[string][]any // the fields of each key in want
}

// A sink is a user's function that keeps what it is given, without a copy.
type sink struct {
	mu        sync.Mutex
	want, got [][]any
}

type function struct {
	name  string
	steps reference
	reply []string
}

type record struct {
	A string
	B *string
	C int64
	D *int64
	E []byte
}

func (r record) row() row {
	boxed := row{"a": r.A, "b": nil, "c": r.C, "d": nil, "e": r.E}
	if r.B != nil {
		boxed["b"] = *r.B
	}
	if r.D != nil {
		boxed["d"] = *r.D
	}
	return boxed
}

func lendRecords(records []record) (lent []record, buffer []byte) {
	buffer = make([]byte, 0, 64*len(records))
	for _, r := range records {
		if r.A = lendText(&buffer, r.A); r.B != nil {
			r.B = new(lendText(&buffer, *r.B))
		}
		buffer = append(buffer, r.E...)
		r.E = buffer[len(buffer)-len(r.E):]
		lent = append(lent, r)
	}
	return lent, buffer
}

func newSketch(seed uint64) *sketch {
	s := &sketch{Rand: rand.New(rand.NewPCG(seed, 0)), top: trident.NewTopology("random")}
	s.uncut, s.large, s.flaky, s.skips = s.IntN(3) == 0, s.IntN(30) == 0, s.IntN(4) == 0, s.IntN(2) == 0
	steps := slices.Concat(rowSteps, wideRowSteps)
	if !s.uncut {
		steps = slices.Concat(steps, batchSteps, batchSteps, batchSteps, wideBatchSteps)
	}
	s.store = newSteeredStore(3)
	stores := []states.Store{new(states.Memory), s.store}
	// The dead letters are begun before the steps that add to them, and some functions before the states that they read.
	var letters *trident.Stream
	if s.skips && s.IntN(3) > 0 {
		letters = s.top.DeadLetters(1).Project(trident.DeadStream, trident.DeadPlace, trident.DeadRecord)
	} else if s.skips {
		s.top.SkipBadRecords(1)
	}
	var requests []*point
	for range s.IntN(2) {
		requests = append(requests, s.newRequest())
	}
	for branch := range 1 + s.IntN(4) {
		var p *point
		// After a failure, one stream's batch may meet another batch of a second stream than it did before.
		if branch == 0 || s.IntN(3) == 0 && (s.uncut || !s.flaky) {
			p = s.newStream()
		} else {
			p = pick(s, s.forks)
		}
		path := s.walk(p, steps)
		s.forks = append(s.forks, path...)
		s.end(path[len(path)-1], pick(s, stores))
	}
	if letters != nil {
		s.streams = append(s.streams, referenceStep{apply: func([][]row) []row { return s.letters }})
		p := &point{stream: letters, fields: tuple.SchemaOf(trident.DeadStream, trident.DeadPlace, trident.DeadRecord), steps: &s.streams, step: len(s.streams) - 1}
		s.persistBy(p, p.fields, s.store)
		path := s.walk(p, rowSteps)
		s.end(path[len(path)-1], pick(s, stores))
	}
	for range s.IntN(2) {
		requests = append(requests, s.newRequest())
	}
	for i, p := range requests {
		path := s.walk(p, slices.Concat(rowSteps, wideRowSteps, batchSteps, wideBatchSteps, slices.Repeat([]randomStep{querying}, 16)))
		s.functions[i].reply = path[len(path)-1].fields.Names()
	}
	return s
}

// end uses no sink where batches fail, since it would see their rows twice.
func (s *sketch) end(p *point, store states.Store) {
	if s.IntN(4) == 0 && !s.flaky {
		s.sink(p)
	} else {
		s.persist(p, store)
	}
}

func (s *sketch) inRequest(p *point) bool { return p.steps != &s.streams }

func (s *sketch) newRequest() *point {
	f := &function{name: fmt.Sprint("f", len(s.functions)), steps: reference{{}}}
	s.functions = append(s.functions, f)
	return splitting(s, &point{stream: s.top.NewDRPCStream(f.name), fields: tuple.SchemaOf(trident.Args), steps: &f.steps})
}

func (s *sketch) walk(p *point, steps []randomStep) []*point {
	path := []*point{p}
	for range s.IntN(7) {
		if next := pick(s, steps)(s, p); next != nil {
			p, path = next, append(path, next)
		}
	}
	return path
}

func (s *sketch) newStream() *point {
	binding, _ := tuple.BindStruct[record]()
	spout := &steeredSpout[record]{kind: spouts.Transactional, binding: binding, uncut: s.uncut}
	if spout.borrows = s.IntN(4) > 0; spout.borrows {
		spout.lend = lendRecords
	}
	for range 1 + s.IntN(3) {
		batch := make([]record, pick(s, []int{0, 1, 5, 20, 40}))
		if s.large && len(s.spouts) == 0 && len(spout.batches) == 0 {
			batch = make([]record, 3*spouts.ChunkRows)
		}
		for i := range batch {
			batch[i] = record{A: s.text(), C: s.Int64N(int64(len(batch)*4)) - 2, E: []byte(s.text())}
			if s.IntN(3) > 0 {
				batch[i].B = new(s.text())
			}
			if s.IntN(3) > 0 {
				batch[i].D = new(s.Int64N(3))
			}
		}
		spout.batches = append(spout.batches, batch)
	}
	s.spouts, s.streams = append(s.spouts, spout), append(s.streams, referenceStep{})
	return &point{s.top.NewStream(fmt.Sprint("s", len(s.spouts)), spout), binding.Schema(), &s.streams, len(s.streams) - 1, "a", true}
}

func (s *sketch) text() string {
	words := make([]string, s.IntN(3))
	for i := range words {
		words[i] = pick(s, []string{"a", "b", "cat", "a:b", ":", `\`, `\N`, "0", "null"})
	}
	return strings.Join(words, " ")
}

func (s *sketch) persist(p *point, store states.Store) { s.persistBy(p, s.someKey(p), store) }

func (s *sketch) persistBy(p *point, key tuple.Schema, store states.Store) {
	p, combiner, f := s.combiner(p, s.outputName(&point{fields: key}, ""))
	cache, kind := states.WithCache(pick(s, []int{0, 300, 1 << 20})), pick(s, stateKinds)
	if s.flaky && kind == states.NonTransactional {
		kind = states.Opaque
	}
	t := &table{Map: states.NewMap(store, kind, fmt.Sprint("t", len(s.tables)), cache), key: key, want: map[string]any{}, keys: map[string][]any{}}
	t.state, t.value, s.tables = p.groupBy(key).PersistAggregate(t.Map, combiner), combiner.Stored(), append(s.tables, t)
	written := p.then(nil, append(slices.Clip(key), t.value), func(rows []row) (out []row) {
		f.into(t.want, key.Names(), rows)
		for _, r := range f.aggregating(key.Names(), t.value.Name)(rows) {
			if len(rows) > 0 {
				t.keys[r.key(key.Names())] = r.values(key.Names())
				out = append(out, r.with(t.value.Name, t.want[r.key(key.Names())]))
			}
		}
		return out
	})
	if !s.uncut && s.IntN(4) == 0 {
		written.stream, written.records = t.state.NewValuesStream(), false
		s.forks = append(s.forks, written)
		s.end(written, store)
	}
}

func (s *sketch) sink(p *point) {
	k, fields := new(sink), s.someFields(p, s.IntN(4))
	s.sinks = append(s.sinks, k)
	kernel := func(_ context.Context, call *ops.Call) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		for row := range call.Rows {
			k.got = append(k.got, boxed(call, row))
		}
		return nil
	}
	p.each(ops.Function{Name: "Sink", In: fields, Shape: ops.Selects, New: func() ops.Kernel { return kernel }}, perRow(func(r row) []row {
		k.want = append(k.want, r.values(fields.Names()))
		return nil
	}))
}

func (p *point) then(stream *trident.Stream, fields tuple.Schema, apply transform) *point {
	return gathering([]*point{p}, stream, fields, func(inputs [][]row) []row { return apply(inputs[0]) })
}

func gathering(inputs []*point, stream *trident.Stream, fields tuple.Schema, apply func([][]row) []row) *point {
	p, step, records := inputs[0], referenceStep{apply: apply}, true
	for _, input := range inputs {
		step.inputs, records = append(step.inputs, input.step), records && input.records
	}
	*p.steps = append(*p.steps, step)
	return &point{stream, fields, p.steps, len(*p.steps) - 1, p.recent, records}
}

func (p *point) each(f ops.Function, apply transform) *point {
	fields := slices.Clone(p.fields)
	for _, out := range f.Out {
		if i := fields.Index(out.Name); i >= 0 {
			fields[i] = out
		} else {
			fields = append(fields, out)
		}
	}
	next := p.then(p.stream.Each(f), fields, apply)
	if len(f.Out) > 0 {
		next.recent = f.Out[0].Name
	}
	return next
}

func pick[T any](s *sketch, choices []T) T { return choices[s.IntN(len(choices))] }

func pickField[T any](s *sketch, p *point) (tuple.Spec, bool) { return s.fieldLike(p, specOf[T]("")) }

func (s *sketch) fieldLike(p *point, like tuple.Spec) (tuple.Spec, bool) {
	fits := slices.DeleteFunc(slices.Clone(p.fields), func(field tuple.Spec) bool { return field.Type != like.Type })
	if len(fits) == 0 {
		return tuple.Spec{}, false
	}
	if i := fits.Index(p.recent); i >= 0 && s.IntN(2) == 0 {
		return fits[i], true
	}
	return pick(s, fits), true
}

func (s *sketch) someFields(p *point, n int) (fields tuple.Schema) {
	for _, i := range s.Perm(len(p.fields))[:min(n, len(p.fields))] {
		fields = append(fields, p.fields[i])
	}
	return slices.Clip(fields)
}

// outputName replaces the input, or takes the first free name, which a field that was dropped may have had.
func (s *sketch) outputName(p *point, input string, taken ...string) string {
	if input != "" && s.IntN(2) == 0 {
		return input
	}
	for letter := 'a'; ; letter++ {
		if name := string(letter); p.fields.Index(name) < 0 && !slices.Contains(taken, name) {
			return name
		}
	}
}
