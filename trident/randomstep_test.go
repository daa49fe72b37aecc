package trident_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// A randomStep adds a step after a point, to the topology and to the reference. It gives nil if it does not fit there.
type randomStep func(*sketch, *point) *point

// rowSteps mean the same wherever the batches end.
var rowSteps = []randomStep{
	mapping(func(s string) string { return s[len(s)/2:] }),
	mapping(func(s string) int64 { return int64(len(s)) }),
	mapping(func(s string) []byte { return []byte(s) }),
	mapping(func(b []byte) []byte { return b[:(len(b)+1)/2] }),
	mapping(func(b []byte) string { return string(b) }),
	mapping(func(n int64) int64 { return n % 3 }),
	mapping(func(n int64) string { return fmt.Sprint("n:", n%4, " a") }),
	nulling(func(n int64) bool { return n%3 == 0 }),
	nulling(func(s string) bool { return s == "" }),
	flatMapping(func(n int64) []int64 { return []int64{n, n + 1}[:(n%3+3)%3] }),
	flatMapping(func(b []byte) [][]byte { return bytes.SplitN(b, []byte(" "), 2) }),
	filtering(func(n int64) bool { return n%4 != 1 }),
	filtering(func(s string) bool { return len(s)%3 != 2 }),
	filtering(func(b []byte) bool { return !bytes.HasPrefix(b, []byte("b")) }),
	splitting, splitting, shouting, shouting, pairing, decoding, droppingNulls, projecting, projecting,
}

// batchSteps depend on where the batches end.
var batchSteps = []randomStep{aggregating, aggregating, querying}

