// Package distinct estimates how many different values there were, in bounded memory, with HyperLogLog.
package distinct

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/accumulate"
	"github.com/gotrident/go-trident/tuple"
)

const (
	precision = 14
	maxBytes  = 1 << precision
	// minBytes and bytesPerValue are about what the library's sparse form takes.
	minBytes, bytesPerValue = 300, 8
)

// A Sketch stands for a set of values, in at most 16 KiB. The zero value is the empty set.
type Sketch struct {
	// A row's sketch, and that of a group with one value, is only its hash.
	hash    uint64
	hasHash bool
	bytes   int32 // what has been reported of its memory
	many    *hyperloglog.Sketch
}

// Count sketches the different values of a field, or the different combinations of several. Their types are those of
// a group key. Stored sketches hold hashes of the values' text, so the fields and their order must stay the same.
func Count(out tuple.Field[Sketch], field tuple.Ref, more ...tuple.Ref) ops.Combiner {
	init := ops.Function{Name: "distinct.Count", Out: tuple.SchemaOf(out), Shape: ops.OneToOne, Borrows: true, New: newHasher}
	if fields := append([]tuple.Ref{field}, more...); slices.Contains(fields, nil) {
		init.Err = errors.New("one of its fields is nil")
	} else {
		init.In = tuple.SchemaOf(fields...)
	}
	for _, in := range init.In {
		if !tuple.CanKey(in.Type) {
			init.Err = fmt.Errorf("it cannot tell values of %v apart: count strings, numbers, booleans, bytes or types that marshal as text", in)
		}
	}
	return accumulate.Combiner(init, (*Sketch).add)
}

func newHasher() ops.Kernel {
	var text []byte
	return func(_ context.Context, call *ops.Call) (err error) {
		sketches := tuple.Extend[Sketch](call.Out[0], call.Rows)
		for row := range sketches {
			call.Row = row
			if text, err = tuple.AppendKey(text[:0], call.In, row); err != nil {
				if err = call.Reject(err); err != nil {
					return err
				}
			}
			sketches[row] = Sketch{hash: xxhash.Sum64(text), hasHash: true}
		}
		return nil
	}
}

func (s *Sketch) add(other *Sketch) (grew int, err error) {
	if other.many == nil && !other.hasHash {
		return 0, nil
	}
	if s.many == nil && other.many == nil && (!s.hasHash || s.hash == other.hash) {
		*s = *other
		return 0, nil
	}
	before := s.bytes
	if s.many == nil {
		*s = Sketch{many: s.copy(), bytes: minBytes}
	}
	if s.bytes = min(s.bytes+max(other.bytes, bytesPerValue), maxBytes); other.many == nil {
		s.many.InsertHash(other.hash)
	} else {
		err = s.many.Merge(other.many)
	}
	return int(s.bytes - before), err
}

// copy is the set in the library's form, which even a read may change.
func (s Sketch) copy() *hyperloglog.Sketch {
	if s.many != nil {
		return s.many.Clone()
	}
	many, _ := hyperloglog.NewSketch(precision, true) // The precision is one that it takes.
	if s.hasHash {
		many.InsertHash(s.hash)
	}
	return many
}

// Estimate is about the number of different values. Its standard error is 0.81%.
func (s Sketch) Estimate() int64 { return int64(s.copy().Estimate()) }

// MarshalText writes the library's binary form, in base64.
func (s Sketch) MarshalText() ([]byte, error) {
	many := s.many
	if many == nil {
		many = s.copy()
	}
	data, err := many.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText reads what MarshalText wrote.
func (s *Sketch) UnmarshalText(text []byte) error {
	many := new(hyperloglog.Sketch)
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil {
		err = many.UnmarshalBinary(data)
	}
	if err != nil {
		return fmt.Errorf("not a sketch of distinct values: %w", err)
	}
	*s = Sketch{many: many, bytes: int32(min(minBytes+len(data), maxBytes))}
	return nil
}
