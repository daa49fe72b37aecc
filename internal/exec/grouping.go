package exec

import (
	"reflect"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/tuple"
)

// A grouping is an aggregate's table for one partition of one batch. A group's id is its row in keys and totals.
type grouping struct {
	table  *keytable.Table
	null   int32           // the group of a bare key that is null, or -1
	keys   []*tuple.Column // empty for a bare key, which the table holds
	totals *tuple.Column
	firsts []int32

	// For a partial aggregate: the rows and the bytes in the table, and whether it is given up for this batch.
	rows, size int
	bypassed   bool
}

func newGrouping(key tuple.Schema, total reflect.Type) *grouping {
	return &grouping{table: keytable.New(), null: -1, keys: key.Columns(), totals: tuple.NewColumn(total)}
}

func (g *grouping) reset() {
	g.table.Reset()
	g.totals.Reset()
	g.null, g.rows, g.size, g.bypassed = -1, 0, 0, false
	for _, column := range g.keys {
		column.Reset()
	}
}

// assign sets each row's group, and adds a zero total for each new one. It returns the bytes that those took.
func (g *grouping) assign(k *keyer, ids []int32) (size, bad int, err error) {
	known, before := g.totals.Len(), g.table.Bytes()
	if len(k.columns) == 0 {
		clear(ids)
		g.totals.AppendZeros(1 - known)
		return 0, 0, nil
	}
	keys, bad, err := k.forTable(len(ids))
	if err != nil {
		return 0, bad, err
	}
	if k.bare && k.columns[0].FirstNull() >= 0 {
		g.assignWithNulls(k, keys, ids)
	} else {
		g.table.AddAll(keys, ids)
	}
	added := g.table.Len() - known
	if added == 0 {
		return 0, 0, nil
	}
	g.totals.AppendZeros(added)
	size = g.table.Bytes() - before + added*int(g.totals.Type().Size())
	if !k.bare {
		size += g.keepKeys(k.columns, ids, known)
	}
	return size, 0, nil
}

func (g *grouping) assignWithNulls(k *keyer, keys []string, ids []int32) {
	for row, key := range keys {
		if !k.isNull(row) {
			ids[row] = g.table.Add(key)
			continue
		}
		if g.null < 0 {
			g.null = g.table.Reserve()
		}
		ids[row] = g.null
	}
}

// keepKeys copies the first row of each new group.
func (g *grouping) keepKeys(columns []*tuple.Column, ids []int32, known int) (size int) {
	g.firsts = g.firsts[:0]
	for row, id := range ids {
		if int(id) == known+len(g.firsts) {
			g.firsts = append(g.firsts, int32(row))
		}
	}
	for i, column := range g.keys {
		column.Gather(columns[i], g.firsts)
		size += column.Detach(known) + len(g.firsts)*int(column.Type().Size())
	}
	return size
}

// appendKey adds one field of some groups' keys to dst.
func (g *grouping) appendKey(dst *tuple.Column, field int, bare bool, ids []int32) {
	if !bare {
		dst.Gather(g.keys[field], ids)
		return
	}
	keys := tuple.Extend[string](dst, len(ids))
	for row, id := range ids {
		if keys[row] = g.table.Key(id); id == g.null {
			dst.SetNull(row)
		}
	}
}
