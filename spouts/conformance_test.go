package spouts_test

import (
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/spouttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestBuiltInSpoutsConform(t *testing.T) {
	for name, subject := range map[string]spouttest.Subject{
		"fixed": {Load: func(_ *testing.T, records []string) func() spouts.Spout {
			batches := append([][]string{{}}, slices.Collect(slices.Chunk(records, len(records)/4+1))...)
			return func() spouts.Spout { return spouts.Fixed(line, batches...) }
		}},
		"channel": {Resumes: true, Load: func(_ *testing.T, records []string) func() spouts.Spout {
			return func() spouts.Spout { return spouts.Channel(line, filled(records...)) }
		}},
		"open channel": {Resumes: true, Endless: true, Load: func(_ *testing.T, records []string) func() spouts.Spout {
			sent := make(chan order, len(records))
			for _, record := range records {
				sent <- order{Customer: record}
			}
			return func() spouts.Spout { return spouts.ChannelRows(sent) }
		}},
		"lines": {Resumes: true, Load: func(_ *testing.T, records []string) func() spouts.Spout {
			return func() spouts.Spout {
				return spouts.Lines(line, "stdin", strings.NewReader(strings.Join(records, "\n")))
			}
		}},
		"files": {Load: func(t *testing.T, records []string) func() spouts.Spout {
			third := len(records) / 3
			paths := []string{
				write(t, "", "\ufeff"+strings.Join(records[:third], "\r\n")),
				write(t, "", ""),
				write(t, "", strings.Join(append(records[third:2*third:2*third], ""), "\n")),
				write(t, "", utf16Text(strings.Join(records[2*third:], "\n"), false)),
			}
			return func() spouts.Spout { return spouts.Files(line, paths...) }
		}},
		"coordinated":         {Load: loadTyped(coordinatedOf, false)},
		"endless coordinated": {Load: loadTyped(coordinatedOf, true), Endless: true},
		"partitioned":         {Load: loadTyped(partitionedOf, false)},
		"endless partitioned": {Load: loadTyped(partitionedOf, true), Endless: true},
		"opaque":              {Load: loadTyped(opaqueOf, false)},
		"endless opaque":      {Load: loadTyped(opaqueOf, true), Endless: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spouttest.Run(t, subject)
		})
	}
}

func loadTyped(adapt func(*logs) spouts.Spout, endless bool) func(*testing.T, []string) func() spouts.Spout {
	return func(_ *testing.T, records []string) func() spouts.Spout {
		third := len(records) / 3
		return func() spouts.Spout {
			return adapt(&logs{step: len(records)/8 + 1, endless: endless, records: map[string][]string{
				"empty": nil, "a": records[:third], "b": records[third:],
			}})
		}
	}
}
