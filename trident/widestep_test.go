package trident_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// These random steps move rows between partitions and streams, or out of them. Each means the same for any number of
// partitions, and wideRowSteps also wherever the batches end.
var (
	wideRowSteps = []randomStep{
		repartitioning, repartitioning, repartitioning, broadcasting, replacing, lookingUp, merging, merging, bolting, bolting,
		rejecting, rejecting, rejecting, rejectingNulls, rejectingNulls,
	}
	wideBatchSteps = []randomStep{joining, joining, joining, multiReducing, multiReducing, chaining, countingTwice, listingDistinct, listingEntries}
)

func (p *point) moved(stream *trident.Stream) *point {
	return p.then(stream, p.fields, slices.Clone[[]row])
}

func repartitioning(s *sketch, p *point) *point {
	stream, key := p.stream, s.someFields(p, 1+s.IntN(2))
	switch s.IntN(7) {
	case 0:
		stream = stream.Shuffle()
	case 1:
		stream = stream.Global()
	case 2:
		stream = stream.BatchGlobal()
	case 3:
		in, ok := pickField[int64](s, p)
		if !ok {
			return nil
		}
		stream = stream.Each(ops.Map(trident.Field[*int64](in.Name), "to", func(n *int64) int { return int(orZero(n)) })).
			Partition("to").Project(refs(p.fields)...)
	case 4, 5:
		stream = stream.PartitionBy(ref(key[0]), refs(key[1:])...)
	}
	if stream == p.stream || s.IntN(2) == 0 {
		stream = stream.ParallelismHint(1 + s.IntN(4))
	}
	next := p.moved(stream)
	next.recent = key[0].Name
	return next
}

// broadcasting ends with a shuffle, so that no later hint changes the number of copies.
func broadcasting(s *sketch, p *point) *point {
	copies := 2
	if s.inRequest(p) {
		copies = 1
	}
	return p.then(p.stream.Broadcast().ParallelismHint(2).Shuffle(), p.fields, func(rows []row) []row { return slices.Repeat(rows, copies) })
}

func replacing(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok {
		return nil
	}
	out := pick(s, p.fields).Name
	fn := ops.Map(trident.Field[*string](in.Name), trident.Field[string](out), func(text *string) string { return orZero(text) + "?" })
	return p.then(p.stream.Map(fn), fn.Out, perRow(func(r row) []row { return []row{r.with(out, valueOf[string](r, in.Name)+"?")} }))
}

func lookingUp(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok {
		return nil
	}
	known, out := map[string]int64{"": 0, "a": 1, `\N`: 2, "a:b": 3}, s.outputName(p, "")
	query := ops.MapGetBy(trident.Field[int64](out), ref(in))
	stream := p.stream.StateQuery(s.top.NewStaticState(ops.StaticMap("known", known)), query)
	return p.then(stream, slices.Concat(p.fields, query.Function.Out), perRow(func(r row) []row {
		if n, found := known[valueOf[string](r, in.Name)]; found && r[in.Name] != nil {
			return []row{r.with(out, n)}
		}
		return []row{r.with(out, nil)}
	}))
}

// skipping is the reference's way with bad records.
func (s *sketch) skipping(isBad func(row) bool) transform {
	return keeping(func(r row) bool {
		if !isBad(r) {
			return true
		}
		s.bad, s.letters = s.bad+1, append(s.letters, r["@"].(func() row)())
		return false
	})
}

func rejecting(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok || !s.skips || !p.records {
		return nil
	}
	field := trident.Field[*string](in.Name)
	check := func(text *string) (*string, error) {
		if len(orZero(text))%3 == 1 {
			return new("spoilt"), ops.Reject(errors.New("no"))
		}
		return text, nil
	}
	fn := ops.TryMap(field, field, check)
	if s.IntN(2) == 0 {
		fn = ops.FlatFunc(func(_ context.Context, r struct{ Text *string }, emit func(struct{})) error {
			emit(struct{}{})
			_, err := check(r.Text)
			return err
		})
		fn.In[0].Name = in.Name
	}
	return p.each(fn, s.skipping(func(r row) bool { return len(valueOf[string](r, in.Name))%3 == 1 }))
}

