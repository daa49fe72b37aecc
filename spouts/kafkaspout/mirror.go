package kafkaspout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

const (
	mirrorEvery = time.Second
	// renewEvery keeps Kafka from expiring the offsets of silent partitions.
	renewEvery = time.Minute
	// flushFor is how long the last source's Close waits for the last offsets to be taken.
	flushFor = 2 * time.Second
)

// A mirror copies committed offsets to a consumer group, on a goroutine that runs while any source is open. A nil
// mirror does nothing.
type mirror struct {
	*roster
	wake chan struct{}

	// life guards the start and the end of the goroutine.
	life    sync.Mutex
	sources int
	stop    func()

	mu sync.Mutex
	// acked has the positions of the partitions that this process reads, and unsent those that the group lacks.
	acked, unsent spouts.Positions
}

func newMirror(r *roster) *mirror {
	if r.cfg.MirrorTo == "" {
		return nil
	}
	return &mirror{roster: r, wake: make(chan struct{}, 1), acked: spouts.Positions{}, unsent: spouts.Positions{}}
}

// Ack notes the offsets for Config.MirrorTo.
func (s *spout) Ack(committed spouts.Positions) {
	m := s.mirror
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, stored := range committed {
		if !bytes.Equal(m.acked[name], stored) {
			m.acked[name], m.unsent[name] = stored, stored
		}
	}
}

func (m *mirror) join(ctx context.Context, logger *slog.Logger) {
	if m == nil {
		return
	}
	m.life.Lock()
	defer m.life.Unlock()
	if m.sources++; m.sources > 1 {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	running, finish := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		m.run(ctx, running, logger)
	}()
	m.stop = func() {
		defer cancel()
		defer time.AfterFunc(flushFor, cancel).Stop()
		finish()
		<-ended
	}
}

// leave sends a closed lane's offset at once and then no more, because another process may take the lane over.
func (m *mirror) leave(only string) {
	if m == nil {
		return
	}
	m.life.Lock()
	defer m.life.Unlock()
	m.mu.Lock()
	delete(m.acked, only)
	m.mu.Unlock()
	if m.sources--; m.sources == 0 {
		m.stop()
	} else {
		signal(m.wake)
	}
}

func (m *mirror) run(ctx, running context.Context, logger *slog.Logger) {
	keeper := &groupKeeper{directory: m.directory(), group: m.cfg.MirrorTo}
	defer keeper.close()
	var warned time.Time
	for renewed, last := time.Now(), false; !last; {
		sleep(running, mirrorEvery, m.wake)
		if last = running.Err() != nil; time.Since(renewed) >= renewEvery {
			renewed = time.Now()
			m.resend()
		}
		err := m.send(ctx, keeper, last)
		for last && kafkawire.Transient(err) && ctx.Err() == nil {
			sleep(ctx, quietPause, nil)
			if retried := m.send(ctx, keeper, last); retried == nil || ctx.Err() == nil {
				err = retried
			}
		}
		if err != nil && (last || time.Since(warned) >= warnEvery) {
			warned = time.Now()
			logger.Warn("offsets were not mirrored to the Kafka group: lag monitors will show too much", "group", m.cfg.MirrorTo, "error", err)
		}
	}
}

func (m *mirror) resend() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.unsent, m.acked)
}

// send keeps what fails for the next try, but the offset of a closed lane only during the last flush.
func (m *mirror) send(ctx context.Context, keeper *groupKeeper, last bool) error {
	m.mu.Lock()
	sending := m.unsent
	m.unsent = spouts.Positions{}
	m.mu.Unlock()
	var offsets []kafkawire.GroupOffset
	for name, stored := range sending {
		p, err := parsePartition(name)
		// Positions outlast a topic that the stream no longer reads, which may not even exist.
		if at, bad := parsePosition(p, stored); err == nil && bad == nil && m.cfg.reads(p.topic) {
			offsets = append(offsets, kafkawire.GroupOffset{Topic: p.topic, Index: p.index, Offset: at.Offset})
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	err := keeper.ask(ctx, func(conn *kafkawire.Conn) error { return conn.StoreGroupOffsets(keeper.group, offsets) })
	if err == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, stored := range sending {
		if m.unsent[name] == nil && (last || m.acked[name] != nil) {
			m.unsent[name] = stored
		}
	}
	if errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.RebalanceInProgress) {
		return fmt.Errorf("%w: the group has members, so give Config.MirrorTo one that no consumer joins", err)
	}
	return err
}
