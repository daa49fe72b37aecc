package memgroup

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// Sink publishes a line for each row, through the copy's log: the two fields' values as fmt prints them, with a space
// between. [Cluster.Published] reads them.
func Sink[A, B any](c *Copy, name string, a tuple.Field[A], b tuple.Field[B]) states.Sink {
	return sink(c, name, tuple.SchemaOf(a, b), func(in []*tuple.Column, row int) string {
		return fmt.Sprintf("%v %v", tuple.Values[A](in[0])[row], tuple.Values[B](in[1])[row])
	})
}

// SinkOne is [Sink] for one field.
func SinkOne[A any](c *Copy, name string, a tuple.Field[A]) states.Sink {
	return sink(c, name, tuple.SchemaOf(a), func(in []*tuple.Column, row int) string {
		return fmt.Sprint(tuple.Values[A](in[0])[row])
	})
}

func sink(c *Copy, name string, in tuple.Schema, line func(in []*tuple.Column, row int) string) states.Sink {
	return states.Sink{Name: "memgroup(" + name + ")", Log: c.Log(), In: in,
		New: func(opened states.Session) func(context.Context, int, []*tuple.Column) (int, error) {
			return func(_ context.Context, rows int, in []*tuple.Column) (int, error) {
				s, err := c.own(opened)
				if err != nil {
					return -1, err
				}
				lines := make([]string, rows)
				for row := range lines {
					lines[row] = line(in, row)
				}
				s.staged = append(s.staged, func() { set(&c.cluster.output, name, append(c.cluster.output[name], lines...)) })
				return -1, nil
			}
		}}
}

func (c *Copy) own(opened states.Session) (*session, error) {
	s, ok := opened.(*session)
	if !ok || s.copy.cluster != c.cluster {
		return nil, fmt.Errorf("a session of %T is not one of this cluster's log", opened)
	}
	return s, nil
}

// Published gives the lines of all sinks of that name, in the order of their commits.
func (c *Cluster) Published(name string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.output[name])
}