func pointerTo[T any](value any) *T {
	if value == nil {
		return nil
	}
	return new(value.(T))
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func valueOf[T any](r row, name string) T { return orZero(pointerTo[T](r[name])) }

func specOf[T any](name string) tuple.Spec { return trident.Field[T](name).Spec() }

// mapping reads null as zero, and so do the other steps.
func mapping[A, B any](f func(A) B) randomStep {
	return func(s *sketch, p *point) *point {
		in, ok := pickField[A](s, p)
		if !ok {
			return nil
		}
		out := trident.Field[B](s.outputName(p, in.Name))
		fn := ops.Map(trident.Field[A](in.Name), out, f)
		if in.Nullable {
			fn = ops.Map(trident.Field[*A](in.Name), out, func(a *A) B { return f(orZero(a)) })
		}
		return p.each(fn, perRow(func(r row) []row { return []row{r.with(string(out), f(valueOf[A](r, in.Name)))} }))
	}
}

func nulling[A any](isNull func(A) bool) randomStep {
	return func(s *sketch, p *point) *point {
		in, ok := pickField[A](s, p)
		if !ok {
			return nil
		}
		out := s.outputName(p, in.Name)
		fn := ops.Map(trident.Field[*A](in.Name), trident.Field[*A](out), func(a *A) *A {
			if isNull(orZero(a)) {
				return nil
			}
			return a
		})
		return p.each(fn, perRow(func(r row) []row {
			if isNull(valueOf[A](r, in.Name)) {
				return []row{r.with(out, nil)}
			}
			return []row{r.with(out, r[in.Name])}
		}))
	}
}

func spreading[A any](in, out string, f func(A) []A) transform {
	return perRow(func(r row) (rows []row) {
		for _, value := range f(valueOf[A](r, in)) {
			rows = append(rows, r.with(out, value))
		}
		return rows
	})
}

func flatMapping[A any](f func(A) []A) randomStep {
	return func(s *sketch, p *point) *point {
		in, ok := pickField[A](s, p)
		if !ok {
			return nil
		}
		out := s.outputName(p, in.Name)
		fn := ops.FlatMap(trident.Field[*A](in.Name), trident.Field[A](out), func(a *A) []A { return f(orZero(a)) })
		return p.each(fn, spreading(in.Name, out, f))
	}
}

func filtering[A any](keep func(A) bool) randomStep {
	return func(s *sketch, p *point) *point {
		in, ok := pickField[A](s, p)
		if !ok {
			return nil
		}
		fn := ops.Filter(trident.Field[A](in.Name), keep)
		if in.Nullable {
			fn = ops.Filter(trident.Field[*A](in.Name), func(a *A) bool { return keep(orZero(a)) })
		}
		return p.each(fn, keeping(func(r row) bool { return keep(valueOf[A](r, in.Name)) }))
	}
}

func droppingNulls(s *sketch, p *point) *point { return p.withoutNulls(pick(s, p.fields)) }

func (p *point) withoutNulls(field tuple.Spec) *point {
	if !field.Nullable {
		return p
	}
	return p.each(ops.FilterNull(ref(field)), keeping(func(r row) bool { return r[field.Name] != nil }))
}

func splitting(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok {
		return nil
	}
	out := s.outputName(p, in.Name)
	return p.withoutNulls(in).each(ops.Split(trident.Field[string](in.Name), trident.Field[string](out)), spreading(in.Name, out, strings.Fields))
}

// shouting is a user's own kernel, whose outputs lie in a buffer that it overwrites at its next call. It may make short
// ones null, and leave a value under the null.
func shouting(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok {
		return nil
	}
	in.Nullable = true
	out := specOf[string](s.outputName(p, in.Name))
	out.Nullable = s.IntN(3) > 0
	isNull := func(text string) bool { return out.Nullable && len(text) < 3 }
	fn := ops.Function{Name: "Shout", In: tuple.Schema{in}, Out: tuple.Schema{out}, Shape: ops.OneToOne, Pure: true, Borrows: true}
	fn.New = func() ops.Kernel {
		var buffer []byte
		return func(_ context.Context, call *ops.Call) error {
			scribble(buffer)
			if buffer = buffer[:0]; call.Out[0] == nil {
				return nil
			}
			for row, text := range tuple.Values[string](call.In[0]) {
				if call.In[0].IsNull(row) {
					text = ""
				}
				tuple.Extend[string](call.Out[0], 1)[0] = lendText(&buffer, text+"!")
				if isNull(text) {
					call.Out[0].SetNull(row)
				}
			}
			return nil
		}
	}
	return p.each(fn, perRow(func(r row) []row {
		if text := valueOf[string](r, in.Name); !isNull(text) {
			return []row{r.with(out.Name, text+"!")}
		}
		return []row{r.with(out.Name, nil)}
	}))
}

func lendText(buffer *[]byte, text string) string {
	*buffer = append(*buffer, text...)
	return unsafe.String(unsafe.SliceData((*buffer)[len(*buffer)-len(text):]), len(text))
}

type pair struct {
	Text   *string
	Number *int64
}

// pairing is a function of two fields that yields two.
func pairing(s *sketch, p *point) *point {
	text, hasText := pickField[string](s, p)
	number, hasNumber := pickField[int64](s, p)
	if !hasText || !hasNumber {
		return nil
	}
	fn := ops.Func(func(in pair) (pair, error) {
		return pair{in.Text, new(orZero(in.Number) + int64(len(orZero(in.Text))))}, nil
	})
	first := s.outputName(p, number.Name)
	second := s.outputName(p, text.Name, first)
	fn.In[0].Name, fn.In[1].Name, fn.Out[0].Name, fn.Out[1].Name = text.Name, number.Name, first, second
	return p.each(fn, perRow(func(r row) []row {
		return []row{r.with(first, r[text.Name]).with(second, valueOf[int64](r, number.Name)+int64(len(valueOf[string](r, text.Name))))}
	}))
}

// decoding goes through JSON, whose decoder leaves out what nothing reads.
func decoding(s *sketch, p *point) *point {
	in, ok := pickField[string](s, p)
	if !ok || p.fields.Index("text") >= 0 || p.fields.Index("number") >= 0 {
		return nil
	}
	document := s.outputName(p, in.Name)
	encode := func(text *string) string { return asJSON(row{"text": text, "number": len(orZero(text))}) }
	return p.
		each(ops.Map(trident.Field[*string](in.Name), trident.Field[string](document), encode), perRow(func(r row) []row {
			return []row{r.with(document, encode(pointerTo[string](r[in.Name]))).with("text", r[in.Name])}
		})).
		each(ops.JSON[pair](trident.Field[string](document)), perRow(func(r row) []row {
			return []row{r.with("number", int64(len(valueOf[string](r, "text"))))}
		}))
}

func projecting(s *sketch, p *point) *point {
	return p.project(s.someFields(p, 1+s.IntN(len(p.fields))))
}

func (p *point) project(fields tuple.Schema) *point {
	return p.then(p.stream.Project(refs(fields)...), fields, slices.Clone[[]row])
}

// An aggregator is a stream, grouped or not.
type aggregator interface {
	Aggregate(ops.Combiner) *trident.Stream
	PartitionAggregate(ops.Combiner) *trident.Stream
	PersistAggregate(states.Map, ops.Combiner) *trident.State
}

func (p *point) groupBy(key tuple.Schema) aggregator {
	if len(key) == 0 {
		return p.stream
	}
	return p.stream.GroupBy(ref(key[0]), refs(key[1:])...)
}

func (s *sketch) someKey(p *point) tuple.Schema {
	if i := p.fields.Index(p.recent); i >= 0 && s.IntN(2) == 0 {
		return tuple.Schema{p.fields[i]}
	}
	return s.someFields(p, pick(s, []int{0, 1, 1, 1, 2, 2, 3}))
}

func add(a, b any) any { return a.(int64) + b.(int64) }

// combiner picks one, and gives the point to apply it at.
func (s *sketch) combiner(p *point, result string) (*point, ops.Combiner, fold) {
	if in, ok := pickField[int64](s, p); ok && s.IntN(2) == 0 {
		f := fold{func(r row) any { return valueOf[int64](r, in.Name) }, add, int64(0)}
		if s.IntN(3) > 0 {
			return p.withoutNulls(in), ops.Sum(trident.Field[int64](in.Name), trident.Field[int64](result)), f
		}
		reducer := ops.Reduce(trident.Field[int64](result), func() int64 { return 0 },
			func(sum int64, r struct{ N *int64 }) (int64, error) { return sum + orZero(r.N), nil })
		reducer.Init.In[0].Name = in.Name
		return p, reducer, f
	}
	if in, ok := pickField[string](s, p); ok && s.IntN(2) == 0 {
		greater := func(a, b string) string { return max(a, b) }
		return p, ops.Combine(trident.Field[*string](in.Name), trident.Field[string](result), orZero, greater),
			fold{func(r row) any { return valueOf[string](r, in.Name) }, func(a, b any) any { return max(a.(string), b.(string)) }, nil}
	}
	return p, ops.Count(trident.Field[int64](result)), fold{func(row) any { return int64(1) }, add, int64(0)}
}

// resultOf is the field that a combiner gives for a batch.
func resultOf(c ops.Combiner, f fold, key tuple.Schema) tuple.Spec {
	result := c.Stored()
	result.Nullable = len(key) == 0 && f.empty == nil
	return result
}

func aggregating(s *sketch, p *point) *point {
	key := s.someKey(p)
	p, combiner, f := s.combiner(p, s.outputName(&point{fields: key}, ""))
	result := resultOf(combiner, f, key)
	next := p.then(p.groupBy(key).Aggregate(combiner), append(key, result), f.aggregating(key.Names(), result.Name))
	next.recent, next.records = next.fields[0].Name, false
	return next
}

func querying(s *sketch, p *point) *point {
	if len(s.tables) == 0 {
		return nil
	}
	table, key := pick(s, s.tables), tuple.Schema{}
	for _, want := range table.key {
		field, ok := s.fieldLike(p, want)
		if !ok {
			return nil
		}
		key = append(key, field)
	}
	out := s.outputName(p, "")
	query := getBy[int64](out, key)
	if table.value.Type != query.Value {
		query = getBy[string](out, key)
	}
	return p.then(p.stream.StateQuery(table.state, query), slices.Concat(p.fields, query.Function.Out),
		perRow(func(r row) []row { return []row{r.with(out, table.want[r.key(key.Names())])} }))
}

func getBy[V any](out string, key tuple.Schema) ops.Query {
	if len(key) == 0 {
		return ops.SnapshotGet(trident.Field[V](out))
	}
	return ops.MapGetBy(trident.Field[V](out), refs(key)...)
}

// A ref is a field whose type is known only at run time.
type ref tuple.Spec

func (r ref) Spec() tuple.Spec { return tuple.Spec{Name: r.Name, Type: r.Type} }

func refs(fields tuple.Schema) (all []tuple.Ref) {
	for _, field := range fields {
		all = append(all, ref(field))
	}
	return all
}
