package trident

import (
	"errors"
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A Stream is the rows at one point of a topology. Its methods add a step after that point and leave the stream as it
// is, so calling two of them makes two branches.
type Stream struct {
	top  *Topology
	node *plan.Node
}

// Each applies a function or a filter to every row. A function's outputs are added to the row's fields.
func (s *Stream) Each(f ops.Function) *Stream {
	return s.then(&plan.Node{Op: plan.Each, Site: site(), Function: f})
}

// Project keeps only these fields, in this order.
func (s *Stream) Project(fields ...tuple.Ref) *Stream {
	schema, err := schemaOf(fields)
	return s.then(&plan.Node{Op: plan.Project, Site: site(), Fields: schema, Err: err})
}

// Map replaces each row with the function's outputs, once for each result.
func (s *Stream) Map(f ops.Function) *Stream { return s.replace(site(), f, nil) }

// replace applies a function, and keeps only its outputs, after some other fields.
func (s *Stream) replace(at string, f ops.Function, keep tuple.Schema) *Stream {
	keep = slices.DeleteFunc(slices.Clone(keep), func(field tuple.Spec) bool { return f.Out.Index(field.Name) >= 0 })
	return s.then(&plan.Node{Op: plan.Each, Site: at, Function: f, Overwrites: true}).
		then(&plan.Node{Op: plan.Project, Site: at, Fields: append(keep, f.Out...)})
}

func (s *Stream) then(n *plan.Node) *Stream {
	n.Input = s.node
	return s.top.add(n)
}

func schemaOf(fields []tuple.Ref) (tuple.Schema, error) {
	if slices.Contains(fields, nil) {
		return nil, errors.New("one of the fields is nil: pass a trident.Field")
	}
	return tuple.SchemaOf(fields...), nil
}
