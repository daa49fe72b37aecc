package ledger

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

func TestCacheIsBoundedAndNeverStale(t *testing.T) {
	for _, budget := range []int{0, 1 << 10, 16 << 10} {
		r, c, latest, hits := rand.New(rand.NewPCG(1, 0)), newCache(budget, 0), map[string]string{}, 0
		for range 500 {
			c.nextBatch(time.Time{})
			if size := c.bytes(); size > budget {
				t.Fatalf("a cache of %d bytes starts a batch with %d", budget, size)
			}
			for _, id := range r.Perm(400)[:r.IntN(20)] {
				key := fmt.Sprint("key", id)
				if got := c.get(key); got != nil {
					hits++
					expect.Equal(t, key, latest[key], string(got))
				}
				latest[key] = fmt.Sprint(r.Int(), strings.Repeat("v", r.IntN(40)))
				c.set(key, []byte(latest[key]))
				expect.Equal(t, key+" as staged", latest[key], string(c.get(key)))
			}
		}
		if (hits > 0) != (budget > 0) {
			t.Errorf("a cache of %d bytes had %d hits", budget, hits)
		}
	}
}

func TestCacheSparesReads(t *testing.T) {
	for budget, want := range map[int]int{0: 2, 1 << 20: 1} {
		store := newServer(1)
		l := start(t, config(store, opaque(store, "counts", states.WithCache(budget))), "a")
		calls := store.record()
		must(t, count(l, "a"))
		expect.Equal(t, fmt.Sprint("the calls with a cache of ", budget), want, len(*calls))
	}
}

func TestCacheExpiresWithTheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newServer(1)
		counts := opaque(store, "counts", states.WithTTL(time.Minute))
		l := start(t, config(store, counts), "a b")
		time.Sleep(time.Minute - time.Nanosecond)
		must(t, count(l, "a"))
		time.Sleep(time.Nanosecond)
		must(t, count(l, "a b"))
		wantCounts(t, counts, "a=3 b=1")
	})
}

func TestAFullCacheKeepsWhatWasWrittenLast(t *testing.T) {
	c := newCache(64<<10, time.Hour)
	for batch := range 100 {
		c.nextBatch(time.Unix(int64(batch), 0))
		if batch > 0 {
			expect.Equal(t, "the key of every batch", fmt.Sprint(batch-1), string(c.get("hot")))
			expect.Equal(t, "a key of the last batch", "v", string(c.get(fmt.Sprint("a cold key ", batch-1, 0))))
		}
		c.set("hot", []byte(fmt.Sprint(batch)))
		for i := range 50 {
			c.set(fmt.Sprint("a cold key ", batch, i), []byte("v"))
		}
	}
	expect.Equal(t, "a key of the first batch", "", string(c.get(fmt.Sprint("a cold key ", 0, 0))))
}

// rewriter gives a function that reads and sets 4,096 random keys of a cache that has n.
func rewriter(n int) func() {
	c, keys, values := newCache(1<<30, 0), make([]string, n), make([][]byte, MaxKeys)
	value, at := []byte("[10,20,18]"), 0
	for i := range keys {
		keys[i] = fmt.Sprintf("%036d", i)
		c.set(keys[i], value)
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(n, func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	keys = strings.Fields(strings.Join(keys, " "))
	return func() {
		c.nextBatch(time.Time{})
		c.getAll(keys[at:at+MaxKeys], values)
		for _, key := range keys[at : at+MaxKeys] {
			c.set(key, value)
		}
		at = (at + MaxKeys) % n
	}
}

func TestRewritingCachedKeysDoesNotAllocate(t *testing.T) {
	expect.Equal(t, "the allocations", 0, testing.AllocsPerRun(3, rewriter(2*MaxKeys)))
}

func BenchmarkCache(b *testing.B) {
	for rewrite := rewriter(256 * MaxKeys); b.Loop(); {
		rewrite()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*MaxKeys), "ns/key")
}
