package exec

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/states"
)

// pulses is what one copy knows of the event time of every lane that has one. By it each lane holds its watermark to
// that of the slowest, as the partitions of a job that runs alone do, and a lane with no records follows the others.
type pulses struct {
	layout *ledger.Layout
	lanes  []string

	mu          sync.Mutex
	own, stored map[string]ledger.Pulse
}

// exchange takes a lane's pulse, and yields those of all the others. One that is not known holds time back.
func (p *pulses) exchange(lane string, own ledger.Pulse, other func(ledger.Pulse)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.own[lane] = own
	for _, name := range p.lanes {
		pulse, known := p.own[name]
		if !known {
			pulse, known = p.stored[name]
		}
		if !known {
			pulse.Mark = math.MinInt64
		}
		other(pulse)
	}
}

// leave follows the end of a lane in this copy.
func (p *pulses) leave(lane string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.own, lane)
}

// keep trades pulses with the other copies until the context ends. The lanes report a store that fails.
func (p *pulses) keep(ctx context.Context, home states.Store) {
	for {
		_ = safely(func() error { return p.trade(ctx, home) })
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}

func (p *pulses) trade(ctx context.Context, home states.Store) error {
	stored, err := p.layout.ReadPulses(ctx, home, p.lanes)
	if err != nil {
		return err
	}
	p.mu.Lock()
	news := maps.Clone(p.own)
	p.stored = stored
	p.mu.Unlock()
	maps.DeleteFunc(news, func(lane string, own ledger.Pulse) bool {
		pulse, known := stored[lane]
		return known && pulse == own
	})
	if len(news) == 0 {
		return nil
	}
	return p.layout.PostPulses(ctx, home, news)
}
