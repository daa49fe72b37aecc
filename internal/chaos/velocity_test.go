//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident/deadletter"
)

const (
	slide        = 10 * time.Second
	window       = 3 * slide
	windowsKept  = 10 * window
	paymentLimit = 9
)

// velocity is the workload of examples/velocity.
type velocity struct {
	example
	// spending is by window and card, and so are the alerts that a consumer has had.
	spending, alerted map[cardWindow]spending
	alerts            *tail
}

type cardWindow struct {
	card  string
	start int64
}

func (w cardWindow) end() time.Time { return time.UnixMilli(w.start).Add(window) }

type spending struct{ Payments, Cents int64 }

func startVelocity(r *rig, level kgo.IsolationLevel) *velocity {
	v := &velocity{spending: map[cardWindow]spending{}, alerted: map[cardWindow]spending{}}
	v.example = example{rig: r, stream: "payments", letterState: "payment-letters", events: &events{
		seed: r.random.Uint64(), topic: r.topic, step: slide,
		format: `{"id":%q,"card":%q,"at":%q,"cents":%s}`,
		amount: func(n int64) string { return fmt.Sprint(n) },
		count:  v.pay,
		sent:   func(event, int, int64) {},
	}}
	const alertPartitions = 2
	v.alerts = newTail(r.t, r.broker, r.kafka.Topic(r.t, alertPartitions), alertPartitions, level, v.receive)
	r.topology, r.kafkaLog = "velocity", newKafkaLog(r.t, r.broker)
	r.run(v, v.input())
	return v
}

func (v *velocity) pay(e event) {
	for start := e.at.Truncate(slide); start.Add(window).After(e.at); start = start.Add(-slide) {
		w := cardWindow{e.owner, start.UnixMilli()}
		v.spending[w] = spending{v.spending[w].Payments + 1, v.spending[w].Cents + e.amount}
	}
}

func (v *velocity) flags(string) []string {
	return []string{
		"-redis", v.nodes[0].proxy.Addr, "-alerts", v.alerts.topic, fmt.Sprint("-limit=", paymentLimit),
		"-window", window.String(), "-slide", slide.String(), "-lateness", v.lateness().String(),
	}
}

// peek has nothing to ask: the program serves no query.
func (v *velocity) peek(context.Context) error { return nil }

func (v *velocity) check(ctx context.Context, all prefix) error {
	return v.settle(ctx, all, func() error {
		if err := v.checkSpending(ctx, v.watermark(all)); err != nil {
			return err
		}
		return v.checkAlerts(ctx, v.watermark(all))
	})
}

// checkSpending lets a window go once its time is up, and requires that of one which is twice as old.
func (v *velocity) checkSpending(ctx context.Context, watermark time.Time) (stale error) {
	stored, err := readValues[spending](ctx, v.rig, "spending")
	if err != nil {
		return err
	}
	for w, want := range v.spending {
		key, age := fmt.Sprint(w.card, ":", w.start), watermark.Sub(w.end())
		got, found := stored[key]
		delete(stored, key)
		if got != want && (found || age < windowsKept) {
			return fmt.Errorf("%w: spending:%s is %+v, want %+v", errWrong, key, got, want)
		}
		if found && age > 2*windowsKept {
			stale = fmt.Errorf("spending:%s is still there, %v after its end", key, age)
		}
	}
	for key := range stored {
		return fmt.Errorf("%w: spending:%s is in no record", errWrong, key)
	}
	return stale
}

func (v *velocity) receive(record *kgo.Record) error {
	var alert struct {
		Card     string
		From, To int64
		Spent    spending
	}
	err := json.Unmarshal(record.Value, &alert)
	w := cardWindow{alert.Card, alert.From}
	if _, again := v.alerted[w]; again {
		return fmt.Errorf("%w: the alert %s came twice", errWrong, record.Value)
	}
	if err != nil || alert.To != w.end().UnixMilli() || string(record.Key) != alert.Card {
		return fmt.Errorf("%w: the key %q has the alert %s", errWrong, record.Key, record.Value)
	}
	v.alerted[w] = alert.Spent
	return nil
}

func (v *velocity) checkAlerts(ctx context.Context, watermark time.Time) error {
	if err := v.alerts.catchUp(ctx); err != nil {
		return err
	}
	due := func(w cardWindow) bool { return v.spending[w].Payments > paymentLimit && !w.end().After(watermark) }
	for w, got := range v.alerted {
		if !due(w) || got != v.spending[w] {
			return fmt.Errorf("%w: %+v has an alert with %+v at the watermark %v, and the tally %+v", errWrong, w, got, watermark, v.spending[w])
		}
	}
	for w := range v.spending {
		if _, alerted := v.alerted[w]; due(w) && !alerted {
			return fmt.Errorf("%+v has had no alert", w)
		}
	}
	return nil
}

// sumUp also lists the letters from a process that has Redis, but not the log.
func (v *velocity) sumUp() {
	if v.t.Logf("%d alerts, %d dead letters", len(v.alerted), len(v.kept)); len(v.alerted) == 0 {
		v.t.Error("the load has raised no alert, which proves too little")
	}
	v.load.still(func(all prefix) {
		v.must(v.check(v.t.Context(), all))
		testenv.Await(v.t, "a reader to list every letter", func(ctx context.Context) error {
			listed := 0
			for _, err := range deadletter.List(ctx, redisstate.Opaque(v.nodes[0].client, v.letterState), 0) {
				v.must(err)
				listed++
			}
			if listed != len(v.kept) {
				return fmt.Errorf("it lists %d of %d", listed, len(v.kept))
			}
			return nil
		})
	})
}
