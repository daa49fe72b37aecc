package trident_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The reference evaluator takes one boxed row at a time, and shares no code with the engine.

// A row's values are strings, byte slices, int64s and nil. Under "@" it has the dead letter of its record.
type row map[string]any

func (r row) with(name string, value any) row {
	next := maps.Clone(r)
	next[name] = value
	return next
}

func (r row) values(names []string) []any {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = r[name]
	}
	return values
}

// key is the row's key in a state.
func (r row) key(names []string) string {
	if len(names) == 0 {
		return "$GLOBAL$"
	}
	parts := make([]string, len(names))
	for i, value := range r.values(names) {
		if data, ok := value.([]byte); ok {
			value = string(data)
		}
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(fmt.Sprint(value), `\`, `\\`), ":", `\:`)
		if value == nil {
			parts[i] = `\N`
		}
	}
	return strings.Join(parts, ":")
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A transform is what a step makes of a batch.
type transform func([]row) []row

func perRow(f func(row) []row) transform {
	return func(in []row) (out []row) {
		for _, r := range in {
			out = append(out, f(r)...)
		}
		return out
	}
}

func keeping(keep func(row) bool) transform {
	return func(in []row) []row { return slices.DeleteFunc(slices.Clone(in), func(r row) bool { return !keep(r) }) }
}

// A fold is a combiner. Its value for no rows is empty.
type fold struct {
	init  func(row) any
	merge func(a, b any) any
	empty any
}

func (f fold) into(totals map[string]any, key []string, rows []row) {
	for _, r := range rows {
		k, value := r.key(key), f.init(r)
		if total, ok := totals[k]; ok {
			value = f.merge(total, value)
		}
		totals[k] = value
	}
}

func (f fold) aggregating(key []string, result string) transform {
	return func(in []row) (out []row) {
		if len(in) == 0 && len(key) == 0 {
			return []row{{result: f.empty}}
		}
		totals := map[string]any{}
		f.into(totals, key, in)
		for _, r := range in {
			if total, ok := totals[r.key(key)]; ok {
				delete(totals, r.key(key))
				out = append(out, r.with(result, total))
			}
		}
		return out
	}
}

// A joinSide says which of a side's fields are its key, and what its others are when it is absent: nil if it may not be.
type joinSide struct {
	key, others []string
	absent      row
}

func joined(sides []joinSide, inputs [][]row) (out []row) {
	keys, byKey := map[string]row{}, make([]map[string][]row, len(sides))
	for i, side := range sides {
		byKey[i] = map[string][]row{}
		for _, r := range inputs[i] {
			k := r.key(side.key)
			keys[k], byKey[i][k] = row{}, append(byKey[i][k], r)
			for j, name := range side.key {
				keys[k][sides[0].key[j]] = r[name]
			}
		}
	}
	for k, key := range keys {
		rows := []row{key}
		for i, side := range sides {
			matches := byKey[i][k]
			if matches == nil && side.absent != nil {
				matches = []row{side.absent}
			}
			rows = perRow(func(left row) (pairs []row) {
				for _, right := range matches {
					both := maps.Clone(left)
					for _, name := range side.others {
						both[name] = right[name]
					}
					pairs = append(pairs, both)
				}
				return pairs
			})(rows)
		}
		out = append(out, rows...)
	}
	return out
}

// A reference is the steps of some streams, each after its input.
type reference []referenceStep

type referenceStep struct {
	inputs []int // none where a stream starts
	apply  func(inputs [][]row) []row
}

// evaluate takes a batch through the steps, and returns the rows of the last.
func (ref reference) evaluate(source func(stream int) []row) []row {
	rows, streams := make([][]row, len(ref)), 0
	for i, step := range ref {
		if step.apply == nil {
			rows[i], streams = source(streams), streams+1
			continue
		}
		var inputs [][]row
		for _, input := range step.inputs {
			inputs = append(inputs, rows[input])
		}
		rows[i] = step.apply(inputs)
	}
	return rows[len(rows)-1]
}
