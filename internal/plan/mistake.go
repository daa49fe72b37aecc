package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/report"
)

type mistakes []*report.Mistake

func (m *mistakes) add(site, format string, args ...any) {
	*m = append(*m, &report.Mistake{Site: site, Err: fmt.Errorf(format, args...)})
}

// inOrder joins mistakes in the order of the calls that made them.
func (g *Graph) inOrder(found mistakes) error {
	call := func(m *report.Mistake) int {
		return slices.IndexFunc(g.Nodes, func(n *Node) bool { return n.Site == m.Site })
	}
	slices.SortStableFunc(found, func(a, b *report.Mistake) int { return call(a) - call(b) })
	errs := make([]error, len(found))
	for i, m := range found {
		errs[i] = m
	}
	return errors.Join(errs...)
}
