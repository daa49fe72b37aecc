package memcachedstate

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/states"
)

func TestItemKey(t *testing.T) {
	long := strings.Repeat("x", 248)
	for name, want := range map[string]string{
		"the":      "c:the",
		"":         "c:",
		"a%20b":    "c:a%20b",
		"é\xff":    "c:é\xff",
		"New York": "{url}c:New%20York",
		"%\n\x7f":  "{url}c:%25%0A%7F",
		long:       "c:" + long,
		long + "x": "{sha256}e0c8090a53e69129a5c5eebba9315b3f305946e0e77d5d63f9dbef710865c0f8",
	} {
		if got := itemKey(states.Key{Space: "c", Name: name}); got != want {
			t.Errorf("the item key of %q is %q, want %q", name, got, want)
		}
	}
}

func TestItemKeysAreLegalAndDistinct(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{" ", "%", "%20", "20", "\n", "\x00", "\xc3", "\xa0", ":", "{url}", "{sha256}", "+", strings.Repeat("x", 120)}
	owners := map[string]states.Key{}
	for range 50_000 {
		key := states.Key{Space: []string{"c", "c ", "c%20"}[random.IntN(3)]}
		for range random.IntN(6) {
			key.Name += parts[random.IntN(len(parts))]
		}
		item := itemKey(key)
		if len(item) > 250 || strings.ContainsAny(item, " \n\x00") {
			t.Fatalf("Memcached cannot take %q, the item key of %q", item, key)
		}
		if other, taken := owners[item]; taken && other != key {
			t.Fatalf("%q and %q share the item key %q", key, other, item)
		}
		owners[item] = key
	}
}

func TestExpiration(t *testing.T) {
	const month = 30 * 24 * time.Hour
	for ttl, want := range map[time.Duration]int32{
		0:                       0,
		time.Nanosecond:         2,
		time.Second:             2,
		1500 * time.Millisecond: 3,
		month - time.Second:     2_592_000,
		month:                   1_802_592_001,
		math.MaxInt64:           0,
	} {
		if got := expiration(ttl, time.Unix(1_800_000_000, 0)); got != want {
			t.Errorf("the expiration for %v is %d, want %d", ttl, got, want)
		}
	}
}
