package ops_test

import (
	"testing"

	"github.com/gotrident/go-trident/ops"
)

func TestPeekSeesEveryRow(t *testing.T) {
	var seen []int64
	for want, fn := range map[string]ops.Function{
		"Peek (n int64) 1:1 ()":     ops.Peek("n", func(n int64) { seen = append(seen, n) }),
		"PeekFunc (n int64) 1:1 ()": ops.PeekFunc(func(n number) { seen = append(seen, n.N) }),
	} {
		seen = nil
		wantSame(t, "the declaration", want, declaration(fn))
		newWorker(t, fn).want(single[int64](4, 5), nil)
		wantSame(t, "what two calls saw", []int64{4, 5, 4, 5}, seen)
	}
}