func rejectingNulls(s *sketch, p *point) *point {
	in, ok := pickField[int64](s, p)
	if !ok || !s.skips || !p.records {
		return nil
	}
	field := trident.Field[int64](in.Name)
	fn := pick(s, []ops.Function{ops.Map(field, field, func(n int64) int64 { return n }), ops.Filter(field, func(int64) bool { return true })})
	return p.each(fn, s.skipping(func(r row) bool { return r[in.Name] == nil }))
}

// sibling is an earlier point of any stream, or a new branch from p. The caller must use it.
func (s *sketch) sibling(p *point) *point {
	if len(s.forks) > 0 && !s.inRequest(p) && s.IntN(3) > 0 {
		return pick(s, s.forks)
	}
	if next := pick(s, rowSteps)(s, p); next != nil {
		return next
	}
	return p
}

func merging(s *sketch, p *point) *point {
	other := s.sibling(p)
	var shared tuple.Schema
	for _, field := range p.fields {
		if at := other.fields.Index(field.Name); at >= 0 && other.fields[at].Type == field.Type {
			field.Nullable = field.Nullable || other.fields[at].Nullable
			shared = append(shared, field)
		}
	}
	if len(shared) == 0 && slices.Contains(s.forks, other) {
		return nil
	} else if len(shared) == 0 {
		return other
	}
	other = other.project(shared)
	return gathering([]*point{p, other}, s.top.Merge(p.stream, other.stream), shared, func(in [][]row) []row { return slices.Concat(in...) })
}

// keyedSides gives two or three points, each with a key of the same types. Where one has no such fields, no side has a key.
func (s *sketch) keyedSides(p *point) (sides []*point, keys []tuple.Schema) {
	sides, keys = []*point{p}, []tuple.Schema{s.someFields(p, pick(s, []int{1, 1, 1, 2}))}
	fits := true
	for range pick(s, []int{1, 1, 1, 2}) {
		side, key := s.sibling(p), tuple.Schema{}
		for _, like := range keys[0] {
			field, ok := s.fieldLike(side, like)
			if at := side.fields.Index(like.Name); at >= 0 && side.fields[at].Type == like.Type && s.IntN(3) > 0 {
				field = side.fields[at]
			}
			fits, key = fits && ok && key.Index(field.Name) < 0, append(key, field)
		}
		sides, keys = append(sides, side), append(keys, key)
	}
	if !fits {
		clear(keys)
	}
	return sides, keys
}

func sharedKey(keys []tuple.Schema) tuple.Schema {
	fields := slices.Clone(keys[0])
	for _, key := range keys {
		for i := range key {
			fields[i].Nullable = fields[i].Nullable || key[i].Nullable
		}
	}
	return fields
}

func joining(s *sketch, p *point) *point {
	if s.large || s.squared {
		return nil
	}
	s.squared = true
	points, keys := s.keyedSides(p)
	fields := sharedKey(keys)
	var sides []trident.Side
	var want []joinSide
	for i, key := range keys {
		// Only two sides have many rows for a key, and one if there is no key.
		if i == 2 || i == 1 && len(key) == 0 {
			result := fmt.Sprint("j", len(*p.steps))
			at, combiner, f := s.combiner(points[i], result)
			points[i] = at.then(at.groupBy(key).Aggregate(combiner), append(slices.Clip(key), resultOf(combiner, f, key)), f.aggregating(key.Names(), result))
		}
		others := slices.DeleteFunc(s.someFields(points[i], 3), func(f tuple.Spec) bool { return key.Index(f.Name) >= 0 || fields.Index(f.Name) >= 0 })
		side, expected := points[i].stream.Project(refs(slices.Concat(others, key))...).On(refs(key)...), joinSide{key: key.Names(), others: others.Names()}
		if s.IntN(2) == 0 {
			side, expected.absent = side.Outer(), row{}
			for j := range others {
				others[j].Nullable = true
			}
		}
		sides, want, fields = append(sides, side), append(want, expected), append(fields, others...)
	}
	next := gathering(points, s.top.Join(sides[0], sides[1], sides[2:]...), fields, func(in [][]row) []row { return joined(want, in) })
	next.recent, next.records = fields[0].Name, false
	return next
}

