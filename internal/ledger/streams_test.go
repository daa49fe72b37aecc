package ledger

import (
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
)

func withClocks(offset int, watermark string) Streams {
	return Streams{"in": at(offset)["in"], Clocks: {"event": []byte(watermark)}}
}

func TestClocksCommitAndReplayWithThePositions(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, opaque(store, "counts"))
	l := start(t, cfg)
	must(t, l.Commit(ctx, withClocks(1, "10"), nil))
	must(t, stage(l, []string{"a"}))
	store.failWrite("counts:a")
	wantError(t, l.Commit(ctx, withClocks(2, "20"), withClocks(2, "20")), errDown, "")

	expect.Equal(t, "the resume", Resume{TxID: 1, Positions: withClocks(1, "10"), Open: withClocks(2, "20")}, takeOver(t, New(cfg)))
}

func TestClocksAreNoStreamThatWasRenamed(t *testing.T) {
	store := newServer(1)
	cfg := config(store, opaque(store, "counts"))
	must(t, start(t, cfg).Commit(ctx, withClocks(1, "10"), nil))

	cfg.Spouts = map[string]spouts.Spout{"in": spout{}, "other": spout{}}
	want := withClocks(1, "10")
	want["other"] = at(0)["in"]
	expect.Equal(t, "the positions", want, takeOver(t, New(cfg)).Positions)
}
