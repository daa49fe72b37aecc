// Package quantile estimates medians and percentiles, in bounded memory, with DDSketch.
package quantile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/accumulate"
	"github.com/gotrident/go-trident/tuple"
)

const (
	accuracy = 0.01
	// A sketch has a bin for each step of 2% between its least and greatest size, so these bound its memory.
	smallest, largest = 1e-30, 1e30
	// usualBytes is for values that span five powers of ten.
	usualBytes = 5 << 10
)

// A Sketch stands for a list of numbers. The zero value is the empty list.
type Sketch struct {
	count int64
	only  float64 // a row's sketch, and that of a group with one row, is only its number
	many  *ddsketch.DDSketch
}

// Of sketches a field. A number within 1e-30 of 0 counts as 0. NaN, or one beyond ±1e30, makes the record bad.
func Of[N ops.Number](in tuple.Field[N], out tuple.Field[Sketch]) ops.Combiner {
	init := ops.TryMap(in, out, func(n N) (Sketch, error) {
		switch size := math.Abs(float64(n)); {
		case size < smallest:
			return Sketch{count: 1}, nil
		case size <= largest:
			return Sketch{count: 1, only: float64(n)}, nil
		}
		return Sketch{}, ops.Reject(fmt.Errorf("field %q: %v is not a number from %v to %v", in, n, -largest, largest))
	})
	init.Name = "quantile.Of"
	return accumulate.Combiner(init, (*Sketch).add)
}

func (s *Sketch) add(other *Sketch) (grew int, err error) {
	switch {
	case other.count == 0:
		return 0, nil
	case s.count == 0 && other.many == nil:
		*s = *other
		return 0, nil
	case s.many == nil:
		s.many, grew = s.binned(), usualBytes
	}
	if s.count += other.count; other.many == nil {
		return grew, s.many.Add(other.only)
	}
	return grew, s.many.MergeWith(other.many)
}

// binned is the list in the library's form. Its stores are dense, since the default ones change when they are read.
func (s Sketch) binned() *ddsketch.DDSketch {
	if s.many != nil {
		return s.many
	}
	bins, _ := mapping.NewLogarithmicMapping(accuracy) // The accuracy is one that it takes.
	many := ddsketch.NewDDSketchFromStoreProvider(bins, store.DenseStoreConstructor)
	if s.count > 0 {
		_ = many.Add(s.only) // It was checked as a row.
	}
	return many
}

// Count is how many numbers there were, exactly.
func (s Sketch) Count() int64 { return s.count }

// Quantile is within 1% of the number at place q × (Count - 1) in rising order, or of one next to that place if it is
// not whole. So 0.5 gives the median. It is NaN if there were no numbers, or if q is not from 0 to 1.
func (s Sketch) Quantile(q float64) float64 {
	value, err := s.binned().GetValueAtQuantile(q)
	if err != nil || math.IsNaN(q) {
		return math.NaN()
	}
	return value
}

type stored struct {
	Count int64  `json:"count"`
	Bins  []byte `json:"bins"`
}

// MarshalJSON writes the count, and the library's binary form in base64.
func (s Sketch) MarshalJSON() ([]byte, error) {
	form := stored{Count: s.count}
	s.binned().Encode(&form.Bins, false)
	return json.Marshal(form)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	var form stored
	err := json.Unmarshal(data, &form)
	if err == nil {
		err = s.load(form)
	}
	if err != nil {
		return fmt.Errorf("not a sketch of quantiles: %w", err)
	}
	return nil
}

// load checks the bins in sparse stores first. The library's decoder passes over a list that is cut short, and in a
// dense store one wrong index could take all memory.
func (s *Sketch) load(form stored) error {
	many := Sketch{}.binned()
	sparse, err := ddsketch.DecodeDDSketch(form.Bins, store.SparseStoreConstructor, many.IndexMapping)
	if err != nil {
		return err
	}
	sound := len(form.Bins) > 0 && sparse.GetCount() == float64(form.Count)
	sparse.ForEach(func(value, count float64) (stop bool) {
		size := math.Abs(value)
		sound = sound && count > 0 && (size == 0 || size > smallest/2 && size < largest*2)
		return !sound
	})
	if !sound {
		return errors.New("its bins are damaged")
	}
	if err := many.MergeWith(sparse); err != nil {
		return err
	}
	*s = Sketch{count: form.Count, many: many}
	return nil
}
