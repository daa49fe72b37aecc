package states_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMembers(t *testing.T) {
	type Price struct{ Cents int64 }
	type bill struct {
		Price
		Tax     *Price `json:"vat,omitempty"`
		Tags    map[string][]string
		At      time.Time
		Raw     []byte
		Skipped int `json:"-"`
		Parts   []bill
	}
	want := []string{
		"at custom", "cents integer", "parts array", "parts.* object", "raw string",
		"tags object", "tags.* array", "tags.*.* string", "vat object", "vat.cents integer",
	}
	if diff := cmp.Diff(want, codecOf[bill](t).Members()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := append(codecOf[int64](t).Members(), codecOf[time.Time](t).Members()...); got != nil {
		t.Errorf("a number and a time have the members %q", got)
	}
}
