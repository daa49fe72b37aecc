package kafkaspout

import (
	"context"
	"log/slog"
	"maps"
	"slices"
)

// A feed is a supervisor, which follows the cluster and runs a fetcher for each leader, and the sources that they
// serve. A whole source has a feed to itself. Lanes share one, so that 256 of them cost the connections, buffers and
// requests of one source. A failure that waiting cannot cure ends a feed and all its sources.
type feed struct {
	*spout
	logger *slog.Logger
	pool   *pool
	// shared says that the sources are lanes. Otherwise replays says whether the one source is a replay.
	shared, replays bool
	// stale asks the supervisor to look at the cluster again.
	stale  chan struct{}
	cancel func()
	ended  chan struct{}

	// The spout's lock guards these.
	sources map[*source]bool
	joining []*cursor
	failed  bool
}

// attach has a feed serve a source. The spout's lock is held.
func (s *spout) attach(ctx context.Context, src *source, logger *slog.Logger, cursors []*cursor) {
	// A fetch names a partition once, so a second lane of the same partition needs another feed.
	i := slices.IndexFunc(s.feeds, func(f *feed) bool { return src.only != "" && !f.failed && !f.serves(src.only) })
	if i >= 0 {
		src.feed = s.feeds[i]
		src.feed.sources[src], src.feed.joining = true, append(src.feed.joining, cursors...)
		src.feed.askAgain()
		return
	}
	f := &feed{
		spout: s, logger: logger, shared: src.only != "", replays: src.only == "" && src.replays, stale: make(chan struct{}, 1),
		ended: make(chan struct{}), sources: map[*source]bool{src: true}, joining: cursors,
	}
	if src.feed, f.pool = f, newPool(s.cfg.BufferBytes); f.shared {
		ctx, f.pool, s.feeds = context.WithoutCancel(ctx), s.lanePool(), append(s.feeds, f)
	}
	ctx, f.cancel = context.WithCancel(ctx)
	go func() {
		defer close(f.ended)
		f.fail((&supervisor{feed: f, whole: src}).run(ctx))
	}()
}

// lanePool is the one budget of all lanes.
func (s *spout) lanePool() *pool {
	if len(s.feeds) > 0 {
		return s.feeds[0].pool
	}
	return newPool(s.cfg.BufferBytes)
}

func (f *feed) serves(name string) bool {
	for src := range f.sources {
		if src.only == name {
			return true
		}
	}
	return false
}

// detach ends the feed with its last source. Until then it waits for nothing: fetchers drop a closed source's cursors.
func (f *feed) detach(src *source) {
	f.mu.Lock()
	delete(f.sources, src)
	last := len(f.sources) == 0
	if last {
		f.feeds = slices.DeleteFunc(f.feeds, func(other *feed) bool { return other == f })
	}
	f.mu.Unlock()
	if last {
		f.cancel()
		<-f.ended
	}
}

func (f *feed) takeJoining() []*cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	joining := f.joining
	f.joining = nil
	return joining
}

func (f *feed) askAgain() { signal(f.stale) }

// fail ends the feed's goroutines. Next reports the first failure.
func (f *feed) fail(err error) {
	f.mu.Lock()
	f.failed = true
	sources := slices.Collect(maps.Keys(f.sources))
	f.mu.Unlock()
	for _, src := range sources {
		src.queue.fail(advise(err))
	}
	f.cancel()
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
