package statetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	"github.com/gotrident/go-trident/states"
)

// Run checks a store against the contract, each rule in a subtest that calls open once. The store need not be empty:
// a subtest writes only in spaces with random names, and does not clean them up.
//
// The store must take values of 900 KiB. The TTL subtest waits, by the real clock, until a key has expired.
func Run(t *testing.T, open func(t *testing.T) states.Store) {
	t.Helper()
	for _, rule := range rules() {
		t.Run(rule.name, func(t *testing.T) {
			switch err := rule.check(newSubject(t.Context(), open(t))); {
			case errors.Is(err, errNotDeclared):
				t.Log(err)
			case err != nil:
				t.Error(err)
			}
		})
	}
}

var errNotDeclared = errors.New("the store does not declare this ability")

// A rule returns its finding, where a test would report it, so that the suite itself can be tested.
type rule struct {
	name  string
	check func(subject) error
}

func rules() []rule {
	return []rule{
		{"Info", checkInfo},
		{"Values", checkValues},
		{"Delete", checkDelete},
		{"Guards", checkGuards},
		{"Names", checkNames},
		{"Spaces", checkSpaces},
		{"Shards", checkShards},
		{"LargeWrites", checkLargeWrites},
		{"Buffers", checkBuffers},
		{"Cancel", checkCancel},
		{"TTL", checkTTL},
		{"Scan", checkScan},
		{"LostUpdates", checkLostUpdates},
		{"OneCreator", checkOneCreator},
		{"PutOrder", checkPutOrder},
		{"Atomicity", checkAtomicity},
	}
}

// A subject is one space of one shard of the store under test.
type subject struct {
	ctx   context.Context
	store states.Store
	shard int
	space string
}

func newSubject(ctx context.Context, store states.Store) subject {
	// The last shard, since a store that ignores the argument would do well on the first.
	return subject{ctx, store, max(store.Info().Shards-1, 0), "statetest-" + rand.Text()[:10]}
}

func (s subject) key(name string) states.Key { return states.Key{Space: s.space, Name: name} }

func (s subject) put(name, value string) states.Put {
	return states.Put{Key: s.key(name), Value: []byte(value)}
}

// holds is a guard that always holds.
func (s subject) holds() []states.Guard { return []states.Guard{{Key: s.key("never written")}} }

// set writes the puts, and checks that they can be read back.
func (s subject) set(puts ...states.Put) error {
	if err := s.store.Write(s.ctx, s.shard, s.holds(), puts); err != nil {
		return fmt.Errorf("a Write of %d puts whose guard holds: %w", len(puts), err)
	}
	return s.expect(puts...)
}

func (s subject) get(keys ...states.Key) ([][]byte, error) {
	values, err := s.store.Get(s.ctx, s.shard, keys)
	if err != nil {
		return nil, fmt.Errorf("a Get of %d keys: %w", len(keys), err)
	}
	if len(values) != len(keys) {
		return nil, fmt.Errorf("a Get of %d keys gave %d values", len(keys), len(values))
	}
	return values, nil
}

// expect checks, in one Get, that each key is as its put would leave it.
func (s subject) expect(want ...states.Put) error {
	keys := make([]states.Key, len(want))
	for i, put := range want {
		keys[i] = put.Key
	}
	values, err := s.get(keys...)
	for i, value := range values {
		if (value == nil) != (want[i].Value == nil) || string(value) != string(want[i].Value) {
			return fmt.Errorf("key %.80q of shard %d is %s, want %s", keys[i], s.shard, show(value), show(want[i].Value))
		}
	}
	return err
}

func show(value []byte) string {
	if value == nil {
		return "absent"
	}
	return fmt.Sprintf("%.40q (%d bytes)", value, len(value))
}

// during says in what case an error came, if one did.
func during(situation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", situation, err)
}
