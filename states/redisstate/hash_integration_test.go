//go:build integration

package redisstate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

func TestHashesConform(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		ctx, client := t.Context(), connect(t, flavor.Start(t).Addr)
		store := redisstate.Store(client)
		field := func(hash string) states.Key { return hashed{store}.key(states.Key{Space: hash, Name: "a"}) }
		// A write that a hash cannot take must leave the keys beside it alone too.
		refused := func(t *testing.T, bad states.Put, want string) {
			err := store.Write(ctx, 0, headIs(""), []states.Put{put("beside", "1"), bad})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			wantValue(t, store, 0, "beside", "")
		}

		fieldsExpire := client.HPExpire(ctx, "absent", time.Hour, "a").Err() == nil
		if flavor == testenv.Redis8 && !fieldsExpire {
			t.Fatal("no server is left to test a field's TTL")
		}
		statetest.Run(t, func(t *testing.T) states.Store {
			if strings.HasSuffix(t.Name(), "/TTL") && !fieldsExpire {
				refused(t, states.Put{Key: field("brief"), Value: []byte("1"), TTL: time.Hour}, "drop WithTTL or WithHash")
				t.Skip("this server's fields cannot expire")
			}
			return hashed{store}
		})

		// storm-redis leaves its hash so if it has an expireIntervalSec. HSET would keep that, where SET clears it.
		must(t, client.HSet(ctx, "doomed", "a", "1", "b", "1").Err())
		must(t, client.Expire(ctx, "doomed", time.Hour).Err())
		refused(t, states.Put{Key: field("doomed"), Value: []byte("2")}, `the hash "doomed" is set to expire`)
		must(t, store.Write(ctx, 0, headIs(""), []states.Put{{Key: field("doomed")}})) // as a reset does
		must(t, client.Persist(ctx, "doomed").Err())
		must(t, store.Write(ctx, 0, headIs(""), []states.Put{{Key: field("doomed"), Value: []byte("2")}}))

		must(t, client.Set(ctx, "text", "1", 0).Err())
		refused(t, states.Put{Key: field("text"), Value: []byte("1")}, `key "text" is no hash`)
		if _, err := store.Get(ctx, 0, []states.Key{field("text")}); err == nil || !strings.Contains(err.Error(), `key "text" is no hash`) {
			t.Errorf("reading a string as a hash gave %v", err)
		}
	})
}

// While it is full, Redis 7.0 queues no command in a transaction, even one that reads or deletes.
func TestWhatAFullServerStillDoes(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		addr := flavor.Start(t).Addr
		ctx, client := t.Context(), connect(t, addr)
		store := redisstate.Store(client)
		field := hashed{store}.key(key("a"))
		must(t, store.Write(ctx, 0, headIs(""), []states.Put{put("a", "1"), {Key: field, Value: []byte("1")}}))
		must(t, client.ConfigSet(ctx, "maxmemory", "1").Err())

		wantValue(t, store, 0, "a", "1")
		_, reading := store.Get(ctx, 0, []states.Key{key("a"), field})
		deleting := store.Write(ctx, 0, headIs(""), []states.Put{{Key: key("a")}, {Key: field}})
		for _, err := range []error{reading, deleting} {
			if strings.Contains(client.Info(ctx, "server").Val(), "redis_version:7.0.") {
				wantError(t, err, true, addr, "OOM")
			} else {
				must(t, err)
			}
		}
	})
}
