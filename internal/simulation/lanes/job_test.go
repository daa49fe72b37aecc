package lanes

import (
	"errors"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	id     trident.Field[string]    = "id"
	user   trident.Field[string]    = "user"
	at     trident.Field[time.Time] = "at"
	amount trident.Field[int64]     = "amount"
	again  trident.Field[bool]      = "again"
	name   trident.Field[string]    = "name"
	sum    trident.Field[int64]     = "sum"
	result trident.Field[int64]     = "result"
	number trident.Field[int64]     = "number"
)

const (
	windowSize, windowSlide, sessionGap = 10 * time.Second, 5 * time.Second, 4 * time.Second
	rowsInWindow                        = 4
)

var windows = map[string]ops.Window{
	"tumbling": ops.Tumbling(windowSize), "sliding": ops.Sliding(windowSize, windowSlide), "session": ops.Session(sessionGap),
}

func extraName(n int) string { return fmt.Sprint("extra", n) }

// storeOf gives the first store to a few states, and the last to the others.
func (s scenario) storeOf(state string) int {
	if state == "seen" || state == "closed" || state == "total" {
		return 0
	}
	return len(s.Shards) - 1
}

func (p *process) state(name string) states.Map {
	return states.NewMap(p.stores[p.storeOf(name)], p.Kind, name)
}

func (p *process) build() (*trident.Job, error) {
	top, group := trident.NewTopology("job"), p.newCopy(p.Group)
	spout := spouts.OpaquePartitioned[int, record]("bus", tap{p.bus, p})
	if p.Replays {
		spout = spouts.Partitioned[int, record]("bus", tap{p.bus, p})
	}
	in := top.NewStream("in", spout)
	if p.Declared {
		in = in.PartitionedBy(user, groups.CRC32)
	}
	if p.Dedupe || p.Window != "" {
		in = in.EventTime(at, lateness, trident.IdleAfter(time.Hour), trident.MaxLeap(24*time.Hour)).DropLate()
	}
	in = in.Each(ops.Filter(user, func(user string) bool { return user != "" }))

	originals := in.Each(ops.Filter(again, func(again bool) bool { return !again }))
	if p.Extra > 0 {
		originals.GroupBy(user).PersistAggregate(p.state(extraName(p.Extra)), ops.Sum(amount, sum))
	}
	if p.Dedupe {
		in = in.Dedupe(p.state("seen"), 0, user, id)
	}
	if p.Letters {
		in = in.Each(ops.FilterFunc(func(r struct{ Bad bool }) (bool, error) {
			if r.Bad {
				return false, ops.Reject(errors.New("bad"))
			}
			return true, nil
		}))
		top.DeadLetters(1).GroupBy(trident.DeadStream).PersistAggregate(p.state("letters"), ops.Count(result))
	}
	sums := in.GroupBy(user).PersistAggregate(p.state("sums"), ops.Sum(amount, sum))
	top.NewDRPCStream("sum").StateQuery(sums, ops.MapGet(trident.Args, sum)).Project(sum)
	if p.Publishes {
		originals.Publish(memgroup.SinkOne(group, "rows", id))
		sums.NewValuesStream().Publish(memgroup.Sink(group, "sums", user, sum))
	}
	if p.Total {
		in.PersistAggregate(p.state("total"), ops.Count(result))
	}
	if p.Peaks {
		sums.NewValuesStream().Each(ops.Map(user, name, func(user string) string { return "of " + user })).
			GroupBy(name).PersistAggregate(p.state("peaks"), ops.Max(sum, result))
	}
	if p.Window != "" {
		p.addWindows(in, group)
	}
	if p.Numbered {
		p.addNumbers(in)
	}
	// The former output is another value than the sinks' log, as it is with Kafka, and may well have the same logs.
	return top.Build(trident.WithGroup(group), trident.WithFormerOutput(p.newCopy("").Log()), trident.WithLogStore(p.stores[0]),
		trident.WithParallelism(p.Workers), trident.WithBatchSize(p.BatchSize), trident.WithLogger(p.logger()))
}

func (p *process) addWindows(in *trident.Stream, group *memgroup.Copy) {
	closed := in.GroupBy(user).Window(windows[p.Window]).KeepFor(windowSize).PersistAggregate(p.state("windows"), ops.Sum(amount, sum)).Closed().
		Each(ops.Func(func(w struct {
			User        string
			WindowStart int64
		}) (struct{ Name string }, error) {
			return struct{ Name string }{fmt.Sprint(w.User, "@", w.WindowStart)}, nil
		}))
	closed.GroupBy(name).PersistAggregate(p.state("closed"), ops.Sum(sum, result))
	if p.Publishes {
		closed.Publish(memgroup.Sink(group, "closed", name, sum))
	}
}

func (p *process) addNumbers(in *trident.Stream) {
	numbered := in.Number("rows", number)
	windowed := numbered.Window
	if p.GroupedByCount {
		windowed = numbered.GroupBy(user).Window
	}
	windowed(ops.TumblingCount(rowsInWindow)).PersistAggregate(p.state("fours"), ops.Count(sum)).Closed().
		GroupBy(ops.WindowStart).PersistAggregate(p.state("closed-fours"), ops.Sum(sum, result))
}
