package ops

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/tuple"
)

// Chain runs several combiners in one pass, and gives their outputs side by side. Where some give more or fewer rows
// than one, it gives every combination of them. For a batch with no rows, each gives what it would alone. A record
// that is bad for one counts for none. To query the results from a state, use [ChainAs].
func Chain(combiners ...Combiner) Combiner {
	c, err := newChain(combiners)
	if err != nil {
		return mistaken("Chain", err)
	}
	var names []string
	for _, link := range c {
		names = append(names, link.Init.Out[0].Name)
	}
	name := strings.Join(names, "+")
	values := c.record(func(link Combiner) tuple.Spec { return link.Init.Out[0] })
	chained := c.combiner("Chain", name, values)
	chained.Fold = c.fold(name, values, c.record(Combiner.Stored))
	chained.Complete = c.sideBySide(chained.Init, values)
	if name, ok := repeated(chained.Complete.Out.Names()); ok {
		chained.Init.Err = errors.Join(chained.Init.Err, errTwice(name))
	}
	return chained
}

// ChainAs runs several combiners in one pass, and gives one value, which a state can keep. The struct V has a member
// for each combiner, named by its output, and of the type that a state would keep of it alone. For a batch with no
// rows the value is null, unless each combiner has a value for none, as [Count] and [Sum] do.
func ChainAs[V any](out tuple.Field[V], combiners ...Combiner) Combiner {
	c, err := newChain(combiners)
	if err != nil {
		return mistaken("ChainAs", err)
	}
	stored, err := c.match(reflect.TypeFor[V]())
	if err != nil {
		return mistaken("ChainAs", err)
	}
	values := stored
	if c.folds() {
		values = c.record(func(link Combiner) tuple.Spec { return link.Init.Out[0] })
	}
	chained := c.combiner("ChainAs", string(out), values)
	chained.ZeroIfEmpty = !slices.ContainsFunc(c, func(link Combiner) bool { return !link.ZeroIfEmpty })
	if chained.Fold = c.fold(string(out), values, stored); chained.Fold != nil {
		chained.Complete = foldedAlone(chained)
	}
	return chained
}

func mistaken(name string, err error) Combiner {
	// It has a kernel and a merger so that err is the only mistake to report.
	return Combiner{
		Init:      Function{Name: name, Shape: OneToOne, Err: err, New: func() Kernel { return nil }},
		NewMerger: func() Merger { return nil },
	}
}

// A chain is a list of combiners, its links, that have no mistakes.
type chain []Combiner

// A record is a struct type with a member for each link, in the chain's order.
type record struct {
	typ     reflect.Type
	members []tuple.Member
}

func newChain(combiners []Combiner) (chain, error) {
	var mistakes []error
	if len(combiners) == 0 {
		return nil, errors.New("it has no combiner: give at least one")
	}
	for i, link := range combiners {
		err := errors.Join(link.Init.Err, link.Complete.Err)
		switch init := link.Init; {
		case err != nil:
		case init.New == nil || link.NewMerger == nil || init.Shape != OneToOne || len(init.Out) != 1 || init.Out[0].Type == nil:
			err = errors.New("it needs a merger, and an Init that gives one value for each row")
		case init.Out[0].Nullable:
			err = errors.New("its result is a pointer: make it a plain value, or a struct that holds the pointer")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("combiner %d (%s): %w", i+1, link.Init.Name, err))
		}
	}
	return slices.Clone(combiners), errors.Join(mistakes...)
}

func (c chain) folds() bool {
	return slices.ContainsFunc(c, func(link Combiner) bool { return link.Fold != nil })
}

// record makes a struct of one field from each link.
func (c chain) record(fieldOf func(Combiner) tuple.Spec) record {
	fields := make([]reflect.StructField, len(c))
	for i, link := range c {
		spec, name := fieldOf(link), "F"+strconv.Itoa(i)
		fields[i] = reflect.StructField{Name: name, Type: spec.Type, Tag: reflect.StructTag(fmt.Sprintf("json:%q trident:%q", spec.Name, name))}
	}
	t := reflect.StructOf(fields)
	members, _ := tuple.Members(t) // Its fields are exported, and their names differ.
	return record{t, members}
}

// match finds each link's member in the user's struct.
func (c chain) match(t reflect.Type) (record, error) {
	members, err := tuple.Members(t)
	if err != nil {
		return record{}, err
	}
	matched, names := record{typ: t}, []string(nil)
	var mistakes []error
	for _, link := range c {
		stored := link.Stored()
		names = append(names, stored.Name)
		switch i := slices.IndexFunc(members, func(m tuple.Member) bool { return m.Name == stored.Name }); {
		case link.Fold != nil && link.Fold.NewMerger == nil:
			mistakes = append(mistakes, fmt.Errorf("%s gives no single value for a member to hold: use Reduce, or Chain", link.Init.Name))
		case i < 0:
			mistakes = append(mistakes, fmt.Errorf("%v has no member for the result of %s: add one for %v", t, link.Init.Name, stored))
		case members[i].Field.Type != stored.Type:
			mistakes = append(mistakes, fmt.Errorf("%s of %v is a %v, but %s gives %v", members[i].Field.Name, t, members[i].Field.Type, link.Init.Name, stored))
		default:
			matched.members = append(matched.members, members[i])
		}
	}
	if name, ok := repeated(names); ok {
		mistakes = append(mistakes, errTwice(name))
	}
	for _, member := range members {
		if !slices.Contains(names, member.Name) {
			mistakes = append(mistakes, fmt.Errorf("no combiner gives the field %q, for %s of %v: add one, or drop the member", member.Name, member.Field.Name, t))
		}
	}
	return matched, errors.Join(mistakes...)
}

func repeated(names []string) (name string, ok bool) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return name, true
		}
	}
	return "", false
}

func errTwice(name string) error {
	return fmt.Errorf("two of its combiners give the field %q: rename one", name)
}

func (c chain) combiner(name, out string, values record) Combiner {
	return Combiner{Init: c.init(name, out, values), NewMerger: func() Merger {
		return c.merger(values, values, func(link Combiner) Merger { return link.NewMerger() })
	}}
}

// fold is nil if every link's value is what a state keeps of it.
func (c chain) fold(out string, values, stored record) *Fold {
	if !c.folds() {
		return nil
	}
	if slices.ContainsFunc(c, func(link Combiner) bool { return link.Fold != nil && link.Fold.NewMerger == nil }) {
		return unstorable(out)
	}
	return &Fold{Out: tuple.Spec{Name: out, Type: stored.typ}, NewMerger: func() Merger {
		return c.merger(values, stored, func(link Combiner) Merger {
			if link.Fold != nil {
				return link.Fold.NewMerger()
			}
			return link.NewMerger()
		})
	}}
}