// multiReducing gives, for each key, the sides' results as JSON.
func multiReducing(s *sketch, p *point) *point {
	points, keys := s.keyedSides(p)
	var sides []trident.ReducedSide
	var want []joinSide
	var results tuple.Schema
	for i, key := range keys {
		result := fmt.Sprint("r", len(*p.steps))
		at, combiner, f := s.combiner(points[i], result)
		side := joinSide{key.Names(), []string{result}, row{}}
		if combiner.ZeroIfEmpty && combiner.Fold == nil {
			side.absent[result] = f.empty
		}
		points[i] = at.then(nil, nil, f.aggregating(key.Names(), result))
		sides, want = append(sides, at.stream.On(refs(key)...).Reduce(combiner)), append(want, side)
		results = append(results, tuple.Spec{Name: result, Type: combiner.Stored().Type, Nullable: true})
	}
	out := specOf[string](s.outputName(&point{fields: keys[0]}, ""))
	fn := ops.Function{Name: "Show", In: results, Out: tuple.Schema{out}, Shape: ops.OneToOne, New: func() ops.Kernel {
		return func(_ context.Context, call *ops.Call) error {
			for i := 0; i < call.Rows && call.Out[0] != nil; i++ {
				tuple.Extend[string](call.Out[0], 1)[0] = asJSON(boxed(call, i))
			}
			return nil
		}
	}}
	next := gathering(points, s.top.MultiReduce(fn, sides[0], sides[1], sides[2:]...), append(sharedKey(keys), out), func(in [][]row) []row {
		return perRow(func(r row) []row { return []row{r.with(out.Name, asJSON(r.values(results.Names())))} })(joined(want, in))
	})
	next.records = false
	return next
}

func boxed(call *ops.Call, row int) []any {
	values := make([]any, len(call.In))
	for i, column := range call.In {
		if !column.IsNull(row) {
			values[i] = column.Value(row).Interface()
		}
	}
	return values
}

func chaining(s *sketch, p *point) *point {
	key := s.someKey(p)
	first := s.outputName(&point{fields: key}, "")
	second := s.outputName(&point{fields: key}, "", first)
	p, a, foldA := s.combiner(p, first)
	p, b, foldB := s.combiner(p, second)
	fields := slices.Concat(key, tuple.Schema{resultOf(a, foldA, key), resultOf(b, foldB, key)})
	next := p.then(p.groupBy(key).Aggregate(ops.Chain(a, b)), fields, func(in []row) []row {
		rows := foldA.aggregating(key.Names(), first)(in)
		for i, r := range foldB.aggregating(key.Names(), second)(in) {
			rows[i][second] = r[second]
		}
		return rows
	})
	next.records = false
	return next
}

// countingTwice counts in each partition, and adds those counts up.
func countingTwice(s *sketch, p *point) *point {
	key := s.someKey(p)
	result := trident.Field[int64](s.outputName(&point{fields: key}, ""))
	shares := &point{stream: p.groupBy(key).PartitionAggregate(ops.Count(result))}
	f := fold{func(row) any { return int64(1) }, add, int64(0)}
	next := p.then(shares.groupBy(key).Aggregate(ops.Sum(result, result)), append(key, result.Spec()), f.aggregating(key.Names(), string(result)))
	next.records = false
	return next
}

