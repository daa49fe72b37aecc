package memcachedstate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/states"
)

const (
	// maxSenders is how many connections share one write's puts, since gomemcache waits for the answer to each.
	maxSenders = 16
	// maxRechecks bounds how often a write reads keys again that changed under it.
	maxRechecks = 32
)

// A change is a put on its way to the server.
//
// Every change is conditional, guarded or not: it lands only on the item that was there at a moment when the write's
// guards still held. So an owner that wakes from a pause in mid-write cannot overwrite its successor. A plain set
// would also delete the old item whenever the server has no room for the new one.
type change struct {
	item    memcache.Item // its CasID is zero if the key was absent
	guarded bool
	done    bool
}

func (s *server) write(ctx context.Context, guards []states.Guard, puts []states.Put) error {
	if len(guards) == 0 {
		return errors.New("a write needs at least one guard")
	}
	expected := make(map[string][]byte, len(guards))
	for _, guard := range guards {
		key := itemKey(guard.Key)
		if value, twice := expected[key]; twice && !same(value, guard.Value) {
			return states.ErrConflict
		}
		expected[key] = guard.Value
	}
	now, changes := time.Now(), make([]*change, len(puts))
	for i, put := range puts {
		c := &change{item: memcache.Item{Key: itemKey(put.Key), Value: put.Value, Expiration: expiration(put.TTL, now)}}
		if _, c.guarded = expected[c.item.Key]; c.guarded {
			c.item.Flags = uint32(s.place)
		}
		if put.Value == nil {
			c.item.Expiration = -1 // The delete command takes no CAS token, but an item can be born expired.
		}
		changes[i] = c
	}

	itemLimit, err := s.check(ctx, expected, changes)
	if err != nil {
		return err
	}
	for i, c := range changes {
		if len(c.item.Key)+len(c.item.Value)+itemOverhead > itemLimit {
			return fmt.Errorf("the value of key %.80q has %d bytes, too many for the server's limit of %d on an item: "+
				"store less, or raise the limit with -I", puts[i].Key, len(c.item.Value), itemLimit)
		}
	}

	// A stage is one guarded change, or all those between two guarded ones.
	for len(changes) > 0 {
		n := slices.IndexFunc(changes, func(c *change) bool { return c.guarded })
		if n < 0 {
			n = len(changes)
		}
		n = max(n, 1)
		first := changes[0]
		if err := s.applyStage(ctx, expected, changes[:n]); err != nil {
			return err
		}
		if first.guarded {
			expected[first.item.Key] = first.item.Value
		}
		changes = changes[n:]
	}
	return nil
}

// check takes the changes' CAS tokens, and after that sees whether the guards hold.
func (s *server) check(ctx context.Context, expected map[string][]byte, changes []*change) (itemLimit int, err error) {
	keys := make([]string, 0, len(changes)+len(expected))
	for _, c := range changes {
		if !c.guarded {
			keys = append(keys, c.item.Key)
		}
	}
	items, itemLimit, err := s.read(ctx, slices.AppendSeq(keys, maps.Keys(expected)))
	if err != nil {
		return 0, err
	}
	for key, want := range expected {
		var found []byte
		if item := items[key]; item != nil {
			found = item.Value
		}
		if !same(found, want) {
			return 0, states.ErrConflict
		}
	}
	for _, c := range changes {
		c.item.CasID = 0
		if item := items[c.item.Key]; item != nil {
			c.item.CasID = item.CasID
		}
	}
	return itemLimit, nil
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (s *server) applyStage(ctx context.Context, expected map[string][]byte, stage []*change) error {
	for range maxRechecks {
		if err := s.send(ctx, stage); err != nil {
			return err
		}
		if stage = slices.DeleteFunc(stage, func(c *change) bool { return c.done }); len(stage) == 0 {
			return nil
		}
		// Either this writer has been replaced, or a key has expired or taken a late put. The guards tell which.
		if _, err := s.check(ctx, expected, stage); err != nil {
			return err
		}
	}
	return errContended
}

func (s *server) send(ctx context.Context, changes []*change) error {
	const changesPerSender = 8
	var taken atomic.Int64
	senders, ctx := errgroup.WithContext(ctx)
	for range min(maxSenders, 1+len(changes)/changesPerSender) {
		senders.Go(func() error {
			return s.use(ctx, func(conn *connection) error {
				for i := int(taken.Add(1)); i <= len(changes); i = int(taken.Add(1)) {
					if err := changes[i-1].send(conn); err != nil {
						return err
					}
				}
				return nil
			})
		})
	}
	return senders.Wait()
}

func (c *change) send(conn *connection) (err error) {
	if c.item.CasID != 0 {
		err = conn.CompareAndSwap(&c.item)
	} else if c.item.Value != nil {
		err = conn.Add(&c.item)
	}
	c.done = err == nil
	if errors.Is(err, memcache.ErrCASConflict) || errors.Is(err, memcache.ErrCacheMiss) || errors.Is(err, memcache.ErrNotStored) {
		return nil
	}
	return err
}
