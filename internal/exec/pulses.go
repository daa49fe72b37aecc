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

// others yields the pulses of all lanes but one.
func (p *pulses) others(lane string, yield func(ledger.Pulse)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range p.lanes {
		if name != lane {
			yield(p.of(name))
		}
	}
}

// of gives one that holds time back for a lane that is not known.
func (p *pulses) of(lane string) ledger.Pulse {
	if pulse, known := p.own[lane]; known {
		return pulse
	}
	if pulse, known := p.stored[lane]; known {
		return pulse
	}
	return ledger.Pulse{Mark: math.MinInt64}
}

func (p *pulses) change(lane string, edit func(*ledger.Pulse)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pulse := p.of(lane)
	edit(&pulse)
	p.own[lane] = pulse
}

// rests takes the pulse of a lane with no open batch.
func (p *pulses) rests(lane string, own ledger.Pulse) {
	p.change(lane, func(pulse *ledger.Pulse) { *pulse = own })
}

// works takes that of an open batch, which can only hold the others back. If they followed it and it failed, they would
// be ahead of records that are still to be read, and a move would make those late.
func (p *pulses) works(lane string, own ledger.Pulse) {
	p.change(lane, func(pulse *ledger.Pulse) { pulse.Idle = pulse.Idle && own.Idle })
}

// committed takes that of a batch that has. A later one may have ended the lane's idleness.
func (p *pulses) committed(lane string, own ledger.Pulse) {
	p.change(lane, func(pulse *ledger.Pulse) { pulse.Mark, pulse.Ended = own.Mark, own.Ended })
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
