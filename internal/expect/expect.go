// Package expect has the assertions that the tests of several packages share.
package expect

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// NoError ends the test if there is an error. Tests know it as must.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test with the start of the difference, if there is one.
func Equal[T any](t testing.TB, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}
