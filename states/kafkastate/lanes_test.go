package kafkastate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
)

func laneStories() []story {
	return []story{
		{"lanes share a reading", lanesShareAReading},
		{"lanes share connections", lanesShareConnections},
		{"lanes interleave", lanesInterleave},
		{"lane names", laneNames},
	}
}

func lanesShareAReading(t *testing.T, w *world) {
	const lanes, history = 12, 1000
	before := kafkastate.New(w.config())
	for lane := range lanes {
		o := openIn(t, before, fmt.Sprint(lane))
		o.takeOver()
		o.commit(fmt.Sprint("log of ", lane))
	}
	records := make([]*kgo.Record, history)
	for i := range records {
		records[i] = &kgo.Record{Topic: w.log, Key: []byte("other"), Value: make([]byte, 1000)}
	}
	w.With(kgo.ProducerBatchMaxBytes(8<<10), kgo.ProducerBatchCompression(kgo.NoCompression())).Send(records...)

	cfg, received := metered(w.config())
	out := kafkastate.New(cfg)
	var taking sync.WaitGroup
	for lane := range lanes {
		s := openIn(t, out, fmt.Sprint(lane))
		taking.Go(func() {
			if got, err := s.Get(t.Context(), 0, []states.Key{logKey}); err != nil || string(got[0]) != fmt.Sprint("log of ", lane) {
				t.Errorf("lane %d has %q, with the error %v", lane, got, err)
			}
		})
	}
	taking.Wait()
	// A fetch may run past its window.
	if got := received.Load(); got < history*1000 || got > 3*history*1000 {
		t.Errorf("%d lanes took %d bytes to read a log of %d", lanes, got, history*1000)
	}
}

func lanesShareConnections(t *testing.T, w *world) {
	cfg, proxy := w.proxied()
	dial, dials := cfg.Transport.Dial, new(atomic.Int64)
	cfg.Transport.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		dials.Add(1)
		return dial(ctx, network, addr)
	}
	out := kafkastate.New(cfg)
	first := openIn(t, out, "first")
	first.takeOver()
	alone := dials.Load()
	for lane := range 5 {
		o := openIn(t, out, fmt.Sprint(lane))
		o.takeOver()
		o.commit("1")
	}
	same(t, "the number of dials", alone, dials.Load())

	// One lane's request that hangs, and is given up, is nothing to the others.
	stuck := openIn(t, out, "stuck")
	stuck.takeOver()
	ctx, cancel := context.WithCancel(t.Context())
	_, outcome := stuck.stall(ctx, proxy, kmsg.EndTxn, "1")
	first.commit("1")
	cancel()
	wantError(t, outcome(), context.Canceled)
	stuck.Close()
	first.commit("2")
}

// Transactions of several lanes commit, abort and stay open in any order, with the edges of a reading between them.
func lanesInterleave(t *testing.T, w *world) {
	const seed, lanes = 7, 5
	cfg, proxy := w.proxied()
	cfg.TransactionTimeout = 10 * time.Minute
	r, writers, onlookers := rand.New(rand.NewPCG(seed, 0)), kafkastate.New(cfg), kafkastate.New(w.config())
	var owners [lanes]*owner
	var want [lanes]string
	for lane := range owners {
		owners[lane] = openIn(t, writers, fmt.Sprint(lane))
	}
	for step := range 40 {
		lane := r.IntN(1 + r.IntN(lanes))
		o := owners[lane]
		same(t, fmt.Sprint("the log at step ", step), want[lane], o.takeOver())
		if r.IntN(2) == 0 {
			proxy.CutAfter(request(kmsg.Produce))
			wantError(t, o.publish(t.Context(), "left open"), states.ErrUnavailable)
		} else {
			want[lane] = fmt.Sprint(step)
			o.commit(want[lane])
			o.takeOver() // waits for the marker
		}
		if r.IntN(6) == 0 {
			onlookers = kafkastate.New(w.config())
		}
		lane = r.IntN(lanes)
		same(t, fmt.Sprint("what an onlooker sees at step ", step), want[lane], openIn(t, onlookers, fmt.Sprint(lane)).read())
	}
}

// Kafka would read the first two as one id, and refuse the others.
func laneNames(t *testing.T, w *world) {
	out, long := kafkastate.New(w.config()), strings.Repeat("é", 20_000)
	var owners []*owner
	for _, lane := range []string{"job:\xfe", "job:\xff", long + "a", long + "b"} {
		owners = append(owners, openIn(t, out, lane))
		owners[len(owners)-1].takeOver()
	}
	for i, o := range owners {
		o.commit(fmt.Sprint(i))
	}
	for i, o := range owners {
		same(t, "the log", fmt.Sprint(i), o.takeOver())
	}
}
