package statetest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/states"
)

const (
	expiryPatience = 10 * time.Second
	expiryPoll     = 10 * time.Millisecond
)

func checkTTL(s subject) error {
	expiring := func(name string, ttl time.Duration) states.Put {
		return states.Put{Key: s.key(name), Value: []byte("1"), TTL: ttl}
	}
	const short = 50 * time.Millisecond
	// Some servers take a TTL of over 30 days for a date, and keep dates in 32 bits.
	lasting := []states.Put{
		expiring("cleared", 0), expiring("extended", time.Hour),
		expiring("months", 90*24*time.Hour), expiring("ages", 200*365*24*time.Hour),
	}
	err := cmp.Or(
		s.store.Write(s.ctx, s.shard, s.holds(), []states.Put{expiring("cleared", short), expiring("extended", short)}),
		s.set(lasting...),
		s.store.Write(s.ctx, s.shard, []states.Guard{{Key: s.key("guarded")}},
			[]states.Put{expiring("tiny", time.Nanosecond), expiring("guarded", short), expiring("short", short)}),
	)
	if err != nil {
		return err
	}

	ticker := time.NewTicker(expiryPoll)
	defer ticker.Stop()
	for start := time.Now(); ; <-ticker.C {
		err := s.expect(states.Put{Key: s.key("tiny")}, states.Put{Key: s.key("guarded")}, states.Put{Key: s.key("short")})
		if err == nil {
			break
		}
		if time.Since(start) > expiryPatience {
			return fmt.Errorf("%v after a TTL of at most %v: %w", expiryPatience, short, err)
		}
	}
	if err := s.expect(lasting...); err != nil {
		return during("once the short TTLs had passed", err)
	}
	if _, ok := s.store.(states.Scanner); ok {
		err = s.expectNames([]string{"cleared", "extended", "months", "ages"})
	}
	return errors.Join(err, during("with a guard that wants an expired key absent",
		s.store.Write(s.ctx, s.shard, []states.Guard{{Key: s.key("short")}}, []states.Put{s.put("short", "2")})))
}
