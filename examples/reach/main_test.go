package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident/tridenttest"
)

func TestSample(t *testing.T) {
	for urls, want := range map[string]string{
		"":                        "example.com/minutes [[0]]\nexample.com/otters [[7]]\nexample.com/tides [[4]]\n",
		"example.com/tides other": "example.com/tides [[4]]\nother [[0]]\n",
	} {
		var out strings.Builder
		if err := run(t.Context(), &out, strings.Fields(urls)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Errorf("for %q (-want +got):\n%s", urls, diff)
		}
	}
}

func TestEachPersonCountsOnce(t *testing.T) {
	tridenttest.Run(t, func(t *tridenttest.T) {
		t.Start(newTopology(
			ops.StaticMap("posters", map[string][]string{"twice": {"a", "a"}, "shared": {"a", "b", "unknown"}, "empty": {}}),
			ops.StaticMap("followers", map[string][]string{"a": {"x", "y", "x"}, "b": {"y", "z"}}),
		))
		t.WantReply("reach", "twice", `[[2]]`)
		t.WantReply("reach", "shared", `[[3]]`)
		t.WantReply("reach", "empty", `[[0]]`)
	})
}
