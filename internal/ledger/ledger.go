package ledger

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"slices"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// Config describes a job.
type Config struct {
	Topology string
	Log      states.Store
	Spouts   map[string]spouts.Spout
	States   []StateConfig
	Logger   *slog.Logger
	Place    Place
	// Member names the process, for people.
	Member string
	// Closing lets the ledger take over a lane that has been sealed, which is otherwise refused.
	Closing bool
}

// A StateConfig is one state of a job.
type StateConfig struct {
	Map   states.Map
	Shape Shape
}

// A Ledger writes one job's log and states. It is used from one goroutine at a time, and keeps these invariants:
//
//   - No shard is written before it has been fenced with the epoch that the log holds, and brought back to the log's
//     stamp.
//   - No shard is undone unless the log has still held our epoch after the shard was fenced.
//   - A key is in its shard's undo list no later than it is written.
//   - The log takes a txid only after every shard has all of it, and each store's mark has the txid before any shard
//     gets the next.
//
// After an error from any method, only TakeOver may be called.
type Ledger struct {
	cfg    Config
	lane   lane
	owner  string
	stores []*store
	states []*State

	session states.Session // stands in for cfg.Log if that is an outbox, and is otherwise nil

	log     logRecord // as last written with success; zero before the first take-over
	logData []byte
	highest int64   // the highest epoch counter seen or tried
	serial  int64   // of the last stamp
	begun   Streams // what the spouts of new streams have said
	// The caller has seen the log as told, and may have moved it to tried. A take-over that fails changes neither.
	told, tried logRecord
}

// A store is one that holds states.
type store struct {
	states.Store
	info   states.StoreInfo
	id     string
	shards []*shard
	states []*State
	mark   []byte // as last read or written, unless the store holds the log
}

// New makes a ledger, with an owner id of its own. It does no I/O.
func New(cfg Config) *Ledger {
	l := &Ledger{cfg: cfg, lane: cfg.Place.lane(cfg.Topology), owner: newID(), begun: Streams{}}
	if outbox, ok := cfg.Log.(states.Outbox); ok {
		l.session = outbox.Open(string(l.lane))
		l.cfg.Log = l.session
	}
	for _, c := range cfg.States {
		at := slices.IndexFunc(l.stores, func(s *store) bool { return s.Store == c.Map.Store() })
		if at < 0 {
			s := &store{Store: c.Map.Store(), info: c.Map.Store().Info()}
			for i := range s.info.Shards {
				s.shards = append(s.shards, &shard{store: s, lane: l.lane, index: i})
			}
			at, l.stores = len(l.stores), append(l.stores, s)
		}
		s, settings := l.stores[at], c.Map.Settings()
		route := cfg.Place.route(settings.Name)
		// A copy may come to hold all of the state's lanes, so they divide its budget.
		state := &State{Settings: settings, shape: c.Shape, route: route, store: s, cache: newCache(settings.CacheBytes/max(1, route.Lanes), settings.TTL)}
		s.states, l.states = append(s.states, state), append(l.states, state)
	}
	return l
}

// State gives the state with that index in [Config.States].
func (l *Ledger) State(index int) *State { return l.states[index] }

// Place is the ledger's lane.
func (l *Ledger) Place() Place { return l.cfg.Place }

func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// keyHash names the function of shardOf in the job record.
const keyHash = "xxh64"

func shardOf(key string, shards int) int {
	if shards == 1 {
		return 0
	}
	return int(xxhash.Sum64String(key) % uint64(shards))
}

func (l *Ledger) shards() (all []*shard) {
	for _, s := range l.stores {
		all = append(all, s.shards...)
	}
	return all
}

// atOnce calls f for all items at the same time, and waits for every call.
func atOnce[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	if len(items) == 1 {
		return f(ctx, items[0])
	}
	// An error cancels no other call: that would only add writes whose outcome is unknown.
	var calls errgroup.Group
	for _, item := range items {
		calls.Go(func() error { return f(ctx, item) })
	}
	return calls.Wait()
}
