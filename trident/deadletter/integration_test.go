//go:build integration

package deadletter_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states/redisstate"
)

func TestOnRedis(t *testing.T) {
	rdb := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	defer rdb.Close()
	t.Run("bytes", func(t *testing.T) { testBytes(t, "bytes", redisstate.Store(rdb)) })
	t.Run("fed once", func(t *testing.T) { testFedOnce(t, "once", redisstate.Store(rdb)) })
	const want = `[2,{"number":1,"stream":"in","place":"batch 2, record 1","record":"!a","error":"FilterFunc(raw): bad record: too loud"},null]`
	if got := rdb.Get(t.Context(), "once-letters:1").Val(); got != want {
		t.Errorf("the first letter is stored as %s, want %s", got, want)
	}
	if ttl, err := rdb.TTL(t.Context(), "once-letters:1").Result(); err != nil || ttl <= 0 {
		t.Errorf("the first letter expires in %v (%v), want within an hour", ttl, err)
	}
}
