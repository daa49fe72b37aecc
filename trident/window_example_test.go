package trident_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// This counts each user's clicks by the minute. One click comes twice, and one comes late.
func ExampleGroupedStream_Window() {
	const (
		id, user trident.Field[string]    = "id", "user"
		at       trident.Field[time.Time] = "at"
		clicks   trident.Field[int64]     = "clicks"
		from, to trident.Field[int64]     = "from", "to"
	)
	type Click struct {
		ID, User string
		At       time.Time
	}
	type Minute struct {
		User                string
		WindowStart, Clicks int64
	}
	type Range struct {
		User     string
		From, To int64
	}
	spout := spouts.FixedRows(
		[]Click{{"a", "ann", time.Unix(5, 0)}, {"b", "ann", time.Unix(50, 0)}},
		[]Click{{"b", "ann", time.Unix(50, 0)}, {"c", "ann", time.Unix(75, 0)}},
		[]Click{{"d", "ann", time.Unix(20, 0)}},
	)
	store, top := new(states.Memory), trident.NewTopology("clicks")

	onTime, late := top.NewStream("clicks", spout).EventTime(at, 10*time.Second).SplitLate()
	late.Each(ops.Peek(id, func(id string) { fmt.Println("late:", id) }))

	minutes := onTime.Dedupe(store.Opaque("seen"), 0, id).
		GroupBy(user).Window(ops.Tumbling(time.Minute)).KeepFor(24*time.Hour).
		PersistAggregate(store.Opaque("minutes"), ops.Count(clicks))
	minutes.Closed().Each(ops.PeekFunc(func(m Minute) { fmt.Println("closed:", m) }))

	top.NewDRPCStream("minutes").Each(ops.JSON[Range](trident.Args)).
		StateQuery(minutes, ops.WindowsGet(from, to, clicks, user)).
		Project(ops.WindowStart, clicks)

	job, err := top.Build(trident.WithLogger(nil), trident.WithMaxPending(1))
	if err == nil {
		err = job.Run(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(context.Background(), "minutes", `{"user":"ann","from":0,"to":3600000}`))
	// Output:
	// closed: {ann 0 2}
	// late: d
	// [[0,2],[60000,1]] <nil>
}
