// Transactions counts tuples exactly with the transactional layer, against a slow database and through injected
// failures. It does so in three designs, which differ only in two settings, and prints what each cost.
//
//	go run ./examples/transactions [-tuples N] [-batch N] [-latency D] [-fail-every N]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"text/tabwriter"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

type settings struct {
	tuples, batch int
	latency       time.Duration
	failEvery     int64
}

// A design is how many tuples share a transaction, and how many transactions are open at once.
type design struct {
	name           string
	batch, pending int
}

type outcome struct {
	count           int64
	calls, failures int
	took            time.Duration
}

func main() {
	var s settings
	flag.IntVar(&s.tuples, "tuples", 600, "tuples to count")
	flag.IntVar(&s.batch, "batch", 10, "tuples in a batch")
	flag.DurationVar(&s.latency, "latency", time.Millisecond, "of a database call; fetching a batch takes four times as long")
	flag.Int64Var(&s.failEvery, "fail-every", 15, "fail the first attempt at one txid in so many, or 0 for none")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, s); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, s settings) error {
	if s.tuples < 1 || s.batch < 1 || s.latency < 0 || s.failEvery < 0 {
		return errors.New("-tuples and -batch must be at least 1, and -latency and -fail-every at least 0")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "design\tcount\tfailures\tstore calls\ttuples/s\t")
	for _, d := range designs(s.batch) {
		o, err := count(ctx, s, d)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%.0f\t\n", d.name, o.count, o.failures, o.calls, float64(s.tuples)/o.took.Seconds())
	}
	return table.Flush()
}

func designs(batch int) []design {
	return []design{
		{"a transaction per tuple", 1, 1},
		{"a transaction per batch", batch, 1},
		{"parallel batches, ordered commits", batch, 4},
	}
}

func count(ctx context.Context, s settings, d design) (o outcome, err error) {
	const emitters = 2
	db, faults := &database{latency: s.latency}, faults(s.failEvery)

	top := trident.NewTopology("global-count")
	tuples := top.NewStream("queue", spouts.Coordinated("queue", emitters, queue{s.tuples, d.batch, 4 * s.latency}))
	partials := top.NewBolt("partial-count", 3,
		ops.Batch(func(task ops.Task) ops.BatchBolt[Tuple, Partial] { return &partialCount{task: task, faults: faults} }),
		tuples.ShuffleGrouping())
	top.NewBolt("update-count", 1,
		ops.Committer(func(task ops.Task) ops.BatchBolt[Partial, struct{}] {
			return &updateCount{task: task, faults: faults, db: db}
		}),
		partials.GlobalGrouping())

	start := time.Now()
	err = top.Run(ctx,
		trident.WithMaxPending(d.pending),
		trident.WithParallelism(emitters*d.pending), // The emitters wait more than they work.
		trident.WithLogStore(new(states.Memory)),    // The log must last as long as the database, which is in memory too.
		trident.WithHooks(trident.Hooks{Failed: func(error) { o.failures++ }}),
		trident.WithLogger(nil))
	o.count, o.calls, o.took = db.row.count, db.calls, time.Since(start)
	return o, err
}
