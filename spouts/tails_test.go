package spouts_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// idleAfter calls Next for a while, and says of each partition whether a job would then find it at its end.
func (d *driver) idleAfter(t *testing.T, while time.Duration) map[string]bool {
	ctx, cancel := context.WithTimeout(t.Context(), while)
	defer cancel()
	for ctx.Err() == nil && d.step(ctx, noLimit) == nil {
	}
	synctest.Wait()
	ends := d.source.(spouts.Watcher).Ends()
	if ends == nil {
		return nil
	}
	idle := map[string]bool{}
	for name, end := range ends {
		idle[name] = time.Since(end.At) <= time.Second && bytes.Equal(end.After, d.at[name])
	}
	return idle
}

func eachWatched(t *testing.T, test func(t *testing.T, adapt func(spouts.PartitionReplayer[int, entry]) spouts.Spout)) {
	for name, adapt := range map[string]func(spouts.PartitionReplayer[int, entry]) spouts.Spout{
		"partitioned": func(r spouts.PartitionReplayer[int, entry]) spouts.Spout { return spouts.Partitioned("logs", r) },
		"opaque":      func(r spouts.PartitionReplayer[int, entry]) spouts.Spout { return spouts.OpaquePartitioned("logs", r) },
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, adapt) }) })
	}
}

func TestWhichAnswersOfReadAreTheEnd(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(context.Context) error
		idle   bool
	}{
		"no records":   {func(context.Context) error { return nil }, true},
		"not ready":    {func(context.Context) error { return spouts.ErrNotReady }, true},
		"ended":        {func(context.Context) error { return io.EOF }, true},
		"unavailable":  {func(context.Context) error { return spouts.ErrUnavailable }, false},
		"both":         {func(context.Context) error { return errors.Join(spouts.ErrNotReady, spouts.ErrUnavailable) }, false},
		"another":      {func(context.Context) error { return errors.New("denied") }, false},
		"none, a wait": {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			eachWatched(t, func(t *testing.T, adapt func(spouts.PartitionReplayer[int, entry]) spouts.Spout) {
				var changed atomic.Bool
				l := &logs{step: 1, endless: true, records: map[string][]string{"a": {"1", "2"}, "silent": nil}}
				l.before = func(ctx context.Context, partition string) error {
					if partition == "a" && changed.Load() {
						return c.answer(ctx)
					}
					return nil
				}
				d := mustOpen(t, adapt(l), nil)
				defer d.source.Close()
				equal(t, "idle at first", d.idleAfter(t, time.Second), map[string]bool{"a": true, "silent": true})
				changed.Store(true)
				equal(t, "idle", d.idleAfter(t, 4*time.Second)["a"], c.idle)
			})
		})
	}
}

func TestAnEndedPartitionIsIdleOnceNextHasGivenIt(t *testing.T) {
	eachWatched(t, func(t *testing.T, adapt func(spouts.PartitionReplayer[int, entry]) spouts.Spout) {
		d := mustOpen(t, adapt(&logs{step: 1, records: map[string][]string{"a": {"1"}, "b": {"2"}}}), nil)
		defer d.source.Close()
		first := d.mustStep(t, noLimit).Partition
		time.Sleep(time.Minute)
		equal(t, "idle", d.idleAfter(t, 0), map[string]bool{"a": first == "a", "b": first == "b"})
		for name, end := range d.source.(spouts.Watcher).Ends() {
			equal(t, "whether "+name+" has an At", !end.At.IsZero(), name == first)
		}
	})
}

// unlisted has no list of partitions until a moment.
type unlisted struct {
	*logs
	until time.Time
}

func (u unlisted) Partitions(ctx context.Context) ([]string, error) {
	if time.Now().Before(u.until) {
		return nil, spouts.ErrNotReady
	}
	return u.logs.Partitions(ctx)
}

func TestEndsFollowsTheListOfPartitions(t *testing.T) {
	eachWatched(t, func(t *testing.T, adapt func(spouts.PartitionReplayer[int, entry]) spouts.Spout) {
		l := &logs{step: 1, endless: true, records: map[string][]string{"a": nil}}
		d := mustOpen(t, adapt(unlisted{l, time.Now().Add(2 * time.Second)}), nil)
		defer d.source.Close()
		equal(t, "whether Ends is nil", d.idleAfter(t, time.Second) == nil, true)
		equal(t, "idle", d.idleAfter(t, 2*time.Second), map[string]bool{"a": true})
		l.add("b")
		equal(t, "idle with one more", d.idleAfter(t, 2*time.Second), map[string]bool{"a": true, "b": true})
	})
}
