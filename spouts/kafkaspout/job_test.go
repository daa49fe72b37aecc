package kafkaspout_test

import (
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// jobRunsInStages has Run return at each end, with its counts whole and its offsets mirrored.
func jobRunsInStages(t *testing.T, c *cluster) {
	topic, group := c.topic(2), testenv.Name(t)
	c.Write(topic, 0, "w", "w", "w", "w")
	c.Write(topic, 1, "w", "w")
	counts := states.NewMap(new(states.Memory), states.Opaque, "counts")
	reader, err := trident.NewReader[string, int64](counts)
	same(t, err, nil)
	cfg := c.config(topic)
	cfg.Start, cfg.MirrorTo = offsets(topic, 1, 0), group
	for _, stage := range []struct {
		until   kafkaspout.Place
		count   int64
		offsets []int64
	}{
		{offsets(topic, 3, 1), 3, []int64{3, 1}},
		{offsets(topic, 2, 0), 3, []int64{3, 1}},
		{kafkaspout.Latest(), 5, []int64{4, 2}},
	} {
		cfg.Until = stage.until
		top := trident.NewTopology("stages")
		top.NewStream("in", kafkaspout.Opaque(cfg, value)).GroupBy(value).PersistAggregate(counts, ops.Count("count"))
		same(t, top.Run(t.Context(), trident.WithLogger(nil)), nil)
		var got []int64
		for entry, err := range reader.Scan(t.Context()) {
			same(t, err, nil)
			got = append(got, entry.Value)
		}
		same(t, got, []int64{stage.count})
		mirrored, err := c.groupOffsets(t.Context(), group)
		same(t, err, nil)
		same(t, mirrored, stage.offsets)
	}
}