// listingDistinct is an aggregator that gives any number of rows for a group.
func listingDistinct(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	key := s.someKey(p)
	if !ok || key.Index("distinct") >= 0 {
		return nil
	}
	type found struct{ Distinct string }
	distinct := ops.Aggregate(func() map[string]bool { return map[string]bool{} },
		func(seen map[string]bool, r struct{ Text *string }, emit func(found)) (map[string]bool, error) {
			if text := orZero(r.Text); !seen[text] {
				seen[text] = true
				emit(found{text})
			}
			return seen, nil
		}, nil)
	distinct.Init.In[0].Name = in.Name
	fields := slices.Concat(key, tuple.Schema{specOf[string]("distinct")})
	next := p.then(p.groupBy(key).Aggregate(distinct), fields, func(rows []row) []row {
		seen := map[string]row{}
		for _, r := range rows {
			r = r.with("distinct", valueOf[string](r, in.Name))
			seen[r.key(fields.Names())] = r
		}
		return slices.Collect(maps.Values(seen))
	})
	next.records = false
	return next
}

func listingEntries(s *sketch, p *point) *point {
	if len(s.tables) == 0 || s.large || s.squared {
		return nil
	}
	table, out := pick(s, s.tables), s.outputName(p, "")
	s.squared = true
	key := slices.Clone(table.key)
	for i := range key {
		key[i].Name = fmt.Sprint("entry", i)
	}
	query := ops.Entries(trident.Field[int64](out), refs(key)...)
	if table.value.Type != query.Value {
		query = ops.Entries(trident.Field[string](out), refs(key)...)
	}
	return p.then(p.stream.StateQuery(table.state, query), slices.Concat(p.fields, query.Function.Out), perRow(func(r row) (rows []row) {
		for text, values := range table.keys {
			entry := r.with(out, table.want[text])
			for i, field := range key {
				entry[field.Name] = values[i]
			}
			rows = append(rows, entry)
		}
		return rows
	}))
}

type textRow struct{ Text *string }

// A relay is a bolt or an updater that emits its rows, and holds them back as long as it can.
type relay struct{ rows []textRow }

func (r *relay) Execute(_ context.Context, in textRow, _ func(textRow)) error {
	r.rows = append(r.rows, in)
	return nil
}

func (r *relay) Finish(ctx context.Context, emit func(textRow)) error {
	return r.Update(ctx, r.rows, emit)
}

func (*relay) Update(_ context.Context, rows []textRow, emit func(textRow)) error {
	for _, r := range rows {
		emit(r)
	}
	return nil
}

func (*relay) BeginCommit(context.Context, int64) error { return nil }
func (*relay) Commit(context.Context, int64) error      { return nil }

func bolting(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok || s.inRequest(p) {
		return nil
	}
	name, tasks, copies := fmt.Sprint("bolt", len(s.streams)), 1+s.IntN(3), 1
	bolt := ops.Batch(func(ops.Task) ops.BatchBolt[textRow, textRow] { return new(relay) })
	how := s.IntN(6)
	if bolt.Commits = s.IntN(2) == 0; how > 3 {
		bolt = ops.Update(func(_, _ int) ops.Updater[textRow, textRow] { return new(relay) })
	}
	bolt.In[0].Name = in.Name
	var stream *trident.Stream
	if how > 3 {
		stream = p.stream.PartitionPersist(name, bolt)
	} else {
		groupings := []trident.Grouping{p.stream.AllGrouping(), p.stream.ShuffleGrouping(), p.stream.GlobalGrouping(), p.stream.FieldsGrouping(ref(pick(s, p.fields)))}
		if stream = s.top.NewBolt(name, tasks, bolt, groupings[how]); how == 0 {
			copies = tasks
		}
	}
	next := p.then(stream, bolt.Out, perRow(func(r row) []row { return slices.Repeat([]row{{"text": r[in.Name]}}, copies) }))
	next.records = false
	return next
}
