//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
)

// metering is the workload of examples/metering. Its amounts are thousandths.
type metering struct {
	example
	zone *time.Location
	// usage is by key in Redis, and sent by customer.
	usage   map[string]int64
	sent    map[string][]sentEvent
	through int
}

type sentEvent struct {
	event
	partition int
	offset    int64
}

func startMetering(r *rig) *metering {
	zone, err := time.LoadLocation("America/New_York")
	r.must(err)
	m := &metering{zone: zone, usage: map[string]int64{}, sent: map[string][]sentEvent{}}
	m.example = example{rig: r, stream: "events", letterState: "usage-letters", events: &events{
		seed: r.random.Uint64(), topic: r.topic, step: 24 * time.Hour,
		format: `{"id":%q,"customer":%q,"at":%q,"quantity":%s}`,
		amount: func(n int64) string { return fmt.Sprintf("%d.%03d", n/1000, n%1000) },
		count:  func(e event) { m.usage[fmt.Sprint(e.owner, ":", m.month(e.at).UnixMilli())] += e.amount },
		sent: func(e event, partition int, offset int64) {
			m.sent[e.owner] = append(m.sent[e.owner], sentEvent{e, partition, offset})
		},
	}}
	r.topology = "metering"
	r.run(m, m.input())
	return m
}

func (m *metering) month(at time.Time) time.Time {
	at = at.In(m.zone)
	return time.Date(at.Year(), at.Month(), 1, 0, 0, 0, 0, m.zone)
}

// flags lift the limit on bad records, since most that are fed back fail again.
func (m *metering) flags(drpcAddr string) []string {
	return []string{
		"-redis", m.nodes[0].proxy.Addr, "-drpc", drpcAddr, "-zone", m.zone.String(), "-lateness", m.lateness().String(),
		"-max-bad", "1", fmt.Sprint("-feed-back=", m.through),
	}
}

func (m *metering) check(ctx context.Context, all prefix) error {
	return m.settle(ctx, all, func() error {
		stored, err := readValues[string](ctx, m.rig, "usage")
		if err != nil {
			return err
		}
		return sameUsage("Redis", stored, m.usage)
	})
}

func sameUsage(where string, got map[string]string, want map[string]int64) error {
	for key, thousandths := range want {
		if n, ok := new(big.Rat).SetString(got[key]); !ok || n.Cmp(big.NewRat(thousandths, 1000)) != 0 {
			return fmt.Errorf("%w: %s has %q for %s, want %d thousandths", errWrong, where, got[key], key, thousandths)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%w: %s has %d months, want %d", errWrong, where, len(got), len(want))
	}
	return nil
}

// peek requires a customer's months to be those of the records that the log has taken.
func (m *metering) peek(ctx context.Context) error {
	customer := fmt.Sprint("o", m.random.IntN(owners))
	before, err := m.committed(ctx)
	if err != nil {
		return err
	}
	reply, err := m.worker.Load().client.Execute(ctx, "usage",
		fmt.Sprintf(`{"customer":%q,"from":"2004-01-01T00:00:00Z","to":"2024-01-01T00:00:00Z"}`, customer))
	if err != nil {
		return err
	}
	if after, err := m.committed(ctx); err != nil || after != before {
		return err // On a slow machine the job may have given the held write up, and gone on.
	}
	var rows [][2]string
	if err := json.Unmarshal([]byte(reply), &rows); err != nil {
		return fmt.Errorf("%w: the reply is %.200q", errWrong, reply)
	}
	got, want, distinct := map[string]string{}, map[string]int64{}, map[int64]event{}
	for _, row := range rows {
		got[row[0]] = row[1]
	}
	m.load.still(func(prefix) {
		for _, e := range m.sent[customer] {
			if e.offset < before[e.partition] {
				distinct[e.id] = e.event
			}
		}
	})
	for _, e := range distinct {
		want[m.month(e.at).Format("2006-01")] += e.amount
	}
	m.trial.Load().queries.Add(1)
	return sameUsage("the query for "+customer, got, want)
}

// feedAll has every later worker feed back the letters of the last check. One with a decimal comma then counts, a late
// one is passed over, and any other becomes a new letter.
func (m *metering) feedAll() {
	m.load.still(func(prefix) {
		for ; m.through < len(m.kept); m.through++ {
			l := m.kept[m.through]
			if e, repairable := m.repairs[l.Record]; repairable {
				m.countOnce(e)
			} else if !l.Late {
				l.Place = fmt.Sprint("dead letter ", m.through+1)
				m.letters[l] = true
			}
		}
	})
}

// sumUp also has the program list its letters while the job is down.
func (m *metering) sumUp() {
	if m.t.Logf("%d dead letters, %d offered back", len(m.kept), m.through); m.through == 0 {
		m.t.Error("no letter was fed back, which proves too little")
	}
	m.load.still(func(all prefix) {
		m.must(m.check(m.t.Context(), all))
		m.worker.Load().Kill()
		lister := testenv.StartProgram(m.t, nil, m.program, "-redis", m.nodes[0].Addr, "-list")
		status, _ := lister.Wait()
		if lines := strings.Count(lister.Output(), "\n"); status != 0 || lines != 2*len(m.kept) {
			m.t.Errorf("-list exits with %d after %d lines, want two for each of %d letters", status, lines, len(m.kept))
		}
	})
}
