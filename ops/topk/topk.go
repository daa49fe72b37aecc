// Package topk finds the most frequent values, in bounded memory, with the frequent-items sketch of Apache DataSketches.
package topk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/datasketches-go/frequencies"
	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/accumulate"
	"github.com/gotrident/go-trident/tuple"
)

const (
	maxK = 10_000
	// bytesPerValue is a counter's share of a table that is about half full.
	bytesPerValue = 50
)

// A Sketch counts the values that came most often. The zero value has seen none.
type Sketch struct {
	k    int
	rows int64
	only string // a row's sketch, and that of a group with one value, is only that value
	many *frequencies.ItemsSketch[string]
	// lost is the error of the sketches that were merged in. The library forgets that of one with no counter left.
	lost int64
}

// An Item is a value, and a number of rows that it had at least.
type Item struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// Of sketches the k most frequent values of a field, for a k from 1 to 10,000. A value that is not UTF-8, which JSON
// could not store, makes the record bad.
func Of(k int, in tuple.Field[string], out tuple.Field[Sketch]) ops.Combiner {
	init := ops.TryMap(in, out, func(value string) (Sketch, error) {
		if !utf8.ValidString(value) {
			return Sketch{}, ops.Reject(fmt.Errorf("field %q: %.40q is not UTF-8", in, value))
		}
		return Sketch{k: k, rows: 1, only: value}, nil
	})
	if init.Name = "topk.Of"; k < 1 || k > maxK {
		init.Err = fmt.Errorf("k is %d: give one from 1 to %d", k, maxK)
	}
	return accumulate.Combiner(init, (*Sketch).add)
}

func (s *Sketch) add(other *Sketch) (grew int, err error) {
	if other.rows == 0 {
		return 0, nil
	}
	if s.many == nil && other.many == nil && (s.rows == 0 || s.only == other.only) {
		if s.rows == 0 {
			grew = len(other.only)
		}
		s.k, s.only, s.rows = other.k, other.only, s.rows+other.rows
		return grew, nil
	}
	if s.many == nil || s.k != other.k { // A state takes on the k of the running job.
		if err := s.rebuild(other.k, s.items(), s.MaxError()); err != nil {
			return 0, err
		}
	}
	before := s.many.GetNumActiveItems()
	if other.many == nil {
		err = s.many.UpdateMany(other.only, other.rows)
	} else {
		err = s.count(other.items())
	}
	s.rows, s.lost = s.rows+other.rows, s.lost+other.MaxError()
	return max(s.many.GetNumActiveItems()-before, 0) * (bytesPerValue + len(other.only)), err
}

type hasher struct{}

func (hasher) Hash(value string) uint64 { return xxhash.Sum64String(value) }

// rebuild gives the sketch a new table, which may grow to 32 slots for each of the k, and to at least 1,024.
func (s *Sketch) rebuild(k int, items []Item, lost int64) (err error) {
	slots := 1 << bits.Len(uint(max(32*k, 1024)-1))
	if s.many, err = frequencies.NewFrequencyItemsSketchWithMaxMapSize[string](slots, hasher{}, nil); err != nil {
		return err
	}
	s.k, s.only, s.lost = k, "", lost
	return s.count(items)
}

func (s *Sketch) count(items []Item) error {
	for _, item := range items {
		if err := s.many.UpdateMany(item.Value, item.Count); err != nil {
			return err
		}
	}
	return nil
}

// items lists every counter, the greatest first.
func (s Sketch) items() []Item {
	if s.many == nil {
		return []Item{{s.only, s.rows}}[:min(s.rows, 1)]
	}
	rows, _ := s.many.GetFrequentItems(frequencies.ErrorTypeEnum.NoFalseNegatives) // It only looks up its own keys.
	items := make([]Item, len(rows))
	for i, row := range rows {
		items[i] = Item{row.GetItem(), row.GetLowerBound()}
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Value, b.Value)) })
	return items
}

// Top lists up to k values, the most frequent first. Each had from Count to Count + [Sketch.MaxError] rows.
func (s Sketch) Top() []Item {
	items := s.items()
	return items[:min(len(items), s.k)]
}

// MaxError is the most by which any value's count falls short. It is at most 0.35% of [Sketch.Rows], and at most
// Rows / 9k. It is 0 while there have been no more than 768 different values.
func (s Sketch) MaxError() int64 {
	if s.many == nil {
		return 0
	}
	return s.lost + s.many.GetMaximumError()
}

// Rows is how many rows there were, exactly.
func (s Sketch) Rows() int64 { return s.rows }

type stored struct {
	K        int    `json:"k"`
	Rows     int64  `json:"rows"`
	MaxError int64  `json:"max_error"`
	Items    []Item `json:"items"`
}

// MarshalJSON writes every counter, the greatest first.
func (s Sketch) MarshalJSON() ([]byte, error) {
	return json.Marshal(stored{s.k, s.rows, s.MaxError(), s.items()})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	var form stored
	err := json.Unmarshal(data, &form)
	if err == nil && (form.Items == nil || form.K < 0 || form.K > maxK || form.MaxError < 0 || form.Rows < int64(len(form.Items))) {
		err = errors.New("a part of it is missing or out of range")
	}
	loaded := Sketch{rows: form.Rows}
	if err == nil {
		err = loaded.rebuild(form.K, form.Items, form.MaxError)
	}
	if err != nil {
		return fmt.Errorf("not a sketch of frequent values: %w", err)
	}
	*s = loaded
	return nil
}
