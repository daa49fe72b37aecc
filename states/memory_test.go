package states_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/statetest"
)

func TestMemoryConforms(t *testing.T) {
	statetest.Run(t, func(*testing.T) states.Store { return new(states.Memory) })
}

func put(name string, ttl time.Duration) states.Put {
	return states.Put{Key: states.Key{Space: "counts", Name: name}, Value: []byte("1"), TTL: ttl}
}

func write(t *testing.T, store states.Store, puts ...states.Put) {
	t.Helper()
	must(t, store.Write(t.Context(), 0, []states.Guard{{Key: states.Key{Space: "absent"}}}, puts))
}

func has(t *testing.T, store states.Store, name string) bool {
	t.Helper()
	values, err := store.Get(t.Context(), 0, []states.Key{put(name, 0).Key})
	must(t, err)
	return values[0] != nil
}

func TestMemoryIsAtomicAndNotDurable(t *testing.T) {
	if diff := cmp.Diff(states.StoreInfo{Name: "memory", Shards: 1, Atomic: true}, new(states.Memory).Info()); diff != "" {
		t.Error(diff)
	}
}

func TestMemoryTTLCountsFromTheLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(states.Memory)
		write(t, store, put("a", time.Hour))
		time.Sleep(time.Minute)
		write(t, store, put("a", time.Hour))
		if time.Sleep(time.Hour - time.Nanosecond); !has(t, store, "a") {
			t.Error("the key expired early")
		}
		if time.Sleep(time.Nanosecond); has(t, store, "a") {
			t.Error("the key outlived its TTL")
		}
	})
}

func TestMemoryFreesExpiredKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := new(states.Memory)
		write(t, store, put("lasting", 0))
		const alive = 100
		for i := range 100 * alive {
			write(t, store, put(strconv.Itoa(i), alive*time.Second))
			time.Sleep(time.Second)
		}
		if held := store.Held(); held > 3*alive || !has(t, store, "lasting") {
			t.Errorf("it holds %d keys with %d alive; the lasting one is there: %v", held, alive, has(t, store, "lasting"))
		}
	})
}

// A job's key names are views of buffers that it reuses.
func TestMemoryCopiesNames(t *testing.T) {
	store, buffer := new(states.Memory), []byte("first")
	for range 2 {
		write(t, store, put(unsafe.String(&buffer[0], len(buffer)), 0))
	}
	if copy(buffer, "other"); !has(t, store, "first") || has(t, store, "other") {
		t.Error("the key changed with the caller's buffer")
	}
}

func TestMemoryScanAllowsWritesAndEndsWithItsContext(t *testing.T) {
	store := new(states.Memory)
	for i := range 5000 {
		write(t, store, put(strconv.Itoa(i), 0))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var results []error
	for _, err := range store.Scan(ctx, 0, "counts") {
		write(t, store, put("during", 0))
		cancel()
		results = append(results, err)
	}
	if len(results) != 2 || results[0] != nil || !errors.Is(results[1], context.Canceled) {
		t.Errorf("got %v, want a page and then the context's error", results)
	}
}
