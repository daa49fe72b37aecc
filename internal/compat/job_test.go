package compat

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/ops/distinct"
	"github.com/gotrident/go-trident/ops/quantile"
	"github.com/gotrident/go-trident/ops/topk"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// A design is a variant of the one job that all fixtures have.
type design struct {
	transactional, publishes, inGroup bool
	// sketches adds the values whose form is another library's. A group would have lanes for each.
	sketches bool
	on       servers
}

const (
	lateness   = 20 * time.Second
	keep       = 2 * time.Minute
	sessionGap = 20 * time.Second
)

const (
	raw, id, user trident.Field[string]    = "raw", "id", "user"
	cents, count  trident.Field[int64]     = "cents", "count"
	at            trident.Field[time.Time] = "at"
)

type decoded struct {
	ID, User string
	Cents    int64
	Price    decimal.Decimal
	At       time.Time
}

type closedWindow struct {
	User        string `json:"user"`
	WindowStart int64  `json:"window_start"`
	Count       int64  `json:"count"`
}

// Memcached takes the keys of these states only escaped, and only as a digest.
var spacedName, longName = "with space", strings.Repeat("long", 64)

// state describes one by its name. In one Redis all but "beside" lie apart from the log, so that a commit takes more than
// one step. Elsewhere the shards see to that.
func (w *world) state(name string) states.Map {
	switch {
	case name == "beside":
		return states.NewMap(w.home, states.Opaque, name)
	case name == "paid":
		return states.NewMap(w.far, states.Transactional, name)
	case name == "largest":
		return states.NewMap(w.far, states.NonTransactional, name)
	case name == "hashed" && w.on == oneRedis:
		return states.NewMap(w.far, states.Opaque, name, states.WithHash("hash"))
	}
	return states.NewMap(w.far, states.Opaque, name)
}

func (w *world) topology(d design) *trident.Topology {
	top, spout := trident.NewTopology("shop"), kafkaspout.Opaque[string]
	if d.transactional {
		spout = kafkaspout.Transactional[string]
	}
	if letters := top.DeadLetters(1); d.on == memcachedPair { // It cannot keep them.
		letters.PersistAggregate(w.state("letters"), ops.Count(count))
	} else {
		deadletter.Keep(letters, w.state("letters"))
	}
	events := top.NewStream("events", spout(kafkaspout.Config{Brokers: w.brokers, Topics: []string{w.topic("in")}}, raw)).
		Each(ops.JSON[decoded](raw)).EventTime(at, lateness, trident.IdleAfter(time.Hour)).RejectLate()
	users := events.GroupBy(user)

	users.PersistAggregate(w.state("counts"), ops.Count(count))
	users.PersistAggregate(w.state("largest"), ops.Max(cents, "max"))
	users.PersistAggregate(w.state("hashed"), ops.Sum(cents, "sum"))
	events.PersistAggregate(w.state("total"), ops.Sum(cents, "sum"))
	events.Dedupe(w.state("seen"), 0, id).PersistAggregate(w.state("unique"), ops.Count(count))
	users.Window(ops.Session(sessionGap)).PersistAggregate(w.state("sessions"), ops.Count(count))

	closed := users.Window(ops.Tumbling(time.Minute)).KeepFor(keep).PersistAggregate(w.state("minutes"), ops.Count(count)).Closed()
	closed.GroupBy(user).PersistAggregate(w.state("closed"), ops.Sum(count, "sum"))
	if d.publishes {
		out := kafkastate.New(kafkastate.Config{Brokers: w.brokers, LogTopic: w.topic("log")})
		closed.Publish(kafkastate.JSON[closedWindow](out, w.topic("out")))
	}
	if d.transactional {
		users.PersistAggregate(w.state("paid"), ops.Sum(cents, "sum"))
	}
	if d.on == memcachedPair {
		users.PersistAggregate(w.state(spacedName), ops.Count(count))
		users.PersistAggregate(w.state(longName), ops.Count(count))
	}
	if d.sketches {
		events.PersistAggregate(w.state("beside"), ops.Count(count))
		events.PersistAggregate(w.state("prices"), decimal.Sum("price", "sum"))
		events.PersistAggregate(w.state("mean"), ops.Mean(cents, "mean"))
		events.PersistAggregate(w.state("ids"), distinct.Count("sketch", id))
		events.PersistAggregate(w.state("spread"), quantile.Of(cents, "sketch"))
		events.PersistAggregate(w.state("top"), topk.Of(3, user, "sketch"))
	}
	return top
}

func (w *world) run(ctx context.Context, d design, options ...trident.Option) error {
	group := kafkagroup.Config{Brokers: w.brokers, Lanes: 2, LogTopic: w.topic("log")}
	if d.inGroup {
		group.Name = w.name
	}
	return w.topology(d).Run(ctx, append(options,
		trident.WithGroup(kafkagroup.New(group)), trident.WithLogStore(w.home),
		trident.WithParallelism(2), trident.WithRetries(0), trident.WithStopTimeout(0),
		trident.WithLogger(slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))))...)
}

// start runs the job until stop is called, or the test ends.
func (w *world) start(d design, options ...trident.Option) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := w.run(ctx, d, options...); err != nil {
			w.t.Errorf("the job has ended: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	w.t.Cleanup(stop)
	return stop
}
