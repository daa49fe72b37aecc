package kafkaspout_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

func TestMistakesAreReportedTogether(t *testing.T) {
	good := kafkaspout.Config{Brokers: []string{"broker.invalid:9092"}, Topics: []string{"t"}}
	same(t, kafkaspout.Opaque(good, value).Info().Err, nil)
	for _, c := range []struct {
		spout spouts.Spout
		want  []string
	}{
		{kafkaspout.Opaque(kafkaspout.Config{}, value), []string{"Brokers is empty", "Topics is empty"}},
		{
			kafkaspout.Transactional(kafkaspout.Config{
				Brokers: []string{"host", "a:1,b:2", "host:65536"}, Topics: []string{"", "a/b", "t", "t"},
				OnLost: 3, BufferBytes: 1, MaxBatchBytes: -1, DiscoverEvery: -1,
			}, value),
			[]string{`"host"`, `"a:1,b:2"`, `"host:65536"`, `Topics has ""`, `"a/b"`, `"t" twice`, "OnLost", "BufferBytes", "MaxBatchBytes", "DiscoverEvery"},
		},
		{
			kafkaspout.Opaque(kafkaspout.Config{
				Brokers: good.Brokers, Topics: good.Topics, MirrorTo: strings.Repeat("g", 1<<15),
				Start: kafkaspout.Offsets(map[string]int64{"t": 1, "u/0": 1, "t/0": -2}), Until: kafkaspout.GroupOffsets(""),
			}, value),
			[]string{"MirrorTo", `for "t":`, `for "u/0":`, "the offset -2", "Until is a group's", `Until has the group ""`},
		},
		{
			kafkaspout.NonTransactional(good, value, kafkaspout.Offset(""), kafkaspout.Key(value), kafkaspout.Topic("a"), kafkaspout.Topic("b")),
			[]string{"field 2 of the spout has no name", `named "value"`, `"a" and "b" come from the same option`},
		},
	} {
		wantPlain(t, c.spout.Info().Err, c.want...)
		_, err := c.spout.Begin(t.Context(), slog.New(slog.DiscardHandler))
		wantPlain(t, err, c.want...)
		_, err = c.spout.Open(t.Context(), spouts.Span{})
		wantPlain(t, err, c.want...)
	}
}
