package expect

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
)

type witness struct {
	testing.TB
	outcome string
}

func (w *witness) Fatal(...any)          { w.outcome = "ended" }
func (w *witness) Errorf(string, ...any) { w.outcome = "failed" }

func TestAssertionsFailWhenTheyShould(t *testing.T) {
	for i, test := range []struct {
		assert func(testing.TB)
		want   string
	}{
		{func(t testing.TB) { NoError(t, nil) }, ""},
		{func(t testing.TB) { NoError(t, errors.New("broken")) }, "ended"},
		{func(t testing.TB) { Equal(t, "lists", []int{1}, []int{1}) }, ""},
		{func(t testing.TB) { Equal(t, "lists", nil, []int{}) }, "failed"},
		{func(t testing.TB) { Equal(t, "lists", nil, []int{}, cmpopts.EquateEmpty()) }, ""},
	} {
		w := &witness{TB: t}
		if test.assert(w); w.outcome != test.want {
			t.Errorf("case %d: got %q, want %q", i, w.outcome, test.want)
		}
	}
}
