package kafkagroup

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// trimsPerKeep is how often to trim, and how finely to remember acknowledgements.
const trimsPerKeep = 10

// A trimmer deletes what was acknowledged long enough ago. Its goroutine runs while any source is open, and trims only
// the partitions of those: nothing here would learn that another copy's reader has gone back.
type trimmer struct {
	pool *kafkawire.Pool
	keep time.Duration

	mu     sync.Mutex
	trails map[place]*trail
	open   int
	stop   func()
}

type place struct {
	topic string
	index int
}

// A trail is a partition's acknowledgements that have yet to be acted on, oldest first.
type trail struct {
	open  int
	marks []mark
}

// A mark stands for the acknowledgements of one step of time.
type mark struct {
	position
	due time.Time
}

func newTrimmer(pool *kafkawire.Pool, keep time.Duration) *trimmer {
	return &trimmer{pool: pool, keep: keep, trails: map[place]*trail{}}
}

func (t *trimmer) step() time.Duration { return max(t.keep/trimsPerKeep, 10*time.Millisecond) }

// trailAt forgets what lies beyond a reader's position, since a reader that has gone back needs it again.
func (t *trimmer) trailAt(p place, at position) *trail {
	if t.trails[p] == nil {
		t.trails[p] = new(trail)
	}
	trail := t.trails[p]
	trail.marks = slices.DeleteFunc(trail.marks, func(m mark) bool { return m.Offset > at.Offset })
	return trail
}

func (t *trimmer) ack(p place, at position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	trail, due := t.trailAt(p, at), time.Now().Add(t.keep)
	switch n := len(trail.marks); {
	case at.Offset <= 0 || n > 0 && trail.marks[n-1].position == at:
	case n > 0 && trail.marks[n-1].due.After(due):
		trail.marks[n-1].position = at
	default:
		trail.marks = append(trail.marks, mark{at, due.Add(t.step())})
	}
	// Of those that are due only the last matters, which bounds the trail while trimming fails.
	for len(trail.marks) > 1 && trail.marks[1].due.Before(time.Now()) {
		trail.marks = trail.marks[1:]
	}
}

// watch notes an open source, until the function that it gives is called.
func (t *trimmer) watch(p place, from position, logger *slog.Logger) (unwatch func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	trail := t.trailAt(p, from)
	trail.open++
	if t.open++; t.open == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { t.run(ctx, logger) })
		t.stop = func() { cancel(); running.Wait() }
	}
	return func() {
		t.mu.Lock()
		trail.open--
		t.open--
		last, stop := t.open == 0, t.stop
		t.mu.Unlock()
		if last {
			stop()
		}
	}
}

func (t *trimmer) run(ctx context.Context, logger *slog.Logger) {
	c := t.pool.Client()
	defer c.Close()
	for pause(ctx, t.step()) {
		for topic, due := range t.due() {
			if err := c.Visit(ctx, func() error { return trim(c, topic, due) }); err == nil {
				t.forget(topic, due)
			} else if ctx.Err() == nil {
				logger.Warn("a topic of the group was not trimmed, and grows until it is", "topic", topic, "error", explain(err))
			}
		}
	}
}

// due gives the new fronts, by topic and partition.
func (t *trimmer) due() map[string]map[int]position {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, due := time.Now(), map[string]map[int]position{}
	for p, trail := range t.trails {
		for _, m := range trail.marks {
			if trail.open == 0 || m.due.After(now) {
				break
			}
			if due[p.topic] == nil {
				due[p.topic] = map[int]position{}
			}
			due[p.topic][p.index] = m.position
		}
	}
	return due
}

func (t *trimmer) forget(topic string, done map[int]position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for index, at := range done {
		trail := t.trails[place{topic, index}]
		trail.marks = slices.DeleteFunc(trail.marks, func(m mark) bool { return m.Offset <= at.Offset })
	}
}

func trim(c *kafkawire.Client, topic string, due map[int]position) error {
	partitions, err := c.Partitions(topic)
	if err != nil {
		return err
	}
	led := map[string][]kafkawire.Front{}
	for _, p := range partitions {
		if at, ok := due[int(p.Index)]; ok && at.in(p) {
			led[p.Leader] = append(led[p.Leader], kafkawire.Front{Partition: p, Offset: at.Offset})
		}
	}
	var failures []error
	for _, fronts := range led {
		conn, err := c.Leader(fronts[0].Partition)
		if err == nil {
			err = conn.DeleteRecords(fronts)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
