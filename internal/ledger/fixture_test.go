package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

var (
	ctx     = context.Background()
	errDown = errors.New("the store is down")
)

// A server is a store that a test can watch, break and roll back.
type server struct {
	shards []*states.Memory
	mu     sync.Mutex
	seen   []states.Key // every key that was ever put
	// around, if not nil, is given each call to make.
	around func(c call, do func() error) error
}

// A call is a write if it has guards.
type call struct {
	shard  int
	keys   []states.Key
	guards []states.Guard
	puts   []states.Put
}

// has reports whether the call gets or puts a key whose text starts so.
func (c call) has(prefix string) bool {
	return slices.ContainsFunc(c.keys, func(k states.Key) bool { return strings.HasPrefix(k.String(), prefix) })
}

func (c call) writes(prefix string) bool { return c.guards != nil && c.has(prefix) }

func newServer(shards int) *server {
	s := &server{shards: make([]*states.Memory, shards)}
	s.flush()
	return s
}

func (s *server) flush() {
	for i := range s.shards {
		s.shards[i] = new(states.Memory)
	}
}

func (s *server) Info() states.StoreInfo {
	return states.StoreInfo{Name: "server", Shards: len(s.shards), Atomic: true, Durable: true}
}

func (s *server) make(c call, do func() error) error {
	if s.around == nil {
		return do()
	}
	return s.around(c, do)
}

func (s *server) Get(ctx context.Context, shard int, keys []states.Key) (values [][]byte, err error) {
	err = s.make(call{shard: shard, keys: keys}, func() (err error) {
		values, err = s.shards[shard].Get(ctx, 0, keys)
		return err
	})
	return values, err
}

func (s *server) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	c := call{shard: shard, guards: slices.Clone(guards)}
	for _, put := range puts {
		put.Key.Name, put.Value = strings.Clone(put.Key.Name), slices.Clone(put.Value)
		c.keys, c.puts = append(c.keys, put.Key), append(c.puts, put)
	}
	s.see(c.keys...)
	return s.make(c, func() error { return s.shards[shard].Write(ctx, 0, c.guards, c.puts) })
}

// see notes keys, and gives all that have been written. A commit writes its shards at once.
func (s *server) see(keys ...states.Key) []states.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, keys...)
	return s.seen
}

func (s *server) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return s.shards[shard].Scan(ctx, 0, space)
}

// set changes a key behind the job's back. The empty value deletes it.
func (s *server) set(shard int, key, value string) {
	space, name, _ := strings.Cut(key, ":")
	put := states.Put{Key: states.Key{Space: space, Name: name}}
	if value != "" {
		put.Value = []byte(value)
	}
	s.see(put.Key)
	_ = s.shards[shard].Write(ctx, 0, nil, []states.Put{put}) // Only a guard or a context fails it.
}

// dump gives what a shard holds.
func (s *server) dump(shard int) map[string]string {
	seen := s.see()
	values, _ := s.shards[shard].Get(ctx, 0, seen) // Only a context fails it.
	all := map[string]string{}
	for i, value := range values {
		if value != nil {
			all[seen[i].String()] = string(value)
		}
	}
	return all
}

// backUp returns what rolls a shard back to now.
func (s *server) backUp(shard int) (restore func()) {
	saved := s.dump(shard)
	return func() {
		s.shards[shard] = new(states.Memory)
		for key, value := range saved {
			s.set(shard, key, value)
		}
	}
}

// before runs f once, ahead of the first call that matches. An error from f fails the call.
func (s *server) before(match func(call) bool, f func() error) {
	var fired bool
	s.around = func(c call, do func() error) error {
		s.mu.Lock()
		fire := !fired && match(c)
		fired = fired || fire
		s.mu.Unlock()
		if fire {
			if err := f(); err != nil {
				return err
			}
		}
		return do()
	}
}

// failWrite fails the next write of a key whose text starts so.
func (s *server) failWrite(prefix string) {
	s.before(func(c call) bool { return c.writes(prefix) }, func() error { return errDown })
}

// record collects the calls from now on.
func (s *server) record() *[]call {
	var calls []call
	s.around = func(c call, do func() error) error {
		s.mu.Lock()
		calls = append(calls, c)
		s.mu.Unlock()
		return do()
	}
	return &calls
}

// spout is only ever asked where it begins.
type spout struct{ spouts.Spout }

func (spout) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return at(0)["in"], nil
}

func at(offset int) Streams {
	return Streams{"in": {"0": json.RawMessage(strconv.Itoa(offset))}}
}

func shapeOf(m states.Map) Shape {
	return Shape{Kind: m.Settings().Kind.String(), Key: []KeyField{{"word", "string"}}, Value: "integer", Shards: m.Store().Info().Shards}
}

func config(log states.Store, maps ...states.Map) Config {
	cfg := Config{Topology: "job", Log: log, Spouts: map[string]spouts.Spout{"in": spout{}}, Logger: slog.New(slog.DiscardHandler)}
	for _, m := range maps {
		cfg.States = append(cfg.States, StateConfig{m, shapeOf(m)})
	}
	return cfg
}

func opaque(s states.Store, name string, options ...states.Option) states.Map {
	return states.NewMap(s, states.Opaque, name, options...)
}

// start makes an owner, which takes over and counts the batches.
func start(t *testing.T, cfg Config, batches ...string) *Ledger {
	t.Helper()
	l := New(cfg)
	takeOver(t, l)
	for _, words := range batches {
		must(t, count(l, words))
	}
	return l
}

func takeOver(t *testing.T, l *Ledger) Resume {
	t.Helper()
	resume, err := l.TakeOver(ctx)
	must(t, err)
	return resume
}

// count commits a batch that adds 1 to each of the words in every state. Its position is its txid.
func count(l *Ledger, words string) error {
	if err := stage(l, strings.Fields(words)); err != nil {
		return err
	}
	return l.Commit(ctx, at(int(l.log.TxID+1)), nil)
}

func stage(l *Ledger, keys []string) error {
	l.Begin()
	txid := l.log.TxID + 1
	for _, s := range l.states {
		stored, err := s.Load(ctx, nil, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			entry, err := s.Kind.ParseEntry(stored[i])
			if err != nil {
				return err
			}
			base, done, err := s.Kind.Base(entry, txid)
			if err != nil {
				return err
			}
			if n, _ := strconv.Atoi(string(base)); !done {
				s.Stage(key, stored[i], s.Kind.AppendEntry(nil, states.Entry{TxID: txid, Value: []byte(strconv.Itoa(n + 1)), Previous: base}))
			}
		}
	}
	return nil
}

// query gives the committed values as "a=1 b=2", without the keys that have none.
func query(view *View, m states.Map, words string) (string, error) {
	keys := strings.Fields(words)
	values, err := NewReader(m).Get(ctx, view, shapeOf(m), nil, keys)
	var pairs []string
	for i, value := range values {
		if value != nil {
			pairs = append(pairs, keys[i]+"="+string(value))
		}
	}
	return strings.Join(pairs, " "), err
}

func wantCounts(t *testing.T, m states.Map, want string) {
	t.Helper()
	got, err := query(new(View), m, "a b c d e f")
	must(t, err)
	expect.Equal(t, "the counts of "+m.Settings().Name, want, got)
}

var must = expect.NoError

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %q, want %q with %q", err, kind, text)
	}
}

func errorOf[T any](_ T, err error) error { return err }
