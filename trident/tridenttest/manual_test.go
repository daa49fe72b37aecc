package tridenttest_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/tridenttest"
)

const (
	sentence trident.Field[string] = "sentence"
	word     trident.Field[string] = "word"
	count    trident.Field[int64]  = "count"
)

func wordCount(in spouts.Spout, counts states.Map) *trident.Topology {
	top := trident.NewTopology("wordcount")
	state := top.NewStream("sentences", in).Each(ops.Split(sentence, word)).GroupBy(word).PersistAggregate(counts, ops.Count(count))
	top.NewDRPCStream("count").StateQuery(state, ops.MapGet(trident.Args, count)).Project(count)
	return top
}

func TestWordCount(t *testing.T) {
	tridenttest.Run(t, func(t *tridenttest.T) {
		in, counts := tridenttest.NewFeed(t, sentence), new(states.Memory).Opaque("counts")
		t.Start(wordCount(in, counts))

		in.Send("to be or", "not to be")
		t.CrashNext(tridenttest.MidWrites)
		in.Send("be")

		tridenttest.WantState(t, counts, map[string]int64{"to": 2, "be": 3, "or": 1, "not": 1})
		t.WantReply("count", "be", `[[3]]`)
	})
}

func TestIdlePartition(t *testing.T) {
	type click struct {
		Page string
		At   time.Time
	}
	type total struct {
		Page  string
		Count int64
	}
	const page, at = trident.Field[string]("page"), trident.Field[time.Time]("at")
	noon := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

	tridenttest.Run(t, func(t *tridenttest.T) {
		in, top := tridenttest.NewRowFeed[click](t, "east", "west"), trident.NewTopology("clicks")
		minutes := top.NewStream("clicks", in).EventTime(at, 0).DropLate().
			GroupBy(page).Window(ops.Tumbling(time.Minute)).PersistAggregate(new(states.Memory).Opaque("minutes"), ops.Count(count))
		closed := tridenttest.Watch[total](t, minutes.Closed())
		t.Start(top)

		in.Disconnect("west")
		in.SendTo("east", click{"/", noon}, click{"/", noon.Add(30 * time.Second)}, click{"/", noon.Add(time.Minute)})
		t.Advance(30 * 24 * time.Hour)
		closed.Want() // West may have clicks for that minute.

		in.SendTo("west") // It is back, and has none.
		t.Advance(10 * time.Second)
		closed.Want(total{"/", 2})
	})
}

func TestBadRecord(t *testing.T) {
	tridenttest.Run(t, func(t *tridenttest.T) {
		in, top := tridenttest.NewFeed(t, sentence), trident.NewTopology("orders")
		orders := tridenttest.Watch[struct{ ID int }](t, top.NewStream("orders", in).Each(ops.JSON[struct{ ID int }](sentence)))
		t.Start(top)

		if err := t.Try(func() { in.Send(`{"id": 1}`, `{"id":`) }); !errors.Is(err, ops.ErrBadRecord) {
			t.Errorf("got %v, want a bad record", err)
		}
		orders.Want()
	})
}

func TestTheManualShowsTheseTests(t *testing.T) {
	manual, err := os.ReadFile("../../docs/tridenttest.md")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile("manual_test.go")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(manual), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Error("the manual has no snippet")
	}
	for _, block := range blocks {
		if snippet, _, _ := strings.Cut(block, "```"); !strings.Contains(string(source), snippet) {
			t.Errorf("this snippet is no test:\n%s", snippet)
		}
	}
}
