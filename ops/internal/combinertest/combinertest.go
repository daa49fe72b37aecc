// Package combinertest runs a combiner as the engine may: in chunks of any size, on several workers, and through a
// state's JSON. Rows are structs, with a member for each field that the combiner reads.
package combinertest

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A Run is one way to cut up the work, chosen by its seed.
type Run[Row any] struct {
	T        testing.TB
	Combiner ops.Combiner
	// Key gives a row's group. Without it there is one, named "".
	Key  func(Row) string
	Seed uint64
	// Grew adds up what the mergers have reported.
	Grew int
}

// A table is totals by key.
type table struct {
	keys   []string
	totals *tuple.Column
	merger ops.Merger
}

func (r *Run[Row]) merge(into *table, keys []string, values *tuple.Column) error {
	m := ops.Merge{Values: values, Totals: into.totals, Known: len(into.keys), Row: -1}
	for _, key := range keys {
		if !slices.Contains(into.keys, key) {
			into.keys = append(into.keys, key)
			into.totals.AppendZeros(1)
		}
		m.Groups = append(m.Groups, int32(slices.Index(into.keys, key)))
	}
	if len(keys) == 0 {
		return nil
	}
	err := into.merger(r.T.Context(), &m)
	r.Grew += m.Grew
	return err
}

func (r *Run[Row]) newTable() *table {
	return &table{totals: r.Combiner.Init.Out.Columns()[0], merger: r.Combiner.NewMerger()}
}

func (r *Run[Row]) batch(rows []Row) (*table, error) {
	init := r.Combiner.Init
	binding, err := tuple.BindStruct[Row]()
	if init.Err != nil || err != nil {
		r.T.Fatal(init.Err, err)
	}
	random, kernel, out := rand.New(rand.NewPCG(r.Seed, 0)), init.New(), init.Out.Columns()
	rows = slices.Clone(rows)
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	workers := []*table{r.newTable(), r.newTable(), r.newTable()}[:1+random.IntN(3)]
	for chunk := range slices.Chunk(rows, 1+random.IntN(len(rows)/4+1)) {
		columns, keys := binding.Schema().Columns(), make([]string, len(chunk))
		binding.Store(columns, chunk)
		call := ops.Call{Rows: len(chunk), Out: out, Row: -1}
		for _, in := range init.In {
			call.In = append(call.In, columns[binding.Schema().Index(in.Name)])
		}
		for i := 0; r.Key != nil && i < len(chunk); i++ {
			keys[i] = r.Key(chunk[i])
		}
		out[0].Reset()
		reuse := lend(call.In, init.Borrows)
		if err := kernel(r.T.Context(), &call); err != nil {
			return nil, err
		}
		if err := r.merge(workers[random.IntN(len(workers))], keys, out[0]); err != nil {
			return nil, err
		}
		reuse()
	}
	final := r.newTable()
	for _, worker := range workers {
		if err := r.merge(final, worker.keys, worker.totals); err != nil {
			return nil, err
		}
	}
	return final, nil
}

// lend moves a borrower's strings into buffers, which reuse overwrites.
func lend(columns []*tuple.Column, borrows bool) (reuse func()) {
	var buffers [][]byte
	for _, column := range columns {
		if borrows && column.Type().Kind() == reflect.String {
			texts := tuple.Values[string](column)
			for i, text := range texts {
				buffer := []byte(text)
				texts[i], buffers = unsafe.String(unsafe.SliceData(buffer), len(buffer)), append(buffers, buffer)
			}
		}
	}
	return func() {
		for _, buffer := range buffers {
			clear(buffer)
		}
	}
}

// Aggregate gives each group's result rows for one batch, with nil for null.
func (r *Run[Row]) Aggregate(rows []Row) (map[string][][]any, error) {
	final, err := r.batch(rows)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 && r.Key == nil {
		final.keys = []string{""}
		if final.totals.AppendZeros(1); !r.Combiner.ZeroIfEmpty {
			final.totals.SetNull(0)
		}
	}
	call := ops.Call{Rows: len(final.keys), In: []*tuple.Column{final.totals}, Row: -1}
	if complete := r.Combiner.Complete; complete.New != nil && call.Rows > 0 {
		call.Out = complete.Out.Columns()
		if err := complete.New()(r.T.Context(), &call); err != nil {
			return nil, err
		}
	} else {
		for call.Out = call.In; len(call.From) < call.Rows; {
			call.From = append(call.From, int32(len(call.From)))
		}
	}
	results := map[string][][]any{}
	for i, group := range call.From {
		row := make([]any, len(call.Out))
		for j, column := range call.Out {
			if !column.IsNull(i) {
				row[j] = column.Value(i).Interface()
			}
		}
		results[final.keys[group]] = append(results[final.keys[group]], row)
	}
	return results, nil
}

// Persist merges one batch into a state, which holds JSON by key.
func (r *Run[Row]) Persist(state map[string]string, rows []Row) error {
	final, err := r.batch(rows)
	if err != nil {
		return err
	}
	stored := &table{totals: tuple.NewColumn(r.Combiner.Stored().Type), merger: r.Combiner.NewMerger()}
	codec, err := states.Map{}.Codec(stored.totals.Type())
	if err != nil {
		return err
	}
	if r.Combiner.Fold != nil {
		stored.merger = r.Combiner.Fold.NewMerger()
	}
	for key, text := range state {
		stored.totals.AppendZeros(1)
		if err := codec.Decode([]byte(text), stored.totals, len(stored.keys)); err != nil {
			return err
		}
		stored.keys = append(stored.keys, key)
	}
	if err := r.merge(stored, final.keys, final.totals); err != nil {
		return err
	}
	for row, key := range stored.keys {
		text, err := codec.Encode(nil, stored.totals, row)
		if err != nil {
			return err
		}
		state[key] = string(text)
	}
	return nil
}

// Steady gives a function that takes the rows in as one chunk, into one group that has had them before.
func (r *Run[Row]) Steady(rows []Row) func() {
	binding, _ := tuple.BindStruct[Row]()
	init, columns := r.Combiner.Init, binding.Schema().Columns()
	binding.Store(columns, rows)
	call := &ops.Call{Rows: len(rows), Out: init.Out.Columns()}
	for _, in := range init.In {
		call.In = append(call.In, columns[binding.Schema().Index(in.Name)])
	}
	ctx, kernel, into := r.T.Context(), init.New(), r.newTable()
	into.totals.AppendZeros(1)
	merge := &ops.Merge{Values: call.Out[0], Groups: make([]int32, len(rows)), Totals: into.totals}
	step := func() {
		call.Out[0].Reset()
		if kernel(ctx, call) != nil || into.merger(ctx, merge) != nil {
			r.T.Error("a chunk failed")
		}
		merge.Known = 1
	}
	step()
	return step
}
