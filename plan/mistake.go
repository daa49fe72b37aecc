package plan

import (
	"errors"
	"fmt"
	"slices"
)

// A Mistake is something wrong with a topology. [Build] joins all that it finds into one error.
type Mistake struct {
	// Site is the call at fault, as file:line.
	Site string
	Err  error
}

func (m *Mistake) Error() string { return m.Site + ": " + m.Err.Error() }

func (m *Mistake) Unwrap() error { return m.Err }

type mistakes []*Mistake

func (m *mistakes) add(site, format string, args ...any) {
	*m = append(*m, &Mistake{site, fmt.Errorf(format, args...)})
}

// inOrder joins mistakes in the order of the calls that made them.
func (g *Graph) inOrder(found mistakes) error {
	call := func(m *Mistake) int { return slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.Site == m.Site }) }
	slices.SortStableFunc(found, func(a, b *Mistake) int { return call(a) - call(b) })
	errs := make([]error, len(found))
	for i, m := range found {
		errs[i] = m
	}
	return errors.Join(errs...)
}
